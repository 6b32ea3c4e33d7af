/** What the AI SDK leaves to us, against the real provider packages. */
import assert from "node:assert/strict";
import { createServer } from "node:net";
import { tool, wrapLanguageModel } from "ai";
import { z } from "zod";
import { functionNode, promptNode, resumeGraph, runGraph, stringifyResult } from "../../mod.ts";
import { eventStream, KEY, providerNamed, PROVIDERS, serveProvider } from "../../testdata/providers.ts";
import { stored } from "../../testdata/runs.ts";
import { graphOf } from "../../testdata/same_after_loading.ts";
import { testFolder } from "../../testdata/test_folder.ts";

globalThis.AI_SDK_LOG_WARNINGS = false;

const inputs = { question: "Go on" };
const claude = providerNamed("anthropic v4");
const lookup = tool({ inputSchema: z.object({ id: z.number().optional() }), execute: () => "Found" });
const agent = (settings = {}) => graphOf(promptNode("agent", settings));
const eventsOf = ({ protocol }, turn) => protocol.events(protocol.whole(turn, 0));
const forEachProvider = (check) =>
  Promise.all(
    PROVIDERS.map((provider) => check(provider).catch((cause) => Promise.reject(new Error(provider.name, { cause })))),
  );

/** Runs with a listener, and gives the text of each kind of event beside the result. */
async function streamed(graph, options) {
  const heard = { token: "", reasoning: "" };
  const result = await runGraph(graph, { inputs, ...options, onEvent: ({ type, text = "" }) => heard[type] += text });
  return { ...result, token: heard.token, reasoning: heard.reasoning };
}

Deno.test("a stream that just ends fails, and is tried again only if no token has gone out", () =>
  forEachProvider(async (provider) => {
    const events = eventsOf(provider, [{ say: "Refund is approved" }]);
    await using api = serveProvider(
      provider,
      () => eventStream(events.slice(0, provider.service === "google" ? 2 : 3)),
    );
    const cut = await streamed(agent(), { model: api.model });
    assert.match(cut.error.message, /broke off/);
    assert.deepEqual([cut.token.startsWith("Refund"), api.requests.length], [true, 1]);

    api.restart([eventStream(events.slice(0, 1)), [{ say: "Whole" }]]);
    assert.equal((await streamed(agent(), { model: api.model })).token, "Whole");
  }));

Deno.test("a call in a stream that just ends is not made", () =>
  forEachProvider(async (provider) => {
    const events = eventsOf(provider, [{ call: "pay" }]);
    await using api = serveProvider(provider, () =>
      eventStream(events.slice(0, provider.service === "anthropic" ? -2 : -1)));
    const { error, steps, unfinished } = await streamed(agent({ tools: { pay: lookup } }), {
      model: api.model,
      modelRetries: 0,
    });
    assert.match(error.message, /broke off/);
    assert.deepEqual(
      [...steps, ...unfinished].flatMap(({ toolCalls }) =>
        toolCalls
      ),
      [],
    );
  }));

Deno.test("an overload inside a stream is tried again only if no token has gone out", () =>
  forEachProvider(async (provider) => {
    const events = eventsOf(provider, [{ say: "Half a reply" }]);
    const overloadAfter = (count) => eventStream([...events.slice(0, count), provider.protocol.overload]);
    await using api = serveProvider(provider, [overloadAfter(1), [{ say: "Whole" }]]);
    const result = await streamed(agent(), { model: api.model });
    assert.equal(result.token, "Whole", result.error?.message);

    api.restart([overloadAfter(provider.service === "google" ? 2 : 3)]);
    assert.deepEqual([(await streamed(agent(), { model: api.model })).status, api.requests.length], ["failed", 1]);
  }));

Deno.test("an error inside a stream that would come again is not tried again", async () => {
  const refusal = { type: "error", error: { type: "invalid_request_error", message: "Too long" } };
  await using api = serveProvider(claude, [eventStream([eventsOf(claude, [])[0], refusal])]);
  assert.match((await streamed(agent(), { model: api.model })).error.message, /failed\. .*Too long/);
});

Deno.test("a connection that is lost after the headers is tried again", () =>
  forEachProvider(async ({ protocol, create, modelOf }) => {
    const whole = protocol.whole([{ say: "Whole" }], 1);
    for (const isStreamed of [false, true]) {
      const body = isStreamed ? await eventStream(protocol.events(whole)).text() : JSON.stringify(whole);
      let count = 0;
      const server = createServer((socket) =>
        socket.on("error", () => {}).once("data", () => {
          const head = `HTTP/1.1 200 OK\r\nconnection: close\r\ncontent-length: ${body.length}\r\n\r\n`;
          socket.end(head + (count++ === 0 ? body.slice(0, 9) : body));
        })
      );
      await new Promise((listening) => server.listen(0, "127.0.0.1", listening));
      const model = modelOf(create({ baseURL: `http://127.0.0.1:${server.address().port}/v1`, apiKey: KEY }));
      const result = await runGraph(agent(), { model, inputs, ...isStreamed && { onEvent() {} } });
      await new Promise((closed) => server.close(closed));
      assert.deepEqual([result.state.agent_output, count], ["Whole", 2], result.error?.message);
    }
  }));

