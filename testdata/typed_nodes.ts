// Compiled by a test: each @ts-expect-error must meet an error, and nothing else may.
import { z } from "zod";
import { defineNodeType, functionNode, Graph, type GraphNode, humanNode, loadGraph, loopNode } from "../mod.ts";
import { promptNode, type PromptSettings, runGraph, runtimeOnly, thinkNode, transformNode } from "../mod.ts";

/** Compiles only if the value has exactly this type, which `any` does not. */
declare function typeOf<Actual>(value: Actual): {
  is<Wanted>(
    ...proof: (<T>() => T extends Actual ? 1 : 2) extends <T>() => T extends Wanted ? 1 : 2 ? [] : [never]
  ): void;
};

// A node keeps the type of its settings.
const node = promptNode("answer", { temperature: 0.2 });
typeOf(node.settings.temperature).is<number | null>();
typeOf(node.with({ maxTokens: 5, isEntry: true, temperature: undefined }).settings.maxTokens).is<number | null>();
// @ts-expect-error: misspelt setting
node.settings.temprature;
// @ts-expect-error: misspelt setting
node.with({ temprature: 1 });
// @ts-expect-error: misspelt setting, after a change
node.with({}).with({ temprature: 1 });
// @ts-expect-error: wrong type of setting
node.with({ temperature: "hot" });
// @ts-expect-error: a setting of another type
functionNode("f", () => {}).settings.temperature;

const audited = defineNodeType({ type: "audited", extends: promptNode, settings: { table: z.string() } });
typeOf(audited("a", { table: "t" }).with({ temperature: 1 }).settings.table).is<string>();
// @ts-expect-error: misspelt setting of a user's type
audited("a", { table: "t" }).with({ tabel: "u" });

// Any node fits a plain GraphNode, whose settings are open.
const nodes: GraphNode[] = [node, humanNode("ask"), functionNode("f", () => {})];
nodes[0]!.with({ temperature: nodes[1]!.settings.timeout });
[promptNode("a")].push(promptNode("b", { inputKeys: ["c"] }));
for (const mixed of [node, humanNode("ask")]) new Graph().addNode(mixed.with({ description: "d" })).setEntry("ask");
export const named: GraphNode<unknown, PromptSettings> = thinkNode("think");

// A graph remembers the nodes that a chain of calls added.
let graph = new Graph("g").addNode(node).addNode("f", () => {}).setEntry("answer").addNode(humanNode("ask"));
typeOf(graph.node("answer").settings.temperature).is<number | null>();
graph.updateNode("answer", { temperature: 1 }).updateNode("ask", { onDeny: "f" }).updateNode("later", { any: 1 });
// @ts-expect-error: misspelt setting
graph.updateNode("answer", { temprature: 1 });
// @ts-expect-error: a setting of another type
graph.updateNode("f", { temperature: 1 });
// @ts-expect-error: misspelt setting
graph.node("answer").settings.temprature;
graph.replaceNode(humanNode("answer")).updateNode("answer", { onDeny: "f" });
graph.removeNode("answer").addNode(humanNode("answer")).updateNode("answer", { onDeny: "f" });
for (const name of graph.nodes.keys()) graph.updateNode(name, { temperature: 1 }).addNode(promptNode(`${name}_2`));
graph = graph.addNode(promptNode("more"));
graph = new Graph("other").addNode(promptNode("other"));
graph = (await loadGraph("a.yaml")).updateNode("answer", { temperature: 1 });

