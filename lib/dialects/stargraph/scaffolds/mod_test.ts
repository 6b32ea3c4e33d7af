import assert from "node:assert/strict";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { loadGraph, parseGraph, stringifyGraph } from "../../../../mod.ts";
import { runAuthored, trail } from "../../../../testdata/authored.ts";
import { calls, promptOf } from "../../../../testdata/mock_model.ts";
import { testFolder } from "../../../../testdata/test_folder.ts";
import { SCAFFOLDS } from "./mod.ts";

const options = {
  tools: { "std.web_search": () => "A hit", "std.fetch_page": () => "A page" },
  onWarning: ({ message }) => assert.fail(message),
};
const FAIL = { verdict: "fail", rationale: "OBJECTION" };
const PASS = { verdict: "pass" };
const SEARCH = calls(["std_web_search", { query: "q" }]);
const twice = (nodes) => `${nodes} ${nodes}`;

/** For each template, a run by each of its branches: the replies, the nodes visited and the outcome. */
const RUNS = {
  "research-bot": [[[SEARCH, "one", FAIL, "two", PASS], twice("brief research report judge"), { answer: "two" }]],
  "deep-research": [[[SEARCH, "one", FAIL, "two", PASS], twice("brief research report check"), { answer: "two" }]],
  "evaluator-optimizer": [[["one", FAIL, "two", PASS], twice("brief draft submit evaluate"), { answer: "two" }]],
  "rag-qa": [[["one", FAIL, "two", PASS], twice("brief qa evidence check"), { answer: "two" }]],
  "coding-agent": [[
    [{ tasks: ["a"] }, "throw 1", "console.log(1)", FAIL, "console.log(2)", PASS],
    `plan brief code ${twice("brief code submit review")}`,
    { code: "console.log(2)" },
  ]],
  "orchestrator-workers": [
    [[{ tasks: ["a"] }, SEARCH, "report", "all"], "plan assign worker collect synthesize", { summary: "all" }],
  ],
  "hitl-approval": [
    [["plan"], "propose approve apply", { approved_plan: "plan" }, "yes"],
    [["plan"], "propose approve", { approved_plan: "" }, "no"],
  ],
  "triage-router": [
    [["urgent", "act"], "classify urgent-path", { verdict: "urgent" }],
    [["routine", "noted"], "classify routine-path", { verdict: "routine" }],
    [["irrelevant"], "classify", { verdict: "irrelevant" }],
  ],
};

for (const [name, { files, folder: isBundle, input }] of Object.entries(SCAFFOLDS)) {
  Deno.test(`${name} runs to its end by each branch${isBundle ? ", alone and mounted as its SKILL.md says" : ""}`, async () => {
    using folder = testFolder({
      ...Object.fromEntries(Object.entries(files).map(([path, text]) => [join(name, path), text])),
      "outer.yaml": /```yaml\n([^]*?)```/.exec(files["SKILL.md"] ?? "")?.[1] ?? "",
    });
    const base = pathToFileURL(join(folder.path(), name, isBundle ? "graph.yaml" : `${name}.yaml`));
    const graph = await parseGraph(await stringifyGraph(await loadGraph(base, options)), { ...options, base });
    const taken = new Set();
    for (const [replies, visited, outcome, answer] of RUNS[name]) {
      const run = { replies, inputs: { [input]: "borrow a tool" }, onQuestion: () => answer };
      const [[field, value]] = Object.entries(outcome);
      const result = await runAuthored(graph, run);
      assert.deepEqual([result.status, trail(result), result.state[field]], ["done", visited, value]);
      if (replies.includes(FAIL)) assert.match(promptOf(result.requests[replies.indexOf(FAIL) + 1]), /OBJECTION/);
      for (const { next } of result.steps) taken.add(next[0].edge);
      if (!isBundle) continue;
      const outer = await runAuthored(await loadGraph(folder.path("outer.yaml"), options), run);
      assert.deepEqual([outer.status, outer.state[field]], ["done", value]);
    }
    assert.deepEqual(graph.edges.filter(({ label }, index) => label.startsWith("r-") && !taken.has(index)), []);
  });
}
