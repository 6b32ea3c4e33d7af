import assert from "node:assert/strict";
import { FormatNewerError, Graph, graphFromConfig, graphToConfig, parseGraph, stringifyGraph } from "../../mod.ts";
import { assertRefused, issuesOf } from "../../testdata/refusals.ts";

const summary = (issues) => issues.map(({ line, column, code, path }) => `${line}:${column} ${code} ${path.join(".")}`);

Deno.test("every problem in a YAML file is reported at once, with its place and fix", async () => {
  const issues = await issuesOf(parseGraph(
    `version: 2
naem: broken
entry: strat
nodes:
  start:
    temprature: 0.2
    max_tokens: lots
    flags: [critcal]
    tools: [serch]
    output_schema: ./a.ts:Missing
    max_tokens: 5
  other: {type: pormpt}
edges:
  - {from: start, to: nowhere}
  - {from: start}
  - {from: start, to: other, condition: {kind: output, vlaue: 1}}
`,
    { tools: { search: () => {} } },
  ));
  assert.deepEqual(summary(issues), [
    "2:1 unknown_key naem",
    "3:8 missing_target entry",
    "6:5 unknown_key nodes.start.temprature",
    "7:17 invalid_value nodes.start.max_tokens",
    "8:13 invalid_value nodes.start.flags.0",
    "9:13 missing_tool nodes.start.tools.0",
    "10:20 missing_reference nodes.start.output_schema",
    "11:5 duplicate nodes.start.max_tokens",
    "12:17 unknown_type nodes.other.type",
    "14:23 missing_target edges.0.to",
    "15:5 missing_key edges.1",
    "16:56 unknown_key edges.2.condition.vlaue",
  ]);
  const guesses = issues.flatMap((issue) => /did you mean (\w+)\?/.exec(issue.message)?.[1] ?? []);
  assert.deepEqual(guesses, ["name", "start", "temperature", "critical", "search", "prompt", "value"]);
});

Deno.test("JSON gets positions too, and its duplicate keys are found", async () => {
  const text = '{\n\t"version": 2,\n\t"nodes": {"a": {"instructions": 5, "x\\\\": 1},\n\t"a" : {}}\n}';
  assert.deepEqual(summary(await issuesOf(parseGraph(text))), [
    "3:34 invalid_value nodes.a.instructions",
    "3:37 unknown_key nodes.a.x\\",
    "4:2 duplicate nodes.a",
  ]);
});

Deno.test("a JSON key with an escape is not taken for a key seen earlier", async () => {
  for (const key of ["\\", "\n"]) {
    const graph = await parseGraph(JSON.stringify({ metadata: { first: 1, [key]: 1 } }));
    assert.deepEqual(Object.keys(graph.settings.metadata), ["first", key]);
  }
});

Deno.test("a mistake that came through an alias is shown where it was typed", async () => {
  const text = "graph:\n  nodes:\n    a: &base\n      temperature: hot\n    b:\n      <<: *base\n";
  assert.deepEqual(summary(await issuesOf(parseGraph(text))), [
    "4:20 invalid_value graph.nodes.a.temperature",
    "4:20 invalid_value graph.nodes.b.temperature",
  ]);
});

Deno.test("a syntax error gives its place, and quotes none of the text", async () => {
  for (
    const [text, place] of [["a: 1\nb: sk-secret: x: y\n", "2:13"], ['{"a": 1,\n "b": sk-secret}', "2:7"], [
      '{"a": "sk-secret',
      "1:17",
    ]]
  ) {
    const issues = await issuesOf(parseGraph(text));
    assert.deepEqual(summary(issues), [`${place} syntax `]);
    assert.doesNotMatch(issues[0].message, /sk-secret/);
  }
});

