import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { Graph, loadResult, saveGraph } from "../../../mod.ts";
import { bundledSource } from "../../../serializers/bundled_source.ts";
import { graphkeep, spawnGraphkeep } from "../../../testdata/command.ts";
import { calls, httpError, mockModel, promptOf } from "../../../testdata/mock_model.ts";
import { testFolder } from "../../../testdata/test_folder.ts";

const native = (nodes, rest = {}) =>
  JSON.stringify({ version: 2, mode: "static", entry: Object.keys(nodes)[0], nodes, ...rest }, null, 2);

/** Runs `graph` with --json. An argument that names one of `files` becomes its path. */
async function run(graph, args = [], { files = {}, ...options } = {}) {
  using folder = testFolder({ "graph.json": graph, ...files });
  const given = args.map((arg) => arg.replace(/[^=]+$/, (name) => name in files ? folder.path(name) : name));
  const out = ["--out", folder.path("out.json")];
  const printed = await graphkeep(["run", folder.path("graph.json"), "--json", ...out, ...given], options);
  assert.doesNotMatch(printed.stderr, /^\s+at /m);
  return { ...printed, ...printed.stdout && JSON.parse(printed.stdout) };
}

async function assertMisuse(running, message) {
  const { code, stdout, stderr } = await running;
  assert.deepEqual([code, stdout], [2, ""], stderr);
  assert.match(stderr, message);
  return stderr;
}

const IDLE = { idle: { type: "std.pass" } };
const TYPED = native(IDLE, {
  state: {
    text: "string",
    count: "integer",
    ratio: "number",
    on: "boolean",
    tags: { type: "list", items: "string" },
    options: "map",
    limit: { default: 3 },
  },
});
const inputs = (...pairs) => pairs.flatMap((pair) => ["-i", pair]);
const ASKS = native({ answer: {} });
const lm = ({ url }) => ["--lm-url", url, "--lm-model", "small"];

Deno.test("run reads each input as its field's type", async () => {
  for (
    const [pair, value] of [
      ["text=007", "007"],
      ["text=", ""],
      ["text=[1]", "[1]"],
      ["text=a=b c", "a=b c"],
      ["count=-3", -3],
      ["count=3.0", 3],
      ["count=9007199254740993", { $bigint: "9007199254740993" }],
      ["ratio=1e-3", 0.001],
      ["on=Yes", true],
      ["on=0", false],
      ['tags=["a", "b"]', ["a", "b"]],
      ['options={"a": {"b": null}}', { a: { b: null } }],
      ["limit=5", 5],
    ]
  ) {
    assert.deepEqual((await run(TYPED, inputs(pair))).state[pair.split("=")[0]], value, pair);
  }
});

Deno.test("run takes any input for a graph that declares no state", async () => {
  const { state } = await run(native(IDLE), inputs("a=1", "a=2", "b=[1]", "c:=3", "d=[draft] notes", "__proto__=x"));
  assert.deepEqual(Object.entries(state).slice(-5), [["a", "2"], ["b", [1]], ["c", 3], ["d", "[draft] notes"], [
    "__proto__",
    "x",
  ]]);
});

Deno.test("run refuses an input that does not fit, before any step", async () => {
  for (
    const [pair, message] of [
      ["txet=a", /no field txet; did you mean text\?/],
      ["hello", /NAME=VALUE. The state has text, count/],
      ["count=1.5", /count must be a whole number/],
      ["count=", /count must be a whole number/],
      ["ratio=0x10", /ratio must be a number/],
      ["ratio=1,5", /ratio must be a number/],
      ["on=maybe", /on must be true or false/],
      ["tags=[a]", /tags must be a JSON list.*Quote it whole/],
      ["tags=[1]", /with items of type string/],
      ['options={"a": 1, "a": 2}', /options must be a JSON object/],
      ["text:=oops", /not valid JSON/],
    ]
  ) await assertMisuse(run(TYPED, inputs(pair)), message);
});

Deno.test("run reads inputs from a file, and --inputs wins", async () => {
  const files = { "in.yaml": "text: |\n  two\n  lines\ncount: 1\n", "twice.yaml": "count: 1\ncount: 2\n" };
  const { state } = await run(TYPED, ["--inputs-file", "in.yaml", "-i", "count=2"], { files });
  assert.deepEqual([state.text, state.count], ["two\nlines\n", 2]);
  await assertMisuse(run(TYPED, ["--inputs-file", "twice.yaml"], { files }), /twice.yaml:2:1: error/);
});

