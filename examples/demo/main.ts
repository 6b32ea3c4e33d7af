/** Builds a graph and saves it. Other processes load it, run it and resume it. No model is needed. */
import { END, Graph, GraphSerializationError, humanNode, saveGraph, toolNode } from "@graphkeep/graphkeep";
import { bundledSource } from "@graphkeep/graphkeep/bundled-source";
import { execFileSync } from "node:child_process";
import { options, orders } from "./options.ts";
import { askForOrder, byAmount, pay, priceRefund, Refund } from "./steps.ts";

const graph = new Graph("refunds", {
  mode: "static",
  state: {
    request: "string",
    lookup_output: "string",
    refund: { schema: Refund, default: { item: "", amount: 0 } },
    reply: "string",
  },
})
  .addNode(toolNode("lookup", { tools: [orders], toolSelector: askForOrder, defaultNext: "price" }))
  .addNode("price", priceRefund)
  .addNode(humanNode("approve", { promptTemplate: "Approve this refund? {refund}", onApprove: "pay", onDeny: END }))
  .addNode("pay", pay)
  .addRouter("price", byAmount, ["approve", "pay"])
  .setEntry("lookup");

const folder = Deno.makeTempDirSync();
const file = `${folder}/refunds.yaml`;

function heading(text: string): void {
  console.log(`\n%c${text}`, "font-weight: bold");
}

function inAnotherProcess(...args: string[]): void {
  const script = `${import.meta.dirname}/elsewhere.ts`;
  execFileSync(Deno.execPath(), ["run", "--allow-read", `--allow-write=${folder}`, script, ...args], {
    stdio: "inherit",
  });
}

function signedBy(team: string): (state: { reply: string }) => { reply: string } {
  return (state) => ({ reply: `${state.reply}. Regards, ${team}` });
}

try {
  heading("1. Save a graph with a schema, a router and a tool");
  await saveGraph(graph, file, options);
  console.log(Deno.readTextFileSync(file).trimEnd());

  heading("2. A second process loads it, and runs it until it needs a person");
  inAnotherProcess("run", file);

  heading("3. A third process resumes the run with the answer");
  inAnotherProcess("resume", file);

  heading("4. The default serializer refuses a closure, and the file stays as it was");
  graph.addNode("sign", signedBy("the billing team")).addEdge("pay", "sign");
  await saveGraph(graph, file, options).catch((error) => {
    if (!(error instanceof GraphSerializationError)) throw error;
    console.log(error.message);
  });

  heading("5. bundledSource() carries the closure to a process that lacks its source");
  await saveGraph(graph, file, { ...options, serializer: bundledSource() });
  console.log(/^ {2}sign:\n(?: {4}.*\n)+/m.exec(Deno.readTextFileSync(file))![0].trimEnd());
  inAnotherProcess("trust", file);
} finally {
  Deno.removeSync(folder, { recursive: true });
}
