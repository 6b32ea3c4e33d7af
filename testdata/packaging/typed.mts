// Compiles only if the installed declarations resolve: each expected error vanishes when a type decays to `any`.
import {
  Chain,
  defineComponent,
  defineNodeType,
  Graph,
  promptNode,
  runGraph,
  validateNode,
} from "@graphkeep/graphkeep";
import { standardTools } from "@graphkeep/graphkeep/tools";
import { z } from "zod";

const graph = new Graph("typed", { state: { left: "integer" } }).addNode("tick", ({ left }) => ({ left: left - 1 }));
const { state } = await runGraph(graph, { tools: standardTools() });
// @ts-expect-error A number is not text.
export const left: string = state.left;
// @ts-expect-error There is no such setting.
promptNode("answer", { temprature: 1 });
// @ts-expect-error A number is not a schema.
validateNode("verify", { outputSchema: 1 });

// These are exported, so that their types must be nameable from the package's exports.
export const node = promptNode("answer", { inputKeys: ["left"] });
export const counted = new Graph("counted", { state: { n: { type: "integer", update: (a, b) => a + b } } })
  .addNode(promptNode("answer"));
export const zodded = new Graph("zodded", { state: z.object({ topic: z.string() }) }).addNode("a", () => {});
export const audited = defineNodeType({ type: "audited", extends: promptNode, settings: { table: z.string() } });
export const audit = audited("audit", { table: "log" });
export const limit = defineComponent({ type: "limit", settings: { max: z.int() }, create: ({ max }) => max });
export const chain = new Chain().llm(1, "Think", { aim: "Think" });
export const { settings } = node;
export const ran = await runGraph(zodded);
// @ts-expect-error There is no such setting.
counted.updateNode("answer", { temprature: node.settings.temperature });
// @ts-expect-error There is no such field.
zodded.addNode(node);
// @ts-expect-error A number is not text.
new Graph("g", { state: { n: { type: "integer", update: (a, b) => a.concat(b) } } });
