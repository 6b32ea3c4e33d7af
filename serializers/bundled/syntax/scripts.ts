/** Reads a whole script: its imports and exports, and where its variables are declared. */
import { getOrCreate } from "../../collections.ts";
import type { Location } from "../../inspector/internals.ts";
import { ownerOfThis } from "./parse_function.ts";
import {
  type AnyNode,
  asNode,
  contains,
  parseTree,
  type Place,
  type Scope,
  staticName,
  type Tree,
  type Variable,
} from "./tree.ts";

/** An export of another module. `"*"` is the whole module. */
export interface Import {
  readonly specifier: string;
  readonly name: string;
}

/** What a script says about one variable. */
export interface Declaration {
  readonly variable: Variable;
  readonly constant: boolean;
  /** Whether any code assigns it after its declaration. */
  readonly reassigned: boolean;
  /** Whether an inner function does. */
  readonly assignedByClosure: boolean;
  /** Whether its scope is entered only once in the life of the script. */
  readonly enteredOnce: boolean;
  /** The variables of its scope that hold a new object each time the scope is entered. */
  readonly freshVariables: readonly string[];
}

const LINE_BREAK = /\r\n?|[\n\u2028\u2029]/g;
const REPEATS = /^(For|While|DoWhile|PropertyDefinition)/;

export class ScriptSyntax {
  /** Imports by local name. */
  readonly imports: Map<string, Import> = new Map();
  /** Exports by exported name: a local name, or another module's export. */
  readonly exports: Map<string, string | Import> = new Map();
  /** The specifiers after `export * from`. */
  readonly stars: string[] = [];
  readonly #text: string;
  readonly #tree: Tree;
  readonly #lineStarts: readonly number[];
  readonly #declarations = new Map<Variable, Declaration>();
  readonly #freshVariables = new Map<Scope, string[]>();

