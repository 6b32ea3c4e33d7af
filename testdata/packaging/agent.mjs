// deno-fmt-ignore-file
// Saves one agent in each mode, as PREFIX-MODE.yaml, and checks a loaded copy. In TypeScript, `/*: T */` is a type.
import assert from "node:assert/strict";
import process from "node:process";
import { defineNodeType, Graph, loadGraph, runGraph, saveGraph, toolNode } from "@graphkeep/graphkeep";
import { bundledSource, lazy } from "@graphkeep/graphkeep/bundled-source";
import { z } from "zod";

const Order = z.object({ id: z.string().describe("The order's number"), count: z.coerce.number().max(9).default(1) });
const prices = new Map([["A-17", 1_000]]);

class Till {
  #total/*: number */ = 0;
  add = (amount/*: number */)/*: number */ => this.#total += amount;
}

function pricer(unit/*: string */) {
  const till = new Till();
  const format = lazy(() => new Intl.NumberFormat("en-US"));
  return async (state/*: { order: string } */) => {
    // The price is per item.
    const { id, count } = Order.parse({ id: state.order, count: "2" });
    const total = till.add(count * (prices.get(id) ?? 0));
    const inner = await runGraph(wrapping, { inputs: { total } });
    return { total: total, label: `${format().format(total)} ${unit} – ` + 'paid', wrapped: inner.state.wrapped };
  };
}

const wrapping = new Graph("wrapping").addNode("wrap", ({ total }/*: { total: number } */) => ({ wrapped: total > 0x10 }))
  .setEntry("wrap");
const find = {
  name: "find",
  description: "Finds an order",
  inputSchema: Order,
  execute({ id }/*: { id: string } */) {
    return prices.has(id) ? "found" : undefined;
  },
};
const stamp = defineNodeType({
  type: "stamp",
  settings: { word: z.string().default("seen") },
  run: ({ settings }) => ({ delta: { stamp: settings.word } }),
});
const graph = new Graph("shop", { mode: "static" })
  .addNode(toolNode("find", { tools: [find], toolSelector: ({ order }) => ({ name: "find", args: { id: order } }) }))
  .addNode("price", pricer("€"))
  .addNode(stamp("stamp"))
  .addEdge("find", "price").addEdge("price", "stamp").setEntry("find");

async function main() {
  const copies = [];
  for (const packages of ["bundle", "import"]) {
    const file = `${process.argv[2]}-${packages}.yaml`;
    await saveGraph(graph, file, { serializer: bundledSource({ packages, selfContained: true }) });
    copies.push(await loadGraph(file, { serializer: bundledSource() }));
  }
  const inputs = { order: "A-17" };
  const { state } = await runGraph(graph, { inputs });
  assert.deepEqual([state.label, state.wrapped, state.stamp], ["2,000 € – paid", true, "seen"]);
  for (const copy of copies) assert.deepEqual((await runGraph(copy, { inputs })).state, state);
  console.log("ok");
}

main();
