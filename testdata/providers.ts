/**
 * The real OpenAI, Anthropic and Google packages at each version of the model interface, and a server on loopback that
 * speaks their protocols.
 *
 * A turn is a list of `{ think }`, `{ say, phase }`, `{ call, args }` and `{ search }`, which is a tool that the provider
 * runs. Each protocol writes what it has words for, with the ids and signatures that its service attaches.
 */
import { createAnthropic as anthropic2 } from "@ai-sdk/anthropic-v2";
import { createAnthropic as anthropic3 } from "@ai-sdk/anthropic-v3";
import { createAnthropic as anthropic4 } from "@ai-sdk/anthropic-v4";
import { createGoogleGenerativeAI as google2 } from "@ai-sdk/google-v2";
import { createGoogleGenerativeAI as google3 } from "@ai-sdk/google-v3";
import { createGoogleGenerativeAI as google4 } from "@ai-sdk/google-v4";
import { createOpenAI as openai2 } from "@ai-sdk/openai-v2";
import { createOpenAI as openai3 } from "@ai-sdk/openai-v3";
import { createOpenAI as openai4 } from "@ai-sdk/openai-v4";

export const KEY = "Zq8wLm3vTr6yHn1xBc5k";

const halves = (text) => [text.slice(0, text.length / 2), text.slice(text.length / 2)];
const argsText = ({ args = {} }) => typeof args === "string" ? args : JSON.stringify(args);
const hasCall = (turn) => turn.some(({ call }) => call);

/** Each protocol gives the `whole` body of a turn, and its `events`. `n` numbers the turn. */
const anthropic = {
  whole: (turn, n) => ({
    type: "message",
    id: `msg_${n}`,
    model: "m",
    role: "assistant",
    content: turn.filter(({ stop }) => !stop).flatMap((item, at) => {
      const id = `${n}_${at}`;
      if (item.think) return { type: "thinking", thinking: item.think, signature: item.signature ?? `sig_${id}` };
      if (item.call) return { type: "tool_use", id: `toolu_${id}`, name: item.call, input: item.args ?? {} };
      if (!item.search) return { type: "text", text: item.say };
      const page = { type: "web_search_result", url: "https://example.invalid/", title: "T", encrypted_content: "E" };
      return [
        { type: "server_tool_use", id: `srvtoolu_${id}`, name: "web_search", input: { query: item.search } },
        { type: "web_search_tool_result", tool_use_id: `srvtoolu_${id}`, content: [{ ...page, page_age: null }] },
      ];
    }),
    stop_reason: turn.at(-1)?.stop ?? (hasCall(turn) ? "tool_use" : "end_turn"),
    usage: { input_tokens: 10, output_tokens: 5, cache_read_input_tokens: 4, cache_creation_input_tokens: 2 },
  }),
  events({ content, stop_reason, ...message }) {
    const blocks = content.flatMap((block, index) => {
      const [empty, deltas] = block.type === "text"
        ? [{ text: "" }, halves(block.text).map((text) => ({ type: "text_delta", text }))]
        : block.type === "thinking"
        ? [{ thinking: "", signature: undefined }, [
          { type: "thinking_delta", thinking: block.thinking },
          { type: "signature_delta", signature: block.signature },
        ]]
        : block.input
        ? [{ input: {} }, [{ type: "input_json_delta", partial_json: JSON.stringify(block.input) }]]
        : [{}, []];
      return [
        { type: "content_block_start", index, content_block: { ...block, ...empty } },
        ...deltas.map((delta) => ({ type: "content_block_delta", index, delta })),
        { type: "content_block_stop", index },
      ];
    });
    const end = { type: "message_delta", delta: { stop_reason }, usage: message.usage };
    return [{ type: "message_start", message: { ...message, content: [] } }, ...blocks, end, { type: "message_stop" }];
  },
  overload: { type: "error", error: { type: "overloaded_error", message: "Too busy" } },
  searchTool: (provider) => provider.tools.webSearch_20250305({ maxUses: 2 }),
  options: { anthropic: { disableParallelToolUse: true } },
};

const responses = {
  whole: (turn, n) => ({
    id: `resp_${n}`,
    created_at: 1,
    model: "m",
    output: turn.map((item, at) => {
      const [id, status] = [`${n}_${at}`, "completed"];
      if (item.think) {
        const summary = [{ type: "summary_text", text: item.think }];
        return { type: "reasoning", id: `rs_${id}`, encrypted_content: `sealed_${id}`, summary };
      }
      if (item.call) {
        const call = { call_id: `call_${id}`, name: item.call, arguments: argsText(item) };
        return { type: "function_call", id: `fc_${id}`, status, ...call };
      }
      if (item.search) {
        return { type: "web_search_call", id: `ws_${id}`, status, action: { type: "search", query: item.search } };
      }
      if (item.raw) return item.raw;
      const content = [{ type: "output_text", text: item.say, annotations: [] }];
      return { type: "message", role: "assistant", id: `msg_${id}`, phase: item.phase, content };
    }),
    usage: {
      input_tokens: 10,
      output_tokens: 5,
      input_tokens_details: { cached_tokens: 4 },
      output_tokens_details: { reasoning_tokens: 3 },
    },
  }),
  events: (response) => [
    { type: "response.created", response },
    ...response.output.flatMap((item, output_index) => {
      const about = { item_id: item.id, output_index, summary_index: 0 };
      const deltas = item.type === "message"
        ? halves(item.content[0].text).map((delta) => ({ type: "response.output_text.delta", ...about, delta }))
        : item.type === "reasoning"
        ? [{ type: "response.reasoning_summary_text.delta", ...about, delta: item.summary[0].text }]
        : [];
      const [added, done] = ["added", "done"].map((it) => ({ type: `response.output_item.${it}`, output_index, item }));
      return [added, ...deltas, done];
    }),
    { type: "response.completed", response },
  ],
  overload: {
    type: "error",
    sequence_number: 1,
    error: { type: "service_unavailable_error", code: "server_is_overloaded", message: "Too busy", param: null },
  },
  searchTool: (provider) => provider.tools.webSearch({ searchContextSize: "low" }),
  // Without storage, the turn's items go back whole and not as references.
  options: { openai: { store: false } },
};

