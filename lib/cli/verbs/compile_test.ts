import assert from "node:assert/strict";
import { loadGraph, parseGraph } from "../../../mod.ts";
import { graphkeep } from "../../../testdata/command.ts";
import { testFolder } from "../../../testdata/test_folder.ts";

const REVIEW = `id: review
state:
  draft: str
  verdict: {type: str, route: true}
nodes:
  write: {kind: template, template: "Again: {draft}", out: draft}
  check: {kind: judge, input: draft, rubric: Short}
routes:
  check: {fail: write, pass: done}
`;

async function compile(text, ...flags) {
  using folder = testFolder({ "graph.yaml": text, "mine.ts": "globalThis.wasCompiled = true;" });
  return await graphkeep(["compile", folder.path("graph.yaml"), ...flags]);
}

Deno.test("compile prints a native document that loads as the same graph, rules and all", async () => {
  using folder = testFolder({ "graph.yaml": REVIEW });
  const { code, stdout } = await compile(REVIEW, "--show-clips");
  assert.equal(code, 0);
  assert.match(stdout, /^version: 2\n/);
  assert.ok(stdout.includes('#   r-check-fail: (node-id (id check)) (verdict (value "fail")) => goto write\n'), stdout);
  assert.deepEqual(await parseGraph(stdout), await loadGraph(folder.path("graph.yaml")));
  assert.doesNotMatch((await compile(REVIEW)).stdout, /=> goto/);
});

Deno.test("compile needs none of the user's code or tools, and runs none", async () => {
  const { code, stdout, stderr } = await compile(
    'id: own\nstate: {q: str}\nnodes:\n  a: {kind: "./mine.ts:Node"}\n  b: {kind: react, input: q, tools: [mine]}\n',
  );
  assert.equal(code, 0, stderr);
  assert.match(stdout, /\.\/mine.ts:Node/);
  assert.equal(globalThis.wasCompiled, undefined);
});

Deno.test("compile exits with 1 and prints every error at its line in the author's file", async () => {
  const { code, stdout, stderr } = await compile(REVIEW.replace("fail: write", "fail: wirte") + "bogus: 1\n");
  assert.deepEqual([code, stdout], [1, ""]);
  assert.match(stderr, /^authoring: \S+graph.yaml:9:\d+: error: routes.check.fail: .*did you mean write\?\n +9 \|/m);
  assert.match(stderr, /^authoring: \S+graph.yaml:10:1: error: bogus: /m);
  assert.equal((await graphkeep(["compile", "missing.yaml"])).code, 1);
});

Deno.test("compile says that a native file has no rules", async () => {
  const { code, stderr } = await compile("{version: 2, nodes: {a: {}}}", "--show-clips");
  assert.deepEqual([code, stderr], [0, "Only authoring files and IR have rules to show\n"]);
});