Deno.test("an empty reply ends the turn after a tool call, and fails anywhere else", () =>
  forEachProvider(async (provider) => {
    await using api = serveProvider(provider);
    for (const contextScope of ["full", "ledger"]) {
      for (const run of [streamed, runGraph]) {
        api.restart([[{ call: "lookup", args: { id: 1 } }], [{ say: "Sending." }, { call: "lookup" }], []]);
        const result = await run(agent({ tools: { lookup }, contextScope }), { model: api.model, inputs });
        assert.deepEqual([result.status, result.state.agent_output], ["done", ""], result.error?.message);
        api.restart([[]]);
        const messages = [...result.state.messages, { role: "user", content: "And?" }];
        assert.match((await run(agent(), { model: api.model, inputs: { messages } })).error.message, /was empty/);
      }
    }
  }));

Deno.test("reasoning and commentary are events of their own, and no part of the answer", () =>
  forEachProvider(async (provider) => {
    const hasPhases = provider.service === "openai responses" && provider.version > 2;
    const turn = [
      { think: "Weighing. " },
      ...hasPhases ? [{ say: "Checking. ", phase: "commentary" }] : [],
      { say: "<think>Or not.</think>\n\nYes", ...hasPhases && { phase: "final_answer" } },
    ];
    await using api = serveProvider(provider, () => turn);
    const { token, reasoning, state } = await streamed(agent(), { model: api.model });
    assert.deepEqual([token, state.agent_output, state.messages.at(-1).content], ["Yes", "Yes", "Yes"]);
    assert.equal(
      reasoning,
      `${provider.service === "openai chat" ? "" : "Weighing. "}${hasPhases ? "Checking. " : ""}Or not.`,
    );
    assert.equal((await runGraph(agent(), { model: api.model, inputs })).state.agent_output, "Yes");
  }));

Deno.test("an answer that code has changed is sent as it now stands", async () => {
  await using api = serveProvider(claude, () => [{ think: "Hm" }, { say: "Card 4242" }]);
  const { state } = await runGraph(agent(), { model: api.model, inputs });
  const messages = state.messages.map((message) => ({ ...message, content: message.content.replace("4242", "x") }));
  await runGraph(agent(), { model: api.model, inputs: { messages } });
  assert.doesNotMatch(JSON.stringify(api.requests[1]), /4242/);
});

/** A Claude that signs its thinking with its prefix, refuses any other, and calls a tool in its first `calls` turns. */
function bindingServer(provider, calls) {
  const prefix = ({ system, tools, messages }, end) => JSON.stringify([system, tools, messages.slice(0, end)]);
  const api = serveProvider(provider, (body, n) => {
    const signed = body.messages.flatMap(({ content }, at) =>
      content.filter(({ signature }) => signature).map(({ signature }) => signature === prefix(body, at))
    );
    api.kept.push(signed.includes(false) ? "refused" : signed.length);
    const error = { type: "invalid_request_error", message: "The block is bound to a different conversation" };
    if (signed.includes(false)) return Response.json({ type: "error", error }, { status: 400 });
    const then = calls.includes(n) ? { call: "lookup", args: { id: n } } : { say: "Done" };
    return [{ think: "Hm", signature: prefix(body, Infinity) }, then];
  });
  return Object.assign(api, { kept: [] });
}

Deno.test("signed thinking is sent under its own prefix, and under no other", async () => {
  const find = (settings) => promptNode("find", { instructions: "Find", tools: { lookup }, ...settings });
  const then = (settings) => graphOf(find(), promptNode("then", settings)).addEdge("find", "then");
  const cases = [
    [graphOf(find()), [0, 1, 2]],
    [then({ instructions: "Write" }), [0, 1, 2, 0]],
    [then({ instructions: "Find", tools: { lookup, other: lookup } }), [0, 1, 2, 0]],
    [then({ instructions: "Find", tools: { lookup } }), [0, 1, 2, 3]],
    [graphOf(find({ contextScope: "ledger" })), [0, 1, 0]],
  ];
  for (const provider of PROVIDERS.filter(({ service }) => service === "anthropic")) {
    for (const [graph, expected] of cases) {
      for (const run of [streamed, runGraph]) {
        await using api = bindingServer(provider, [1, 2]);
        const { status } = await run(graph, { model: api.model, inputs });
        assert.deepEqual([status, api.kept], ["done", expected], provider.name);
        assert.doesNotMatch(JSON.stringify(api.requests), /graphkeep/);
      }
    }
  }
});

