import type { GraphIoOptions } from "@graphkeep/graphkeep";
import * as steps from "./steps.ts";

const ORDERS: Record<string, object> = { "A-17": { item: "espresso machine", total: 240 } };

export function orders({ id }: { id: string }): object {
  const order = ORDERS[id];
  if (!order) throw new Error(`There is no order ${id}`);
  return order;
}

/** What both processes know. */
export const options: GraphIoOptions = { modules: { "./steps.ts": steps }, tools: { orders } };
