/** The tools and the model with which release 0.1.0 made results/v1_agent_*.json. */
import { tool } from "ai";
import { z } from "zod";
import { z as z3 } from "zod/v3";

export function orderDesk() {
  const [prompts, refunds] = [[], []];
  const tools = {
    lookup: tool({
      inputSchema: z.object({ id: z.number() }),
      execute({ id }) {
        if (id !== 7) throw new RangeError("No such order");
        return { id, total: 40 };
      },
    }),
    photo: tool({
      inputSchema: z.object({}),
      execute: () => "cracked.png",
      toModelOutput: () => ({ type: "text", value: "A cracked lid" }),
    }),
    refund: tool({
      inputSchema: z3.object({ id: z3.number() }),
      needsApproval: true,
      execute: ({ id }) => ({ refunds: refunds.push(id) }),
    }),
  };
  function doGenerate({ prompt }) {
    prompts.push(prompt);
    const call = (toolName, input) => {
      const toolCallId = `${toolName}_${input.id ?? 0}`;
      return { type: "tool-call", toolCallId, toolName, input: JSON.stringify(input) };
    };
    const thinking = { type: "reasoning", text: "Hm", providerMetadata: { anthropic: { signature: "signed" } } };
    const say = (text) => [{ type: "text", text }];
    const called = (name) => JSON.stringify(prompt).includes(`"toolName":"${name}"`);
    const content = {
      Find: called("photo")
        ? say("Order 7 came cracked.")
        : [...say("Looking."), thinking, call("lookup", { id: 7 }), call("lookup", { id: 8 }), call("photo", {})],
      Say: say("One order, of 40."),
      Refund: called("refund") ? say("Refunded.") : [thinking, call("refund", { id: 7 })],
      Report: say('{"refunded": true}'),
    }[/\w+/.exec(prompt[0].content)[0]];
    const usage = { inputTokens: { total: 10 }, outputTokens: { total: 2 } };
    return Promise.resolve({ content, finishReason: { unified: "stop" }, usage, warnings: [] });
  }
  const model = { specificationVersion: "v3", provider: "test", modelId: "test", supportedUrls: {}, doGenerate };
  return { model, tools, prompts, refunds };
}