Deno.test("run prints plain progress, the final state as YAML, and saves the result", async () => {
  await using mock = await mockModel(["Paris"]);
  using folder = testFolder({ "graph.json": ASKS });
  const args = ["run", folder.path("graph.json"), ...lm(mock), "-i", "question=Capital?", "-o", folder.path("r.yaml")];
  const { code, stdout, stderr } = await graphkeep(args);
  assert.equal(code, 0);
  assert.match(stdout, /^answer_output: Paris$/m);
  assert.match(stderr, /^start +answer\ndone +answer .* tokens +-> end\nDone: 1 step, .*r.yaml\n$/);
  assert.equal((await loadResult(folder.path("r.yaml"))).state.answer_output, "Paris");
  assert.equal(mock.requests[0].model, "small");
  assert.match(promptOf(mock.requests[0]), /Capital\?/);
  mock.restart();
  assert.deepEqual(await graphkeep([...args, "--quiet"]), { code, stdout, stderr: "" });
});

Deno.test("run refuses an --out that would lose something, before any step", async () => {
  using folder = testFolder({ "graph.json": ASKS, "notes.txt": "mine" });
  const to = (out) => graphkeep(["run", folder.path("graph.json"), "--out", folder.path(out)]);
  await assertMisuse(to("graph.json"), /exists and is not a saved run/);
  await assertMisuse(to("notes.txt"), /exists and is not a saved run/);
  await assertMisuse(to("missing/out.json"), /Cannot write .*does not exist/);
  await assertMisuse(to(""), /is not a file/);
  assert.equal(readFileSync(folder.path("graph.json"), "utf8"), ASKS);
});

Deno.test("run sends only the key that the user named, and never prints it", async () => {
  const seen = [];
  await using server = Deno.serve({ hostname: "127.0.0.1", port: 0, onListen() {} }, ({ headers, url }) => {
    seen.push([url.replace(/.*:\d+/, ""), headers.get("authorization")]);
    return Response.json({ error: { message: `Bad ${headers.get("authorization")}` } }, { status: 400 });
  });
  const url = `http://127.0.0.1:${server.addr.port}/v1`;
  const env = { OPENAI_API_KEY: "key-one", GRAPHKEEP_LM_URL: `${url}/`, GRAPHKEEP_LM_MODEL: "small" };
  const runs = [
    await run(ASKS, [], { env }),
    await run(ASKS, ["--lm-url", `${url}/chat/completions?v=1`], { env: { ...env, GRAPHKEEP_LM_KEY: "key-two\n" } }),
    await run(ASKS, ["--lm-key-env", "OPENAI_API_KEY"], { env }),
  ];
  assert.deepEqual(seen, [["/v1/chat/completions", null], ["/v1/chat/completions?v=1", "Bearer key-two"], [
    "/v1/chat/completions",
    "Bearer key-one",
  ]]);
  assert.deepEqual(runs.map(({ code }) => code), [1, 1, 1]);
  assert.doesNotMatch(JSON.stringify(runs), /key-one|key-two/);
});

Deno.test("run explains a wrong model flag without repeating a key", async () => {
  const url = "http://127.0.0.1/v1";
  for (
    const [args, message] of [
      [["--lm-model", "small"], /Pass --lm-url too/],
      [["--lm-url", "localhost:8000"], /must start with http/],
      [["--lm-url", "http://me:sk-1234@127.0.0.1/v1"], /Take the key out of the URL/],
      [["--lm-url", url, "--lm-key-env", "sk-1234"], /The variable that --lm-key-env names is not set/],
      [["--secret", "MY_TOKEN"], /The variable MY_TOKEN is not set/],
    ]
  ) {
    assert.doesNotMatch(await assertMisuse(run(ASKS, args), message), /sk-1234/);
  }
});

Deno.test("run exits with 1 for a failed step, and words the fix as a flag", async () => {
  await using mock = await mockModel([httpError(400, "No such model"), httpError(400, "No such model")]);
  const retrying = native({
    again: { type: "retry", backoff_factor: 0, wrapped_node: { name: "ask", instructions: "Hi" } },
  });
  const loop = native({ idle: { type: "std.pass", default_next: "idle" } });
  for (
    const [graph, args, message] of [
      [ASKS, lm(mock), /error: answer: .*No such model/],
      [loop, ["--max-steps", "2"], /Raise --max-steps/],
      [retrying, [...lm(mock), "--max-model-calls", "1", "--max-concurrency", "1"], /Raise --max-model-calls/],
    ]
  ) {
    const { code, status, stderr } = await run(graph, args);
    assert.deepEqual([code, status], [1, "failed"]);
    assert.match(stderr, message);
  }
});

