/** Serves the graph to `useChat`, at POST /api/chat. */
import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
import { GraphSerializationError, streamChat, toChatResponse } from "@graphkeep/graphkeep";
import { sqliteStore } from "@graphkeep/graphkeep/store";
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { graph, type Session } from "./graph.ts";
import { Shop } from "./shop.ts";

const { LM_URL = "http://localhost:11434/v1", LM_MODEL = "qwen3", LM_KEY = "" } = Deno.env.toObject();
const { DATA = ".graphkeep", PORT = "8000" } = Deno.env.toObject();

mkdirSync(DATA, { recursive: true });
const store = await sqliteStore(join(DATA, "chat.db"));
const shop = new Shop(join(DATA, "shop.db"));
const model = createOpenAICompatible({ name: "lm", baseURL: LM_URL, apiKey: LM_KEY })(LM_MODEL);

/** Stands in for your own sign-in. */
const CUSTOMERS = new Map([["Bearer demo-1", "customer-1"], ["Bearer demo-2", "customer-2"]]);

async function chat(request: Request): Promise<Response> {
  const customer = CUSTOMERS.get(request.headers.get("authorization") ?? "");
  if (!customer) return new Response("Sign in first", { status: 401 });
  const { id, messages } = await request.json().catch(() => null) ?? {};
  if (typeof id !== "string") return new Response("Expected a request of useChat", { status: 400 });

  const context: Session = { customer, shop };
  // The client picks the chat's id, so the customer's own keeps it out of other people's threads.
  const run = await streamChat(graph, { messages, store, thread: `${customer}/${id}`, model, context });
  return await toChatResponse(run, {
    nodes: ["agent"],
    onError(error) {
      console.error(error);
      return "Sorry, that did not work. Please try again.";
    },
  });
}

Deno.serve({
  hostname: "127.0.0.1",
  port: Number(PORT),
  onListen: ({ port }) => console.log(`http://127.0.0.1:${port}/api/chat`),
  onError(error) {
    if (error instanceof GraphSerializationError) return new Response(error.message, { status: 400 });
    console.error(error);
    return new Response("Something went wrong", { status: 500 });
  },
}, (request) => {
  const isChat = request.method === "POST" && new URL(request.url).pathname === "/api/chat";
  return isChat ? chat(request) : new Response("Not found", { status: 404 });
});
