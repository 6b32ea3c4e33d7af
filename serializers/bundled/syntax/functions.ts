/** Reads one function's text: what it takes from around it, and what must change for it to stand alone. */
import { isBuiltin } from "node:module";
import type { Function as FunctionNode, ImportExpression } from "acorn";
import { getOrCreate } from "../../collections.ts";
import { LOADER } from "../format.ts";
import { type ClassSyntax, knownKey, lengthOf, readClass } from "./classes.ts";
import { ownerOfThis, type ParsedFunction, parseFunction } from "./parse_function.ts";
import {
  type AnyNode,
  applyEdits,
  asNode,
  contains,
  type Edit,
  insert,
  type Place,
  type Problem,
  replace,
  staticName,
  type Tree,
} from "./tree.ts";
import { findsFiles, type ImportRequest, newUse, noteImport, noteUse, requestOf, type Use } from "./uses.ts";

/** What one walk over a function's nodes finds. */
interface Findings {
  /** Outside variables, by name. */
  readonly uses: Map<string, Use>;
  importMeta: Use | undefined;
  /** The modules that it imports, by the variable that stands for each in saved source. */
  readonly imports: Map<string, ImportRequest & { readonly use: Use }>;
  /** Whether it calls `import()` with a specifier that is known only when it runs. */
  importsComputed: boolean;
  /** Every property that it names, of any object, and every string that it spells out. */
  readonly mentions: Set<string>;
  /** The methods that it calls by name. */
  readonly methods: Set<string>;
  /** Whether it calls a method whose name is known only when it runs. */
  callsComputed: boolean;
  /** The raw strings of each tagged template, as JSON. */
  readonly templates: string[];
  usesThis: boolean;
  usesSuper: boolean;
  usesNewTarget: boolean;
  /** Whether it may behave otherwise in strict mode than in sloppy mode. */
  dependsOnMode: boolean;
  /** Private names that a class around the function declares. */
  readonly privateNames: Set<string>;
  refusal: Problem | undefined;
}

export interface FunctionSyntax extends Readonly<Findings> {
  readonly kind: "function" | "method" | "class";
  readonly class: ClassSyntax | undefined;
  /** The `name` that the text gives. */
  readonly name: string | undefined;
  readonly length: number;
  /** Whether it has no parameters, and so can be told nothing but its `this` and `arguments`. */
  readonly takesNothing: boolean;
  readonly generator: boolean;
  /** How a named function uses its own name. In a declaration, that is an outside variable too. */
  readonly self: Use | undefined;
  /** The text to save. */
  source(options: SourceOptions): string;
}

export interface SourceOptions {
  /** The variables that are shared with other functions. */
  readonly shared: readonly string[];
  /** Whether to reach those through the loader, as code inside a class must, where `with` is not allowed. */
  readonly qualified: boolean;
  /** Whether the function's own name must mean the outside variable. */
  readonly anonymous: boolean;
  /** Whether to leave out comments and indentation. */
  readonly compact: boolean;
  /** Other names for outside variables, and for the function itself. */
  readonly names: ReadonlyMap<string, string>;
}

/** What `arguments`, `new.target`, `import.meta` and, with a number, each imported module are called in saved source. */
export const ARGUMENTS = "$arguments";
export const NEW_TARGET = "$newTarget";
export const IMPORT_META = "$importMeta";
export const IMPORTED = "$imported";
/** Comes before a shared variable that is reached through the loader. */
export const SHARED = `${LOADER}.shared.`;

/** The way out for a function that depends on a file of the saving machine. */
export const CAPTURE_CONTENT = "Read the file before saving and capture its content, or take the path from the state";

export const COMPUTED_IMPORT: Problem = {
  problem: "calls import() with a computed argument",
  fix: "Write each specifier out",
};

const MODE_WORD = /^(arguments|eval|implements|interface|let|package|private|protected|public|static|yield)$/;

const PROBLEMS = {
  eval: { problem: "calls eval, which can read any variable", fix: "Remove the call" },
  superCall: { problem: "calls the super() of a constructor around it", fix: "Call super() in the constructor itself" },
  files: { problem: "looks for a file beside its module", fix: CAPTURE_CONTENT },
  effect: { problem: "calls import() only to run a module", fix: "Call an export instead" },
  syntax: { problem: "has syntax that Graphkeep cannot read yet", fix: "Export it from a module in `modules`" },
} satisfies Record<string, Problem>;

