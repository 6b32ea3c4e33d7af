/** The process that the kill tests kill. It takes one run to its end, and logs all that it does. */
import { appendFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import * as gk from "@graphkeep/graphkeep";
import { postgresStore, sqliteStore } from "@graphkeep/graphkeep/store";
import { scriptedModel } from "../../lib/testing/scripted_model.ts";

export function workload(log: (line: string) => void) {
  const work = async (name) => (log(name), await sleep(Math.random() * 6));
  const tool = (name, more = {}) => ({
    ...more,
    execute: async (
      { item },
      { idempotencyKey },
    ) => (await work(`tool ${name} ${item} ${idempotencyKey}`), `${name} ${item}`),
  });
  const tools = { look: tool("look"), pay: tool("pay", { needsApproval: true }), pack: tool("pack") };
  const model = scriptedModel(async (_, all) => {
    const results = all.filter(({ role }) => role === "tool").length;
    await work(`model ${results}`);
    if (results === 0) return [1, 2, 3].map((item) => ({ tool: "look", args: { item } }));
    return all.at(-1).text.includes("pay") ? "Paid" : [{ tool: "pay", args: { item: 1 } }];
  });
  const state = { done: { type: "list", update: "append" }, round: "integer" };
  const step = (name) => async ({ round }) => (await work(`step ${name} ${round}`), { done: [`${name} ${round}`] });
  const packing = new gk.Graph("packing", { state: { ...state, item: "integer" } })
    .addNode("wrap", async ({ item }) => void await work(`step wrap ${item}`))
    .addNode("box", async ({ item }, { callTool }) => ({
      done: [await callTool(undefined, { id: "c", name: "pack", args: { item } })],
    }))
    .addEdge("wrap", "box").setEntry("wrap");
  const graph = new gk.Graph("order", { state })
    .addNode("start", step("start"))
    .addNode(gk.promptNode("agent", { tools: { look: tools.look, pay: tools.pay } }))
    .addNode("count", async ({ round }) => (await work(`step count ${round}`), { round: round + 1 }))
    .addNode("counted", step("counted"))
    .addNode("packs", async (_, { runGraph }) => {
      const runs = await Promise.all([1, 2, 3].map((item) => runGraph(packing, { item })));
      return { done: runs.flatMap(({ state }) => state.done) };
    })
    .addNode(gk.humanNode("approve", { promptTemplate: "Ship?", onApprove: "ship" }))
    .addNode("ship", step("ship"))
    .addEdge("start", ["agent", "count", "packs"])
    .addRouter("count", ({ round }) => round < 4 ? "count" : "counted", ["count", "counted"])
    .addEdge("agent", "approve").addEdge("counted", "approve").addEdge("packs", "approve").setJoin("approve")
    .setEntry("start");
  return { graph, options: { model, tools, inputs: { question: "Order it" } } };
}

if (import.meta.main) {
  const [place, id, file] = Deno.args;
  const store = place === "postgres"
    ? await postgresStore(new (await import("pg")).default.Pool({ allowExitOnIdle: true }), { lease: 0.3 })
    : await sqliteStore(place, { lease: 0.3 });
  // The first run in a process is slow, and kills are to fall among the steps.
  const warm = workload(() => {});
  await gk.runGraph(warm.graph, { ...warm.options, onQuestion: () => "yes" });
  const { graph, options } = workload((line) => {
    appendFileSync(file, `${line}\n`);
    console.log();
  });
  let result = await gk.runGraph(graph, { ...options, store, id, thread: id });
  while (result.status === "paused") {
    appendFileSync(file, `answer ${result.questions[0].id}\n`);
    result = await gk.resumeGraph(graph, id, { ...options, store, answer: "yes" });
  }
}