Deno.test("signed thinking outlasts a pause, and the caller's own is dropped once it is refused", async () => {
  await using api = bindingServer(claude, [1]);
  const graph = agent({ tools: { lookup: { ...lookup, needsApproval: true } } });
  const paused = await stored(await runGraph(graph, { model: api.model, inputs }));
  assert.equal((await resumeGraph(graph, paused, { model: api.model, answer: "yes" })).status, "done");

  const thinking = { type: "reasoning", text: "Hm", providerOptions: { anthropic: { signature: "elsewhere" } } };
  const said = { role: "assistant", content: [thinking, { type: "text", text: "Hello" }] };
  const messages = [{ role: "user", content: "Hi" }, said, { role: "user", content: "Go on" }];
  assert.equal((await runGraph(graph, { model: api.model, inputs: { messages } })).status, "done");
  assert.deepEqual(api.kept, [0, 1, "refused", 0]);
});

Deno.test("a provider's own tool from version 2 of the interface is offered as such", async () => {
  const provider = providerNamed("anthropic v2");
  await using api = serveProvider(provider, [[{ search: "x" }, { call: "lookup" }], [{ say: "Done" }]]);
  const tools = { web_search: provider.protocol.searchTool(api.provider), lookup };
  assert.equal((await runGraph(agent({ tools }), { model: api.model, inputs })).state.agent_output, "Done");
  assert.equal(api.requests[0].body.tools[0].type, "web_search_20250305");
  const types = api.requests[1].body.messages[1].content.map(({ type }) => type);
  assert.deepEqual(types, ["server_tool_use", "web_search_tool_result", "tool_use"]);
});

Deno.test("a turn that the provider pauses is sent back for it to finish", async () => {
  const pause = [{ say: "Searching." }, { search: "x" }, { stop: "pause_turn" }];
  await using api = serveProvider(claude, [pause, [{ say: "Found it" }]]);
  const graph = agent({ tools: { web_search: claude.protocol.searchTool(api.provider) } });
  assert.equal((await runGraph(graph, { model: api.model, inputs })).state.agent_output, "Found it");
  assert.deepEqual(api.requests[1].body.messages.map(({ role }) => role), ["user", "assistant"]);
  api.restart(() => pause);
  assert.match((await runGraph(graph, { model: api.model, inputs })).error.message, /had not finished/);
});

Deno.test("a person decides on a call that the provider wants approved, and the tool's key is not saved", async () => {
  const raw = {
    type: "mcp_approval_request",
    id: "mcpr_1",
    server_label: "shop",
    name: "refund",
    arguments: '{"id":7}',
  };
  for (const [answer, approve] of [["yes", true], ["no", false]]) {
    await using api = serveProvider(providerNamed("openai responses v4"), [[{ raw }], [{ say: "Done" }]]);
    const server = { serverLabel: "shop", serverUrl: "https://example.invalid/", authorization: "shop-pass" };
    const graph = agent({ tools: { shop: api.provider.tools.mcp({ ...server, requireApproval: "always" }) } });
    const paused = await stored(await runGraph(graph, { model: api.model, inputs }));
    assert.match(paused.questions[0].prompt, /refund[^]*"id":7/);
    const result = await resumeGraph(graph, paused, { model: api.model, answer });
    assert.equal(result.state.agent_output, "Done", result.error?.message);
    assert.deepEqual(api.requests[1].body.input.at(-1), {
      type: "mcp_approval_response",
      approval_request_id: "mcpr_1",
      approve,
    });
    assert.doesNotMatch(await stringifyResult(result), /shop-pass/);
  }
});

Deno.test("a warning of the provider's is on the reply", async () => {
  for (const version of [2, 3, 4]) {
    await using api = serveProvider(providerNamed(`anthropic v${version}`), [[{ say: "Done" }]]);
    const { steps } = await stored(await runGraph(agent({ seed: 0 }), { model: api.model, inputs }));
    assert.deepEqual(steps[0].modelCalls[0].reply.warnings, ["seed is not supported"]);
  }
});

Deno.test("a file's URL that cannot be downloaded goes to the provider as it is", () =>
  forEachProvider(async (provider) => {
    await using api = serveProvider(provider, [[{ say: "Seen" }]]);
    const image = `${api.url}/lid.png`;
    const messages = [{
      role: "user",
      content: [{ type: "image", image, ...provider.service === "google" && { mediaType: "image/png" } }],
    }];
    const result = await runGraph(agent(), { model: api.model, inputs: { messages } });
    assert.equal(result.status, "done", result.error?.message);
    assert.ok(JSON.stringify(api.requests).includes(image));
  }));

