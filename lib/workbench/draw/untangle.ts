/** Removes the crossings that dagre's sweeps leave and that swapping two neighbours undoes. */
import type { Graph } from "@dagrejs/dagre";

const MAX_ROUNDS = 4;

/** The graph is dagre's own, in which every arrow joins two neighbouring ranks. */
export function untangle(graph: Graph): void {
  const ranks: string[][] = [];
  for (const id of graph.nodes()) (ranks[graph.node(id).rank] ??= [])[graph.node(id).order] = id;
  const orders = (ids: string[] | undefined | void): number[] => (ids ?? []).map((id) => graph.node(id).order);

  /** How many fewer crossings there would be if the two changed places. */
  function gain(left: string, right: string): number {
    let gain = 0;
    for (const side of ["predecessors", "successors"] as const) {
      const others = orders(graph[side](right));
      for (const order of orders(graph[side](left))) for (const other of others) gain += Math.sign(order - other);
    }
    return gain;
  }

  for (let round = 0, changed = true; changed && round < MAX_ROUNDS; round++) {
    changed = false;
    ranks.forEach((rank) => {
      for (let index = 1; index < rank.length; index++) {
        const [left, right] = [rank[index - 1]!, rank[index]!];
        if (gain(left, right) <= 0) continue;
        [rank[index - 1], rank[index]] = [right, left];
        [graph.node(right).order, graph.node(left).order] = [index - 1, index];
        changed = true;
      }
    });
  }
}
