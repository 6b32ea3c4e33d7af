import assert from "node:assert/strict";
import { z } from "zod";
import { checkGraph, defineNodeType, Graph, promptNode, setting } from "../../mod.ts";
import { templateFiles } from "../../testdata/bundles.ts";
import { testFolder } from "../../testdata/test_folder.ts";

const FROZEN = new URL("../../testdata/formats/version-2.yaml", import.meta.url);

async function warningsOf(text, options = {}) {
  const { errors, warnings } = await checkGraph({ text }, options);
  assert.deepEqual(errors, []);
  return warnings;
}

const wired = (nodes, edges = "") => `{version: 2, mode: static, entry: a, nodes: {${nodes}}, edges: [${edges}]}`;
const withTicket = (settings) => `{entry: a, state: {ticket: any}, nodes: {a: {${settings}}}}`;
const AB = "a: {}, b: {}";
const JUDGE = "a: {type: std.judge, rubric: good}, b: {}";
const onVerdict = (word) => `{from: a, to: b, condition: {kind: state, fields: {verdict: ${word}}}}`;
const confident = (least) => `{from: a, to: b, condition: {kind: confidence, min_confidence: ${least}}}`;

const DOUBTFUL = [
  ["unreachable", "nodes.b", /No route leads from the entry to b/, wired(AB)],
  ["unreachable", "nodes", /Add entry: a/, "{mode: static, nodes: {a: {}}}"],
  ["unreachable", "", /no nodes/, "version: 2"],
  ["unreachable", "nodes.a.subgraph.nodes.b", /to b/, wired(`a: {type: subgraph, subgraph: ${wired(AB)}}`)],
  [
    "shadowed",
    "edges.1",
    /a -> a is never taken, because a -> b .* Put this one before/,
    wired(AB, "{from: a, to: b}, {from: a, to: a, condition: {kind: tool_called}}"),
  ],
  ["shadowed", "edges.0", /list both targets/, wired(AB, "{from: a, to: a}, {from: a, to: b, priority: 1}")],
  ["shadowed", "edges.1", /holds whenever it does/, wired(AB, `${onVerdict("x")}, ${onVerdict("x")}`)],
  ["shadowed", "edges.1", /holds whenever it does/, wired(AB, `${confident(0.5)}, ${confident(0.9)}`)],
  [
    "shadowed",
    "edges.1",
    /only if the node fails/,
    wired(AB, "{from: a, to: b}, {from: a, to: a, condition: {ref: 'm:f'}}"),
  ],
  ["shadowed", "nodes.a.default_next", /never used/, wired("a: {default_next: a}, b: {}", "{from: a, to: b}")],
  [
    "shadowed",
    "edges.0",
    /on_pass and on_fail decide first/,
    wired("a: {type: validate, on_pass: a, on_fail: a}, b: {}", "{from: a, to: b}"),
  ],
  ["shadowed", "edges.0", /did you mean pass/, wired(JUDGE, `${onVerdict("pas")}, {from: a, to: a}`)],
  ["unrouted", "nodes.a", /Nothing routes a denial. Set on_deny/, wired("a: {type: human, on_approve: b}, b: {}")],
  [
    "unrouted",
    "nodes.a",
    /cannot run.* only a failing answer would go on to b/,
    wired("a: {type: validate}, b: {}", "{from: a, to: b}"),
  ],
  [
    "shadowed",
    "loops.a",
    /ends after 10 rounds/,
    "{entry: a, nodes: {a: {max_iterations: 10}}, loops: {a: {max_iterations: 20}}}",
  ],
  ["unrouted", "nodes.a", /nothing to choose from/, wired("a: {type: router}")],
  ["unrouted", "edges.0", /verdict fail of a, so the branch ends/, wired(JUDGE, onVerdict("pass"))],
  ["idle_guard", "nodes.a", /everything passes/, wired("a: {type: guard, on_fail: a}")],
  ["idle_guard", "nodes.a.flags", /no schema/, wired("a: {flags: [validate_output]}")],
  ["idle_guard", "edges.0", /has none/, wired(AB, "{from: a, to: b, condition: {kind: guard_failed}}")],
  [
    "idle_guard",
    "nodes.a.target_key",
    /did you mean draft/,
    "{entry: a, state: {draft: string}, nodes: {a: {type: guard, guards: [Polite], target_key: drfat, on_fail: a}}}",
  ],
  ["unknown_key", "nodes.a.input_keys.1", /did you mean ticket/, withTicket("input_keys: [other, tikcet]")],
  ["unknown_key", "nodes.a.output_key", /did you mean ticket/, withTicket("output_key: tiket")],
  [
    "unknown_key",
    "nodes.a.prompt_template",
    /named tiket; did you mean ticket/,
    withTicket("type: human, on_deny: a, prompt_template: '{{tickt}} {ticket} {tiket.id}'"),
  ],
  ["unknown_type", "nodes.a.type", /did you mean prompt/, wired("a: {type: promt}")],
];

