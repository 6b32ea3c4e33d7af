import assert from "node:assert/strict";
import { pathToFileURL } from "node:url";
import { Graph, loadGraph, parseGraph, stdSubgraphNode, stringifyGraph } from "../../../../mod.ts";
import { quiet, runAuthored, trail } from "../../../../testdata/authored.ts";
import { assertRefused, issuesOf } from "../../../../testdata/refusals.ts";
import { testFolder } from "../../../../testdata/test_folder.ts";

const CHILD = `
state: {name: str, greeting: {default: Hello}}
nodes:
  a: {kind: template, template: "{greeting}, {name}", out: private}
  b: {kind: template, template: "{private}!", out: said}`;

const load = (folder, options) => loadGraph(folder.path("main.yaml"), options);
const mounting = (spec) => `nodes: {sub: {kind: subgraph, spec: ${spec}}}`;

Deno.test("a subgraph has its own state, shares fields by name, and is saved inside the graph", async () => {
  using folder = testFolder({
    "parts/child.yaml": CHILD,
    "main.yaml": `
state: {name: str}
nodes:
  sub: {kind: subgraph, spec: parts/child.yaml}
  after: {kind: template, template: "<{said}>", out: shown}`,
  });
  const { state } = await runAuthored(await stringifyGraph(await load(folder)), { inputs: { name: "Ada" } });
  assert.deepEqual(state, { name: "Ada", said: "Hello, Ada!", shown: "<Hello, Ada!>", messages: [] });
});

Deno.test("inputs and outputs rename fields, and outputs are then all that comes back", async () => {
  using folder = testFolder({
    "child.yaml": CHILD,
    "main.yaml": `
state: {who: {default: Bo}, said: str}
nodes: {sub: {kind: subgraph, spec: child.yaml, inputs: {name: who}, outputs: {result: said}}}`,
  });
  assert.deepEqual((await runAuthored(await load(folder))).state, {
    who: "Bo",
    said: "",
    result: "Hello, Bo!",
    messages: [],
  });
});

Deno.test("a subgraph may be native or IR, and one with no state works on its parent's", async () => {
  using folder = testFolder({
    "native.json":
      '{"version": 2, "entry": "a", "nodes": {"a": {"type": "std.template", "template": "{x}n", "out": "y"}}}',
    "ir.yaml":
      "ir_version: 1.0.0\nstate_schema: {y: str}\nnodes: [{id: a, kind: template, config: {template: '{y}i', out: y}}]",
    "main.yaml": `
state: {x: {default: x}}
nodes: {a: {kind: subgraph, spec: native.json}, b: {kind: subgraph, spec: ir.yaml}}`,
  });
  assert.equal((await runAuthored(await load(folder))).state.y, "xni");
});

Deno.test("max_steps fails a subgraph that goes on", async () => {
  using folder = testFolder({
    "child.yaml": "nodes: {a: {kind: echo}}\nroutes: {a: a}",
    "main.yaml": "nodes: {sub: {kind: subgraph, spec: child.yaml, max_steps: 3}}",
  });
  const result = await runAuthored(await load(folder));
  assert.deepEqual([result.status, result.steps[0].runs[0].steps.length], ["failed", 3]);
});

Deno.test("a denial inside a subgraph also ends the outer run", async () => {
  using folder = testFolder({
    "child.yaml": "nodes: {ask: {kind: interrupt, prompt: Sure?}}",
    "middle.yaml": mounting("child.yaml"),
    "main.yaml": "nodes: {sub: {kind: subgraph, spec: middle.yaml}, act: {kind: echo}}",
  });
  assert.equal(trail(await runAuthored(await load(folder), { onQuestion: () => "no" })), "sub");
  assert.equal(trail(await runAuthored(await load(folder), { onQuestion: () => "yes" })), "sub act");
});

Deno.test("a subgraph's denial ends the outer run after a halt or a human node, unless the subgraph handles it", async () => {
  const asking = (kind) =>
    `state: {verdict: {route: true}}
nodes: {ask: {kind: interrupt, prompt: Sure?}, ok: {kind: halt}, refused: ${kind}}
routes: {ask: {no: refused}}`;
  const cases = [
    [asking("{kind: halt}"), "sub"],
    ["nodes: {ask: {kind: human}}", "sub"],
    [asking("{kind: template, template: Plan B, out: plan}"), "sub act"],
  ];
  for (const [child, expected] of cases) {
    using folder = testFolder({
      "child.yaml": child,
      "main.yaml": "nodes: {sub: {kind: subgraph, spec: child.yaml}, act: {kind: echo}}",
    });
    assert.equal(trail(await runAuthored(await load(folder), { onQuestion: () => "no" })), expected, child);
    assert.equal(trail(await runAuthored(await load(folder), { onQuestion: () => "yes" })), "sub act", child);
  }
});

Deno.test("a shared field that is appended to gains only what the subgraph added", async () => {
  const log = { type: "list", update: "append", default: ["before"] };
  const inner = new Graph("inner", { state: { log } }).addNode("a", () => ({ log: ["inside"] })).setEntry("a");
  const outer = new Graph("outer", { state: { log } }).addNode(stdSubgraphNode("sub", { subgraph: inner }));
  assert.deepEqual((await runAuthored(outer.setEntry("sub"))).state.log, ["before", "inside"]);
});

