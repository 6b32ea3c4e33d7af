import assert from "node:assert/strict";
import * as fc from "fast-check";
import { z } from "zod";
import { defineNodeType, END, Graph, loadGraph, promptNode, saveGraph, stringifyGraph } from "../../mod.ts";
import { graphs, options } from "../../testdata/arbitrary_graph.ts";
import { assertRefused } from "../../testdata/refusals.ts";
import { testFolder } from "../../testdata/test_folder.ts";

const TYPED = `# Answers questions.
version: 2
name:   helper   # aligned by hand

nodes:
    # The first step.
    ask:
        instructions: >
            Answer briefly.
            # Not a comment.
        temperature: 0.50  # keep it low
        max_iterations: 10
        inject_tools: yes
        input_keys:
        - question  # what was asked
        - notes

    check: {type: validate, on_fail: ask, max_tokens: 50}  # one line
    last:

edges:
    - from: ask   # main path
      to: check
    # The way out.
    - {from: check, to: last}
# The end.
`;

async function saved(text, change, io = {}) {
  using folder = testFolder({ "g.yaml": text });
  const graph = await loadGraph(folder.path("g.yaml"), io);
  change(graph);
  await saveGraph(graph, folder.path("g.yaml"));
  assert.deepEqual(await loadGraph(folder.path("g.yaml"), io), graph);
  return new TextDecoder("utf-8", { ignoreBOM: true }).decode(Deno.readFileSync(folder.path("g.yaml")));
}

const set = (node, changes) => (graph) => graph.updateNode(node, changes);

const EDITS = [
  ["nothing", () => {}, "", ""],
  ["a number", set("ask", { temperature: 1 }), "0.50  #", "1  #"],
  ["a spelled-out default", set("ask", { maxIterations: 3 }), "max_iterations: 10", "max_iterations: 3"],
  ["a new setting", set("ask", { outputKey: "no" }), "- notes\n", '- notes\n        output_key: "no"\n'],
  ["a setting reset", set("ask", { temperature: undefined }), "temperature: 0.50  # keep", "# keep"],
  [
    "a prompt",
    set("ask", { instructions: "One\n\nTwo" }),
    ">\n            Answer briefly.\n            # Not a comment.",
    "|-\n            One\n\n            Two",
  ],
  ["a list", set("ask", { inputKeys: ["question", "facts", "notes"] }), "- notes", "- facts\n        - notes"],
  ["a value between brackets", set("check", { maxTokens: 9 }), "max_tokens: 50", "max_tokens: 9"],
  [
    "a key between brackets",
    set("check", { maxTokens: undefined, onPass: "last" }),
    "on_fail: ask, max_tokens: 50",
    "on_pass: last, on_fail: ask",
  ],
  [
    "an empty node",
    set("last", { temperature: 1 }),
    "    last:\n",
    "    last:\n      type: prompt\n      temperature: 1\n",
  ],
  [
    "a new edge",
    (graph) => graph.addEdge("last", END),
    "to: last}\n",
    "to: last}\n    - from: last\n      to: __end__\n",
  ],
  [
    "a removed edge",
    (graph) => graph.removeEdges((edge) => edge.from === "ask"),
    "- from: ask   # main path\n      to: check",
    "# main path\n    # (removed)",
  ],
];

for (const [what, change, from, to] of EDITS) {
  Deno.test(`saving over a typed file changes only the lines of ${what}`, async () => {
    const expected = TYPED.replace(from, to);
    assert.equal(await saved(TYPED, change), expected);
    const windows = (text) => `\uFEFF${text.replaceAll("\n", "\r\n")}`;
    assert.equal(await saved(windows(TYPED), change), windows(expected));
  });
}

Deno.test("nodes that change places keep their lines and comments", async () => {
  const [a, b, c] = ["  a: {}  # one\n", "\n  # Two\n  b:\n    temperature: 0.50 # low\n", "  c:   # three\n"];
  const text = `nodes:\n${a}${b}${c}`;
  const moveB = (graph) => {
    const node = graph.node("b");
    graph.removeNode("b").addNode(node);
  };
  assert.equal(await saved(text, moveB), `nodes:\n${a}${c}${b}`);
  await saved("nodes:\n  b: &same {temperature: 1} # one\n  a: *same\n", moveB);
});

Deno.test("a flag's shorthand is removed when the flags change", async () => {
  const text = "graph:\n  nodes:\n    a:\n      inject_tools: true # why\n      temperature: 1\n";
  assert.equal(
    await saved(text, set("a", { flags: ["critical"] })),
    text.replace("inject_tools: true ", "") + "      flags: [critical]\n",
  );
});