Deno.test("checkGraph() warns of doubtful wiring, once and in place", async () => {
  for (const [code, path, message, text] of DOUBTFUL) {
    const warnings = await warningsOf(text);
    assert.deepEqual(warnings.map((it) => [it.code, it.path.join(".")]), [[code, path]], text);
    assert.match(warnings[0].message, message);
    assert.equal(warnings[0].line, 1);
  }
});

Deno.test("checkGraph() has no warning for sound wiring", async () => {
  const sound = [
    "{mode: autonomous, nodes: {a: {}, b: {type: synthesize}}}",
    wired("a: {transitions: {more: b}}, b: {}, __error__: {}"),
    wired("a: {type: retry, wrapped_node: {name: r, type: router, routes: {x: b}}}, b: {}"),
    wired("a: {type: mine, then: [b]}, b: {}"),
    wired("a: {type: validate, default_next: b, on_pass: a}, b: {}"),
    wired("a: {default_next: b}, b: {}", "{from: a, to: b}"),
    wired(AB, "{from: a, to: a}, {from: a, to: b, parallel: true}"),
    wired(AB, "{from: a, to: a}, {from: a, to: b, condition: {kind: error}}"),
    wired(AB, `${confident(0.9)}, ${confident(0.5)}`),
    wired(JUDGE, `${onVerdict("PASS")}, {from: a, to: a}`),
    `${wired(AB, "{from: a, to: a}").slice(0, -1)}, loops: {a: {max_iterations: 2, exit_to: b}}}`,
  ];
  for (const text of sound) assert.deepEqual(await warningsOf(text), [], text);
  using templates = templateFiles();
  for (const file of templates.graphs) {
    const { errors, warnings } = await checkGraph(file);
    assert.deepEqual([...errors, ...warnings], []);
  }
});

Deno.test("checkGraph() finds a verdict that falls through, in the author's own file", async () => {
  const text = (routes) =>
    "state: {text: str, verdict: {type: str, route: true}}\n" +
    "nodes:\n  sort: {kind: classify, labels: [bug, idea]}\n  fix: {kind: echo}\n" +
    `routes:\n  sort: ${routes}\n`;
  const [warning, ...rest] = await warningsOf(text("{bug: fix}"));
  assert.deepEqual([warning.code, warning.path.slice(0, 2), warning.line, rest], [
    "unrouted",
    ["routes", "sort"],
    6,
    [],
  ]);
  assert.match(warning.message, /verdict idea of sort, so the run falls through to fix/);
  assert.deepEqual(await warningsOf(text('{bug: fix, "*": done}')), []);

  const [ignored] = await warningsOf(
    "state: {content: str}\nnodes: {check: {kind: judge, rubric: Good}, send: {kind: echo}}",
  );
  assert.match(ignored.message, /verdict pass or fail of check, so the run falls through to send/);
});

