import assert from "node:assert/strict";
import { DENO_ARGS, graphkeep, spawnGraphkeep } from "../../testdata/command.ts";
import { testFolder } from "../../testdata/test_folder.ts";

const CANARY = ["Zq81", "xkLm"].join("");
const fileOf = (nodes, more = {}) =>
  JSON.stringify({ version: 2, mode: "static", entry: Object.keys(nodes)[0], nodes, ...more }, null, 1);
const calling = (name) => ({ type: "function", run: `./code.js:${name}` });

Deno.test("the command exits with 74 when its output cannot be written, wholly or in part", async () => {
  using folder = testFolder({ "g.yaml": fileOf({ a: { type: "std.pass" } }) });
  const inShell = (script, line) =>
    new Deno.Command("sh", {
      args: ["-c", script, "_", Deno.execPath(), ...DENO_ARGS, ...line.split(" ")],
      cwd: folder.path(),
    })
      .output();
  const lines = ["compile g.yaml", "run g.yaml", "check g.yaml", "draw g.yaml", "--help"];
  for (const { code, stderr } of await Promise.all(lines.map((line) => inShell('"$@" >/dev/full', line)))) {
    assert.deepEqual([code, /Cannot write the output: The disk is full/.test(new TextDecoder().decode(stderr))], [
      74,
      true,
    ]);
  }
  assert.equal((await inShell('trap "" XFSZ; ulimit -f 1; "$@" >schema.json', "schema")).code, 74);
  assert.equal((await inShell('"$@" 2>/dev/full >out.yaml', "run g.yaml")).code, 0);
  assert.equal((await inShell('("$@"; echo $? >code) | true; exit $(cat code)', "schema")).code, 0);
});

Deno.test("nothing that the user's code logs reaches standard output", async () => {
  using folder = testFolder({
    "g.yaml": fileOf({ a: calling("noisy") }),
    "code.js": `import nodeConsole from "node:console";
      import fs, { writeSync } from "node:fs";
      import process, { stdout } from "node:process";
      console.log("noise");
      export async function noisy() {
        for (const method of ["log", "info", "debug", "dir", "dirxml", "table", "group", "count"]) console[method]("noise");
        console.time("noise"), console.timeLog("noise"), console.timeEnd("noise");
        nodeConsole.log("noise"), process.stdout.write("noise"), stdout.write("noise");
        fs.writeSync(1, "noise"), writeSync(process.stdout.fd, "noise");
        await Deno.stdout.write(new TextEncoder().encode("noise"));
        return { n: 1 };
      }`,
  });
  const { stdout, stderr } = await spawnGraphkeep(["run", "g.yaml", "-m", "code.js", "-q"], { cwd: folder.path() });
  assert.deepEqual([stdout, stderr.match(/noise/g).length], ['messages: []\n"n": 1\n', 17]);
});

Deno.test("an unhandled rejection is reported wherever it happens, and so is a module that never loads", async () => {
  using folder = testFolder({
    "g.yaml": fileOf({ a: calling("run") }),
    "last.js": 'export const run = () => void Promise.reject(new Error("Lost"));',
    "early.js": 'Promise.reject(new Error("Lost")); export const run = () => {};',
    "stuck.js": "await new Promise(() => {}); export const run = () => {};",
  });
  const cases = ["run last", "run early", "check early", "run stuck"].map((line) => line.split(" "));
  await Promise.all(cases.map(async ([verb, name]) => {
    const { code, stderr } = await spawnGraphkeep([verb, "g.yaml", "-m", `./code.js=${name}.js`], {
      cwd: folder.path(),
    });
    assert.equal(code, 1, stderr);
    assert.match(
      stderr,
      name === "stuck" ? /nothing is left to settle|never resolved/ : /Code outside any step threw: Lost/,
    );
  }));
});

Deno.test("a missing model is found before any step acts, at any depth and in any dialect", async () => {
  const first = { type: "std.pass", default_next: "b" };
  const inner = { mode: "static", entry: "p", nodes: { p: {} } };
  const files = [
    [fileOf({ a: first, b: {} }), /nodes.b: This node needs a model. Pass --lm-url and --lm-model/],
    [fileOf({ a: first, b: { model_override: "big" } }), /the model big. Pass --lm-url$/m],
    [
      fileOf({ a: first, b: { type: "retry", wrapped_node: { name: "c", type: "subgraph", subgraph: inner } } }),
      /needs a model/,
    ],
    [fileOf({ a: first, b: { type: "autonomous", node_pool: [{ name: "c", type: "std.pass" }] } }), /needs a model/],
    [fileOf({ a: { type: "std.pass" }, b: { type: "std.pass" } }, { mode: "autonomous" }), /no edges needs a model/],
    ["{id: x, nodes: {a: {kind: echo}, b: {kind: reason}}, state: {question: str}, lm: {model: big}}", /the model big/],
    ['{"steps": [{"number": 1, "title": "Think", "aim": "Well"}]}', /needs a model/],
  ];
  for (const [text, message] of files) {
    using folder = testFolder({ "g.yaml": text });
    const { code, stderr } = await graphkeep(["run", folder.path("g.yaml")]);
    assert.deepEqual([code, /^start/m.test(stderr)], [2, false], stderr);
    assert.match(stderr, message);
  }
});