  constructor(text: string, isModule: boolean) {
    this.#text = text;
    this.#tree = parseTree(text, isModule ? "module" : "script");
    this.#lineStarts = [0, ...Array.from(text.matchAll(LINE_BREAK), (match) => match.index + match[0].length)];
    for (const node of this.#tree.body) this.#readStatement(node);
  }

  /** A location is within the function's text, so the nearest copy of that text before it is the function. */
  place(functionText: string, { lineNumber, columnNumber = 0 }: Location): Place {
    const start = this.#text.lastIndexOf(functionText, (this.#lineStarts[lineNumber] ?? Infinity) + columnNumber);
    return { start, end: start + functionText.length };
  }

  isStrict(place: Place): boolean {
    return this.#scopeAround(place).isStrict;
  }

  /** The declaration that a name refers to, seen from just outside the function. */
  declaration(name: string, place: Place): Declaration | undefined {
    let scope: Scope | null = this.#scopeAround(place);
    while (scope && !scope.set.has(name)) scope = scope.upper;
    const variable = scope?.set.get(name);
    return variable && getOrCreate(this.#declarations, variable, () => {
      const [definition] = variable.defs;
      const keyword = definition?.type === "Variable" ? definition.parent.kind : undefined;
      return {
        variable,
        constant: definition?.type === "ImportBinding" || (keyword !== undefined && !/^(let|var)$/.test(keyword)),
        reassigned: isReassigned(variable),
        assignedByClosure: variable.references.some((use) =>
          use.isWrite() && use.from.variableScope !== variable.scope.variableScope
        ),
        freshVariables: getOrCreate(this.#freshVariables, variable.scope, freshVariablesIn),
        enteredOnce: this.#runsOnce(asNode(variable.scope.block), undefined),
      };
    });
  }

  /** The same at the top of the module, which tsx may have wrapped in a function. */
  topLevelDeclaration(name: string): Declaration | undefined {
    const start = Math.max(this.#text.indexOf("var __defProp="), 0);
    return this.declaration(name, { start, end: start });
  }

  /** Whether the function at `place` may exist before the declaration has run. */
  mayPrecede({ variable: { defs: [definition], scope } }: Declaration, place: Place): boolean {
    const isLexical = definition?.type === "Variable"
      ? definition.parent.kind !== "var"
      : definition?.type === "ClassName";
    if (!isLexical) return false;
    const { end } = asNode(definition!.node);
    const hoisted = scope.variables.filter(({ defs }) => defs[0]?.type === "FunctionName");
    const bodies = hoisted.map(({ defs }) => asNode(defs[0]!.node));
    const isEarly = (use: Place) => use.start < end && !bodies.some((body) => contains(body, use));
    const uses = hoisted.flatMap(({ references }) => references.map(({ identifier }) => asNode(identifier)));
    return scope.type === "switch" || [place, ...uses].some(isEarly);
  }

  /** Whether the function at `place` is the one that this declaration declares. */
  declares({ variable }: Declaration, place: Place): boolean {
    return variable.defs.some(({ node }) => node.type === "FunctionDeclaration" && asNode(node).end === place.end);
  }

  /** Whether the function at `place` is created at most once each time the declaration's scope is entered. */
  isCreatedOnce({ variable }: Declaration, place: Place): boolean {
    const own = childAround(this.#scopeAround(place), place);
    const parent = own && this.#tree.parents.get(asNode(own.block));
    return parent !== undefined && this.#runsOnce(parent, asNode(variable.scope.block));
  }

  /** The text of the class, if the function at `place` is an arrow that its fields or constructor make. */
  classInitialising(place: Place): string | undefined {
    const { parents, body } = this.#tree;
    const own = childAround(this.#scopeAround(place), place);
    const arrow = own && asNode(own.block);
    if (arrow?.type !== "ArrowFunctionExpression" || arrow.start !== place.start) return undefined;
    const owner = ownerOfThis(arrow, parents.get(body[0]!)!, this.#tree);
    const member = owner?.type === "FunctionExpression" ? parents.get(owner)! : owner;
    const isInitialiser = member?.type === "PropertyDefinition"
      ? !member.static
      : member?.type === "MethodDefinition" && member.kind === "constructor";
    const type = isInitialiser ? parents.get(parents.get(member!)!)! : undefined;
    return type && this.#text.slice(type.start, type.end);
  }

  #runsOnce(from: AnyNode, within: AnyNode | undefined): boolean {
    for (let node: AnyNode | undefined = from; node && node !== within; node = this.#tree.parents.get(node)) {
      const parent = this.#tree.parents.get(node);
      const isCalledInPlace = parent?.type === "CallExpression" && parent.callee === node && !("id" in node && node.id);
      if (REPEATS.test(node.type) || (node.type.includes("Function") && !isCalledInPlace)) return false;
    }
    // A `var`, or a variable of a loop's head, can outlive one turn of the loop.
    return within === undefined || !REPEATS.test(within.type);
  }

  #scopeAround(place: Place): Scope {
    let scope = this.#tree.scope;
    for (let inner = childAround(scope, place); inner; inner = childAround(scope, place)) {
      if (contains(place, asNode(inner.block))) break;
      scope = inner;
    }
    return scope;
  }

  #readStatement(node: AnyNode): void {
    const nameOf = (name: AnyNode) => staticName(name, false)!;
    const specifier = "source" in node && node.source?.type === "Literal" ? String(node.source.value) : undefined;
    if (node.type === "ImportDeclaration") {
      for (const part of node.specifiers) {
        const whole = part.type === "ImportDefaultSpecifier" ? "default" : "*";
        const name = part.type === "ImportSpecifier" ? nameOf(part.imported) : whole;
        this.imports.set(part.local.name, { specifier: specifier!, name });
      }
    } else if (node.type === "ExportAllDeclaration") {
      if (node.exported) this.exports.set(nameOf(node.exported), { specifier: specifier!, name: "*" });
      else this.stars.push(specifier!);
    } else if (node.type === "ExportDefaultDeclaration") {
      const id = node.declaration.type.endsWith("Declaration") && "id" in node.declaration && node.declaration.id;
      // No variable can be called `default`, so an export without a name matches none.
      this.exports.set("default", id ? id.name : "default");
    } else if (node.type === "ExportNamedDeclaration") {
      for (const { exported, local } of node.specifiers) {
        this.exports.set(nameOf(exported), specifier ? { specifier, name: nameOf(local) } : nameOf(local));
      }
      for (const { name, scope } of node.declaration ? this.#tree.declaredBy(node.declaration) : []) {
        if (scope === this.#tree.scope) this.exports.set(name, name);
      }
    }
  }
}

function isReassigned({ references }: Variable): boolean {
  return references.some((reference) => reference.isWrite() && !reference.init);
}

function freshVariablesIn({ variables }: Scope): string[] {
  const isNew = ({ type, node }: Variable["defs"][number]) => {
    if (type !== "Variable") return type === "FunctionName" && node.type === "FunctionDeclaration";
    const init = node.id.type === "Identifier" ? node.init : undefined;
    if (init?.type === "NewExpression") {
      return init.callee.type === "Identifier" && /^(Map|Set)$/.test(init.callee.name);
    }
    return /^(Object|Array|Function|ArrowFunction)Expression$/.test(init?.type ?? "");
  };
  return variables.filter((variable) =>
    variable.defs.length === 1 && isNew(variable.defs[0]!) && !isReassigned(variable)
  )
    .map(({ name }) => name);
}

/** The child scope that holds the end of a place. Children are in source order, so a large script is bisected. */
function childAround({ childScopes }: Scope, { end }: Place): Scope | undefined {
  let [low, high] = [0, childScopes.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (asNode(childScopes[middle]!.block).end < end) low = middle + 1;
    else high = middle;
  }
  const holds = (scope?: Scope) => scope && asNode(scope.block).start < end && end <= asNode(scope.block).end;
  return holds(childScopes[low]) ? childScopes[low] : childScopes.find(holds);
}