Deno.test("an input or output that the subgraph lacks fails the load", async () => {
  using folder = testFolder({
    "child.yaml": CHILD,
    "main.yaml":
      "state: {x: str}\nnodes: {sub: {kind: subgraph, spec: child.yaml, inputs: {nme: x}, outputs: {x: siad}}}",
  });
  const issues = await issuesOf(load(folder));
  assert.deepEqual(issues.map(({ message }) => message.split(" ").at(-1)), ["name?", "said?"]);
});

Deno.test("a spec opens only graph files, and none for text that has no folder", async () => {
  using folder = testFolder({ "child.yaml": CHILD, "keys": "token: 1", "main.yaml": mounting("keys") });
  await assertRefused(load(folder), "invalid_value", "nodes.sub.spec", /ends in .yaml/);
  await assertRefused(parseGraph(mounting(folder.path("child.yaml"))), "file", "nodes.sub.spec", /pass base/);
  const graph = await parseGraph(mounting("child.yaml"), { base: pathToFileURL(folder.path("main.yaml")) });
  assert.equal(graph.node("sub").settings.subgraph.name, "child");
});

Deno.test("a relative reference starts at the file that holds it", async () => {
  using folder = testFolder({
    "code.js": "export const step = () => ({ from: 'outer' });",
    "parts/code.js": "export const step = () => ({ from: 'inner' });",
    "parts/child.yaml": 'nodes: {a: {kind: "./code.js:step"}}',
    "main.yaml": 'nodes: {a: {kind: "./code.js:step"}, sub: {kind: subgraph, spec: parts/child.yaml}}',
  });
  const { steps } = await runAuthored(await load(folder, { allowImports: true }));
  assert.deepEqual(steps.map(({ deltas }) => deltas[0].from), ["outer", "inner"]);
});

Deno.test("a mistake in a mounted file is reported in that file", async () => {
  using folder = testFolder({
    "shape.yaml": "id: x\nnodes:\n  a: {kind: echo}\nroutes: {a: b}",
    "tool.yaml": "id: x\nnodes:\n  a: {kind: tool, tool: absent}",
    "main.yaml": `nodes:
  a: {kind: subgraph, spec: nowhere.yaml}
  b: {kind: subgraph, spec: shape.yaml}
  c: {kind: subgraph, spec: tool.yaml}`,
  });
  const issues = await issuesOf(load(folder));
  assert.deepEqual(issues.map((it) => `${it.file.slice(folder.path().length + 1)}:${it.line} ${it.path.join(".")}`), [
    "main.yaml:2 nodes.a.spec",
    "tool.yaml:3 nodes.a.tool",
    "shape.yaml:4 routes.a",
  ]);
  assert.ok(issues.every(({ message }) => /^authoring: (?!authoring)/.test(message)));
});

Deno.test("a cycle of files is refused", async () => {
  using folder = testFolder({ "main.yaml": mounting("b.yaml"), "b.yaml": mounting("./main.yaml") });
  await assertRefused(load(folder), "invalid_value", "nodes.sub.spec", /cycle: .*main.yaml -> .*b.yaml -> .*main.yaml/);
});

Deno.test("files that double at each level are refused before they grow", async () => {
  const files = { "18.yaml": "nodes: {a: {kind: echo}}" };
  for (let level = 0; level < 18; level++) {
    const sub = `{kind: subgraph, spec: ${level + 1}.yaml}`;
    files[level === 0 ? "main.yaml" : `${level}.yaml`] = `nodes: {a: ${sub}, b: ${sub}}`;
  }
  using folder = testFolder(files);
  assert.match((await issuesOf(load(folder)))[0].message, /Over 1000 files/);
});

Deno.test("a spec is never fetched", async () => {
  await assertRefused(
    parseGraph(mounting("'https://example.invalid/a.yaml'")),
    "file",
    "nodes.sub.spec",
    /local files/,
  );
});

Deno.test("an earlier verdict does not carry a denial past a subgraph", async () => {
  using folder = testFolder({
    "child.yaml": "nodes: {ask: {kind: interrupt, prompt: Sure?}}",
    "main.yaml": `
state: {verdict: {route: true, default: pass}}
nodes: {sub: {kind: subgraph, spec: child.yaml, outputs: {said: response}}, act: {kind: echo}}
routes: {sub: {pass: act}}`,
  });
  assert.equal(trail(await runAuthored(await load(folder, quiet), { onQuestion: () => "no" })), "sub");
});

Deno.test("a mounted file brings its serialized code, and takes the outer graph's model", async () => {
  const options = { serializer: { serialize: () => "data", deserialize: () => ({ n }) => ({ n: n + 1 }) } };
  using folder = testFolder({
    "child.yaml": await stringifyGraph(new Graph().addNode("add", () => {}).setEntry("add"), options),
    "main.yaml": `lm: {model: m}\nstate: {n: int}\n${mounting("child.yaml")}`,
  });
  const graph = await load(folder, options);
  assert.deepEqual([(await runAuthored(graph)).state.n, graph.node("sub").settings.subgraph.settings.model], [1, "m"]);
  await assertRefused(load(folder), "serializer", "nodes.sub.spec", /none of it was run/);
});

Deno.test("a subgraph may be a chain", async () => {
  using folder = testFolder({
    "chain.json": JSON.stringify({ steps: [{ number: 1, title: "Read", aim: "Sum it up" }] }),
    "main.yaml": `state: {text: {default: A long tale}}
nodes: {sub: {kind: subgraph, spec: chain.json, inputs: {outer_context: text}}}`,
  });
  const { status, requests, state } = await runAuthored(await load(folder), { replies: ["Short"] });
  assert.equal(status, "done");
  assert.match(JSON.stringify(requests), /A long tale/);
  assert.match(JSON.stringify(state), /Short/);
});
