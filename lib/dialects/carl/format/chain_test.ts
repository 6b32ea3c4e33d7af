import assert from "node:assert/strict";
import { z } from "zod";
import {
  Chain,
  chainLlmNode,
  chainOutcome,
  convertGraph,
  FormatNewerError,
  Graph,
  loadGraph,
} from "../../../../mod.ts";
import { parseGraph, runGraph, runtimeOnly, saveGraph, stringifyGraph } from "../../../../mod.ts";
import { graphkeep } from "../../../../testdata/command.ts";
import { mockModel, promptOf } from "../../../../testdata/mock_model.ts";
import { assertRefused, inFreshProcess, issuesOf } from "../../../../testdata/refusals.ts";
import { testFolder } from "../../../../testdata/test_folder.ts";
import { LAYOUTS } from "./layout.ts";
import { Cursor } from "../../../base/cursor.ts";
import { CHAIN_FORMAT, migrateOnce } from "./version.ts";

const fixture = (name) => `${import.meta.dirname}/../../../../testdata/chains/${name}`;
const format = (number) => fixture(`format_${String(number).padStart(2, "0")}.json`);
const readJson = (path) => JSON.parse(Deno.readTextFileSync(path));
const options = { tools: { lookup: ({ city }) => `Rain in ${city}` }, onWarning() {} };
const asChain = (graph, more) => stringifyGraph(graph, { ...options, format: "chain", ...more });
const llm = (number, more) => ({ number, title: "Think", aim: "Think", ...more });
const typed = (step_type, step_config, more) => ({ number: 1, title: "Do", step_type, step_config, ...more });
const parse = (chain, more) => parseGraph(JSON.stringify(chain, null, 2), { ...options, ...more });

async function warningsOf(call) {
  const warnings = [];
  await call({ onWarning: ({ path, message }) => warnings.push(`${path.join(".")}: ${message}`) });
  return warnings;
}

function assertHolds(written, original, path = "") {
  if (typeof original !== "object" || original === null) return assert.equal(written, original, path);
  if (Array.isArray(original)) assert.equal(written.length, original.length, path);
  for (const key of Object.keys(original)) {
    if (!key.endsWith("_version")) assertHolds(written?.[key], original[key], `${path}/${key}`);
  }
}

