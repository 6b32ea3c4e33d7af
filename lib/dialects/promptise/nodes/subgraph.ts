import { z } from "zod";
import { mappingOf } from "../../../base/mapping.ts";
import type { State } from "../../../base/types.ts";
import type { NodeContext, NodeOutcome } from "../../../graph/context.ts";
import { type BaseSettings, defineNodeType, type NodeType } from "../../../graph/node.ts";
import { setting } from "../../../graph/setting.ts";
import { fieldChangedBy } from "../../../graph/state.ts";
import { conversationOf } from "./conversation.ts";
import type { SubgraphSettings } from "./settings.gen.ts";

/** Runs a whole graph as one step. */
export const subgraphNode: NodeType<SubgraphSettings, "subgraph"> = defineNodeType({
  type: "subgraph",
  summary: "Runs a whole graph as one step",
  routesByOutput: true,
  settings: {
    inheritState: z.boolean().default(true).describe(
      "Starts the graph from this one's messages, and the fields that both declare",
    ),
    subgraph: setting.graph().describe("The graph to run"),
  },
  run: runSubgraph,
});

async function runSubgraph(context: NodeContext<SubgraphSettings & BaseSettings>): Promise<NodeOutcome> {
  const { subgraph, inheritState } = context.settings;
  const [outer, inner] = [context.graph.settings.state, subgraph.settings.state];
  const shared = Object.keys(inner).filter((name) => name !== "messages" && Object.hasOwn(outer, name));
  const { messages, opening } = inheritState ? conversationOf(context) : { messages: [], opening: [] };
  const inputs: State = {
    ...mappingOf(inheritState ? shared.filter((name) => name in context.state) : [], (name) => context.state[name]),
    ...messages.length > 0 && { messages },
  };
  const { state, steps } = await context.runGraph(subgraph, inputs);
  const merged = new Set(steps.flatMap(({ merged = {} }) => Object.keys(merged)));
  const deltas = steps.flatMap(({ deltas }) => deltas);

  /** What the run added to a field. The folded state has parallel branches in edge order, so it is cut if it can be. */
  function changesTo(name: string): unknown[] {
    const changes = deltas.flatMap(Object.entries)
      .flatMap(([key, change]) => fieldChangedBy(key) === name && change !== undefined ? [change] : []);
    const update = inner[name]?.update;
    const grows = typeof update !== "function" && (name === "messages" || update !== "overwrite");
    if (!grows || merged.has(name) || changes.length === 0) return changes;
    return [state[name].slice((inputs[name] ?? inner[name]?.default)?.length ?? 0)];
  }

  const returned = shared.flatMap((name) => {
    const changes = changesTo(name);
    // A field that gathers its changes takes only those. Its whole value would repeat what went in.
    if (outer[name]!.update !== "overwrite") return changes.map((change) => ({ [name]: change }));
    return changes.length > 0 || merged.has(name) ? [{ [name]: state[name] }] : [];
  });
  const added = changesTo("messages").flat();
  return { output: { messages: added }, delta: [{ messages: [...opening, ...added] }, ...returned] };
}
