import assert from "node:assert/strict";
import { checkGraph, convertGraph, diffGraphs, drawGraph, parseGraph, runGraph } from "../../../../mod.ts";
import { stringifyGraph } from "../../../../mod.ts";
import { assertRefused, issuesOf } from "../../../../testdata/refusals.ts";
import { UNSUPPORTED_TYPES } from "./unsupported.ts";

const quiet = { onWarning() {} };
const llm = (more) => ({ number: 1, title: "Think", aim: "Think", ...more });
const typed = (step_type, step_config, more) => ({ number: 1, title: "Do", step_type, step_config, ...more });
const debate = (rounds) => typed("debate", { roles: ["for", "against"], rounds, output_memory_key: "verdict" });
const evaluators = { self_critic_evaluators: ["llm", "mine"] };
const vectorQuery = { query: "price", search_strategy: "vector", search_config: { max_results: 2 } };

const CASES = [
  ...UNSUPPORTED_TYPES.map((type) => [{ steps: [typed(type, { a: { $set: [1] } })] }, "steps.0.step_type", type]),
  [{ steps: [llm({ triggered_by: ["paid"] })] }, "steps.0.triggered_by", "triggered_by"],
  [{ steps: [typed("human_input", { sensitive: true })] }, "steps.0.step_config.sensitive", "sensitive"],
  [{ steps: [llm({ llm_config: evaluators })] }, "steps.0.llm_config.self_critic_evaluators.1", "mine"],
  [{ default_llm_config: evaluators, steps: [llm()] }, "default_llm_config.self_critic_evaluators.1", "mine"],
  [
    { step_groups: [{ name: "g", steps: [1], llm_config: evaluators }], steps: [llm()] },
    "step_groups.0.llm_config.self_critic_evaluators.1",
    "mine",
  ],
  [
    { steps: [llm({ step_context_queries: [vectorQuery] })] },
    "steps.0.step_context_queries.0.search_strategy",
    "vector",
  ],
  [{ search_config: { strategy: "vector" }, steps: [llm()] }, "search_config.strategy", "vector"],
  [{ replan_policy: { checkers: [{}] }, steps: [llm()] }, "replan_policy", "replan_policy"],
  [{ chain_tools: [{ name: "inner" }], steps: [llm()] }, "chain_tools", "chain_tools"],
  [{ memory_schema: { a: { b: "int" } }, steps: [llm()] }, "memory_schema", "memory_schema"],
  [
    { steps: [typed("agent_handoff", {}, { sub_chain: { steps: [debate(2)] } })] },
    "steps.0.sub_chain.steps.0.step_type",
    "debate",
  ],
];

Deno.test("what only CARL runs loads with a warning, is written back whole, and is refused by name when run", async () => {
  for (const [chain, path, name] of CASES) {
    const warnings = [];
    const graph = await parseGraph(JSON.stringify(chain), { onWarning: (warning) => warnings.push(warning) });
    assert.deepEqual(warnings.map(({ code, path }) => [code, path.join(".")]), [["unsupported", path]]);
    const native = await parseGraph(await stringifyGraph(graph), quiet);
    assert.deepEqual(native, graph);
    assert.partialDeepStrictEqual(JSON.parse(await stringifyGraph(native, { format: "chain" })), chain);
    const issues = await issuesOf(runGraph(graph));
    assert.deepEqual(issues.map(({ code, message }) => [code, message.includes(name)]), [["unsupported", true]]);
  }
});

Deno.test("such a chain is checked, compared, drawn and converted", async () => {
  const read = typed("transform", { transform_type: "format", input_key: "$memory.debate.verdict" });
  const source = (rounds) => ({
    text: JSON.stringify({ steps: [debate(rounds), { ...read, number: 2, dependencies: [1] }] }),
  });
  const { errors, warnings } = await checkGraph(source(2));
  assert.deepEqual([errors, warnings.map(({ code }) => code)], [[], ["unsupported"]]);
  assert.match(JSON.stringify(await diffGraphs(source(2), source(3), quiet)), /"step_config","rounds"/);
  assert.match(await drawGraph(source(2), { format: "mermaid", ...quiet }), /debate/);
  assert.match(await convertGraph(source(2), { format: "yaml", ...quiet }), /step_type: debate/);
});

Deno.test("such a step may be in the typed shape, and gains no key of a step that calls a model", async () => {
  const step = { number: 1, title: "Plan", step_type: "StepType.COMMAND_PLAN", config: { instruction: "List" } };
  const graph = await parseGraph(JSON.stringify({ steps: [step] }), quiet);
  const [written] = JSON.parse(await stringifyGraph(graph, { format: "chain" })).steps;
  assert.deepEqual([written.step_type, written.step_config, "timeout" in written], [
    "command_plan",
    step.config,
    false,
  ]);
});

Deno.test("a credential in such a step is refused like any other", async () => {
  const server = { server_name: "docs", headers: { Authorization: "Bearer abc" } };
  const text = JSON.stringify({ steps: [typed("mcp_resource", { server })] });
  await assertRefused(parseGraph(text, quiet), "invalid_value", "steps.0.step_config", /Authorization is a credential/);
});
