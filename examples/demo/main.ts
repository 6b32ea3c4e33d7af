/** Builds a graph and saves it. Other processes load it, run it and resume it. No model is needed. */
import { END, Graph, GraphSerializationError, humanNode, saveGraph, toolNode } from "@graphkeep/graphkeep";
import { bundledSource } from "@graphkeep/graphkeep/bundled-source";
import { execFile, execFileSync } from "node:child_process";
import { promisify } from "node:util";
import { agent } from "./agent.ts";
import { standInModel } from "./model.ts";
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

async function graphkeep(...args: string[]): Promise<string> {
  const config = `${import.meta.dirname}/../../deno.json`;
  const permissions = ["--allow-read=.", "--allow-env", "--allow-net=127.0.0.1", "--no-prompt"];
  const line = ["run", "--config", config, ...permissions, import.meta.resolve("@graphkeep/graphkeep/cli"), ...args];
  return (await promisify(execFile)(Deno.execPath(), line, { cwd: folder })).stdout;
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

  heading("6. An agent saves whole, with its zod tool and its MiniSearch index");
  await saveGraph(agent, `${folder}/agent.yaml`, { serializer: bundledSource({ selfContained: true }) });
  const text = Deno.readTextFileSync(`${folder}/agent.yaml`);
  console.log(`${text.split(/^ {2}shared:/m)[0]}  shared: ... ${Math.round(text.length / 1000)} kB in all`);

  heading("7. The command runs that file, in a process that may read no other");
  await using model = standInModel();
  const server = ["--lm-url", `http://127.0.0.1:${model.addr.port}`, "--lm-model", "stand-in"];
  console.log("graphkeep run agent.yaml --trust");
  const question = "question=How long does a refund take?";
  const printed = await graphkeep("run", "agent.yaml", "--trust", ...server, "--inputs", question, "--json");
  console.log(JSON.parse(printed).state.answer);
} finally {
  Deno.removeSync(folder, { recursive: true });
}
