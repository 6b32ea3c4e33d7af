/** The graph's code. Both processes register this module, so the file can name its exports. */
import { z } from "zod";

export const Refund = z.object({ item: z.string(), amount: z.number().nonnegative() });
export type Refund = z.infer<typeof Refund>;

export function askForOrder(state: { request: string }): { name: string; args: { id: string } } {
  return { name: "orders", args: { id: /\b[A-Z]-\d+\b/.exec(state.request)?.[0] ?? "" } };
}

export function priceRefund(state: { lookup_output: string }): { refund: Refund } {
  const { item, total } = JSON.parse(state.lookup_output);
  return { refund: { item, amount: total } };
}

export function byAmount(state: { refund: Refund }): "approve" | "pay" {
  return state.refund.amount > 100 ? "approve" : "pay";
}

export function pay({ refund }: { refund: Refund }): { reply: string } {
  return { reply: `Refunded $${refund.amount} for the ${refund.item}` };
}
