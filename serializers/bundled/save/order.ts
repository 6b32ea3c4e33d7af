/** Orders the objects that reducers rebuild, so that each finds its arguments complete. */
import { ValueNode } from "./graph.ts";

/** Visits children before parents, without recursion. `onCycle` gets the nodes of each cycle that is met. */
function postOrder(
  roots: Iterable<ValueNode>,
  next: (node: ValueNode) => ValueNode[],
  onCycle?: (cycle: ValueNode[]) => void,
): ValueNode[] {
  const order: ValueNode[] = [];
  const depths = new Map<ValueNode, number | "done">();
  const path: ValueNode[] = [];
  const pending: Iterator<ValueNode, undefined>[] = [[...roots].values()];
  while (pending.length > 0) {
    const node = pending.at(-1)!.next().value;
    const depth = node && depths.get(node);
    if (!node) {
      pending.pop();
      const finished = path.pop();
      if (finished) depths.set(finished, "done");
      if (finished) order.push(finished);
    } else if (depth === undefined) {
      depths.set(node, path.push(node) - 1);
      pending.push(next(node).values());
    } else if (depth !== "done") onCycle?.(path.slice(depth));
  }
  return order;
}

const isReduced = (node: ValueNode) => node.entry?.kind === "reduced";

/** The reduced nodes in the order to rebuild them. One that needs itself is refused. */
export function rebuildOrder(nodes: ReadonlySet<ValueNode>): ValueNode[] {
  const reduced = [...nodes].filter(isReduced);
  const partsOf = (pick: (entry: { rebuild: unknown; late?: unknown[] }) => unknown[]) =>
    new Set(
      reduced.flatMap(({ entry }) => entry?.kind === "reduced" ? pick(entry) : []).filter((part) =>
        part instanceof ValueNode
      ),
    );
  const [late, rebuilders] = [partsOf((entry) => entry.late ?? []), partsOf((entry) => [entry.rebuild])];

  // A function's variables are read only when it runs, so they can wait if a cycle leaves no other way.
  const needs = (node: ValueNode) =>
    late.has(node) ? [] : node.edges.filter(({ step }) => !step.deferred || rebuilders.has(node)).map(({ to }) => to);
  const preferred = postOrder(reduced, (node) => node.edges.map(({ to }) => to)).filter(isReduced);
  const refuse = (cycle: ValueNode[]) =>
    cycle.find(isReduced)?.refuse({
      problem: "is needed to rebuild itself",
      fix: "Have its reducer list what leads back to it in `late`",
    });
  return postOrder(preferred, needs, refuse).filter(isReduced);
}
