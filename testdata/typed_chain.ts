// Compiled by a test: each @ts-expect-error must meet an error, and nothing else may.
import { z } from "zod";
import { Chain, type Graph, runtimeOnly, secret } from "../mod.ts";

const inner: Graph = new Chain().llm(1, "Think", { aim: "a", llmConfig: { temperature: 0 } }).toGraph();

const chain = new Chain("typed", {
  maxWorkers: "auto",
  stepGroups: [{ name: "g", steps: [1], llmConfig: { model: "m" } }],
})
  .llm(1, "Think", {
    aim: "a",
    stepContextQueries: ["b", { query: "c" }],
    metrics: { size: (result) => result.length },
  })
  .tool(2, "Get", { dependencies: [1], toolName: "search", errorRecovery: { retryMax: 1 }, loopBackTo: 2 })
  .conditional(3, "If", { dependencies: [1, 2], branches: [{ condition: "empty", nextStep: 4 }], defaultStep: 5 })
  .structuredOutput(4, "Shape", { outputSchema: z.object({}), cache: { keyFn: ({ history }) => history.join() } })
  .mcp(5, "Call", { server: { serverName: "s", headers: { Authorization: secret("KEY") } }, toolName: "t" })
  .agentHandoff(6, "Hand over", { subChain: runtimeOnly(inner) })
  .supervisor(7, "Assign", { routingPrompt: "?", agents: { inner } })
  .humanInput(8, "Ask");

// @ts-expect-error: no step 9 so far
chain.llm(10, "Think", { aim: "a", dependencies: [9] });
// @ts-expect-error: a loop cannot go forward
chain.llm(10, "Think", { aim: "a", loopBackTo: 11 });
// @ts-expect-error: aim is required
chain.llm(10, "Think", {});
// @ts-expect-error: no such operation
chain.memory(10, "Keep", { operation: "save", memoryKey: "k" });
// @ts-expect-error: a setting of another type
chain.tool(10, "Get", { toolName: "search", aim: "a" });

const counted = new Chain<number>();
for (let number = 1; number < 3; number++) counted.llm(number, "Think", { aim: "a", dependencies: [number - 1] });