Deno.test("a long integer that the provider may have rounded reaches no tool, nor the model again", () =>
  forEachProvider(async (provider) => {
    for (const id of ["1234567890123456789", "9007199254740993", "-1234567890123456789012345"]) {
      const written = JSON.stringify(provider.protocol.whole([{ call: "remove", args: { id: 123454321 } }], 1));
      const seen = [];
      const script = [new Response(written.replace("123454321", id)), [{ call: "remove", args: { id } }], [{
        say: "Done",
      }]];
      await using api = serveProvider(provider, script);
      await runGraph(agent({ tools: { remove: ({ id }) => seen.push(id) } }), { model: api.model, inputs });
      assert.deepEqual(seen, [id]);
      assert.match(JSON.stringify(api.requests[1].body), /^(?!.*\d{12}).*Give it as a string/);
    }
  }));

Deno.test("no key reaches an error or a result, from a wrapped model either", () =>
  forEachProvider(async (provider) => {
    await using api = serveProvider(provider);
    for (const apiKey of [KEY, "my-plain-key", "correcthorsebatterystaple", "hunter22", "83920174629301"]) {
      const plain = provider.modelOf(provider.create({ baseURL: `${api.url}/v1`, apiKey }));
      for (const model of [plain, wrapLanguageModel({ model: plain, middleware: {} })]) {
        const message = `Upstream refused ${apiKey} for ${plain.modelId}: max_tokens is over 131072`;
        const error = { type: "invalid_request_error", code: 400, status: "INVALID_ARGUMENT", message };
        api.restart([Response.json({ type: "error", error }, { status: 400 })]);
        const result = await runGraph(agent(), { model, inputs });
        assert.ok(result.error.message.endsWith(message.replace(apiKey, "[hidden]")), result.error.message);
        assert.ok(!(Deno.inspect(result, { depth: 20 }) + await stringifyResult(result)).includes(apiKey));
      }
    }
  }));

Deno.test("an id is never sent to the SDK's hosted gateway, whoever gives it", async () => {
  let asked = 0;
  globalThis.AI_SDK_DEFAULT_PROVIDER = { languageModel: () => void asked++ };
  try {
    const own = functionNode("own", (_, { callModel }) => callModel({ messages: [] }, { live: "a/b" }));
    const runs = [
      [agent(), { model: "a/b" }],
      [agent({ modelOverride: "a/b" }), {}],
      [agent({ modelOverride: "a/b" }), { models: (id) => id }],
      [graphOf(own), {}],
    ];
    for (const [graph, options] of runs) {
      assert.match((await runGraph(graph, { inputs, ...options })).error.message, /must be an object|Nothing gives/);
    }
    assert.equal(asked, 0);
  } finally {
    delete globalThis.AI_SDK_DEFAULT_PROVIDER;
  }
});

Deno.test("a call that tool_choice requires and the model does not make is a warning", async () => {
  await using api = serveProvider(providerNamed("openai chat v4"), () => [{ say: "Sunny" }]);
  const { steps } = await runGraph(agent({ tools: { lookup }, toolChoice: "lookup" }), { model: api.model, inputs });
  assert.match(steps[0].modelCalls[0].reply.warnings[0], /did not make the call/);
});

Deno.test("a model call needs no permission but the provider's own", async () => {
  await using api = serveProvider(claude, () => [{ think: "Hm" }, { say: "Done" }]);
  using folder = testFolder({
    "main.ts": `import { createAnthropic } from "@ai-sdk/anthropic-v4";
      import { Graph, promptNode, runGraph } from "@graphkeep/graphkeep";
      const model = createAnthropic({ baseURL: "${api.url}", apiKey: "k" })("claude-sonnet-4-5");
      const graph = new Graph().addNode(promptNode("a", { seed: 1 })).setEntry("a");
      for (const stream of [false, true]) {
        const { state, error } = await runGraph(graph, { model, stream, onEvent() {}, inputs: { question: "Hi" } });
        console.log(error?.message ?? state.a_output);
      }`,
  });
  const flags = [
    "--no-prompt",
    "--allow-env=ANTHROPIC_BASE_URL",
    `--allow-net=${new URL(api.url).host}`,
    "--config",
    `${import.meta.dirname}/../../deno.json`,
  ];
  const ended = await new Deno.Command(Deno.execPath(), { args: ["run", ...flags, folder.path("main.ts")] }).output();
  const [stdout, stderr] = [ended.stdout, ended.stderr].map((bytes) => new TextDecoder().decode(bytes));
  assert.equal(stdout, "Done\nDone\n", stderr);
  assert.match(stderr, /"seed" is not supported/);
});