Deno.test("resume looks for a model only where the run can still go", async () => {
  const ask = { type: "human", on_approve: "b" };
  using folder = testFolder({
    "ahead.yaml": fileOf({ ask, b: { type: "std.pass", default_next: "c" }, c: {} }),
    "unwired.yaml": fileOf({ ask, b: { type: "std.pass" }, c: {} }),
  });
  for (const [name, code] of [["ahead", 2], ["unwired", 0]]) {
    const [graph, saved] = [folder.path(`${name}.yaml`), folder.path(`${name}.json`)];
    await graphkeep(["run", graph, "-o", saved, "--lm-url", "http://model.invalid/v1", "--lm-model", "m"]);
    assert.equal((await graphkeep(["resume", graph, saved, "-a", "yes"])).code, code);
  }
});

Deno.test("an input need not be declared, as in runGraph()", async () => {
  using folder = testFolder({
    "g.yaml": fileOf({ a: { type: "std.pass" } }, { state: { questions: "list" } }),
    "in.yaml": "question: Why",
  });
  for (const flags of [["-i", "question=Why"], ["--inputs-file", folder.path("in.yaml")]]) {
    const { stdout, stderr } = await graphkeep(["run", folder.path("g.yaml"), "-q", ...flags]);
    assert.deepEqual([/question: Why/.test(stdout), stderr], [true, ""]);
  }
  const { code, stderr } = await graphkeep(["run", folder.path("g.yaml"), "-q", "-i", "topic=Sky"]);
  assert.deepEqual([code, /warning: .*no field topic/.test(stderr)], [0, true]);
});

Deno.test("one missing --module is one error", async () => {
  const nodes = { a: calling("a"), b: calling("b"), c: { type: "shout" }, d: { tools: ["lookup", "book"] } };
  for (
    const text of [
      fileOf(nodes),
      fileOf({ c: nodes.c, d: nodes.d }),
      "nodes: {a: {kind: ./code.js:a}, b: {kind: ./code.js:b}}",
    ]
  ) {
    using folder = testFolder({ "g.yaml": text });
    const { code, stderr } = await graphkeep(["run", folder.path("g.yaml")]);
    assert.deepEqual([code, stderr.match(/error:/g).length, /--module/.test(stderr)], [2, 1, true], stderr);
  }
});

Deno.test("new says what to type for a name of the user's own", async () => {
  const { code, stderr } = await graphkeep(["new", "mybot"]);
  assert.equal(code, 2);
  assert.match(stderr, /graphkeep new research-bot --dest mybot\n[^]*rag-qa/);
});

Deno.test("the command prints no secret: not in the resume command, progress, errors, state, a diff or a quoted line", async () => {
  const url = `postgres://app:${CANARY}@db`;
  using folder = testFolder({
    "ask.yaml": fileOf({ ask: { type: "human" } }),
    "gives.yaml": fileOf({ a: calling("gives") }),
    "throws.yaml": fileOf({ a: calling("throws") }),
    "held.yaml": fileOf({ ask: { type: "human" } }, { description: url, metadata: { password: CANARY } }),
    "wrong.yaml": `nodes:\n  a: {temprature: 1, instructions: "${url}"}\n  b: {cookie: ${CANARY}}\n`,
    "code.js": `export const gives = () => ({ url: "${url}" }), throws = () => { throw new Error("No ${url}"); };`,
  });
  const run = (line) =>
    graphkeep(line.split(" ").map((word) => /^\w+\.(yaml|js|json)$/.test(word) ? folder.path(word) : word), {
      env: { K: CANARY },
    });
  const lines = {
    [`run ask.yaml -o a.json --json --lm-model m --lm-url http://model.invalid/v1?api-key=${CANARY}&v=1`]:
      /api-key=\[secret\]&v=1[^]*put back/,
    [`run ask.yaml -o a.json --searxng-url http://me:${CANARY}@search.invalid`]: /put back/,
    [`run ask.yaml -o a.json --secret K --allow-mcp server:${CANARY}`]: /server:\[secret K\]/,
    "run gives.yaml -m code.js": /--not-secret url/,
    "run throws.yaml -m code.js --json": /app:\[secret\]@db/,
    "diff held.yaml ask.yaml": /description/,
    "diff held.yaml ask.yaml --json": /metadata/,
    "check held.yaml": /description: This holds a URL/,
    "check wrong.yaml": /2 errors/,
    "convert held.yaml -o b.json": /--not-secret password/,
  };
  for (const [line, expected] of Object.entries(lines)) {
    const { stdout, stderr } = await run(line);
    assert.ok(!(stdout + stderr).includes(CANARY), stdout + stderr);
    assert.match(stdout + stderr, expected);
  }
  assert.match((await run("run gives.yaml -m code.js --not-secret url")).stdout, /Zq81/);
});
