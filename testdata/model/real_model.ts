/**
 * Runs graphs through a real model, served by llama.cpp on loopback: `deno task test:model`. The model is tiny, so these
 * tests show that requests are accepted and replies are read, and not that the answers are good.
 */
import assert from "node:assert/strict";
import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
import { tool } from "ai";
import { z } from "zod";
import { SCAFFOLDS } from "../../lib/dialects/stargraph/scaffolds/mod.ts";
import { BUNDLES } from "../../lib/dialects/stargraph/scaffolds/bundles.ts";
import { loadResult, promptNode, runGraph, saveGraph } from "../../mod.ts";
import { graphkeep, spawnGraphkeep } from "../command.ts";
import { graphOf } from "../same_after_loading.ts";
import { testFolder } from "../test_folder.ts";

const CONTEXT = 2048;
const port = (() => {
  using listener = Deno.listen({ hostname: "127.0.0.1", port: 0 });
  return listener.addr.port;
})();
const url = `http://127.0.0.1:${port}/v1`;
const FLAGS = ["--lm-url", url, "--lm-model", "small"];
const model = createOpenAICompatible({
  name: "llama",
  baseURL: url,
  includeUsage: true,
  supportsStructuredOutputs: true,
})("small");
let server: Deno.ChildProcess;

Deno.test.beforeAll(async () => {
  const args = [
    ...["--model", Deno.env.get("MODEL_FILE")!, "--chat-template-file", `${import.meta.dirname}/tools.jinja`],
    ...`--host 127.0.0.1 --port ${port} --offline --ctx-size ${CONTEXT} --parallel 1 --threads 1`.split(" "),
    // The likeliest token each time, and an end to a reply that goes round in circles.
    ..."--temp 0 --repeat-penalty 1.1 --n-predict 500".split(" "),
  ];
  server = new Deno.Command(Deno.env.get("LLAMA_SERVER")!, { args, stdout: "null", stderr: "null" }).spawn();
  for (let tries = 0; !await fetch(`${url}/health`).then((it) => it.text().then(() => it.ok), () => false); tries++) {
    assert.ok(tries < 600, "llama-server did not start");
    await new Promise((done) => setTimeout(done, 100));
  }
});

Deno.test.afterAll(async () => {
  server.kill();
  await server.status;
});

/** Runs one prompt node twice, whole and streamed, and gives each result with the tokens that were heard. */
function bothWays(settings: object, inputs: Record<string, unknown>) {
  return Array.fromAsync([false, true], async (stream) => {
    const tokens: string[] = [];
    const result = await runGraph(graphOf(promptNode("a", settings)), {
      model,
      inputs,
      stream,
      onEvent: (event) => event.type === "token" && tokens.push(event.text),
    });
    return { ...result, tokens, stream };
  });
}

const FRANCE = { question: "What is the capital of France?" };

Deno.test("a plain reply, whole and streamed, up to a stop sequence", async () => {
  const results = await bothWays({ stopSequences: ["."], topP: 0.9, seed: 1 }, FRANCE);
  for (const { state, usage, tokens, stream } of results) {
    assert.match(state.a_output, /^[^.]*Paris[^.]*$/);
    assert.ok(usage.input > 0 && usage.output > 0);
    assert.equal(tokens.join(""), stream ? state.a_output : "");
  }
  assert.ok(results[1]!.tokens.length > 1);
  assert.ok(results[1]!.usage.cached! > 0, "The second request has the prompt of the first");
});

Deno.test("provider options reach the server", async () => {
  const providerOptions = { llama: { grammar: 'root ::= "Lyon"' } };
  for (const { state } of await bothWays({ providerOptions }, FRANCE)) assert.equal(state.a_output, "Lyon");
});

Deno.test("structured output, with a strict schema and with one that the server could not compile", async () => {
  const inputs = { question: "Ann is 31 years old. Give her name and age." };
  const strict = z.object({ name: z.string(), age: z.number() });
  // Any name fits, since the model sometimes leaves it empty.
  const loose = z.object({ name: z.string().regex(/\w*/).max(5000), age: z.int(), city: z.string().optional() });
  for (const outputSchema of [strict, loose]) {
    for (const { state, error } of await bothWays({ outputSchema, outputKey: "out" }, inputs)) {
      assert.deepEqual([typeof state.out?.name, typeof state.out?.age], ["string", "number"], error?.message);
    }
  }
});

