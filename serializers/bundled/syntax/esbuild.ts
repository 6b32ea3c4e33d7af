/** Undoes what esbuild, which tsx runs, has done to a function's text. */
import { type ParsedFunction, parseFunction } from "./parse_function.ts";
import { type AnyNode, applyEdits, asNode, type Edit, replace, staticName, type Variable } from "./tree.ts";

/** What a script says of the function at some place in it. */
export interface CompiledContext {
  /** The name that the author wrote at this offset in the function's text, if the source map has one. */
  nameAt(offset: number): string | undefined;
  /** Whether this variable holds a required module, in place of an `import`. */
  isImport(variable: string): boolean;
}

export interface Restored {
  readonly text: string;
  /** The imports that the text now names, each of which the running function reads from a required module. */
  readonly imports: ReadonlyMap<string, { readonly variable: string; readonly member: string }>;
  /** The author's names for outside variables, and for the function itself. The text still has the compiler's. */
  readonly names: ReadonlyMap<string, string>;
}

/** What tsx puts after each `import()`, in JavaScript files too. Saving imports a literal's module in the same way. */
const IMPORT_INTEROP =
  /(?<=\bimport\s*\(\s*(["'`])[^"'`$]+\1[^()]*\))\.then\((\w+)=>\{const \w+="default";return [^{}]*"__esModule"in [^{}]*\}\)/g;
const IMPORT_META = /^(define_import_meta_default|import_meta)\d*$/;

export function withoutImportInterop(text: string): string {
  return text.includes('"__esModule"in') ? text.replace(IMPORT_INTEROP, "") : text;
}

/** Gives nothing if the text cannot be read, or if the author's names would not mean what the compiler's do. */
export function restore(source: string, context: CompiledContext): Restored | undefined {
  try {
    const restorer = new Restorer(parseFunction(source), context);
    const text = withoutImportInterop(restorer.run());
    const outside = parseFunction(text).outside.map(({ identifier }) => identifier.name);
    const { imports, names, expected } = restorer;
    return `${outside.sort()}` === `${expected.sort()}` ? { text, imports, names } : undefined;
  } catch {
    return undefined;
  }
}

class Restorer {
  readonly imports = new Map<string, { variable: string; member: string }>();
  readonly names = new Map<string, string>();
  /** Each mention of an outside variable that the new text must have. */
  readonly expected: string[] = [];
  readonly #parsed: ParsedFunction;
  readonly #context: CompiledContext;
  readonly #edits: Edit[] = [];
  /** The author's name at each identifier that is renamed. */
  readonly #renamed = new Map<AnyNode, string>();

  constructor(parsed: ParsedFunction, context: CompiledContext) {
    this.#parsed = parsed;
    this.#context = context;
  }

  run(): string {
    const { tree, root, outside, text } = this.#parsed;
    const scopes = [tree.scope];
    for (const scope of scopes) scopes.push(...scope.childScopes);
    for (const variable of scopes.flatMap(({ variables }) => variables)) this.#restoreInner(variable);
    for (const { identifier } of outside) this.#restoreOuter(asNode(identifier), identifier.name);
    const edits = [...this.#edits, ...[...this.#renamed].map(([node, name]) => replace(node, name))];
    return applyEdits(text.slice(0, root.end), edits).slice(root.start);
  }

  /** esbuild numbers a variable that hides another. */
  #authorsName(node: AnyNode, name: string): string | undefined {
    const written = this.#context.nameAt(node.start - this.#parsed.root.start);
    const isRenamed = written !== undefined && written !== name &&
      (name === `_${written}` || (name.startsWith(written) && /^\d+$/.test(name.slice(written.length))));
    return isRenamed ? written : undefined;
  }

  #restoreInner({ name, identifiers, references, defs }: Variable): void {
    const nodes = [...identifiers, ...references.map(({ identifier }) => identifier)].map(asNode);
    const written = nodes.map((node) => this.#authorsName(node, name)).find(Boolean);
    if (written === undefined) return;
    const isOwnName = defs.some(({ node, type }) => type !== "Parameter" && asNode(node) === this.#parsed.root);
    if (isOwnName) this.names.set(name, written);
    else for (const node of nodes) this.#renamed.set(node, written);
  }

  #restoreOuter(node: AnyNode, name: string): void {
    const parent = this.#parsed.tree.parents.get(node)!;
    if (IMPORT_META.test(name)) return void this.#edits.push(replace(node, "import.meta"));
    if (name === "__name" && parent.type === "CallExpression" && this.#dropNaming(parent)) return;
    const member = parent.type === "MemberExpression" && this.#context.isImport(name)
      ? staticName(parent.property, parent.computed)
      : undefined;
    if (member !== undefined) return this.#restoreImport(parent as never, name, member);
    this.expected.push(name);
    const written = this.#authorsName(node, name);
    if (written !== undefined) this.names.set(name, written);
  }

  /** `(0, import_text.clip)(...)` was `clip(...)`. */
  #restoreImport(node: AnyNode & { type: "MemberExpression" }, variable: string, member: string): void {
    const { tree, root } = this.#parsed;
    const name = this.#context.nameAt(node.property.start - root.start) ??
      this.#context.nameAt(node.start - root.start) ?? member;
    const around = tree.parents.get(node)!;
    const isCallee = around.type === "SequenceExpression" && around.expressions.length === 2 &&
      around.expressions[0]!.type === "Literal";
    this.#edits.push(replace(isCallee ? around : node, name));
    this.imports.set(name, { variable, member });
    this.expected.push(name);
  }

  /** `__name(fn, "name")` keeps a name through renaming. It can go where the language gives that name by itself. */
  #dropNaming(call: AnyNode & { type: "CallExpression" }): boolean {
    const { tree: { parents }, root } = this.#parsed;
    const [target, literal] = call.arguments;
    if (!target || literal?.type !== "Literal") return false;
    const statement = parents.get(call)!;
    const block = parents.get(statement)!;
    if (target.type === "ThisExpression") {
      const owner = parents.get(parents.get(block)!)!;
      if (block.type !== "StaticBlock" || (owner !== root && this.#givenName(owner, owner) !== literal.value)) {
        return false;
      }
      this.#edits.push(replace(block.body.length === 1 ? block : statement, ""));
    } else if (target.type === "Identifier") {
      if (statement.type !== "ExpressionStatement" || this.#nameOf(target) !== literal.value) return false;
      this.#renamed.delete(target);
      this.#edits.push(replace(statement, ";"));
    } else {
      if (this.#givenName(target, call) !== literal.value) return false;
      this.#edits.push(
        replace({ start: call.start, end: target.start }, ""),
        replace({ start: target.end, end: call.end }, ""),
      );
    }
    return true;
  }

  /** The name that a function or class has if it stands where `place` does. */
  #givenName(fn: AnyNode, place: AnyNode): string | undefined {
    if ("id" in fn && fn.id) return this.#nameOf(fn.id);
    const parent = this.#parsed.tree.parents.get(place)!;
    if (parent.type === "VariableDeclarator") return this.#nameOf(parent.id);
    if (parent.type === "AssignmentExpression" || parent.type === "AssignmentPattern") return this.#nameOf(parent.left);
    if (parent.type !== "Property" && parent.type !== "PropertyDefinition") return undefined;
    return parent.key.type === "PrivateIdentifier" ? `#${parent.key.name}` : staticName(parent.key, parent.computed);
  }

  #nameOf(node: AnyNode): string | undefined {
    if (node.type !== "Identifier") return undefined;
    return this.#renamed.get(node) ?? this.#authorsName(node, node.name) ?? node.name;
  }
}
