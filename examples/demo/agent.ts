/** An agent whose tool holds a zod schema and an object that a package made. No other process gets this source. */
import { Graph, promptNode } from "@graphkeep/graphkeep";
import { tool } from "ai";
import MiniSearch from "minisearch";
import { z } from "zod";

const policies = new MiniSearch({ fields: ["text"], storeFields: ["text"] });
policies.addAll([
  { id: 1, text: "A refund reaches your card within five working days." },
  { id: 2, text: "Delivery is free on orders above $50." },
]);

const searchPolicies = tool({
  description: "Searches the shop's policies",
  inputSchema: z.object({ query: z.string().min(1) }),
  execute: ({ query }) => policies.search(query)[0]?.text ?? "No policy covers that.",
});

export const agent = new Graph("support", { state: { question: "string", answer: "string" } })
  .addNode(promptNode("answer", {
    instructions: "Answer from the shop's policies.",
    inputKeys: ["question"],
    outputKey: "answer",
    tools: { search_policies: searchPolicies },
  }))
  .setEntry("answer");
