import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import * as gk from "../../mod.ts";
import { graphkeep } from "../../testdata/command.ts";
import { assertRefused, inFreshProcess, issuesOf } from "../../testdata/refusals.ts";
import { testFolder } from "../../testdata/test_folder.ts";

const CHILD = "nodes: {a: {kind: echo}}";
const mounting = (spec) => `nodes: {sub: {kind: subgraph, spec: "${spec}"}}`;
const native = (node, more) => JSON.stringify({ version: 2, mode: "static", entry: "a", nodes: { a: node }, ...more });
const CODE = { name: "c", type: "code_action" };
const LLM = { number: 1, title: "Think", aim: "Well" };

/** Files that use the type, each in another place. */
const USES = [
  ["prompt", native({})],
  ["fan_out", "{version: 1, nodes: {a: {type: fanout, branches: []}}}"],
  ["code_action", native({ type: "retry", wrapped_node: CODE })],
  ["code_action", native({ type: "loop", body_node: { name: "p", type: "parallel", nodes: [CODE] } })],
  ["code_action", native({ type: "fan_out", branches: [{ node: CODE }] })],
  ["code_action", native({ type: "autonomous", node_pool: [CODE] })],
  ["code_action", native({ type: "subgraph", subgraph: { entry: "c", nodes: { c: CODE } } })],
  ["autonomous", native({ type: "subgraph", subgraph: { mode: "autonomous", nodes: { b: {}, c: {} } } })],
  ["function", native({ type: "ref", ref: "code:run" })],
  ["code_action", native({ type: "ref", ref: "code:node" })],
  ["code:run", native({ type: "code:run" })],
  ["std.code", "{state: {task: str}, nodes: {a: {kind: code}}}"],
  ["code_action", "nodes: {a: {kind: code_action}}"],
  ["std.pass", '{ir_version: "1.0.0", nodes: [{id: a, kind: echo}]}'],
  ["std.pass", mounting("child.yaml")],
  ["chain.llm", JSON.stringify({ steps: [LLM] })],
  [
    "chain.llm",
    JSON.stringify({
      steps: [{ number: 1, title: "Hand over", step_type: "agent_handoff", sub_chain: { steps: [LLM] } }],
    }),
  ],
];

Deno.test("allowTypes holds at any depth and in every dialect, and check lists what it must hold", async () => {
  const options = { modules: { code: { run() {}, node: gk.codeActionNode("a") } }, onWarning() {} };
  for (const [type, text] of USES) {
    using folder = testFolder({ "g.yaml": text, "child.yaml": CHILD });
    const load = (allowTypes) => gk.loadGraph(folder.path("g.yaml"), { ...options, allowTypes });
    const { allowTypes } = (await gk.checkGraph(folder.path("g.yaml"), options)).needs;
    await load([...allowTypes, type]);
    const issues = await issuesOf(load(allowTypes.filter((name) => name !== type)));
    assert.deepEqual(issues.map(({ option }) => option), [{ name: "allowTypes", value: type }], text);
    assert.ok(allowTypes.includes(type) || text.includes("code:node"), text);
  }
  await issuesOf(gk.nodeFromConfig(CODE, { allowTypes: ["prompt"] }));
});

Deno.test("a type that is not allowed is not imported, and the command takes --allow-type", async () => {
  using folder = testFolder({ "g.yaml": native({ type: "./code.js:run" }), "code.js": "throw new Error('Imported');" });
  await assertRefused(
    gk.loadGraph(folder.path("g.yaml"), { allowImports: true, allowTypes: [] }),
    "limit",
    "nodes.a.type",
    /not allowed/,
  );
  for (const verb of ["run", "check"]) {
    const { stdout, stderr } = await graphkeep([verb, folder.path("g.yaml"), "--allow-type", "prompt,human"]);
    assert.match(stdout + stderr, /pass --allow-type .\/code.js:run/);
  }
});

