import assert from "node:assert/strict";
import { Chain, Graph, loopNode, parseGraph, promptNode, runGraph, subgraphNode } from "../../mod.ts";
import { graphkeep } from "../../testdata/command.ts";
import { issuesOf } from "../../testdata/refusals.ts";
import { fail, stored } from "../../testdata/runs.ts";
import { testFolder } from "../../testdata/test_folder.ts";

Deno.test("an issue holds its problem, fix, hint, option and dialect as fields", async () => {
  const [issue] = await issuesOf(
    parseGraph("nodes: {a: {kind: tool, tool: serach}}", { tools: { search() {} } }),
  );
  assert.partialDeepStrictEqual(issue, {
    message: "authoring: The tool serach was not given. Pass it in tools; did you mean search?",
    dialect: "authoring",
    problem: "The tool serach was not given",
    fix: "Pass it in tools",
    hint: "did you mean search?",
    subject: "serach",
    option: { name: "tools", value: "serach" },
  });
});

Deno.test("a secret is taken out of every part of an issue", async () => {
  const KEY = "sk-live-0a1b2c3d";
  const issues = await issuesOf(parseGraph(`nodes: {a: {tools: [${KEY}]}}`, { secrets: { KEY } }));
  assert.deepEqual([issues[0].option.value, JSON.stringify(issues).includes(KEY)], ["<KEY>", false]);
});

Deno.test("a run's failure keeps its option through nested nodes and graphs, and in a file", async () => {
  const subgraph = new Graph("inner").addNode(loopNode("again", { bodyNode: promptNode("ask") })).setEntry("again");
  const result = await runGraph(new Graph().addNode(subgraphNode("outer", { subgraph })).setEntry("outer"));
  const { message, problem, fix, option } = result.error;
  assert.deepEqual([message, option], [`${problem}. ${fix}`, { name: "model" }]);
  assert.match(problem, /^The graph inner failed at again: The nested node ask failed. This node needs a model$/);
  assert.deepEqual(await stored(result), result);
});

Deno.test("words that only look like ours are left alone", async () => {
  const words = "Timed out after 1 s. Raise maxSteps";
  let attempts = 0;
  const chain = new Chain().tool(1, "Call", { toolName: "call", errorRecovery: { retryMax: 1 } }).toGraph();
  await runGraph(chain, { tools: { call: () => (attempts++, fail(words)) } });
  assert.equal(attempts, 2);

  using folder = testFolder({
    "code.mjs": `export function work() { throw new Error("${words}") }`,
    "graph.yaml": "{version: 2, entry: a, nodes: {a: {type: function, run: ./code.mjs:work}}}",
  });
  const { stderr } = await graphkeep(["run", folder.path("graph.yaml"), "--module", folder.path("code.mjs")]);
  assert.ok(stderr.includes(words) && !stderr.includes("--max-steps"), stderr);
});
