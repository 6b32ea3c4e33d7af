/** A scripted model for tests: aimock on loopback, reached over HTTP through a real AI SDK provider. */
import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
import { LLMock } from "@copilotkit/aimock";

export const API_KEY = "test-key-4f9a1c77";

/** A reply that calls tools, given as `[name, args]`. Text for args is sent as it is. */
export function calls(...list) {
  return {
    toolCalls: list.map(([name, args = {}], index) => ({
      id: `call_${index}`,
      name,
      arguments: typeof args === "string" ? args : JSON.stringify(args),
    })),
  };
}

/** A reply whose text is this value as JSON. */
export function json(value) {
  return JSON.stringify(value);
}

/** A reply that is an HTTP error. */
export function httpError(status, message = "Scripted failure", retryAfter = 0) {
  return { error: { message }, status, retryAfter };
}

/** All the text of a request's messages. */
export function promptOf(request) {
  return request.messages.map(({ content }) => typeof content === "string" ? content : json(content)).join("\n");
}

/**
 * Starts a server: `await using mock = await mockModel(["first reply", calls(["add", { a: 1 }])])`.
 *
 * The script is a list of replies in order, or a function from the request's body to a reply. A reply is text or
 * an aimock response. A request past the end of the list gets HTTP 400. `fixture` holds aimock's fixture options.
 */
export async function mockModel(script = [], fixture = {}) {
  const server = new LLMock({ host: "127.0.0.1", port: 0, logLevel: "silent" });
  let requests = [];
  server.addFixture({
    ...fixture,
    match: { predicate: () => true },
    async response(body) {
      const request = Object.fromEntries(Object.entries(body).filter(([key]) => !key.startsWith("_")));
      const index = requests.push(request) - 1;
      const reply = await (typeof script === "function" ? script(request, index) : script[index]);
      if (reply === undefined) return httpError(400, `The script has no reply ${index + 1}`);
      return typeof reply === "string" ? { content: reply } : reply;
    },
  });
  const url = `${await server.start()}/v1`;
  const sockets = [];
  server.serverInstance.server.on("connection", (socket) => sockets.push(socket));
  const provider = createOpenAICompatible({ name: "mock", baseURL: url, apiKey: API_KEY, includeUsage: true });
  return {
    /** For `--lm-url`. */
    url,
    /** For the `models` option. */
    provider,
    /** For the `model` option. */
    model: provider("mock-model"),
    /** The bodies received, in the OpenAI chat format. */
    get requests() {
      return requests;
    },
    /** Starts again from the first reply, of this script or of another. */
    restart(next = script) {
      script = next;
      requests = [];
    },
    async [Symbol.asyncDispose]() {
      // `fetch` sometimes opens a spare connection that it never uses, and the server would wait minutes for it.
      const stopped = server.stop();
      for (const socket of sockets) socket.destroy();
      await stopped;
    },
  };
}
