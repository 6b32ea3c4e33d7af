/** For the same conversation and tools, a provider gets from a prompt node what it gets from the AI SDK's own loop. */
import assert from "node:assert/strict";
import { convertToModelMessages, generateText, isStepCount, jsonSchema, streamText, tool } from "ai";
import { z } from "zod";
import * as mini from "zod/mini";
import { z as z3 } from "zod/v3";
import { promptNode, runGraph } from "../../mod.ts";
import { PROVIDERS, serveProvider } from "../../testdata/providers.ts";
import { stored } from "../../testdata/runs.ts";
import { graphOf } from "../../testdata/same_after_loading.ts";

globalThis.AI_SDK_LOG_WARNINGS = false;

const PNG = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";
const png = () => Uint8Array.fromBase64(PNG);
const CACHE = { anthropic: { cacheControl: { type: "ephemeral" } } };
const instructions = "Help with orders.";
const question = { role: "user", content: "Where is order 7?" };
const done = [{ say: "It has shipped." }];
const lookup = tool({
  description: "Finds an order",
  inputSchema: z.object({ id: z.number(), limit: z.number().default(3) }),
  execute: ({ id }) => id === 7 ? { id, at: new Date(0) } : Promise.reject(new RangeError("No such order")),
});
const giving = (output) =>
  tool({ inputSchema: z.object({}), execute: () => ({ private: 1 }), toModelOutput: () => output });

/** `next` is a second turn of the user's. `wire` is text that the newest providers must have been sent. */
const CASES = {
  "a turn with thinking, text and calls in any order": {
    tools: () => ({ lookup }),
    turns: [
      [{ think: "First" }, { say: "Let me look.", phase: "commentary" }, { think: "Second" }, {
        call: "lookup",
        args: { extra: true, id: 7 },
      }, { call: "lookup", args: { id: 8 } }],
      [{ think: "Third" }, { say: "It has shipped.", phase: "final_answer" }],
      [{ say: "You are welcome." }],
    ],
    next: { role: "user", content: "Thanks" },
    wire: {
      anthropic: /sig_1_0.*Let me look.*sig_1_2.*sig_2_0/,
      google: /sig_1_0.*sig_1_3.*sig_2_1/,
      "openai responses": /rs_1_0.*msg_2_1/,
    },
  },
  "the node's settings, and items that the provider does not store": {
    tools: () => ({ lookup }),
    settings: ({ options }) => ({
      temperature: 0.5,
      topP: 0.9,
      seed: 7,
      stopSequences: ["END"],
      providerOptions: options,
    }),
    turns: [[{ think: "Hm" }, { say: "Wait.", phase: "commentary" }, { call: "lookup", args: { id: 7 } }], done],
    wire: { "openai chat": /"top_p":0.9.*"stop":\["END"\].*"seed":7/, "openai responses": /sealed_1_0.*commentary/ },
  },
  "options on messages, parts and tools": {
    messages: [
      { role: "system", content: "The catalogue.", providerOptions: CACHE },
      { role: "user", content: [{ type: "text", text: "Hello", providerOptions: CACHE }] },
      { role: "assistant", content: "Hello." },
      { ...question, providerOptions: CACHE },
    ],
    tools: () => ({
      lookup: { ...lookup, strict: true, providerOptions: CACHE, inputExamples: [{ input: { id: 1 } }] },
      loose: { ...lookup, strict: false },
    }),
    wire: { anthropic: /(cache_control.*){4}/, "openai chat": /"strict":true.*"strict":false/ },
  },
  "schemas of zod 3, zod/mini and the SDK": {
    tools: () => ({
      three: tool({ inputSchema: z3.object({ city: z3.string().describe("Where") }), execute: () => "Sun" }),
      small: tool({ inputSchema: mini.object({ day: mini.optional(mini.number()) }), execute: () => 3 }),
      plain: tool({ inputSchema: jsonSchema({ type: "object", properties: { n: { type: "number" } } }), execute() {} }),
    }),
    turns: [[{ call: "three", args: { city: "Oslo" } }, { call: "small" }, { call: "plain" }], done],
    wire: /Where.*"day"/,
  },
  "toModelOutput": {
    tools: () => ({ text: giving({ type: "text", value: "Taken" }), json: giving({ type: "json", value: { n: 1 } }) }),
    turns: [[{ call: "text" }, { call: "json" }], done],
    wire: /^(?!.*private).*Taken/,
  },
  "images from tools": {
    tools: () => ({
      newer: giving({
        type: "content",
        value: [{ type: "file", mediaType: "image/png", data: { type: "data", data: PNG } }],
      }),
      older: giving({
        type: "content",
        value: [{ type: "text", text: "The lid" }, { type: "image-data", mediaType: "image/png", data: PNG }],
      }),
    }),
    turns: [[{ call: "older" }, { call: "newer" }], done],
    wire: { anthropic: /"type":"image"/, "openai responses": /input_image/, google: /inlineData/ },
  },
  "tools that the provider runs": {
    // The SDK refuses such a tool from version 2. providers_test.ts has those.
    skips: ({ protocol, version }) => !protocol.searchTool || version === 2,
    tools: ({ searchTool }, provider) => ({ web_search: searchTool(provider), lookup }),
    turns: [[{ search: "order 7" }, { call: "lookup", args: { id: 7 } }], [{ search: "again" }, ...done], done],
    next: { role: "user", content: "Thanks" },
    wire: { anthropic: /srvtoolu_2_0/, "openai responses": /ws_2_0/, google: /googleSearch/ },
  },
  "media types": {
    messages: [{
      role: "user",
      content: [
        { type: "image", image: png() },
        { type: "image", image: PNG, mediaType: "image/jpeg" },
        { type: "file", data: `data:image/png;base64,${PNG}`, mediaType: "image/*" },
        { type: "file", data: new TextEncoder().encode("%PDF-1.7"), mediaType: "application/pdf", filename: "a.pdf" },
      ],
    }],
    wire: /(image\/png.*){3}application\/pdf/,
  },
  "messages from useChat": {
    tools: () => ({ photo: giving({ type: "text", value: "Taken" }) }),
    chat: [
      {
        id: "1",
        role: "user",
        parts: [{ type: "text", text: "See" }, {
          type: "file",
          mediaType: "image/png",
          url: `data:image/png;base64,${PNG}`,
        }],
      },
      {
        id: "2",
        role: "assistant",
        parts: [
          { type: "step-start" },
          { type: "reasoning", text: "Hm", providerMetadata: { anthropic: { signature: "theirs" } } },
          { type: "text", text: "One moment." },
          { type: "tool-photo", toolCallId: "c1", state: "output-available", input: {}, output: { private: 1 } },
        ],
      },
    ],
    wire: /^(?!.*private).*See.*Taken/,
  },
};