Deno.test("check lists models, the sandbox, servers and files", async () => {
  const server = { server_name: "s", command: "serve", args: ["--all"] };
  using folder = testFolder({
    "g.yaml":
      `{lm: {model: small}, state: {question: str, task: str}, nodes: {a: {kind: reason, model: big}, b: {kind: code},
      c: {kind: rag, stores: [{provider: folder, path: docs}]}, d: {kind: subgraph, spec: parts/chain.json}}}`,
    "parts/chain.json": JSON.stringify({
      steps: [{ ...LLM, llm_config: { model: "third" } }, {
        number: 2,
        title: "Call",
        step_type: "mcp",
        step_config: { server, tool_name: "t" },
      }],
    }),
    "plain.yaml": native({ type: "retry", wrapped_node: CODE }),
    "none.yaml": CHILD,
  });
  const needsOf = async (name) => {
    const { errors, needs: { models, model, sandbox, servers, files } } = await gk.checkGraph(folder.path(name));
    assert.deepEqual(errors, []);
    return [models, model, sandbox, servers, files];
  };
  assert.deepEqual(await needsOf("g.yaml"), [["big", "small", "third"], false, true, ["serve --all"], [
    "parts/chain.json",
    "docs",
  ]]);
  assert.deepEqual(await needsOf("plain.yaml"), [[], true, true, [], []]);
  assert.deepEqual(await needsOf("none.yaml"), [[], false, false, [], []]);
  assert.match(
    (await graphkeep(["check", folder.path("g.yaml")])).stdout,
    /needs models: big, small, third\n.*needs sandbox/,
  );
});