Deno.test("every format loads, in the legacy and the typed shape, and runs", async () => {
  await using mock = await mockModel(() => "A coat");
  const subChain = (await loadGraph(format(15), options)).node("step_5").settings.subChain;
  for (let number = 0; number <= CHAIN_FORMAT; number++) {
    let graph;
    const warnings = await warningsOf(async (more) => graph = await loadGraph(format(number), { ...options, ...more }));
    const expected = [...number < 6 ? [/fallback_value/] : [], ...number < 11 ? [/attach: \{ "step_5.sub_chain"/] : []];
    assert.deepEqual(warnings.map((warning, index) => expected[index]?.test(warning)), expected.map(() => true));
    const run = { inputs: { outer_context: "Oslo" }, model: mock.model, onQuestion: () => "yes" };
    const result = await runGraph(graph, { ...run, attach: { "step_5.sub_chain": subChain } });
    assert.equal(chainOutcome(result).output, "A coat!");
    assert.match(promptOf(mock.requests.at(-1)), /Rain in Oslo/);
    assert.equal(graph.settings.failFast, number >= 12);
  }
});

Deno.test("each migration makes its own change, and no other", () => {
  const changes = {
    1: (chain) => delete chain.version,
    6: (chain) => delete chain.steps[2].step_config.fallback_value,
    9: (chain) => chain.chain_tools = [],
    12: (chain) => chain.fail_fast = false,
  };
  for (let to = 1; to <= CHAIN_FORMAT; to++) {
    const [before, expected] = [readJson(format(to - 1)), { ...readJson(format(to - 1)), format_version: to }];
    changes[to]?.(expected);
    assert.deepEqual(migrateOnce(before, to, new Cursor()), expected);
    assert.deepEqual(before, readJson(format(to - 1)));
  }
  assert.equal(migrateOnce({ fail_fast: true }, 12, new Cursor()).fail_fast, true);
});

Deno.test("a newer format is refused as such, also in a nested chain", async () => {
  const newer = { format_version: 16, steps: [{ step_type: "new" }] };
  for (const [chain, line] of [[newer, 2], [{ steps: [typed("agent_handoff", null, { sub_chain: newer })] }, 9]]) {
    const error = await parse(chain).catch((error) => error);
    assert.ok(error instanceof FormatNewerError);
    assert.deepEqual([error.required, error.supported, error.issues[0].line], [16, 15, line]);
  }
});

Deno.test("every field survives native YAML and JSON, and the frozen native sample still loads", async () => {
  const graph = await loadGraph(fixture("every_field.json"), options);
  const more = await loadGraph(fixture("more_fields.json"), options);
  const moreText = await asChain(await parseGraph(await stringifyGraph(more), options));
  assertHolds(JSON.parse(moreText), readJson(fixture("more_fields.json")));
  for (const { type, inline, config } of LAYOUTS.values()) {
    const given = [...graph.nodes.values(), ...more.nodes.values()].flatMap((node) =>
      node.type === type ? Object.keys(node.given) : []
    );
    const own = [...inline.values(), ...config.values()].filter(({ key }) => !type.parent.fields.byKey.has(key));
    assert.deepEqual(own.filter(({ key }) => !given.includes(key)), [], "Add these to more_fields.json");
  }
  const text = await asChain(graph);
  const original = readJson(fixture("every_field.json"));
  // An llm_config is written without its defaults.
  delete original.steps[0].llm_config.self_critic_evaluators;
  assertHolds(JSON.parse(text), original);
  assert.match(text, /"id": 12345678901234567890\n/);
  assert.deepEqual(graph.settings.metadata.update, { $set: { open: true } });
  for (const format of ["yaml", "json", "chain"]) {
    assert.equal(await asChain(await parseGraph(await stringifyGraph(graph, { ...options, format }), options)), text);
  }
  assert.deepEqual(await loadGraph(fixture("every_field.yaml"), options), graph);
  assert.equal(await convertGraph(fixture("every_field.yaml"), { ...options, format: "chain" }), text);
});

Deno.test("chain JSON is stamped and has every field, defaults included", async () => {
  const { steps, ...chain } = JSON.parse(await asChain(new Chain().tool(1, "Get", { toolName: "lookup" }).toGraph()));
  assert.deepEqual([chain.format_version, chain.max_workers, chain.fail_fast, chain.chain_tools], [1, 3, false, []]);
  assert.match(chain.carl_version, /^0\.5\.2\+graphkeep/);
  assert.deepEqual([
    steps[0].triggered_by,
    steps[0].checkpoint_name,
    steps[0].step_config.output_key,
    steps[0].step_config.timeout,
  ], [[], null, "result", 30]);
});

Deno.test("chain JSON has the lowest format that holds the chain", async () => {
  const handoff = (steps) => typed("agent_handoff", {}, { sub_chain: { steps } });
  const cases = [
    [1, { steps: [typed("structured_output", { output_schema: {} })] }],
    [2, { steps: [typed("shell_session", { commands: ["ls"] })] }],
    [6, { steps: [typed("human_input", { min_length: 2 })] }],
    [9, { chain_tools: [{ name: "inner" }], steps: [llm(1)] }],
    [10, { steps: [typed("structured_output", { output_schema: {}, repair_retries: 0 })] }],
    [11, { steps: [handoff([llm(1)])] }],
    [12, { fail_fast: true, steps: [llm(1)] }],
    [12, { step_groups: [{ name: "g", steps: [1], llm_config: {} }], steps: [llm(1)] }],
    [14, { steps: [typed("human_input", { prompt_input_mapping: { a: "$outer_context" } })] }],
    [15, { steps: [handoff([typed("terminate", { output: "done" })])] }],
  ];
  for (const [lowest, chain] of cases) {
    assert.equal(JSON.parse(await asChain(await parse({ format_version: 15, ...chain }))).format_version, lowest);
  }
});

Deno.test("an llm_config is written with only what it sets, since any key hides the group's in CARL", async () => {
  const stepGroups = [{ name: "g", steps: [1], llmConfig: { model: "big" } }];
  const graph = new Chain("t", { stepGroups }).llm(1, "L", { aim: "a", llmConfig: { maxTokens: 50 } }).toGraph();
  const { steps, step_groups } = JSON.parse(await asChain(graph));
  assert.deepEqual([steps[0].llm_config, step_groups[0].llm_config], [{ max_tokens: 50 }, { model: "big" }]);
});

Deno.test("writing warns of settings that run here and that CARL refuses", async () => {
  const graph = new Chain().humanInput(1, "Ask", { prompt: " ", minLength: 5000, outputMemoryKey: "" })
    .structuredOutput(2, "Shape", { outputSchema: {}, inputSource: "'a'", inputMapping: { b: "'b'" } }).toGraph();
  assert.deepEqual(
    (await warningsOf((more) => asChain(graph, more))).map((warning) => warning.split(": CARL will")[0]),
    [
      ...["prompt", "max_length", "output_memory_key"].map((key) => `nodes.step_1.${key}`),
      "nodes.step_2.input_source",
    ],
  );
});

Deno.test("a setting that release 0.1.0 kept in extra becomes the setting again by way of chain JSON", async () => {
  const old = await parseGraph(
    "{version: 2, mode: static, entry: step_1, nodes: {step_1: {type: chain.human_input, extra: {step_config: {min_length: 2}}}}}",
  );
  assert.equal((await parseGraph(await asChain(old))).node("step_1").settings.minLength, 2);
});

Deno.test("a list for a text, and a loop without loop_config, load as CARL takes them", async () => {
  const { settings } = (await parse({ steps: [llm(1, { aim: ["One", 2], loop_back_to: 1 })] })).node("step_1");
  assert.deepEqual([settings.aim, settings.loopConfig.maxIterations], ["- One\n- 2", 10]);
});

Deno.test("ignored keys are kept at any depth, with one warning that names near misses", async () => {
  const chain = {
    format_version: 1,
    name: "mine",
    steps: [
      llm(1, { is_output_step: true, llm_config: { top_p: 1 }, ["__proto__"]: { $date: 1 } }),
      typed("tool", { tool_name: "lookup", parameters: [{ name: "a", unit: "kg" }] }, {
        number: 2,
        dependancies: [1],
        is_output_step: false,
      }),
    ],
  };
  const warnings = await warningsOf((more) => parse(chain, more));
  assert.equal(warnings.length, 1);
  assert.match(
    warnings[0],
    /^steps.1.dependancies: .*dependancies \(did you mean dependencies\?\), name, is_output_step, top_p, __proto__, unit$/,
  );
  const written = await asChain(await parseGraph(await stringifyGraph(await parse(chain)), options));
  assertHolds(JSON.parse(written), chain);
  const [hint] = await warningsOf((more) => parse({ steps: [llm(1, { depends_on: [] })] }, more));
  assert.match(hint, /did you mean dependencies/);
});

Deno.test("the typed loader's config key, an enum's name and numbers as text load as the usual form", async () => {
  const config = { operation: "list", memory_key: "k" };
  const usual = await parse({ steps: [llm(2), typed("memory", config, { dependencies: [2] })] });
  assert.deepEqual(
    await parse({ steps: [llm("2"), typed("StepType.MEMORY", null, { config, dependencies: ["2"] })] }),
    usual,
  );
});

Deno.test("mistakes are reported in the chain's own keys", async () => {
  const branch = (next_step, condition = "empty") => typed("conditional", { branches: [{ condition, next_step }] });
  const cases = [
    [{ steps: [] }, "invalid_value", "steps", /at least one step/],
    [{ steps: [llm(1), llm(1)] }, "duplicate", "steps.1.number", /Another step has number 1/],
    [{ steps: [llm(1, { dependencies: [7] })] }, "missing_target", "steps.0.dependencies.0", /No step has number 7/],
    [{ steps: [branch(9)] }, "missing_target", "steps.0.step_config.branches.0.next_step", /No step has number 9/],
    [
      {
        steps: [llm(4), llm(1, { dependencies: [3] }), llm(2, { dependencies: [1] }), llm(3, { dependencies: [4, 2] })],
      },
      "invalid_value",
      "steps.1.dependencies",
      /cycle: 1 -> 2 -> 3 -> 1\./,
    ],
    [{ steps: [branch(2, "v ="), llm(2)] }, "invalid_value", "steps.0.step_config.branches", /In branch 1: .*stray =/],
    [{ steps: [llm(1, { aim: "" })] }, "invalid_value", "steps.0.aim", /Say what/],
    [{ steps: [llm(1, { title: 3 })] }, "invalid_value", "steps.0.title", /Expected text/],
    [{ steps: [llm(1.5)] }, "invalid_value", "steps.0.number", /step's number/],
    [
      { steps: [llm(1, { loop_back_to: 2, loop_config: {} }), llm(2)] },
      "invalid_value",
      "steps.0.loop_back_to",
      /goes back/,
    ],
    [{ steps: [typed("tool", {})] }, "missing_key", "steps.0.step_config", /Add tool_name/],
    [
      { steps: [typed("tool", { tool_name: "lokup" })] },
      "missing_tool",
      "steps.0.step_config.tool_name",
      /did you mean lookup/,
    ],
    [
      { steps: [typed("tool", { tool_name: "lookup" }, { input_mapping: { a: "b" } })] },
      "unknown_key",
      "steps.0.input_mapping",
      /Move input_mapping into step_config/,
    ],
    [{ steps: [typed("tool", { tool_name: "lookup" }, { timeout: -1 })] }, "invalid_value", "steps.0.timeout", /0/],
    [{ steps: [typed("tol", {})] }, "unknown_type", "steps.0.step_type", /did you mean tool/],
    [
      { steps: [typed("transform", { transform_type: "extract", expression: "(" })] },
      "invalid_value",
      "steps.0.step_config.expression",
      /pattern/,
    ],
    [
      { steps: [typed("agent_handoff", {}, { sub_chain: { steps: [llm(1), llm(2, { retry_max: -1 })] } })] },
      "invalid_value",
      "steps.0.sub_chain.steps.1.retry_max",
      /0/,
    ],
    [
      {
        steps: [
          typed("supervisor", { routing_prompt: "?" }, { agents: { a: { steps: [llm(1, { dependencies: [1] })] } } }),
        ],
      },
      "invalid_value",
      "steps.0.agents.a.steps.0.dependencies",
      /1 -> 1/,
    ],
    [{ max_workers: 0, steps: [llm(1)] }, "invalid_value", "max_workers", /"auto"/],
    [
      { step_groups: [{ name: "g", steps: [1, 1], llm_config: {} }], steps: [llm(1)] },
      "duplicate",
      "step_groups.0.steps.1",
      /in a group already/,
    ],
    [
      { step_groups: [{ name: "g", steps: [2], llm_config: {} }], steps: [llm(1)] },
      "missing_target",
      "step_groups.0.steps.0",
      /No step has number 2/,
    ],
  ];
  for (const [chain, ...issue] of cases) await assertRefused(parse(chain), ...issue);
  const issues = await issuesOf(parse({ steps: [llm(1, { timeout: "soon", dependencies: [7] })] }));
  assert.deepEqual(issues.map(({ line }) => line), [7, 9]);
});

Deno.test("references that cannot resolve get warnings, in chain JSON, native files and the builder alike", async () => {
  const malformed = ["$steps.1.score", "$steps.1.result.score", "About $outer_context", "$input.a"];
  const doubtful = ["$history[1]", "$history[-2]", "$memory.later", "$steps.3.result", "$steps.9.result", ...malformed];
  const fine = [
    "$history[-1]",
    "$history",
    "$memory.early",
    "$steps.1.result",
    "$inputs.a",
    "'$steps'",
    "$memory.input.task",
  ];
  const chain = new Chain()
    .memory(1, "Early", { operation: "write", memoryKey: "early" })
    .tool(2, "Use", { dependencies: [1], toolName: "lookup", inputMapping: { ...[...doubtful, ...fine] } })
    .memory(3, "Later", { dependencies: [1], operation: "write", memoryKey: "later" });
  const graph = chain.toGraph(options);
  for (const format of [undefined, "chain", "yaml"]) {
    const text = await stringifyGraph(graph, { format });
    const warnings = await warningsOf((more) =>
      format ? parseGraph(text, { ...options, ...more }) : chain.toGraph(more)
    );
    const at = format === "chain" ? "steps.1.step_config" : "nodes.step_2";
    assert.deepEqual(
      warnings.map((warning) => warning.split(":")[0]),
      doubtful.map((_, index) => `${at}.input_mapping.${index}`),
    );
    assert.match(warnings.at(-1), /did you mean \$inputs/);
  }
});

Deno.test("functions travel through the serializer in native files, and as runtimeOnly in chain JSON", async () => {
  const code = { length: (result) => result.length, key: () => "k" };
  const inner = new Chain().transform(1, "Say", {
    transformType: "format",
    inputKey: "'abc'",
    metrics: { length: code.length },
    cache: { ttl: 5, keyFn: code.key },
  }).toGraph();
  const graph = new Chain().agentHandoff(1, "Saved", { subChain: inner }).agentHandoff(2, "Live", {
    subChain: runtimeOnly(inner, "live"),
  }).toGraph();
  const modules = { "./code.ts": code };
  const native = await parseGraph(await stringifyGraph(graph, { modules }), { modules });
  assert.equal(native.node("step_1").settings.subChain.node("step_1").settings.cache.keyFn, code.key);

  let text;
  const warnings = await warningsOf(async (more) => text = await asChain(graph, more));
  const names = warnings.map((warning) => /attach: \{ "(.*)"/.exec(warning)[1]);
  assert.deepEqual(names, ["metrics.length", "cache.key_fn"].map((end) => `step_1.sub_chain.nodes.step_1.${end}`));
  assert.equal((await issuesOf(runGraph(await parseGraph(text)))).length, 3);
  const { steps } = await runGraph(
    await parseGraph(text, { attach: { [names[0]]: code.length, [names[1]]: code.key, live: inner } }),
  );
  assert.deepEqual(steps.map(({ runs }) => runs[0].steps[0].output.metrics), [{ length: 3 }, { length: 3 }]);
});

Deno.test("a graph that is not a chain is refused, naming the node", async () => {
  const chain = () =>
    new Chain().llm(1, "A", { aim: "a" }).llm(2, "B", { aim: "b" }).llm(3, "C", { aim: "c", dependencies: [1] })
      .toGraph();
  const cases = [
    [chain().addNode("mine", () => {}), "nodes.mine", /function node is no step/],
    [
      new Chain().agentHandoff(1, "A", { subChain: new Graph().addNode("mine", () => {}) }).toGraph(),
      "nodes.step_1.sub_chain.nodes.mine",
      /no step/,
    ],
    [chain().when("step_2", "step_3", { kind: "error" }), "nodes.step_2", /edge has a condition/],
    [chain().addEdge("step_2", "step_3"), "nodes.step_3", /Give it a join/],
    [chain().setEntry("step_1"), "nodes.step_2", /Add it to entry/],
    [chain().updateNode("step_1", { flags: ["critical"] }), "nodes.step_1.flags", /has no flags/],
    [chain().updateNode("step_1", { extra: { aim: "other" } }), "nodes.step_1.extra.aim", /overwrite/],
    [
      new Chain("a", { metadata: { at: new Date(0) } }).llm(1, "A", { aim: "a" }).toGraph(),
      "metadata.at",
      /cannot hold this date/,
    ],
    [
      new Chain().structuredOutput(1, "A", { outputSchema: z.object({}) }).toGraph(options),
      "nodes.step_1.output_schema",
      /JSON Schema only/,
    ],
  ];
  for (const [graph, ...issue] of cases) await assertRefused(asChain(graph), "unsavable", ...issue);
});

Deno.test("edits to the graph show in chain JSON: new edges, and steps with names of their own", async () => {
  const graph = new Chain().llm(1, "A", { aim: "a" }).llm(2, "B", { aim: "b" }).llm(3, "C", {
    aim: "c",
    dependencies: [2, 1],
  }).toGraph()
    .addNode(chainLlmNode("check", { aim: "d" })).addEdge("check", "step_3").setEntry("step_1", "step_2", "check");
  using folder = testFolder({});
  const path = `${folder.path()}/chain.json`;
  const warnings = await warningsOf((more) => saveGraph(graph, path, { format: "chain", ...more }));
  assert.deepEqual(readJson(path).steps.map(({ number, dependencies }) => [number, dependencies]), [[1, []], [2, []], [
    3,
    [1, 2, 4],
  ], [4, []]]);
  assert.deepEqual(warnings, ["nodes.check: Chain JSON numbers its steps, so this one loads as step_4"]);
  await assertRefused(saveGraph(graph, path), "file", "", /chain format/);
});

Deno.test("the builder refuses what loading does, and gives the graph that loading does", async () => {
  const start = () => new Chain().llm(1, "Think", { aim: "Think" });
  assert.deepEqual(
    start().llm(2, "Think", { aim: "Think", dependencies: [1] }).toGraph(),
    await parse({ steps: [llm(1), llm(2, { dependencies: [1] })] }),
  );
  await assertRefused(
    () => start().llm(2, "B", { aim: "b", dependencies: 1 }),
    "invalid_value",
    "steps.1.dependencies",
    /list/,
  );
  await assertRefused(
    () => start().supervisor(2, "B", { routingPrompt: "?", agents: {} }),
    "invalid_value",
    "nodes.step_2.agents",
    /at least one/,
  );
  await assertRefused(() => start().llm(1, "B", { aim: "b" }).toGraph(), "duplicate", "steps.1.number", /number 1/);
  await assertRefused(
    () => start().llm(2, "B", { aim: "b", dependencies: [2] }).toGraph(),
    "invalid_value",
    "nodes.step_2",
    /2 -> 2/,
  );
  await assertRefused(
    () => start().conditional(2, "If", { branches: [], defaultStep: 5 }).toGraph(),
    "missing_target",
    "nodes.step_2.default_step",
    /step_5/,
  );
});

Deno.test("reading and writing chain text needs no permission", async () => {
  const source = `import { parseGraph, stringifyGraph } from "@graphkeep/graphkeep";
    const graph = await parseGraph(${JSON.stringify(JSON.stringify({ steps: [llm(1)] }))});
    console.log(JSON.parse(await stringifyGraph(graph, { format: "chain" })).steps.length);`;
  assert.equal(await inFreshProcess(source), "1");
});

Deno.test("the command runs a chain on a text, and prints its final output", async () => {
  await using mock = await mockModel(() => "Done thinking");
  using folder = testFolder({ "chain.json": JSON.stringify({ steps: [llm(1)] }), "text.txt": "\uFEFFFrom a file" });
  const run = ["run", `${folder.path()}/chain.json`, "--lm-url", mock.url, "--lm-model", "m"];
  assert.equal((await graphkeep([...run, "-i", 'outer_context={ "a":1.0 }'])).stdout, "Done thinking\n");
  const { stdout } = await graphkeep([...run, "--context-file", `${folder.path()}/text.txt`, "--json"]);
  assert.equal(JSON.parse(stdout).output, "Done thinking");
  assert.deepEqual(mock.requests.map((request) => promptOf(request).split("\n")[1]), ['{ "a":1.0 }', "From a file"]);
});

Deno.test("only a graph that is given a dialect's setting has it", async () => {
  assert.ok(!("chain" in new Graph().settings));
  const graph = new Graph("mine", { chain: { maxInjections: 3 } });
  assert.equal(graph.settings.chain.maxInjections, 3);
  assert.deepEqual(await parseGraph("{version: 2, name: mine, chain: {max_injections: 3}}"), graph);
});
