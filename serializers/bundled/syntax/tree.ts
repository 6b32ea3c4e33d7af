/** The parser and scope analyser, and what every reader of their trees needs. */
import { type AnyNode, parse } from "acorn";
import { analyze, type Scope, type Variable } from "eslint-scope";

export type { AnyNode, Scope, Variable };

export interface Tree {
  readonly body: readonly AnyNode[];
  /** The outermost scope that holds declarations. */
  readonly scope: Scope;
  /** Every node with its parent, parents first. */
  readonly parents: ReadonlyMap<AnyNode, AnyNode | undefined>;
  declaredBy(node: AnyNode): readonly Variable[];
}

/** Replaces the text from `start` up to `end`. */
export interface Edit {
  readonly start: number;
  readonly end: number;
  readonly text: string;
}

/** Parses leniently, because a function's text is cut out of surroundings that made it legal. */
export function parseTree(text: string, sourceType: "script" | "module"): Tree {
  const program = parse(text, {
    ecmaVersion: "latest",
    sourceType,
    ranges: true,
    allowImportExportEverywhere: true,
    allowReturnOutsideFunction: true,
    allowSuperOutsideMethod: true,
    checkPrivateFields: false,
  });
  const parents = new Map<AnyNode, AnyNode | undefined>([[program, undefined]]);
  for (const node of parents.keys()) {
    for (const child of Object.values(node).flat()) if (typeof child?.type === "string") parents.set(child, node);
  }
  const options = { ecmaVersion: 2026, sourceType, ignoreEval: true, optimistic: true, fallback: "iteration" } as const;
  const scopes = analyze(program as never, options);
  const scope = scopes.scopes[sourceType === "module" ? 1 : 0]!;
  return { body: program.body, scope, parents, declaredBy: (node) => scopes.getDeclaredVariables(node as never) };
}

/** The scope analyser's types describe the same nodes without their offsets. */
export function asNode(node: object): AnyNode {
  return node as AnyNode;
}

export function contains(outer: Pick<Edit, "start" | "end">, inner: Pick<Edit, "start" | "end">): boolean {
  return outer.start <= inner.start && inner.end <= outer.end;
}

/** The name of a key that needs no evaluation, as in `a.key`, `a["key"]` or `{ key() {} }`. */
export function staticName(key: AnyNode, computed: boolean): string | undefined {
  if (key.type === "Literal") return key.regex ? undefined : String(key.value);
  return key.type === "Identifier" && !computed ? key.name : undefined;
}

/** Applies edits that do not overlap. */
export function applyEdits(text: string, edits: readonly Edit[]): string {
  let [result, done] = ["", 0];
  for (const edit of edits.toSorted((a, b) => a.start - b.start || a.end - b.end)) {
    result += text.slice(done, edit.start) + edit.text;
    done = edit.end;
  }
  return result + text.slice(done);
}