const REFUSED = [
  ["nodes: {$runtime: s}", "invalid_value", "nodes", /in full/],
  ["edges: {$runtime: s}", "invalid_value", "edges", /in full/],
  ["metadata: {a: 9007199254740993.0}", "invalid_value", "metadata.a", /exact/],
  ["loops: {__end__: {max_iterations: 1}}", "missing_target", "loops.__end__", /no node/],
  ["nodes: {a: {type: parallel, nodes: [{name: b}, {name: b}]}}", "duplicate", "nodes.a.nodes.1", /Rename/],
  [
    "nodes: {a: }\nedges: [{from: a, to: a, condition: {kind: {toString: 1}}}]",
    "invalid_value",
    "edges.0.condition.kind",
    /mapping/,
  ],
  [
    "nodes: {s: {type: subgraph, subgraph: {nodes: {a: }, edges: [{from: a, to: a, label: x}, {from: a, to: a}]}}}",
    "missing_key",
    "nodes.s.subgraph.edges.0",
    /condition/,
  ],
  ["", "invalid_value", "", /nothing to load/],
  ["- a", "invalid_value", "", /mapping/],
  ["name: a\n---\nname: b", "syntax", "", /one document/],
  ["name: !!python/name:os.system a", "syntax", "name", /tag/],
  ["metadata: &a {b: *a}", "syntax", "metadata.b", /No anchor/],
  ["version: two", "invalid_value", "version", /whole number/],
  ["graph: {}\nextra: 1", "unknown_key", "extra", /under graph/],
  ["mode: sttic", "invalid_value", "mode", /did you mean static/],
  ["nodes: {a: {instructions: {question}}}", "invalid_value", "nodes.a.instructions", /needs quotes/],
  ["nodes: {a: {default_next: END}}", "missing_target", "nodes.a.default_next", /__end__/],
  ["nodes: {a: {max_iterations: 010}}", "invalid_value", "nodes.a.max_iterations", /leading zeros/],
  ["nodes: {a: {max_tokens: 9007199254740993}}", "invalid_value", "nodes.a.max_tokens", /too large/],
  ['{"metadata": {"a": 1e999}}', "invalid_value", "metadata.a", /exact/],
  ["nodes: {a: {preprocessor: tidy}}", "invalid_value", "nodes.a.preprocessor", /module.ts:name/],
  [
    "nodes: {a: {compaction: {reuse_results: get_user}}}",
    "invalid_value",
    "nodes.a.compaction.reuse_results",
    /a list/,
  ],
  ["nodes: {a: {type: parallel, merge_strategy: custom}}", "invalid_value", "nodes.a.merge_strategy", /merge_fn/],
  ["nodes: {a: {type: parallel, nodes: [{type: think}]}}", "missing_key", "nodes.a.nodes.0", /needs a name/],
  [
    "nodes: {a: {type: autonomous, entry_node: x, node_pool: [{name: y}]}}",
    "invalid_value",
    "nodes.a.entry_node",
    /no node named x/,
  ],
  ["nodes: {a: {type: subgraph, subgraph: {entry: a}}}", "missing_target", "nodes.a.subgraph.entry", /named a/],
  ["nodes: {a: {}, b: {name: a}}", "duplicate", "nodes.b", /Rename/],
  ["nodes: {a: {}}\nloops: {b: {max_iterations: 2}}", "missing_target", "loops.b", /named b/],
  ["state: {n: {type: integer, default: many}}", "invalid_value", "state.n.default", /integer/],
];

for (const [text, ...why] of REFUSED) {
  Deno.test(`parseGraph() refuses ${JSON.stringify(text)}`, () => assertRefused(parseGraph(text), ...why));
}

const CLEAN = `version: 2
entry: "no"
metadata: {day: "2024-05-01", word: "off", big: {$bigint: "9007199254740993"}, ratio: 1.1}
nodes:
  "no": {instructions: "Grüße, 世界\\nbye\\n", temperature: 0.5, flags: [inject_tools], tool_summary: "off", default_next: "2"}
  "2": {instructions: "yes", temperature: 0.5, include_plan: false, description: "1.10", max_tokens: 1000}
  "1": {}
  constructor: {}
edges:
  - {from: "2", to: "1", condition: {kind: output, key: ok, value: false}}
`;

const AS_TYPED = `# A comment
---
version: 2.0
entry: no
metadata: {day: 2024-05-01, word: off, big: 9007199254740993, ratio: 1.10}
nodes:
  no:
    <<: &warm {temperature: .5, instructions: replaced}
    instructions: |
      Grüße, 世界
      bye
    inject_tools: Yes  # another
    tool_summary: off
    default_next: 2
    tools:
  2: {instructions: yes, <<: *warm, include_plan: off, description: 1.10, max_tokens: 1_000, guards: [], strategy: ~}
  1:
  constructor: {type: prompt, default_next: null}
edges:
- {from: 2, to: [1], condition: {kind: output, key: ok, value: no}}
loops:
...
`;

