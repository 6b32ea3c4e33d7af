/** Everything that triage.yaml names. One module, so `{ modules }` or `--module` is all that loading needs. */
import { defineNodeType } from "@graphkeep/graphkeep";
import { tool } from "ai";
import { z } from "zod";

export const Triage = z.object({
  category: z.enum(["refund", "technical", "other"]),
  amount: z.number().describe("The dollars to refund, or 0"),
});

type Triaged = { triage: z.infer<typeof Triage> };

export const maskCardsNode = defineNodeType({
  type: "mask_cards",
  summary: "Hides card numbers before a model sees them",
  settings: {
    field: z.string().describe("The state field to mask"),
    keepLast: z.int().min(0).max(4).default(4).describe("How many digits stay readable"),
  },
  run({ settings: { field, keepLast }, state }) {
    const mask = (card: string) => `****${card.slice(card.length - keepLast)}`;
    return { delta: { [field]: state[field].replace(/\d(?:[ -]?\d){12,18}/g, mask) } };
  },
});

export const tools = {
  lookupOrder: tool({
    description: "Finds an order by its id",
    inputSchema: z.object({ id: z.string() }),
    execute: ({ id }) => id === "A-17" ? { item: "Espresso machine", total: 240 } : "There is no such order",
  }),
  searchHelp: tool({
    description: "Searches the help pages",
    inputSchema: z.object({ query: z.string() }),
    execute: ({ query }) => /blink/i.test(query) ? ["A blinking red light means that the tank is empty"] : [],
  }),
};

function approvingAbove(limit: number) {
  return ({ triage: { category, amount } }: Triaged) => {
    if (category === "refund") return amount > limit ? "approve" : "refund";
    return category === "technical" ? "investigate" : "reply";
  };
}

/** A closure. A reference saves its name, and bundled source saves its code with the limit. */
export const route = approvingAbove(100);

export function refund({ triage }: Triaged) {
  return { outcome: `Refunded $${triage.amount}` };
}

export function decline() {
  return { outcome: "The refund was declined" };
}
