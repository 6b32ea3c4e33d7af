import assert from "node:assert/strict";
import { humanNode, loadResult, promptNode, secret, stringifyGraph } from "../../../mod.ts";
import { bundledSource } from "../../../serializers/bundled_source.ts";
import { ADMIN, INGRESS, Program } from "../../../testdata/cluster/cluster.ts";
import { COMMAND, graphOf, lineOf, saved, startPool } from "../../../testdata/cluster/pool.ts";
import { count, counting, gated, work } from "../../../testdata/cluster/steps.ts";
import { DENO_ARGS, graphkeep } from "../../../testdata/command.ts";
import { API_KEY, mockModel } from "../../../testdata/mock_model.ts";

const ENGINE = ["--engine", INGRESS];

function write(pool, name, text) {
  Deno.writeTextFileSync(`${pool.folder}/${name}`, text);
  return `${pool.folder}/${name}`;
}

Deno.test("run and resume with --engine submit, follow and answer, with none of the graph's code", async () => {
  await using pool = await startPool({ workers: 0 });
  const ask = humanNode("ask", { promptTemplate: "Go on?", onApprove: "b" });
  const file = write(pool, "g.yaml", await saved(lineOf({ a: count, ask, b: count }, { state: { n: "integer" } })));
  const out = `${pool.folder}/run.json`;
  assert.match((await graphkeep(["run", file, ...ENGINE])).stderr, /No worker has registered/);
  assert.match((await graphkeep(["run", file, "--engine", ADMIN])).stderr, /not Restate's ingress/);
  await pool.addWorker();

  const paused = await graphkeep(["run", file, ...ENGINE, "-i", "n=40", "--out", out, "--run-id", "mine"]);
  assert.equal(paused.code, 3, paused.stderr);
  assert.match(paused.stderr, /Run mine\nstart +a\ndone +a .*Go on\?.*graphkeep resume \S+ \S+ --engine \S+\n/s);
  assert.match((await loadResult(out)).pauseId, /^mine\.1\./);
  const done = await graphkeep(["resume", file, out, ...ENGINE, "--answer", "yes", "--json"]);
  assert.deepEqual([done.code, JSON.parse(done.stdout).state.n], [0, 42]);
  assert.doesNotMatch(done.stderr, /start +a\n/);
  assert.match(done.stderr, /^Run mine\.1\./);

  assert.equal((await graphkeep(["run", file, ...ENGINE], { typed: "yes\n" })).code, 0);

  const wrong = write(pool, "wrong.yaml", "version: 2\nentry: a\nnodes: {a: {type: function, run: ./other.ts:f}}");
  const refused = await graphkeep(["run", wrong, ...ENGINE]);
  assert.equal(refused.code, 2);
  assert.match(refused.stderr, /wrong\.yaml:3:\d+.*The worker says: .*--module/s);
});

Deno.test("Ctrl-C stops a run on the engine, and ending the command leaves it going", async () => {
  await using pool = await startPool({ workers: 1 });
  const state = { gate: { default: pool.gate } };
  const file = write(pool, "g.yaml", await saved(lineOf({ a: work, b: gated }, { state })));
  const args = (id) => ["run", file, ...ENGINE, "--run-id", id, "-o", `${pool.folder}/${id}.json`];
  const start = async (id) => {
    const command = new Program(Deno.execPath(), [...DENO_ARGS, ...args(id)]);
    await command.prints(/start +b/);
    return command;
  };

  assert.equal(await (await start("stopped")).kill("SIGINT"), 130);
  assert.equal((await loadResult(`${pool.folder}/stopped.json`)).error.code, "aborted");

  const left = await start("left");
  assert.equal(await left.kill("SIGHUP"), 1);
  assert.match(left.output, /The run goes on without this process/);
  pool.openGate();
  assert.equal((await graphkeep(args("left"))).code, 0);
  assert.equal(pool.executions().filter(({ node }) => node === "a").length, 2);
});

Deno.test("a worker without --trust refuses bundled source and runs none of it, and one with it runs closures", async () => {
  await using pool = await startPool();
  const marker = `${pool.folder}/ran`;
  const text = await stringifyGraph(graphOf({ a: counting(marker) }), { serializer: bundledSource() });
  const { issues } = await pool.engine.run(text).catch((error) => error);
  assert.deepEqual(issues.map(({ code }) => code), ["serializer"]);
  assert.match((await graphkeep(["run", write(pool, "g.yaml", text), ...ENGINE])).stderr, /worker says: .*--trust/);
  assert.throws(() => Deno.statSync(marker), Deno.errors.NotFound);

  await pool.stopWorkers();
  await pool.addWorker(["--trust"]);
  // The count goes on from run to run, which also shows that the worker loaded the graph once.
  for (const calls of [1, 2, 3]) assert.equal((await pool.engine.run(text)).state.calls, calls);
  assert.ok(Deno.statSync(marker).isFile);
});

Deno.test("a worker with --trust-key runs only what that key has signed", async () => {
  await using pool = await startPool({ workers: 0 });
  const file = write(
    pool,
    "g.yaml",
    `{version: 2, entry: a, code: {serializer: bundled-source, shared: {version: 2}},
      nodes: {a: {type: function, run: {$code: {id: a, kind: function, source: "() => ({ limit: 12345 })"}}}}}`,
  );
  for (const name of ["ours", "theirs"]) await graphkeep(["keygen", `${pool.folder}/${name}`]);
  await pool.addWorker(["--trust-key", `${pool.folder}/ours.pub`]);
  const run = () => graphkeep(["run", file, ...ENGINE]);
  assert.match((await run()).stderr, /not signed/);
  await graphkeep(["sign", file, "--key", `${pool.folder}/theirs.key`]);
  assert.match((await run()).stderr, /worker says: .*no key that you trust.*--trust-key/);
  await graphkeep(["sign", file, "--key", `${pool.folder}/ours.key`]);
  assert.match((await run()).stdout, /limit: 12345/);
  Deno.writeTextFileSync(file, Deno.readTextFileSync(file).replace("12345", "99999"));
  assert.match((await run()).stderr, /has changed since it was signed/);
});

Deno.test("a graph gets none of a worker's files, servers or variables that its flags do not give", async () => {
  await using mock = await mockModel();
  await using pool = await startPool({ workers: 0, env: { PAYROLL: "swordfish-41", GRAPHKEEP_LM_KEY: API_KEY } });
  const home = `${pool.folder}/home`;
  Deno.mkdirSync(`${home}/docs`, { recursive: true });
  Deno.writeTextFileSync(`${home}/docs/pay.md`, "The payroll is due on Friday");
  Deno.writeTextFileSync(`${home}/other.md`, "The payroll of another team");
  const flags = ["--lm-url", mock.url, "--lm-model", "mock-model"];
  const run = (node, inputs) =>
    pool.engine.run(`state: {query: str, path: str}\nnodes: {a: ${node}}`, { inputs: { query: "payroll", ...inputs } });
  const search = (path) => run(`{kind: rag, stores: [{path: ${path}}]}`);
  const use = (tool, path) => run(`{kind: tool, tool: ${tool}, inputs: {path: path}, out: got}`, { path });
  mock.restart(() => '{"answer": "Friday"}');

  await pool.addWorker(flags, home);
  assert.match((await search("docs")).error.message, /outside the folders/);
  assert.match((await use("std.file_read", "docs/pay.md")).error.message, /no folder.*--root/);
  assert.match((await use("std.file_list", ".")).error.message, /no folder.*--root/);
  await assert.rejects(
    pool.engine.run(await saved(graphOf({ a: promptNode("a", { instructions: secret("PAYROLL") }) }))),
    /PAYROLL/,
  );
  const server = { server_name: "s", transport: "stdio", command: "touch", args: ["started"] };
  const step = { number: 1, title: "A", step_type: "mcp", step_config: { server, tool_name: "t" } };
  assert.match((await pool.engine.run(JSON.stringify({ steps: [step] }))).error.message, /allow/);
  assert.throws(() => Deno.statSync(`${home}/started`), Deno.errors.NotFound);
  assert.deepEqual(mock.requests, []);

  await pool.stopWorkers();
  await pool.addWorker([...flags, "--root", "docs"], home);
  assert.deepEqual((await search("docs")).state.citations, ["pay.md"]);
  assert.match((await use("std.file_read", "pay.md")).state.got.content, /Friday/);
  assert.match((await search(".")).error.message, /outside the folders/);
  assert.match((await use("std.file_read", "../other.md")).error.message, /leads outside/);
});

Deno.test("a worker takes the requests of the server whose key it has, and of no other", async () => {
  await using pool = await startPool({ workers: 0 });
  const worker = ["worker", "--admin", ADMIN, "--port"];
  const otherKey = "publickeyv1_w7YHemBctH5Ck2nQRQ47iBBqhNHy4FV7t2Usbye2A6f";
  const refused = await graphkeep([...worker, "19081", "--signing-key", otherKey]);
  assert.equal(refused.code, 2);
  assert.match(refused.stderr, /could not register.*401/s);

  // Only loopback exists in this namespace.
  const open = ["--host", "0.0.0.0", "--signing-key", otherKey, "--signing-key", pool.signingKey];
  assert.match((await graphkeep([...worker, "19082", ...open])).stderr, /Advertise the URL/);
  await pool.spawn([COMMAND, ...worker, "19082", ...open, "--advertise", "http://127.0.0.1:19082"]);
  const text = 'nodes: {a: {kind: template, template: "Hello", out: said}}';
  assert.equal((await pool.engine.run(text)).state.said, "Hello");

  const second = await pool.spawn([COMMAND, ...worker, "19083", "--http2"]);
  assert.match(second.output, /no longer to http:\/\/127.0.0.1:19082/);
  await pool.workers[0].kill();
  assert.equal((await pool.engine.run(text)).state.said, "Hello");
});