Deno.test("a file as people type and save it gives the same graph as a clean one", async () => {
  const clean = await parseGraph(CLEAN);
  assert.deepEqual([...clean.nodes.keys()], ["no", "2", "1", "constructor"]);
  const json = await stringifyGraph(clean, { format: "json" });
  const variants = [
    AS_TYPED,
    `\uFEFF${AS_TYPED.replaceAll("\n", "\r\n")}`,
    `graph:\n${CLEAN.replace(/^(?=.)/gm, "  ")}`,
    `\uFEFF${json.replaceAll("\n", "\r\n").replaceAll("  ", "\t")}`,
    `// A comment\n${json.replace(/\n\}\n$/, ", /* another */\n}")}`,
  ];
  for (const text of variants) assert.equal(await stringifyGraph(await parseGraph(text), { format: "json" }), json);
});

Deno.test("a scalar in free data is read as the type that is declared beside it", async () => {
  const graph = await parseGraph(`
state: {ok: {type: boolean, default: yes}, zip: {type: string, default: 01234}}
nodes: {a: {output_schema: {additionalProperties: no, properties: {v: {type: string, enum: [yes, 1.10]}}}}}`);
  assert.deepEqual(Object.values(graph.settings.state).map((field) => field.default), [true, "01234"]);
  const expected = { additionalProperties: false, properties: { v: { type: "string", enum: ["yes", "1.10"] } } };
  assert.deepEqual(graph.node("a").settings.outputSchema, expected);
});

Deno.test("a closing bracket may stand under its key", async () => {
  const text =
    'nodes:\n  a:\n    instructions: |\n      {\n        "a": 1 # kept\n      }\n    input_keys: [\n      "x #y",\n      z, # note\n    ]\n';
  for (const typed of [text, text.replaceAll("\n", "\r\n")]) {
    assert.deepEqual((await parseGraph(typed)).node("a").given, {
      instructions: '{\n  "a": 1 # kept\n}\n',
      inputKeys: ["x #y", "z"],
    });
  }
});

Deno.test("a message names a secret instead of quoting it", async () => {
  const issues = await issuesOf(
    parseGraph("mode: sk-0123456789\nsk-0123456789: 1", { secrets: { KEY: "sk-0123456789" } }),
  );
  assert.deepEqual(summary(issues), ["1:7 invalid_value mode", "2:1 unknown_key <KEY>"]);
  assert.doesNotMatch(JSON.stringify(issues), /sk-0/);
});

Deno.test("numbered keys keep the order that the file gave, through plain data too", async () => {
  const graph = await parseGraph("nodes: {r: {type: router, routes: {404: r, 200: r}}}");
  const config = structuredClone(await graphToConfig(graph));
  assert.deepEqual(Object.keys((await graphFromConfig(config)).node("r").settings.routes), ["404", "200"]);
});

Deno.test("numbered keys in JSON keep their order, whether or not an object would", async () => {
  for (const keys of ['"1":0,"2":0,"a":0', '"a":0,"2":{"2":0},"1":0']) {
    assert.equal(JSON.stringify((await parseGraph(`{"metadata":{${keys}}}`)).settings.metadata), `{${keys}}`);
  }
});

Deno.test("graphFromConfig() neither changes its input nor keeps any of it", async () => {
  const config = { nodes: { a: { type: "fanout", inject_tools: true, metadata: { list: [1] } } } };
  const before = structuredClone(config);
  const graph = await graphFromConfig(config);
  assert.deepEqual(config, before);
  config.nodes.a.metadata.list.push(2);
  assert.deepEqual(graph.node("a").settings.metadata, { list: [1] });
});

Deno.test("graphFromConfig() refuses nodes that are not plain data", async () => {
  await assertRefused(graphFromConfig({ nodes: new Map([["a", {}]]) }), "invalid_value", "nodes", /instance of Map/);
});

Deno.test("a newer version gives one FormatNewerError and nothing else", async () => {
  for (const text of ["name: a\nversion: 3\nname: b\nnodes: {a: {type: future}}", "graph:\n  version: 3\nfuture: 1"]) {
    await assert.rejects(parseGraph(text), (error) => {
      assert.ok(error instanceof FormatNewerError);
      assert.deepEqual([error.required, error.supported, error.issues.length, error.issues[0].line], [3, 2, 1, 2]);
      return true;
    });
  }
});

Deno.test("version 1 is migrated, and an edge that lost its condition is refused", async () => {
  const nodes = "nodes: {a: {type: retry, wrapped_node: {name: f, type: fanout, metadata: {type: fanout}}}, b: {}}";
  const { wrappedNode } = (await parseGraph(nodes)).node("a").settings;
  assert.deepEqual([wrappedNode.type.type, wrappedNode.settings.metadata], ["fan_out", { type: "fanout" }]);
  await assertRefused(
    parseGraph(`version: 2\n${nodes}`),
    "unknown_type",
    "nodes.a.wrapped_node.type",
    /did you mean fan_out/,
  );
  const edges = "edges: [{from: a, to: b, label: passes}, {from: a, to: a}]";
  await assertRefused(parseGraph(`${nodes}\n${edges}`), "missing_key", "edges.0", /Add the condition/);
});

