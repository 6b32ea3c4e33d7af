/** Records the runs that the tests replay. The model is a scripted mock on loopback: swap in yours for real replies. */
import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
import { type FixtureResponse, LLMock } from "@copilotkit/aimock";
import { runGraph, saveResult } from "@graphkeep/graphkeep";
import { graph } from "./graph.ts";

const calls = (name: string, args: object) => ({ toolCalls: [{ id: name, name, arguments: JSON.stringify(args) }] });

const RUNS: Record<string, { ticket: string; replies: FixtureResponse[] }> = {
  refund: {
    ticket: "Order A-17 came broken. Please refund my card, 4242 4242 4242 4242.",
    replies: [
      calls("lookupOrder", { id: "A-17" }),
      { content: '{"category": "refund", "amount": 240}' },
      { content: "We are sorry that it came broken, and have refunded $240." },
    ],
  },
  technical: {
    ticket: "The red light on my machine keeps blinking.",
    replies: [
      { content: '{"category": "technical", "amount": 0}' },
      calls("searchHelp", { query: "red light blinking" }),
      { content: "The tank is empty." },
      { content: "Please fill the tank, and the light will stop blinking." },
    ],
  },
};

for (const [name, { ticket, replies }] of Object.entries(RUNS)) {
  const server = new LLMock({ host: "127.0.0.1", port: 0, logLevel: "silent" });
  server.addFixture({ match: { predicate: () => true }, response: () => replies.shift()! });
  const model = createOpenAICompatible({ name: "mock", baseURL: `${await server.start()}/v1` })("scripted-mock");
  const result = await runGraph(graph, { inputs: { ticket }, model, onQuestion: () => "yes" });
  if (result.status !== "done") throw new Error(result.error?.message);
  await saveResult(result, new URL(`recordings/${name}.mock-model.json`, import.meta.url));
}
// The mock server keeps a timer running.
Deno.exit();