// inputKeys and outputKey name declared fields.
const desk = new Graph("desk", { state: { ticket: "string", reply: "string" } });
desk.addNode(promptNode("a", { inputKeys: ["ticket", "messages", "draft_output"], outputKey: "reply" }));
desk.addNode(promptNode("a", { inputKeys: runtimeOnly(["ticket"]), outputKey: null })).addNode(node);
// @ts-expect-error: no such field
desk.addNode(promptNode("a", { inputKeys: ["tikcet"] }));
// @ts-expect-error: no such field
desk.addNode(promptNode("a", { outputKey: "repyl" }));
// @ts-expect-error: no such field
desk.addNode(transformNode("a", { outputKey: "repyl" }));
// @ts-expect-error: no such field, in a user's type
desk.addNode(audited("a", { table: "t", inputKeys: ["tikcet"] }));
// @ts-expect-error: no such field, in a nested node
desk.addNode(loopNode("a", { bodyNode: promptNode("b", { outputKey: "repyl" }) }));
// @ts-expect-error: no such field
desk.addNode(promptNode("a")).updateNode("a", { inputKeys: ["tikcet"] });
const [spelt, misspelt] = [promptNode("a", { inputKeys: ["ticket"] }), promptNode("a", { inputKeys: ["tikcet"] })];
desk.addNode(spelt).replaceNode(spelt);
// @ts-expect-error: no such field, in a node that was made earlier
desk.addNode(misspelt);
for (const any of nodes) desk.addNode(any);
new Graph("undeclared").addNode(misspelt).addNode(promptNode("b", { inputKeys: [..."abc"], outputKey: "any" }));

// An update function's parameters have its field's type.
const updated = new Graph("updated", {
  state: {
    text: "string",
    total: { type: "integer", update: (current, change) => (typeOf([current, change]).is<number[]>(), current) },
    tags: { type: "list", items: "string", update: (current, change) => (typeOf(change).is<string[]>(), current) },
    best: { default: { score: 0 }, update: (current, change) => change.score > current.score ? change : current },
    mood: { schema: z.enum(["calm", "angry"]), update: (_, change) => (typeOf(change).is<"calm" | "angry">(), change) },
    open: { update: (current, change) => current + change },
    seen: { type: "list", update: (current: string[], item: string) => [...current, item] },
    log: { type: "list", items: "string", update: "append" },
  },
}).addNode("a", (state) => typeOf([state.total, state.best.score, state.text.length]).is<number[]>());
typeOf((await runGraph(updated)).state.log).is<string[]>();
// @ts-expect-error: a number has no such method
new Graph("g", { state: { n: { type: "integer", update: (current, change) => current.concat(change) } } });
// @ts-expect-error: the function gives another type than the field's
new Graph("g", { state: { n: { type: "integer", update: (current, change) => `${current}${change}` } } });
// @ts-expect-error: no such strategy
new Graph("g", { state: { n: { type: "list", update: "apend" } } });
// @ts-expect-error: no such type
new Graph("g", { state: { n: "int" } });
// @ts-expect-error: misspelt setting, beside an inferred function
new Graph("g", { state: { n: { type: "integer", defualt: 1, update: (current, change) => current + change } } });
// @ts-expect-error: a schema is not a field
new Graph("g", { state: { n: z.number() } });

// State may be a zod object.
const zodded = new Graph("zod", {
  state: z.object({
    topic: z.string(),
    tries: z.int().default(3),
    note: z.string().optional(),
    tags: z.string().array(),
  }),
}).addNode("a", (state) => ({ tries: state.tries - state.topic.length - state.messages.length }));
const { state } = await runGraph(zodded, { inputs: { topic: "tea" } });
typeOf(state.tries).is<number>();
typeOf(state.note).is<string | null>();
typeOf(state.tags).is<string[]>();
// @ts-expect-error: no such field
zodded.addNode("b", (state) => ({ topic: state.tpoic }));
// @ts-expect-error: wrong type of field
zodded.addNode("b", () => ({ tries: "3" }));
// @ts-expect-error: no such field
zodded.addNode(promptNode("b", { outputKey: "tpoic" }));
// @ts-expect-error: wrong type of input
await runGraph(zodded, { inputs: { topic: 1 } });
export const plain: Graph[] = [zodded, updated, desk, graph];
