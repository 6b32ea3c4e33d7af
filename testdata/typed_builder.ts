// Compiled by a test: each @ts-expect-error must meet an error, and nothing else may.
import { z } from "zod";
import { defineComponent, defineNodeType, END, Graph, guardNode, loopNode, promptNode, retryNode } from "../mod.ts";
import { fanOutNode, runtimeOnly, saveGraph, secret, setting, subgraphNode, transformNode } from "../mod.ts";

const graph = new Graph("typed", {
  state: {
    question: "string",
    count: { type: "integer", update: (current: number, change: number) => current + change },
    tags: { type: "list", items: "string", update: "append" },
    mood: { schema: z.enum(["calm", "angry"]), default: "calm" },
    score: { default: 0 },
    rows: { type: "list", default: [] as { id: number }[] },
  },
});

graph.addNode("a", (state) => ({ count: state.question.length + state.tags[0]!.length + state.rows[0]!.id, score: 2 }));
graph.addNode("b", async (state) => void await state.messages.at(-1)?.role);
// @ts-expect-error: no such field
graph.addNode("c", (state) => ({ count: state.cuont }));
// @ts-expect-error: wrong type of field
graph.addNode("d", () => ({ mood: "sad" }));
graph.addNode(transformNode("e", { transform: (state) => state.count.toFixed() }));
// @ts-expect-error: no such field
graph.addNode(transformNode("f", { transform: (state) => state.cuont }));
// @ts-expect-error: no such field, in a nested node
graph.addNode(loopNode("g", { bodyNode: transformNode("h", { transform: (state) => state.cuont }) }));
graph.addRouter("a", (state) => state.mood === "angry" ? "b" : END, ["b", END]);
// @ts-expect-error: not a declared target
graph.addRouter("a", () => "c", ["b", END]);
graph.when("a", "b", (result, state) => result.output.done && state.count > 1);
// @ts-expect-error: no such field
graph.when("a", "b", (_, state) => state.cuont > 1);
graph.setJoin("b", { merge: (states) => ({ count: states[0]!.count }) });

const search = ({ query }: { query: string }): string => query;
promptNode("p", {
  tools: [search, "other"],
  compaction: 3,
  instructions: secret("S"),
  modelOverride: runtimeOnly({ modelId: "m" }),
});
promptNode("p", {
  tools: { search },
  compaction: { reuseResults: ["get_*"] },
  outputSchema: z.object({}),
  flags: ["critical"],
});
promptNode("p", { outputSchema: { type: "object" }, metadata: { any: new Date() }, transitions: { yes: END } });
fanOutNode("f", { branches: [{ node: promptNode("p"), overrides: { a: 1 } }] });
// @ts-expect-error: misspelt setting
promptNode("p", { temprature: 1 });
// @ts-expect-error: misspelt nested setting
promptNode("p", { compaction: { maxTokns: 1 } });
// @ts-expect-error: no such flag
promptNode("p", { flags: ["critcal"] });
// @ts-expect-error: a required setting is missing
retryNode("r", { maxRetries: 1 });

const limit = defineComponent({
  type: "limit",
  role: "guard",
  settings: { most: z.number() },
  create: ({ most }) => ({ check: (text: string) => text.length <= most }),
});
graph.addNode(guardNode("guard", { guards: ["Be kind", (_, state) => state.count > 0, limit({ most: 3 })] }));
// @ts-expect-error: a required setting is missing
limit();

const audited = defineNodeType({
  type: "audited",
  extends: promptNode,
  settings: { table: z.string(), rows: z.int().default(1), onEmpty: setting.target().optional() },
  run: (context, inherited) =>
    context.settings.rows + (context.settings.temperature ?? 0) > 1 ? inherited(context) : {},
});
graph.addNode(audited("x", { table: "t", temperature: 1 }));
// @ts-expect-error: a required setting is missing
audited("x", { rows: 2 });

const untyped = new Graph("untyped").addNode("a", (state) => ({ anything: state.at.all })).addNode(
  subgraphNode("s", { subgraph: graph }),
);
await saveGraph(graph, "a.yaml", { nodeTypes: [audited], components: [limit], tools: [search] });
await saveGraph(untyped, "b.yaml");

interface Own {
  total: number;
}
const own: Own = { total: 1 };
untyped.addNode("own", (state: Own) => ({ total: state.total + 1 })).addRouter("own", (_: Own) => END, [END]);
untyped.addNode(transformNode("sum", { transform: (state: Own) => state.total, metadata: own }));
// @ts-expect-error: misspelt setting of a state field
new Graph("g", { state: { n: { type: "integer", defualt: 1 } } });
