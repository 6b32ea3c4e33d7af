// deno-lint-ignore-file no-import-prefix -- these packages are not dependencies of the project
import { Annotation, Command, END, interrupt, MemorySaver, Send, START, StateGraph } from "npm:@langchain/langgraph@1.7.5";

const State = Annotation.Root({ items: Annotation(), out: Annotation({ reducer: (a, b) => a.concat(b), default: () => [] }) });
const app = new StateGraph(State)
  .addNode("work", ({ item }) => ({ out: [item * 2] }))
  .addNode("ask", () => new Command({ update: { out: [interrupt("Go on?")] }, goto: END }), { ends: [END] })
  .addConditionalEdges(START, ({ items }) => items.map((item) => new Send("work", { item })))
  .addEdge("work", "ask")
  .compile({ checkpointer: new MemorySaver() });
const thread = { configurable: { thread_id: "1" } };
await app.invoke({ items: [1, 2] }, thread);

export const faithful = {
  async "a compiled graph with a paused thread"() {
    const { out } = await app.invoke(new Command({ resume: "yes" }), thread);
    await app.invoke({ items: [3] }, thread);
    return out;
  },
};