Deno.test("a key that has no effect is a warning", async () => {
  const warnings = [];
  const text = "nodes: {a: {}}\nedges:\n- {from: a, to: a, condition: {kind: error, ref: 'm:f'}}";
  await parseGraph(text, { modules: { m: { f: () => true } }, onWarning: (warning) => warnings.push(warning) });
  assert.deepEqual(summary(warnings), ["3:32 ignored edges.0.condition.kind"]);
});

Deno.test("size, depth and alias growth are limited", async () => {
  const codes = async (call) => (await issuesOf(call)).map((issue) => issue.code);
  const nested = (depth) => `{"metadata": {"a": ${"[".repeat(depth - 2)}${"]".repeat(depth - 2)}}}`;
  const laughs = Array.from({ length: 30 }, (_, n) => `  a${n + 1}: &a${n + 1} [*a${n}, *a${n}, *a${n}]`).join("\n");
  const cyclic = { type: "parallel", name: "p" };
  cyclic.nodes = [cyclic];
  let doubling = [];
  for (let level = 0; level < 40; level++) doubling = [doubling, doubling];

  const deepest = await parseGraph(nested(100));
  assert.deepEqual(await parseGraph(await stringifyGraph(deepest)), deepest);
  for (const depth of [101, 100_000]) {
    assert.deepEqual(await codes(parseGraph(nested(depth))), ["limit"]);
    assert.deepEqual(await codes(parseGraph(`# YAML\n${nested(depth)}`)), ["limit"]);
  }
  assert.deepEqual(await codes(stringifyGraph(new Graph("g", { metadata: { a: [deepest.settings.metadata.a] } }))), [
    "limit",
  ]);
  assert.deepEqual(await codes(parseGraph(`metadata:\n  a0: &a0 [x]\n${laughs}`)), ["limit"]);
  assert.deepEqual(await codes(parseGraph("#".repeat(64 * 1024 * 1024 + 1))), ["limit"]);
  assert.deepEqual(await codes(parseGraph(`metadata: {a: [${"1,".repeat(6_000_000)}]}`)), ["limit"]);
  assert.deepEqual(await codes(graphFromConfig({ version: 2, nodes: { p: cyclic } })), ["limit"]);
  assert.deepEqual(await codes(graphFromConfig({ nodes: { p: cyclic } })), ["limit"]);
  assert.deepEqual(await codes(graphToConfig(new Graph("g", { metadata: { doubling } }))), ["limit"]);
});

Deno.test("a chain of 100,000 nodes and a 20 MB prompt save and load", async () => {
  const nodes = Object.fromEntries(
    Array.from({ length: 100_000 }, (_, n) => [`n${n}`, { default_next: `n${(n + 1) % 100_000}` }]),
  );
  nodes.n0.instructions = "A line\u2028\n".repeat(2_500_000);
  const copy = await parseGraph(await stringifyGraph(await graphFromConfig({ version: 2, nodes })));
  assert.equal(copy.node("n99999").settings.defaultNext, "n0");
  assert.ok(copy.node("n0").settings.instructions === nodes.n0.instructions);
});

Deno.test("a sentence that YAML cuts at # gets a warning, and a comment gets none", async () => {
  const warned = async (instructions) => {
    const places = [];
    const onWarning = ({ line, column }) => places.push([line, column]);
    await parseGraph(`nodes:\n  a:\n    instructions: ${instructions}\n`, { onWarning });
    return places;
  };
  assert.deepEqual(await warned("Ask about order #12 first"), [[3, 35]]);
  for (const text of ["Ask first # why", "Ask first  #why", "Ask #why", '"Ask about #12"', "Ask first\n#why"]) {
    assert.deepEqual(await warned(text), [], text);
  }
});

Deno.test("a saved run that is given for a graph is named as one", async () => {
  await assert.rejects(parseGraph('{"graphkeep": "result", "version": 1, "result": {}}'), /saved run, not a graph/);
});

Deno.test("an edge with no target is told to name one", async () => {
  await assert.rejects(parseGraph("{nodes: {a: {}}, edges: [{from: a}]}"), /Add to: a node name, or a list of them/);
});