Deno.test("run gives up on a model that does not reply", async () => {
  await using server = Deno.serve(
    { hostname: "127.0.0.1", port: 0, onListen() {} },
    () => new Response(new ReadableStream({ start: (body) => body.enqueue(new TextEncoder().encode("{")) })),
  );
  const args = lm({ url: `http://127.0.0.1:${server.addr.port}` });
  const [slowReply, slowRun] = await Promise.all([
    run(ASKS, [...args, "--lm-timeout", "1"]),
    run(ASKS, [...args, "--timeout", "1"]),
  ]);
  assert.match(slowReply.error.message, /Raise --lm-timeout/);
  assert.match(slowRun.error.message, /Raise --timeout/);
});

const CODE = `
import { defineNodeType } from "@graphkeep/graphkeep";
export const shoutNode = defineNodeType({ type: "shout", run: ({ state }) => ({ delta: { loud: state.word + "!" } }) });
export const size = (state) => state.loud.length;
export const tools = { lookup: () => "found" };
`;
const USES_CODE = native({
  shout: { type: "shout", default_next: "size" },
  size: { type: "transform", transform: "./lib/code.ts:size", output_key: "size", default_next: "again" },
  again: { type: "transform", transform: "my.package:size", output_key: "again", default_next: "answer" },
  answer: { tools: ["lookup"] },
});

Deno.test("run takes references, node types and tools from --module", async () => {
  await using mock = await mockModel([calls(["lookup"]), "ok"]);
  const args = ["-m", "lib/code.ts", "-m", "my.package=lib/code.ts", "-i", "word=hey", ...lm(mock)];
  const { state, stderr } = await run(USES_CODE, args, { files: { "lib/code.ts": CODE } });
  assert.deepEqual([state.loud, state.size, state.again], ["hey!", 4, 4]);
  assert.match(stderr, /^tool +answer +lookup \{\}$/m);
  assert.match(promptOf(mock.requests[1]), /found/);
});

Deno.test("run imports nothing that only the file names, and says which flags it lacks", async () => {
  const files = { "lib/code.ts": "globalThis.wasImported = true;", "broken.ts": "throw new Error('No database');" };
  const stderr = await assertMisuse(run(USES_CODE, [], { files }), /the node type shout, the tool lookup/);
  assert.match(stderr, /code.ts:size .*Pass that file with --module/);
  assert.match(stderr, /Pass --module my.package=FILE/);
  assert.equal(globalThis.wasImported, undefined);
  await assertMisuse(run(USES_CODE, ["-m", "broken.ts"], { files }), /Importing .*broken.ts failed: No database\n$/);
});

Deno.test("run takes any AI SDK model from a module", async () => {
  await using mock = await mockModel(["Paris"]);
  const files = {
    "model.ts": `import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
      export const model = createOpenAICompatible({ name: "mine", baseURL: "${mock.url}" })("from-module");`,
  };
  assert.equal((await run(ASKS, ["-m", "model.ts"], { files, env: { GRAPHKEEP_LM_MODEL: "other" } })).code, 0);
  assert.equal(mock.requests[0].model, "from-module");
});

Deno.test("run evaluates bundled source only with --trust", async () => {
  using folder = testFolder();
  const step = 2;
  const graph = new Graph().addNode("add", (state) => ({ sum: state.start + step })).setEntry("add");
  await saveGraph(graph, folder.path("g.json"), { serializer: bundledSource() });
  const text = readFileSync(folder.path("g.json"), "utf8");
  await assertMisuse(run(text), /If you trust the file, pass --trust/);
  assert.equal((await run(text, ["--trust", "-i", "start:=1"])).state.sum, 3);
});

Deno.test("run gives a graph only the secrets that --secret names", async () => {
  await using mock = await mockModel(["ok"]);
  const graph = native({ answer: { instructions: { $secret: "MY_TOKEN" } } });
  const env = { MY_TOKEN: "hunter-two" };
  await assertMisuse(run(graph, lm(mock), { env }), /pass --secret MY_TOKEN/);
  const ran = await run(graph, [...lm(mock), "--secret", "MY_TOKEN"], { env });
  assert.match(promptOf(mock.requests[0]), /hunter-two/);
  assert.doesNotMatch(JSON.stringify(ran), /hunter-two/);
});