Deno.test("flags stay in the order typed", async () => {
  const text = "nodes:\n  a:\n    flags:\n      - verbose # v\n      - critical # c\n";
  assert.equal(
    await saved(text, set("a", { flags: ["cacheable", "critical", "verbose"] })),
    `${text}      - cacheable\n`,
  );
});

Deno.test("lines added to a saved file stay as typed", async () => {
  const text = `${await stringifyGraph(
    new Graph().addNode(promptNode("a")),
  )}    inject_tools: true\n    max_iterations: 10\n`;
  assert.equal(await saved(text, () => {}), text);
  assert.equal(await saved(text, set("a", { maxIterations: 2 })), text.replace("10", "2"));
});

Deno.test("a secret in a comment is not saved again", async () => {
  using folder = testFolder({ "g.yaml": "nodes: {a: {}} # was sk-0123456789\n" });
  const saving = saveGraph(new Graph("b"), folder.path("g.yaml"), { secrets: { KEY: "sk-0123456789" } });
  await assertRefused(saving, "unsavable", "", /comment.*KEY/);
});

Deno.test("changing an anchored setting leaves its aliases' meaning alone", async () => {
  const text = "nodes:\n  a: &base # shared\n    temperature: 1\n  b:\n    <<: *base\n";
  assert.equal(await saved(text, set("b", { temperature: 0 })), `${text}    temperature: 0\n`);
  assert.equal(await saved(text, set("a", { temperature: 0 })), `${text.replace("1", "0")}    temperature: 1\n`);
});

Deno.test("a custom type's spelled-out default is no change", async () => {
  const nodeTypes = [defineNodeType({ type: "mine", settings: { a: z.int().default(1), b: z.boolean() } })];
  const text = "nodes:\n  n: {b: yes, a: 1, type: mine} # mine\n";
  assert.equal(await saved(text, () => {}, { nodeTypes }), text);
});

Deno.test("saving is refused where it would lose what someone wrote, unless replace is given", async () => {
  const graph = new Graph("new").addNode(promptNode("a"));
  const files = {
    "authoring.yaml": ["id: bot\nnodes: {a: {kind: echo}}\n", /authoring format/],
    "typo.yaml": ["nodes: {a: {temprature: 1}}\n", /does not load/],
    "newer.yaml": ["version: 99\n", /newer release/],
    "broken.yaml": ["# My notes\nname: [\n", /other than a graph/],
    "compose.yaml": ["services: {db: {image: pg}}\n", /other than a graph/],
    "package.json": ['{"name": "app", "dependencies": {}}', /other than a graph/],
    "bare/package.json": ['{"name": "app", "description": "A shop"}', /other than a graph/],
    "settings.yaml": ["version: 2\ntimeout: 30\n", /other than a graph/],
    "notes.txt": ["Some text", /other than a graph/],
    "commented.json": ['{"nodes": {"b": {}} // why\n}', /comments/],
  };
  for (const [name, [text, why]] of Object.entries(files)) {
    using folder = testFolder({ [name]: text });
    await assertRefused(saveGraph(graph, folder.path(name)), "file", "", why);
    assert.equal(Deno.readTextFileSync(folder.path(name)), text);
    await saveGraph(graph, folder.path(name), { replace: true });
    assert.deepEqual(await loadGraph(folder.path(name)), graph);
  }
});

Deno.test("a file with nothing to keep gets the same bytes as a new one", async () => {
  const graph = new Graph("new").addNode(promptNode("a"));
  for (const text of ["", "\n", await stringifyGraph(new Graph("old").addNode(promptNode("b")))]) {
    using folder = testFolder({ "g.yaml": text });
    await saveGraph(graph, folder.path("g.yaml"));
    assert.equal(Deno.readTextFileSync(folder.path("g.yaml")), await stringifyGraph(graph));
  }
});

Deno.test("any graph saves over any commented file, and every comment stays", async () => {
  using folder = testFolder({});
  const check = async (old, graph) => {
    let count = 0;
    const text = (await stringifyGraph(old, options)).replace(
      /^ *(type|from): \w+$/gm,
      (line) => `${line} # note ${count++}`,
    );
    Deno.writeTextFileSync(folder.path("g.yaml"), text);
    await saveGraph(graph, folder.path("g.yaml"), options);
    assert.deepEqual(await loadGraph(folder.path("g.yaml"), options), graph);
    assert.equal(Deno.readTextFileSync(folder.path("g.yaml")).match(/# note \d+$/gm).length, count);
  };
  await fc.assert(fc.asyncProperty(graphs(), graphs(), check), {
    seed: 20270102,
    numRuns: 30 * Number(Deno.env.get("RUNS") ?? 1),
    endOnFailure: true,
  });
});