async function throughSdk(options, isStreamed) {
  const all = { ...options, instructions, allowSystemInMessages: true, stopWhen: isStepCount(5) };
  const result = isStreamed
    ? streamText({ ...all, onError: ({ error }) => assert.ifError(error) })
    : await generateText(all);
  return { steps: await result.steps, messages: [...options.messages, ...await result.responseMessages] };
}

async function compare(provider, isStreamed, { turns = [done], next, chat, wire, ...given }) {
  await using api = serveProvider(provider, turns);
  const { model } = api;
  const tools = given.tools?.(provider.protocol, api.provider) ?? {};
  const settings = given.settings?.(provider.protocol) ?? {};
  const messages = chat ? await convertToModelMessages(chat, { tools }) : given.messages ?? [question];
  const theirs = await throughSdk({ model, tools, messages, ...settings }, isStreamed);
  if (next) await throughSdk({ model, tools, messages: [...theirs.messages, next], ...settings }, isStreamed);
  const expected = api.requests;

  api.restart();
  const graph = graphOf(promptNode("agent", { instructions, tools, ...settings }));
  const run = async (messages) => {
    const result = await runGraph(graph, { model, inputs: { messages }, ...isStreamed && { onEvent() {} } });
    assert.equal(result.status, "done", result.error?.message);
    return await stored(result);
  };
  const ours = await run(chat ?? messages);
  if (next) await run([...ours.state.messages, next]);
  assert.deepEqual(api.requests, expected);
  assert.equal(expected.length, turns.length);
  const sent = wire instanceof RegExp ? wire : wire[provider.service];
  if (sent && provider.version === 4) assert.match(JSON.stringify(api.requests.at(-1)), sent);

  assert.equal(ours.state.agent_output, "It has shipped.");
  assert.deepEqual(
    ours.steps.map(({ modelCalls: [{ reply: { usage, warnings = [] } }] }) => [
      [usage.input, usage.output, usage.cached, usage.cacheWrite, usage.reasoning].map((count) => count ?? 0),
      warnings.length,
    ]),
    theirs.steps.map((
      { usage: { inputTokens, outputTokens, inputTokenDetails: read, outputTokenDetails }, warnings },
    ) => [
      [inputTokens, outputTokens, read.cacheReadTokens, read.cacheWriteTokens, outputTokenDetails.reasoningTokens].map((
        count,
      ) => count ?? 0),
      warnings.length,
    ]),
  );
  assert.equal(ours.usage.cached, 4 * ours.steps.length);
}

for (const [name, given] of Object.entries(CASES)) {
  Deno.test(`each provider gets what the SDK sends it: ${name}`, async (test) => {
    for (const provider of PROVIDERS.filter((provider) => !given.skips?.(provider))) {
      for (const isStreamed of [false, true]) {
        await test.step(`${provider.name}${isStreamed ? ", streamed" : ""}`, () =>
          compare(provider, isStreamed, given));
      }
    }
  });
}