/** The model was not trained to call tools, but copies two earlier calls. */
const WEATHER = [["Rome", "sunny"], ["Lima", "foggy"]].flatMap(([city, value]) => {
  const call = { toolCallId: city, toolName: "weather" };
  return [
    { role: "user", content: `What is the weather in ${city}?` },
    { role: "assistant", content: [{ type: "tool-call", ...call, input: { city } }] },
    { role: "tool", content: [{ type: "tool-result", ...call, output: { type: "text", value } }] },
    { role: "assistant", content: `It is ${value} in ${city}.` },
  ];
}).concat({ role: "user", content: "What is the weather in Oslo?" });

Deno.test("a tool is called, and its result is read", async () => {
  const weather = tool({ inputSchema: z.object({ city: z.string() }), execute: () => "snowy" });
  for (const { steps, state } of await bothWays({ tools: { weather } }, { messages: WEATHER })) {
    assert.deepEqual(steps[0]!.toolCalls.map(({ args }) => args), [{ city: "Oslo" }]);
    assert.match(state.a_output, /snow/);
  }
});

Deno.test("the command offers a tool whose schema the server could not compile", async () => {
  using folder = testFolder({
    "tools.ts": `export const tools = { weather: {
      inputSchema: { type: "object", properties: { city: { type: "string", pattern: "\\\\S" } }, required: ["city"] },
      execute: () => "snowy",
    } };`,
  });
  await saveGraph(graphOf(promptNode("a", { tools: ["weather"] })), folder.path("graph.yaml"));
  const args = [
    "run",
    folder.path("graph.yaml"),
    "--module",
    folder.path("tools.ts"),
    "--out",
    folder.path("run.json"),
  ];
  const { stdout, stderr } = await graphkeep([...args, ...FLAGS, "-i", `messages:=${JSON.stringify(WEATHER)}`]);
  assert.match(stdout, /snow/, stderr);
});

Deno.test("a full context fails at once and says so, whether the prompt or the reply fills it", async () => {
  for (const { error } of await bothWays({}, { question: "word ".repeat(CONTEXT) })) {
    assert.match(error!.message, /failed\. HTTP 400: .*exceeds the available context size/);
  }
  const endless = { providerOptions: { llama: { ignore_eos: true } } };
  for (const { error } of await bothWays(endless, { question: "word ".repeat(CONTEXT - 30) })) {
    assert.match(error!.message, /cut off.*context/);
  }
});

for (const [name, { input, folder: isBundle }] of Object.entries(SCAFFOLDS)) {
  Deno.test(`the template ${name} runs`, async () => {
    using folder = testFolder();
    const run = (...args: string[]) => spawnGraphkeep(args, { cwd: folder.path() });
    await run("new", name);
    const graph = isBundle ? `${name}/graph.yaml` : `${name}.yaml`;
    const text = BUNDLES[name]?.example ?? "Why is the sky blue?";
    let ended = await run("run", graph, ...FLAGS, "-i", `${input}=${text}`, "--max-steps", "10", "--out", "run.json");
    if (name === "hitl-approval") {
      assert.equal(ended.code, 3, ended.stderr);
      ended = await run("resume", graph, "run.json", ...FLAGS, "--answer", "yes", "--out", "run.json");
    }
    const { status, error, steps } = await loadResult(folder.path("run.json"));
    console.log(`${status}: ${steps.map(({ node }) => node).join(" ")} ${error?.message ?? ""}`);
    // So small a model may never satisfy its judge, or never stop. Anything else would be our fault.
    assert.ok(status === "done" || error!.code === "step_limit" || /was cut off/.test(error!.message), ended.stderr);
    assert.ok(steps.some(({ modelCalls }) => modelCalls.length > 0));
  });
}
