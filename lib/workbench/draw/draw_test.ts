import * as fc from "fast-check";
import { DOMParser } from "linkedom";
import assert from "node:assert/strict";
import {
  defineNodeType,
  drawGraph,
  END,
  Graph,
  humanNode,
  promptNode,
  runGraph,
  setting,
  subgraphNode,
} from "../../../mod.ts";
import * as arbitrary from "../../../testdata/arbitrary_graph.ts";
import { templateFiles } from "../../../testdata/bundles.ts";
import { assertRefused } from "../../../testdata/refusals.ts";

const decoded = (text) => text.replace(/#(\d+);/g, (_, code) => String.fromCodePoint(code)).replaceAll("\u2060", "");

/** A Mermaid picture's arrows, by name, with `=` on those that a run took. */
async function arrowsOf(source, options = {}) {
  const text = await drawGraph(source, options);
  const names = Object.fromEntries(
    [...text.matchAll(/(n\d+)[([{]+"(?:<b>)?([^<"]*)/g)].map(([, id, name]) => [id, decoded(name)]),
  );
  const taken = /linkStyle (\S+) stroke:#1fa35c/.exec(text)?.[1].split(",").map(Number) ?? [];
  return [...text.matchAll(/(n\d+) [-=]\S*?>(?:\|"(.*)"\|)? (n\d+)/g)].map(([, from, label, to], index) =>
    `${names[from]} ${taken.includes(index) ? "=" : "-"}> ${names[to]}${label ? `: ${decoded(label)}` : ""}`
  );
}

async function svgOf(source, options = {}) {
  return new DOMParser().parseFromString(await drawGraph(source, { ...options, format: "svg" }), "image/svg+xml");
}

Deno.test("drawGraph() shows every way on: settings, conditions, budgets and the end", async () => {
  const text = `
    version: 2
    entry: sort
    nodes:
      sort: {type: router, routes: {easy: answer, simple: answer, hard: dig}}
      dig: {}
      answer: {type: validate, on_fail: sort}
    edges:
      - {from: dig, to: answer, condition: {kind: output, key: stage, value: done}}
      - {from: dig, to: dig, condition: {ref: "./code.ts:hasMore"}}
    loops: {dig: {max_iterations: 3, exit_to: sort}}`;
  assert.deepEqual(await arrowsOf({ text }), [
    "start -> sort",
    "sort -> answer: easy<br>simple",
    "sort -> dig: hard",
    "dig -> answer: stage = done",
    "dig -> dig: hasMore()",
    "dig -> end: otherwise",
    "dig -> sort: budget spent",
    "answer -> end: pass",
    "answer -> sort: fail",
  ]);
});

Deno.test("drawGraph() shows verdicts, and not the rule ids that lowering made", async () => {
  const text = "state: {content: str, verdict: {type: str, route: true}}\n" +
    "nodes: {draft: {kind: echo}, judge: {kind: judge, rubric: Good}}\nroutes: {draft: judge, judge: {fail: draft}}";
  assert.deepEqual(await arrowsOf({ text }), [
    "start -> draft",
    "draft -> judge",
    "judge -> draft: fail",
    "judge -> end: pass",
  ]);
});

Deno.test("drawGraph() shows a chain by its titles, with branches, loops and each agent", async () => {
  const chain = new URL("../../../testdata/chains/every_field.json", import.meta.url);
  const arrows = await arrowsOf(chain);
  for (const arrow of ["List -> Search: loop", "Route -> Shape: len(value) > 0", "Route -> Ask: otherwise"]) {
    assert.ok(arrows.includes(arrow), arrow);
  }
  assert.match(await drawGraph(chain), /subgraph n\d+\["<b>billing/);
});

Deno.test("drawGraph() takes a live graph that is unfinished or unsavable, with its own types", async () => {
  const hop = defineNodeType({ type: "hop", settings: { onLanding: setting.target() } });
  const graph = new Graph("live").addNode(hop("a", { onLanding: "later" })).setEntry("a").when(
    "a",
    END,
    function isDone() {},
  );
  assert.deepEqual(await arrowsOf(graph), ["start -> a", "a -> later: landing", "a -> end: isDone()<br>otherwise"]);
});

Deno.test("drawGraph() marks the path of a run, into subgraphs and through spent budgets", async () => {
  const inner = new Graph("inner", { mode: "static" }).addNode("work", () => {}).addNode(
    humanNode("ask", { onDeny: END }),
  )
    .setEntry("work").addEdge("work", "ask");
  const graph = new Graph("outer").addNode("tick", () => {}).addNode("never", () => {})
    .addNode(subgraphNode("sub", { subgraph: inner })).setEntry("tick")
    .addEdge("tick", "never", { condition: () => false, label: "no" }).addEdge("tick", "tick")
    .setLoop("tick", { maxIterations: 3, exitTo: "sub" });
  const result = await runGraph(graph);
  assert.deepEqual((await arrowsOf(graph, { result })).filter((arrow) => arrow.includes("=>")), [
    "start => work",
    "work => ask",
    "start => tick",
    "tick => tick: otherwise ×3",
    "tick => sub: budget spent",
  ]);
  const svg = await svgOf(graph, { result });
  const named = (outcome) => [...svg.querySelectorAll(`.${outcome} > .name`)].map((text) => text.textContent);
  assert.deepEqual(["taken", "waiting", "idle"].map(named), [["tick", "work"], ["sub", "ask"], ["never"]]);
  await assertRefused(drawGraph(inner, { result }), "missing_target", "result", /step of tick/);
});

const AWKWARD = [
  '"><script>x()</script>',
  "end",
  "&amp; #35;",
  "`a` **b** __c__",
  "fa:fa-car $$x$$",
  "%%{init}%% a|b",
  "direction LR",
  "名前 😀",
];

Deno.test("drawGraph() keeps names and labels as text", async () => {
  for (const name of AWKWARD) {
    const graph = new Graph(name).addNode(promptNode(name, { description: name })).setEntry(name).addEdge(name, END, {
      label: name,
    });
    assert.deepEqual(await arrowsOf(graph), [`start -> ${name}`, `${name} -> end: ${name}`]);
    const label = /\|"(.*)"\|/.exec(await drawGraph(graph))[1];
    assert.doesNotMatch(label.replace(/#\d+;/g, ""), /["<>&#`*$%|:{]|__|direction /);
    const svg = await svgOf(graph);
    assert.deepEqual([".heading", ".name", ".label text"].map((part) => svg.querySelector(part).textContent), [
      name,
      name,
      name,
    ]);
    const tags = new Set([...svg.querySelectorAll("*")].map((element) => element.localName));
    assert.deepEqual([...tags].sort(), ["g", "path", "rect", "style", "svg", "text", "title"]);
  }
  const hidden = await drawGraph(new Graph().addNode(promptNode("a\0\ud800\u202e\nb")), { format: "svg" });
  assert.match(hidden, />a\uFFFD{3} b</);
});

function assertTidy(svg) {
  assert.doesNotMatch(svg.toString().replace(/>[^<]*</g, "><"), /NaN|Infinity|undefined/);
  const [width, height] = ["width", "height"].map((key) => Number(svg.documentElement.getAttribute(key)));
  for (const scene of svg.querySelectorAll("g[transform]")) {
    const boxes = [...scene.children].flatMap((group) =>
      [...group.children].find((it) => it.localName === "rect") ?? []
    )
      .map((rect) => ["x", "y", "width", "height"].map((key) => Number(rect.getAttribute(key))));
    boxes.forEach(([x, y, w, h], index) => {
      assert.ok(x >= 0 && y >= 0 && x + w <= width && y + h <= height, "It is within the page");
      const overlaps = ([x2, y2, w2, h2]) => x + 1 < x2 + w2 && x2 + 1 < x + w && y + 1 < y2 + h2 && y2 + 1 < y + h;
      assert.ok(!boxes.slice(0, index).some(overlaps), "No box or label covers another");
    });
  }
}

Deno.test("drawGraph() lays out any graph with nothing covered, the same each time", async () => {
  using templates = templateFiles();
  const generated = await fc.sample(arbitrary.graphs(), { seed: 3, numRuns: 20 });
  for (const source of [...templates.graphs, ...generated, new Graph()]) {
    for (const direction of ["down", "right"]) assertTidy(await svgOf(source, { direction }));
    assert.equal(await drawGraph(source, { format: "svg" }), await drawGraph(source, { format: "svg" }));
  }
});

Deno.test("drawGraph() refuses too large an SVG, and warns of what Mermaid will not render", async () => {
  const graph = new Graph("long").setEntry("0");
  for (let index = 0; index < 20_000; index++) {
    graph.addNode(promptNode(`${index}`, { defaultNext: `${(index + 1) % 20_000}` }));
  }
  await assertRefused(drawGraph(graph, { format: "svg" }), "limit", "", /at most \d+ nodes/);
  const warnings = [];
  await drawGraph(graph, { onWarning: ({ code }) => warnings.push(code) });
  assert.deepEqual(warnings, ["limit"]);
  await assertRefused(drawGraph(graph, { format: "png" }), "invalid_value", "format", /mermaid or svg/);
});

Deno.test("an approval that routes every answer is drawn with no way otherwise", async () => {
  const graph = new Graph().addNode(humanNode("ask", { onApprove: "pay", onDeny: END })).addNode(promptNode("pay"))
    .addEdge("ask", "pay").setEntry("ask");
  assert.doesNotMatch(await drawGraph(graph), /otherwise/);
});

Deno.test("each arrow of a router says which answer takes it", async () => {
  const pick = () => "a";
  const graph = new Graph().addNode("sort", () => {}).addNode("a", () => {}).addNode("b", () => {}).setEntry("sort")
    .addRouter("sort", pick, ["a", "b", END]);
  const arrows = (await arrowsOf(graph)).filter((arrow) => arrow.startsWith("sort"));
  assert.deepEqual(arrows, ["sort -> a: a = pick()", "sort -> b: b = pick()", "sort -> end: end = pick()"]);
});

Deno.test("a fan-out has thick arrows and says so, and a choice has neither", async () => {
  const text = (edge) => `{version: 2, entry: split, nodes: {split: {}, a: {}, b: {}}, edges: [${edge}]}`;
  const fanOut = { text: text("{from: split, to: [a, b]}") };
  const mermaid = await drawGraph(fanOut);
  assert.equal(mermaid.match(/==>/g).length, 2);
  assert.match(mermaid, /starts 2 at once/);
  assert.equal((await svgOf(fanOut)).querySelectorAll(".parallel").length, 2);

  const choice = { text: text("{from: split, to: a, condition: {kind: error}}, {from: split, to: b}") };
  assert.doesNotMatch(await drawGraph(choice), /==>|at once/);
  const sometimes = await arrowsOf({ text: text("{from: split, to: [a, b], condition: {kind: error}}") });
  assert.deepEqual(sometimes.slice(1, 3), ["split -> a: error, in parallel", "split -> b: error, in parallel"]);
});