export function readFunction(source: string): FunctionSyntax {
  let parsed: ParsedFunction;
  try {
    parsed = parseFunction(source.replaceAll(SHARED, ""));
  } catch {
    const refusal = /\bsuper\s*\(/.test(source) ? PROBLEMS.superCall : PROBLEMS.syntax;
    return { ...readFunction("() => {}"), refusal };
  }
  const { text, tree, root } = parsed;
  const method = root.type === "Property" ? root : undefined;
  const fn = (method?.value ?? root) as FunctionNode;
  const classSyntax = root.type === "ClassExpression" ? readClass(root, text, tree) : undefined;
  const cuts = [...classSyntax?.cuts ?? []];
  if (method && knownKey(method) === undefined) cuts.push(replace(method.key, '""'));

  const reader = new FunctionReader(parsed, cuts);
  const found = reader.read();
  const self = parsed.self.length > 0 ? found.uses.get(fn.id!.name) : undefined;
  const uses = new Map(found.uses);
  if (self) found.uses.delete(fn.id!.name);
  const edits = [...cuts, ...classSyntax?.insertions ?? [], ...reader.edits];
  const key = method && !method.computed && method.kind === "init" ? staticName(method.key, false) : undefined;
  return {
    ...found,
    refusal: classSyntax?.refusal ?? found.refusal,
    kind: classSyntax ? "class" : method ? "method" : "function",
    class: classSyntax,
    name: method ? key : fn.id?.name ?? "",
    length: classSyntax?.length ?? lengthOf(fn.params),
    takesNothing: fn.params?.length === 0,
    generator: fn.generator === true,
    self,
    source: sourceWriter(text.slice(0, root.end), {
      start: root.start,
      edits,
      uses,
      id: fn.id ? { start: fn.id.start, end: fn.id.end, name: fn.id.name } : undefined,
      ownMentions: classSyntax ? ownMentions(parsed, cuts) : [],
      comments: reader.withoutComments(),
      hasMultilineText: reader.hasMultilineText,
    }),
  };
}

function ownMentions({ tree, root }: ParsedFunction, cuts: readonly Edit[]): Place[] {
  const mentions = tree.declaredBy(root).flatMap(({ references }) => references.map((use) => asNode(use.identifier)));
  return mentions.filter((node) => !cuts.some((cut) => contains(cut, node))).map(({ start, end }) => ({ start, end }));
}

interface SourceParts {
  readonly start: number;
  readonly edits: readonly Edit[];
  readonly uses: ReadonlyMap<string, Use>;
  readonly id: (Place & { readonly name: string }) | undefined;
  /** Where a class names itself. A function's mentions are among the uses. */
  readonly ownMentions: readonly Place[];
  readonly comments: readonly Edit[];
  readonly hasMultilineText: boolean;
}

/** It is made out here so that it keeps no syntax tree alive. */
function sourceWriter(text: string, parts: SourceParts): FunctionSyntax["source"] {
  return ({ shared, qualified, anonymous, compact, names }) => {
    const edits = [...parts.edits, ...compact ? parts.comments : []];
    const ownName = anonymous ? "" : parts.id && names.get(parts.id.name);
    if (ownName !== undefined) edits.push(...[parts.id!, ...parts.ownMentions].map((place) => replace(place, ownName)));
    for (const [name, { calls, places }] of parts.uses) {
      const isShared = shared.includes(name);
      for (const call of isShared ? calls : []) {
        edits.push(insert(call.start, `${LOADER}.plain(`), insert(call.end, ")"));
      }
      const written = (isShared && qualified ? SHARED : "") + (names.get(name) ?? name);
      if (written !== name) edits.push(...places.map((place) => rename(place, name, written)));
    }
    const edited = applyEdits(text, edits).slice(parts.start);
    return compact && !parts.hasMultilineText ? edited.replace(/[ \t\r]*\n\s*/g, "\n") : edited;
  };
}

function rename(place: Use["places"][number], name: string, to: string): Edit {
  return replace(place, place.isShorthand ? `${name}: ${to}` : to);
}

class FunctionReader {
  readonly edits: Edit[] = [];
  /** Whether a string or template spans lines, so that its indentation means something. */
  hasMultilineText = false;
  readonly #parsed: ParsedFunction;
  #cuts: readonly Edit[];
  readonly #found: Findings = {
    uses: new Map(),
    importMeta: undefined,
    imports: new Map(),
    importsComputed: false,
    mentions: new Set(),
    methods: new Set(),
    callsComputed: false,
    templates: [],
    usesThis: false,
    usesSuper: false,
    usesNewTarget: false,
    dependsOnMode: false,
    privateNames: new Set(),
    refusal: undefined,
  };

  /** `cuts` are the parts of the text that are not saved. */
  constructor(parsed: ParsedFunction, cuts: readonly Edit[]) {
    this.#parsed = parsed;
    this.#cuts = cuts;
  }

  read(): Findings {
    const { tree, root, outside, self } = this.#parsed;
    for (const reference of [...outside, ...self]) {
      this.#readVariable(asNode(reference.identifier), reference.identifier.name, reference.isWrite());
    }
    for (const [node, parent] of tree.parents) {
      if (!contains(root, node) || !this.#isKept(node)) continue;
      this.#found.dependsOnMode ||= dependsOnMode(node, parent!, tree);
      if (node.type !== "Identifier") this.#readNode(node, parent!);
    }
    return this.#found;
  }

  withoutComments(): Edit[] {
    const { comments } = this.#parsed.tree;
    return comments.filter((comment) => this.#isKept(comment))
      .map((comment) => replace(comment, comment.type === "Line" ? "" : comment.value.includes("\n") ? "\n" : " "));
  }

  #isKept(place: Place): boolean {
    return !this.#cuts.some((cut) => contains(cut, place));
  }

  #readVariable(node: AnyNode, name: string, isWrite: boolean): void {
    if (name === LOADER || !this.#isKept(node)) return;
    const { tree } = this.#parsed;
    const use = getOrCreate(this.#found.uses, name, newUse);
    noteUse(use, node, tree);
    use.written ||= isWrite;
    if (name === "arguments") this.edits.push(rename(use.places.at(-1)!, name, ARGUMENTS));
    if (name !== "eval" || use.calls.length === 0) return;
    // Packages write `eval("require")` to hide from bundlers.
    if (use.beyondLiterals || [...use.literals].some((code) => code !== "require")) this.#found.refusal = PROBLEMS.eval;
    else Object.assign(getOrCreate(this.#found.uses, "require", newUse), { whole: true, beyondLiterals: true });
  }

  #readNode(node: AnyNode, parent: AnyNode): void {
    const found = this.#found;
    const { tree, root, text } = this.#parsed;
    switch (node.type) {
      case "MemberExpression": {
        const name = staticName(node.property, node.computed);
        const isCalled = parent.type === "CallExpression" && parent.callee === node;
        if (name === undefined) found.callsComputed ||= node.computed && isCalled;
        else for (const names of isCalled ? [found.mentions, found.methods] : [found.mentions]) names.add(name);
        return;
      }
      case "ObjectPattern":
        for (const part of node.properties) {
          if (part.type === "Property") found.mentions.add(staticName(part.key, part.computed) ?? "");
        }
        return;
      case "Literal":
      case "TemplateElement":
        if (typeof node.value === "string") found.mentions.add(node.value);
        this.hasMultilineText ||= text.slice(node.start, node.end).includes("\n");
        return;
      case "TaggedTemplateExpression":
        found.templates.push(JSON.stringify(node.quasi.quasis.map(({ value }) => value.raw)));
        return;
      case "ThisExpression":
        found.usesThis ||= !ownerOfThis(node, root, tree);
        return;
      case "Super": {
        const owner = ownerOfThis(node, root, tree);
        found.usesThis ||= !owner;
        found.usesSuper ||= !owner || (root.type === "Property" && owner === root.value);
        return;
      }
      case "MetaProperty":
        if (node.meta.name === "import") {
          noteUse(found.importMeta ??= newUse(), node, tree);
          if (findsFiles(node, tree)) found.refusal = PROBLEMS.files;
          this.edits.push(replace(node, IMPORT_META));
        } else if (!ownerOfThis(node, root, tree)) {
          found.usesNewTarget = true;
          this.edits.push(replace(node, NEW_TARGET));
        }
        return;
      case "PrivateIdentifier":
        if (!isDeclared(node, tree)) found.privateNames.add(`#${node.name}`);
        return;
      case "ImportExpression":
        return this.#readImport(node);
    }
  }

  #readImport(node: ImportExpression): void {
    const found = this.#found;
    const { tree, text } = this.#parsed;
    const request = requestOf(node, text);
    if (!request) {
      found.importsComputed = true;
      // A path is relative to a file that does not travel.
      if (/^["'`]\./.test(text.slice(node.source.start))) found.refusal = COMPUTED_IMPORT;
    } else if (!isBuiltin(request.specifier)) {
      const [name, use] = [`${IMPORTED}${found.imports.size + 1}`, newUse()];
      if (noteImport(use, node, tree)) found.imports.set(name, { ...request, use });
      else found.refusal = PROBLEMS.effect;
      // It is a cut as well, so that no comment inside it is edited too.
      const edit = replace(node, `${LOADER}.imported(${name})`);
      this.edits.push(edit);
      this.#cuts = [...this.#cuts, edit];
    }
  }
}

/** Strict mode reserves more words, throws where a write fails, and changes `this`, `arguments` and inner functions. */
function dependsOnMode(node: AnyNode, parent: AnyNode, { parents }: Tree): boolean {
  switch (node.type) {
    case "Identifier":
      return MODE_WORD.test(node.name) && !("property" in parent || "key" in parent);
    case "MemberExpression":
      return ("left" in parent && parent.left === node && !/^(Binary|Logical)/.test(parent.type)) ||
        /^(Update|Rest|ArrayPattern)/.test(parent.type) || parents.get(parent)!.type === "ObjectPattern";
    case "FunctionDeclaration":
      return !parents.get(parent)!.type.includes("Function");
    default:
      return /^(This|With|Super)/.test(node.type) || (node.type === "UnaryExpression" && node.operator === "delete");
  }
}

function isDeclared(name: AnyNode & { name: string }, { parents }: Tree): boolean {
  for (let node = parents.get(name); node; node = parents.get(node)) {
    if (node.type !== "ClassBody") continue;
    const keys = node.body.flatMap((element) => element.type === "StaticBlock" ? [] : [element.key]);
    if (keys.some((key) => key.type === "PrivateIdentifier" && key.name === name.name)) return true;
  }
  return false;
}
