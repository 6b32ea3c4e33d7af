import { z } from "zod";
import { Graph, transformNode, validateNode } from "../../mod.ts";

class Budget {
  #left;
  constructor(left) {
    this.#left = left;
  }
  spend(cost) {
    return this.#left -= cost;
  }
}

export function sampleGraph() {
  const budget = new Budget(10);
  const prices = new Map([["search", 3n]]);
  let calls = 0;
  const routeBy = (table) => (state) => table[state.intent] ?? "none";
  return new Graph("sample")
    .addNode(transformNode("spend", {
      transform: (state) => {
        calls++;
        return budget.spend(Number(prices.get(state.tool)));
      },
    }))
    .addNode(transformNode("count", { transform: () => calls }))
    .addNode(transformNode("route", { transform: routeBy({ bill: "billing" }) }));
}

export function schemaGraph() {
  const outputSchema = z.object({ score: z.number().refine((n) => n > 0).describe("Above zero") });
  return new Graph("schema").addNode(validateNode("check", { outputSchema }));
}