Deno.test("run offers a standard tool only where it is named, and within the flags", async () => {
  await using mock = await mockModel(() => "ok");
  const injects = native({ answer: { flags: ["inject_tools"] } });
  await run(injects, lm(mock));
  await run(injects, [...lm(mock), "--tool", "std.calculator"]);
  assert.deepEqual(mock.requests.map(({ tools }) => tools?.length), [undefined, 1]);
  await assertMisuse(run(injects, ["--tool", "std.calculater"]), /did you mean std.calculator/);

  using root = testFolder();
  const writes = native({ answer: { tools: ["std.file_write"] } });
  const script = ({ tools }, index) => index ? "ok" : calls([tools[0].function.name, { path: "a.txt", content: "hi" }]);
  mock.restart(script);
  assert.match((await run(writes, [...lm(mock), "--root", root.path()])).stderr, /failed: .*pass --allow-write/);
  assert.deepEqual([...Deno.readDirSync(root.path())], []);
  mock.restart();
  await run(writes, [...lm(mock), "--root", root.path(), "--allow-write"]);
  assert.equal(readFileSync(root.path("a.txt"), "utf8"), "hi");
});

Deno.test("run lets no model send an escape sequence, and its JSON still holds the exact text", async () => {
  const text = "\x1b]52;c;aGk=\x07\u009b2J\rDone\x7f";
  await using mock = await mockModel([calls([text, { [text]: text }]), text]);
  const graph = native({ answer: { tools: ["std.calculator"], default_next: "ok" }, ok: { type: "human" } });
  const { stdout, stderr, state } = await run(graph, lm(mock));
  assert.match(stderr, /\| \\u001b\]52/);
  assert.doesNotMatch(stdout + stderr, /(?!\n)\p{Cc}/u);
  assert.equal(state.answer_output, text);
});

Deno.test("run draws a status line on a terminal, and takes it away", async () => {
  await using mock = await mockModel(["The reply \x1b[2J comes slowly"], { latency: 80, chunkSize: 6 });
  const { stderr } = await run(ASKS, lm(mock), { typed: "", env: { TERM: "xterm", NO_COLOR: "1" } });
  const frames = stderr.split("\r\x1b[K");
  assert.ok(frames.some((frame) => /answer +\d s +The reply/.test(frame)), stderr);
  assert.match(frames.at(-1), /^Done: /);
  assert.ok(!stderr.includes("\x1b[2J"));
});

Deno.test("run ends in order whatever the user's code leaves behind", async () => {
  using folder = testFolder({
    "code.ts": `
      export function noisy() { console.log("debugging"); setInterval(() => {}, 1000); return 1; }
      export const stuck = () => new Promise(() => {});
      export function stray() { Promise.reject(new Error("Lost")); return new Promise((done) => setTimeout(done, 5000)); }`,
    ...Object.fromEntries(
      ["noisy", "stuck", "stray"].map((
        name,
      ) => [name, native({ a: { type: "transform", transform: `./code.ts:${name}` } })]),
    ),
  });
  const start = (name) => spawnGraphkeep(["run", name, "-m", "code.ts", "--json"], { cwd: folder.path() });
  const [noisy, stuck, stray] = await Promise.all(["noisy", "stuck", "stray"].map(start));
  assert.deepEqual([noisy.code, stuck.code, stray.code], [0, 1, 1]);
  assert.equal(JSON.parse(noisy.stdout).status, "done");
  assert.match(noisy.stderr, /^debugging$/m);
  assert.match(JSON.parse(stuck.stdout).error.message, /nothing is left to settle/);
  assert.match(JSON.parse(stray.stdout).error.message, /Code outside any step threw: Lost/);
});

Deno.test("without --root, run refuses a graph that can both read files and pick a host", async () => {
  const tool = (tool) => ({ type: "std.tool", tool });
  const [read, send] = [tool("std.file_read"), tool("std.fetch_page")];
  const search = { type: "std.rag", stores: [{ provider: "folder", path: "." }] };
  const nested = { type: "subgraph", subgraph: { entry: "search", nodes: { search } } };
  for (
    const [nodes, args] of [[{ read, send }], [{ search, send }], [{ nested, send }], [{ read }, [
      "--tool",
      "std.http_request",
    ]]]
  ) {
    const graph = native({ ...IDLE, ...nodes });
    await assertMisuse(run(graph, args), /could send what it reads .* Pass --root/);
    assert.equal((await run(graph, [...args ?? [], "--root", "."])).status, "done");
  }
  for (const nodes of [{ read }, { send }]) assert.equal((await run(native({ ...IDLE, ...nodes }))).status, "done");
});
