/** Of a node's edges the first that holds is taken, so one that always holds hides those after it. */
import { type Edge, listOf } from "./edge.ts";

/** The keys of an edge that are the same in code and in files. */
type Wire = Pick<Edge, "from" | "to"> & Partial<Pick<Edge, "priority" | "parallel">> & { readonly condition?: unknown };

/** Takes a graph's edges in order. Edges with a priority are passed over: their author has ordered them. */
export class HiddenEdges {
  readonly #always = new Map<string, Wire>();

  /** Why this edge would never be taken, if an earlier one hides it. */
  add(edge: Wire): string | undefined {
    if (edge.parallel || edge.priority || (edge.condition as { kind?: string } | null)?.kind === "error") return;
    const first = this.#always.get(edge.from);
    if (first === undefined) {
      if (!edge.condition) this.#always.set(edge.from, edge);
      return undefined;
    }
    const fix = edge.condition
      ? "Put this one before it"
      : "To run both, list the targets in one edge or mark this one parallel. To choose, give the first a condition";
    return `The edge ${edgeName(edge)} is never taken, because ${edgeName(first)} comes first and always holds. ${fix}`;
  }
}

export function edgeName({ from, to }: Pick<Edge, "from" | "to">): string {
  return `${from} -> ${someTargets(to)}`;
}

/** One edge with very many targets may be named in very many messages. */
export function someTargets(to: Edge["to"]): string {
  const names = listOf(to);
  return names.slice(0, 3).join(", ") + (names.length > 3 ? ", ..." : "");
}