const chat = {
  whole: (turn, n) => ({
    id: `chat_${n}`,
    created: 1,
    model: "m",
    choices: [{
      index: 0,
      message: {
        role: "assistant",
        content: turn.map(({ say = "", phase }) => phase === "commentary" ? "" : say).join(""),
        tool_calls: turn.filter(({ call }) => call).map((item, index) => (
          {
            index,
            id: `call_${n}_${index}`,
            type: "function",
            function: { name: item.call, arguments: argsText(item) },
          }
        )),
      },
      finish_reason: hasCall(turn) ? "tool_calls" : "stop",
    }],
    usage: {
      prompt_tokens: 10,
      completion_tokens: 5,
      prompt_tokens_details: { cached_tokens: 4 },
      completion_tokens_details: { reasoning_tokens: 3 },
    },
  }),
  events({ choices: [{ message, finish_reason }], usage, ...about }) {
    const deltas = [{ role: "assistant" }, ...halves(message.content).map((content) => ({ content }))];
    return [
      ...[...deltas, { tool_calls: message.tool_calls }].map((delta) => ({ ...about, choices: [{ index: 0, delta }] })),
      { ...about, choices: [{ index: 0, delta: {}, finish_reason }], usage },
    ];
  },
  overload: { error: { type: "server_error", message: "Too busy" } },
  options: { openai: { user: "tester" } },
};

const google = {
  whole: (turn, n) => ({
    candidates: [{
      content: {
        role: "model",
        parts: turn.filter(({ search }) => !search).map((item, at) => ({
          ...item.call
            ? { functionCall: { name: item.call, args: item.args ?? {} } }
            : { text: item.think ?? item.say, ...item.think && { thought: true } },
          thoughtSignature: `sig_${n}_${at}`,
        })),
      },
      finishReason: "STOP",
    }],
    usageMetadata: { promptTokenCount: 10, candidatesTokenCount: 2, cachedContentTokenCount: 4, thoughtsTokenCount: 3 },
  }),
  events: ({ candidates: [{ content, finishReason }], usageMetadata }) => [
    ...[[], ...content.parts.map((part) => [part])].map((parts) => ({
      candidates: [{ content: { ...content, parts } }],
    })),
    { candidates: [{ finishReason }], usageMetadata },
  ],
  overload: { error: { code: 503, status: "UNAVAILABLE", message: "Too busy" } },
  searchTool: (provider) => provider.tools.googleSearch({}),
  options: { google: { thinkingConfig: { includeThoughts: true } } },
};

const SERVICES = [
  ["anthropic", anthropic, [anthropic2, anthropic3, anthropic4], (provider) => provider("claude-sonnet-4-5")],
  ["openai responses", responses, [openai2, openai3, openai4], (provider) => provider.responses("gpt-5")],
  ["openai chat", chat, [openai2, openai3, openai4], (provider) => provider.chat("gpt-4o")],
  ["google", google, [google2, google3, google4], (provider) => provider("gemini-3-pro-preview")],
];

/** Each service at each version of the interface. */
export const PROVIDERS = SERVICES.flatMap(([service, protocol, creators, modelOf]) =>
  creators.map((create, at) => ({ name: `${service} v${at + 2}`, service, version: at + 2, protocol, create, modelOf }))
);

export function providerNamed(name) {
  return PROVIDERS.find((provider) => provider.name === name);
}

export function eventStream(events) {
  const text = events.map((event) => `data: ${JSON.stringify(event)}\n\n`).join("");
  return new Response(text, { headers: { "content-type": "text/event-stream" } });
}

/**
 * Starts a server for one provider. `script` is a list of turns, or a function from a request's body and number to a turn
 * or a `Response`.
 */
export function serveProvider({ protocol, create, modelOf }, script = []) {
  const server = Deno.serve({ hostname: "127.0.0.1", port: 0, onListen() {} }, async (request) => {
    const body = await request.json();
    const n = api.requests.push({ body, betas: request.headers.get("anthropic-beta") });
    const turn = typeof script === "function" ? script(body, n) : script[n - 1] ?? [{ say: "Off the script" }];
    if (turn instanceof Response) return turn;
    const whole = protocol.whole(turn, n);
    return body.stream || request.url.includes("alt=sse") ? eventStream(protocol.events(whole)) : Response.json(whole);
  });
  let ids = 0;
  const url = `http://127.0.0.1:${server.addr.port}`;
  const provider = create({ baseURL: `${url}/v1`, apiKey: KEY, generateId: () => `id${ids++}` });
  const api = {
    url,
    provider,
    model: modelOf(provider),
    requests: [],
    restart(next = script) {
      [script, ids, api.requests] = [next, 0, []];
    },
    [Symbol.asyncDispose]: () => server.shutdown(),
  };
  return api;
}
