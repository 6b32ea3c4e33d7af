import { Graph, humanNode, promptNode, subgraphNode } from "@graphkeep/graphkeep";
import { decline, maskCardsNode, refund, route, tools, Triage } from "./code.ts";

// The fields that both graphs declare go into the subgraph, and come back when it writes them.
const investigation = new Graph("investigation", { state: { ticket: "string", outcome: "string" } })
  .addNode(promptNode("search", {
    instructions: "Find the cause in the help pages.",
    tools: { searchHelp: tools.searchHelp },
    inputKeys: ["ticket"],
    outputKey: "outcome",
  }))
  .setEntry("search");

export const graph = new Graph("triage", {
  state: { ticket: "string", triage: { schema: Triage }, outcome: "string", reply: "string" },
})
  .addNode(maskCardsNode("mask", { field: "ticket" }))
  .addNode(promptNode("classify", {
    instructions: "Classify the support ticket.\nFor a refund, look up the order's total.\n",
    tools: { lookupOrder: tools.lookupOrder },
    inputKeys: ["ticket"],
    outputSchema: Triage,
    outputKey: "triage",
  }))
  .addNode(subgraphNode("investigate", { subgraph: investigation }))
  .addNode(humanNode("approve", {
    promptTemplate: "Refund ${triage.amount}? The customer wrote: {ticket}",
    onApprove: "refund",
    onDeny: "decline",
    onTimeout: "decline",
  }))
  .addNode("refund", refund)
  .addNode("decline", decline)
  .addNode(promptNode("reply", {
    instructions: "Write a short reply to the customer.",
    inputKeys: ["ticket", "outcome"],
    outputKey: "reply",
  }))
  .addEdge("mask", "classify")
  .addRouter("classify", route, ["investigate", "approve", "refund", "reply"])
  .addEdge("investigate", "reply")
  .addEdge("refund", "reply")
  .addEdge("decline", "reply")
  .setEntry("mask");
