import { Graph, promptNode, type ToolOptions } from "@graphkeep/graphkeep";
import { z } from "zod";
import type { Shop } from "./shop.ts";

/** What the server knows of a request. The model never sees it, so it cannot be talked into another customer's. */
export interface Session {
  readonly customer: string;
  readonly shop: Shop;
}

const listOrders = {
  description: "Lists the customer's orders",
  inputSchema: z.object({}),
  execute: (_: unknown, { context }: ToolOptions<Session>) => context.shop.ordersOf(context.customer),
};

const refund = {
  description: "Refunds one order",
  inputSchema: z.object({ order: z.string() }),
  needsApproval: true,
  execute({ order }: { order: string }, { context, idempotencyKey }: ToolOptions<Session>): string {
    context.shop.refund(context.customer, order, idempotencyKey);
    return `${order} is refunded`;
  },
};

export const graph: Graph = new Graph("shop-chat", { mode: "static" })
  .addNode(promptNode("agent", {
    instructions: "You help a shop's customer with their orders. Look an order up before you refund it.",
    tools: { listOrders, refund },
  }))
  .setEntry("agent");
