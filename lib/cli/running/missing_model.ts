/** Finds a model that the run lacks before any step acts. */
import { byOption, type Reason, refusal } from "../../base/issues.ts";
import { postOrder } from "../../base/reach.ts";
import type { Graph } from "../../graph/graph.ts";
import type { Run } from "../../graph/step.ts";
import { Wiring } from "../../graph/wiring.ts";
import type { ModelOptions } from "../../model/transport.ts";
import { modelUses } from "../../workbench/needs.ts";

/** Throws for the first node that can still run and has no model to ask. `earlier` is the run that is being resumed. */
export function checkModels(graph: Graph, { model, models }: ModelOptions, earlier?: Run): void {
  if (model && models) return;
  const wiring = new Wiring(graph);
  const ahead = wiring.isPool && !earlier
    ? undefined
    : namesAhead(wiring, earlier).flatMap((name) => wiring.nodes.get(name) ?? []);
  for (const { path, id, isFallback } of modelUses(wiring, ahead)) {
    if ((isFallback && model) || (id !== undefined && (models || model?.modelId === id))) continue;
    const who = path.length > 0 ? "This node" : "Choosing among nodes that have no edges";
    const reason: Reason = id === undefined
      ? [`${who} needs a model`, byOption("model")]
      : [`Nothing gives the model ${id}`, byOption("models", id)];
    throw refusal("missing_value", path, reason);
  }
}

function namesAhead({ graph, nodes }: Wiring, earlier: Run | undefined): string[] {
  // A step that is under way may have made its calls already, so only what follows it counts.
  const starts = !earlier ? graph.entries : earlier.unfinished.flatMap(({ node }) => nodes.get(node)?.successors ?? []);
  const reached = new Set<string>();
  postOrder(starts, new Map([...nodes].map(([name, node]) => [name, node.successors])), reached);
  return [...reached];
}