Deno.test("checkGraph() lists what a file needs, with none of it given", async () => {
  const { ok, dialect, needs: { allowTypes, models: _, sandbox: __, model, servers, files, ...needs } } =
    await checkGraph(FROZEN);
  assert.deepEqual([allowTypes.includes("guard"), model, servers, files], [true, true, [], []]);
  assert.deepEqual([ok, dialect], [true, "native"]);
  assert.deepEqual(needs, {
    modules: [{ specifier: "./code.ts", exports: ["fold", "pick", "check", "Verdict"] }],
    tools: ["search"],
    nodeTypes: [],
    components: ["max_length"],
    secrets: ["HOUSE_STYLE"],
    attach: ["draft.model_override"],
    trust: null,
  });
});

Deno.test("checkGraph() runs nothing that a file names, even where loading could", async () => {
  using folder = testFolder({
    "code.ts": "globalThis.wasImported = true; export const run = () => ({});",
    "graph.yaml":
      "entry: a\nnodes:\n  a: {type: './code.ts:run', default_next: b}\n  b: {type: function, run: {$code: x}}\n" +
      "code: {serializer: bundled-source, modules: [zod]}",
  });
  const { needs } = await checkGraph(folder.path("graph.yaml"), { allowImports: true });
  assert.equal(needs.trust, "bundled-source");
  assert.deepEqual(needs.modules.map(({ specifier }) => specifier), ["zod", "./code.ts"]);
  assert.equal(globalThis.wasImported, undefined);
});

Deno.test("checkGraph() reports every error in order, and throws none", async () => {
  using folder = testFolder({ "bad.yaml": "entry: z\nnodes:\n  a: {temprature: 1}\n", "broken.yaml": "a: [" });
  const report = await checkGraph(folder.path("bad.yaml"));
  assert.deepEqual(report.errors.map(({ code, line }) => [code, line]), [["missing_target", 1], ["unknown_key", 3]]);
  assert.deepEqual([report.ok, report.warnings, report.errors[0].file], [false, [], folder.path("bad.yaml")]);
  for (
    const [source, code] of [[folder.path("broken.yaml"), "syntax"], [folder.path("none"), "file"], [{
      text: "version: 9",
    }, "format_newer"], ["a: 1\nb: 2", "invalid_value"]]
  ) {
    const { ok, dialect, errors } = await checkGraph(source);
    assert.deepEqual([ok, dialect, errors[0].code], [false, null, code]);
  }
});

Deno.test("checkGraph() checks against the types and modules that it is given", async () => {
  const mine = defineNodeType({
    type: "mine",
    settings: { size: z.int().default(1), then: setting.target().optional() },
  });
  const text = wired("a: {type: mine, sise: 2, then: b}, b: {output_schema: 'm:Verdcit'}");
  assert.equal((await checkGraph({ text })).ok, true);
  const { errors } = await checkGraph({ text }, { nodeTypes: [mine], modules: { m: { Verdict: z.object({}) } } });
  assert.deepEqual(errors.map(({ message }) => /did you mean (\w+)/.exec(message)[1]), ["size", "Verdict"]);
});

Deno.test("checkGraph() warns of a tool whose name is close to a given one", async () => {
  const modules = { "./code.ts": { tools: { search() {} } } };
  const warnings = await warningsOf(wired("a: {tools: [search, serch, other]}"), { modules });
  assert.deepEqual(warnings.map(({ message }) => message), ["No tool is named serch; did you mean search?"]);
});

Deno.test("checkGraph() judges the wiring of a live graph that cannot be saved", async () => {
  const { errors, warnings } = await checkGraph(
    new Graph().addNode("a", () => {}).addNode("b", () => {}).setEntry("a").addEdge("a", "a"),
  );
  assert.deepEqual([errors.length, warnings.map(({ code }) => code)], [2, ["unreachable"]]);
});

Deno.test("checkGraph() tells whether a live graph can be saved", async () => {
  const graph = new Graph("live", { mode: "static" }).addNode(promptNode("a"))
    .addNode(promptNode("b")).setEntry("a");
  assert.deepEqual((await checkGraph(graph)).warnings.map(({ path }) => path), [["nodes", "b"]]);
  const { errors } = await checkGraph(graph.updateNode("a", { metadata: { at: new WeakMap() } }));
  assert.deepEqual(errors.map(({ code }) => code), ["unsavable"]);
});
