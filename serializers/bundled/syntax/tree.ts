/** The parser and scope analyser, and what every reader of their trees needs. */
import { type AnyNode, type Comment, parse } from "acorn";
import { analyze, type Scope, type Variable } from "eslint-scope";
import { LENIENT } from "./canonical.ts";

export type { AnyNode, Scope, Variable };

export interface Tree {
  readonly body: readonly AnyNode[];
  /** The outermost scope that holds declarations. */
  readonly scope: Scope;
  /** Every node with its parent, parents first. */
  readonly parents: ReadonlyMap<AnyNode, AnyNode | undefined>;
  readonly comments: readonly Comment[];
  declaredBy(node: AnyNode): readonly Variable[];
}

/** The text from `start` up to `end`. */
export interface Place {
  readonly start: number;
  readonly end: number;
}

/** Replaces the text at a place. */
export interface Edit extends Place {
  readonly text: string;
}

/** Why code cannot be saved. */
export interface Problem {
  /** Completes a sentence whose subject is the value, such as "calls eval". */
  readonly problem: string;
  /** What to do about it, as a sentence. */
  readonly fix: string;
}

export function parseTree(text: string, sourceType: "script" | "module"): Tree {
  const comments: Comment[] = [];
  const program = parse(text, { ...LENIENT, sourceType, ranges: true, onComment: comments });
  const parents = new Map<AnyNode, AnyNode | undefined>([[program, undefined]]);
  for (const node of parents.keys()) {
    if (node.type === "Identifier" || node.type === "Literal") continue;
    for (const key in node) {
      const child = Reflect.get(node, key);
      if (typeof child !== "object" || child === null || key === "range") continue;
      if (child.type !== undefined) parents.set(child, node);
      else if (Array.isArray(child)) { for (const item of child) item && parents.set(item, node); }
    }
  }
  const options = { ecmaVersion: 2026, sourceType, ignoreEval: true, optimistic: true, fallback: "iteration" } as const;
  const scopes = analyze(program as never, options);
  const scope = scopes.scopes[sourceType === "module" ? 1 : 0]!;
  const declaredBy = (node: AnyNode) => scopes.getDeclaredVariables(node as never);
  return { body: program.body, scope, parents, comments, declaredBy };
}

/** The scope analyser's types describe the same nodes without their offsets. */
export function asNode(node: object): AnyNode {
  return node as AnyNode;
}

export function contains(outer: Place, inner: Place): boolean {
  return outer.start <= inner.start && inner.end <= outer.end;
}

/** The name of a key that needs no evaluation, as in `a.key`, `a["key"]` or `{ key() {} }`. */
export function staticName(key: AnyNode, computed: boolean): string | undefined {
  if (key.type === "Literal") return key.regex ? undefined : String(key.value);
  return key.type === "Identifier" && !computed ? key.name : undefined;
}

export function replace({ start, end }: Place, text: string): Edit {
  return { start, end, text };
}

export function insert(at: number, text: string): Edit {
  return { start: at, end: at, text };
}

/** The variable and property names in `a` or `a.b.c`. Any other expression has none. */
export function namePath(node: AnyNode): string[] | undefined {
  if (node.type === "Identifier") return [node.name];
  if (node.type !== "MemberExpression") return undefined;
  const [start, key] = [namePath(node.object), staticName(node.property, node.computed)];
  return start && key !== undefined ? [...start, key] : undefined;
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