Deno.test("a file includes one outside its project only where the caller allows it", async () => {
  using folder = testFolder({
    "other/child.yaml": CHILD,
    "project/deno.json": "{}",
    "project/parts/child.yaml": CHILD,
    "project/parts/escapes.yaml": mounting("../../other/child.yaml"),
  });
  Deno.mkdirSync(folder.path("project/graphs"));
  Deno.symlinkSync(folder.path("other"), folder.path("project/graphs/link"));
  const load = (spec, allowIncludes) => {
    Deno.writeTextFileSync(folder.path("project/graphs/g.yaml"), mounting(spec));
    return gk.loadGraph(folder.path("project/graphs/g.yaml"), { allowIncludes });
  };
  await load("../parts/child.yaml");
  for (const allowed of [false, []]) await issuesOf(load("../parts/child.yaml", allowed));
  const outside = [
    "../../other/child.yaml",
    folder.path("other/child.yaml"),
    `file://${folder.path("other/child.yaml")}`,
    "link/child.yaml",
    "../parts/escapes.yaml",
  ];
  for (const spec of [...outside, "../../other/absent.yaml"]) {
    await assertRefused(load(spec), "file", "nodes.sub.spec", /outside the graph's project/);
  }
  Deno.symlinkSync(folder.path("other/child.yaml"), folder.path("project/graphs/linked.yaml"));
  const [{ option }] = await issuesOf(load("linked.yaml"));
  await load("linked.yaml", [option.value]);
  for (const spec of outside) for (const allowed of [true, [folder.path()]]) await load(spec, allowed);
  for (const verb of ["compile", "check", "draw", "convert", "run"]) {
    const args = [verb, folder.path("project/graphs/g.yaml")];
    assert.match(Object.values(await graphkeep(args)).join(), /pass --allow-include/);
    assert.equal((await graphkeep([...args, "--allow-include", folder.path()])).code, 0);
  }
});

Deno.test("a file includes only regular files", async () => {
  using folder = testFolder({ "folder.yaml/a": "" });
  execFileSync("mkfifo", [folder.path("pipe.yaml")]);
  Deno.symlinkSync("/dev/zero", folder.path("device.yaml"));
  for (const spec of ["folder.yaml", "pipe.yaml", "device.yaml"]) {
    Deno.writeTextFileSync(folder.path("g.yaml"), mounting(spec));
    await assertRefused(
      gk.loadGraph(folder.path("g.yaml"), { allowIncludes: true }),
      "file",
      "nodes.sub.spec",
      /regular|device/,
    );
  }
});

Deno.test("nothing of a file that is not a graph is printed", async () => {
  const texts = [
    '{\n "CANARY": "CANARY"\n}',
    '{"name": "x", "CANARY": 1',
    "CANARY: [CANARY",
    "a: *CANARY",
    "CANARY: 1\nCANARY: 2",
    "CANARY=CANARY",
    "- CANARY",
    "steps:\n  - script: CANARY\nCANARY: 1",
    "note: a CANARY #1",
    '{"graphkeep": "result", "result": "CANARY"}',
  ];
  for (const text of texts) {
    using folder = testFolder({ "g.yaml": mounting("other.yaml"), "other.yaml": text, "fine.yaml": CHILD });
    for (
      const line of [
        "check g.yaml",
        "check --json g.yaml",
        "compile g.yaml",
        "check other.yaml",
        "run other.yaml",
        "resume fine.yaml other.yaml",
      ]
    ) {
      const { code, stdout, stderr } = await graphkeep(
        line.split(" ").map((word) => word.endsWith(".yaml") ? folder.path(word) : word),
      );
      assert.ok(code > 0 && !/CANARY/.test(stdout + stderr), `${line}: ${stdout}${stderr}`);
    }
  }
  using folder = testFolder({ "g.yaml": mounting("other.yaml"), "other.yaml": "description: CANARY" });
  await assertRefused(gk.loadGraph(folder.path("g.yaml")), "invalid_value", "nodes.sub.spec", /not a graph/);
});

Deno.test("the limits on size hold for the whole load", async () => {
  const big = (metadata) => `version: 2\nentry: a\nnodes: {a: {type: std.pass}}\nmetadata: ${metadata}`;
  const main = (spec) =>
    `nodes:\n${Array.from({ length: 900 }, (_, n) => `  s${n}: {kind: subgraph, spec: ${spec}}\n`).join("")}`;
  using folder = testFolder({
    "values.yaml": big(`{x: [${"1,".repeat(10_000)}1]}`),
    "bytes.yaml": big(`{x: ${"a".repeat(100_000)}}`),
    "a.yaml": main("values.yaml"),
    "b.yaml": main("bytes.yaml"),
  });
  for (const [name, message] of [["a.yaml", /5,000,000 values.*included/], ["b.yaml", /64 MiB.*included/]]) {
    const issues = await issuesOf(gk.loadGraph(folder.path(name)));
    assert.deepEqual([issues.length, issues[0].code, message.test(issues[0].message)], [1, "limit", true]);
  }
});

Deno.test("under a 1 GB heap, a file at the limits loads, and one past them is refused", async () => {
  const holding = (data) => `version: 2\nentry: a\nnodes: {a: {type: std.pass}}\nmetadata:\n  x: ${data}\n`;
  const files = {
    "within.yaml": [holding(`\n${"  - {}\n".repeat(4_000_000)}`), /^loaded/],
    "keys.yaml": [holding(`[${"a: ,".repeat(4_000_000)}1]`), /keys and values/],
    "edges.json": [
      `{"nodes": {"a": {}}, "edges": [${'{"from": "a", "to": "a"},'.repeat(500_000)} null]}`,
      /More than 400,000 nodes/,
    ],
    "wrong.json": [`{"nodes": {"a": {}}, "edges": [${"1,".repeat(4_000_000)}1]}`, /^100001 problems/],
  };
  for (const [name, [text, outcome]] of Object.entries(files)) {
    using folder = testFolder({ [name]: text });
    const script = `import { loadGraph } from "${import.meta.resolve("../../mod.ts")}";
      console.log(await loadGraph(${
      JSON.stringify(folder.path(name))
    }).then(() => "loaded", (error) => error.message));`;
    assert.match(await inFreshProcess(script, ["--allow-read", "--v8-flags=--max-old-space-size=1024"]), outcome);
  }
});
