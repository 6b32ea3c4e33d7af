import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { z } from "zod";
import { Graph, graphToConfig, parallelNode, parseGraph, promptNode, stringifyGraph, subgraphNode } from "../../mod.ts";
import { assertRefused, issuesOf } from "../../testdata/refusals.ts";

const holding = (value) => new Graph().addNode(promptNode("n", { metadata: { value } }));
const shared = { twice: true };

const KEPT = [
  [new Date(86400123), { $date: "1970-01-02T00:00:00.123Z" }],
  [new Map([[1, "a"]]), { $map: [[1, "a"]] }],
  [new Set(["a"]), { $set: ["a"] }],
  [2n ** 70n, { $bigint: "1180591620717411303424" }],
  [NaN, { $number: "NaN" }],
  [-0, { $number: "-0" }],
  [2 ** 60, { $number: "1152921504606847000" }],
  [undefined, { $undefined: true }],
  [Uint8Array.of(1, 2, 3).subarray(1), { $bytes: "AgM=" }],
  [Buffer.from("hi"), { $binary: { type: "Buffer", base64: "aGk=" } }],
  [Object.assign(Object.create(null), { a: 1 }), { $dictionary: { a: 1 } }],
  [{ $date: "only text" }, { $$date: "only text" }],
  [{ $$secret: 1 }, { $$$secret: 1 }],
  [{ $ref: "#/a" }, { $ref: "#/a" }],
  [[shared, shared], [shared, shared]],
];

for (const [value, stored] of KEPT) {
  Deno.test(`data is stored as ${JSON.stringify(stored)} and comes back`, async () => {
    assert.deepEqual((await graphToConfig(holding(value))).nodes.n.metadata.value, stored);
    for (const format of ["yaml", "json"]) {
      const copy = await parseGraph(await stringifyGraph(holding(value), { format }));
      assert.deepEqual(copy.node("n").settings.metadata, { value });
    }
  });
}

const loop = { inner: {} };
loop.inner.back = loop;

const REFUSED = [
  ["a class instance", { list: [new (class Client {})()] }, ".list.0", /instance of Client/],
  ["a subclass of Map", new (class Cache extends Map {})(), "", /instance of Cache/],
  ["a cycle", loop, ".inner.back", /cycle/],
  ["a function", () => 1, "", /function/],
  ["a symbol key", { [Symbol("s")]: 1 }, "", /symbol/],
  [
    "a getter",
    {
      get now() {
        return assert.fail("The getter ran");
      },
    },
    ".now",
    /getter/,
  ],
  ["a list with holes", new Array(3), "", /holes/],
  ["a list with named keys", Object.assign([1], { extra: 2 }), "", /named keys/],
];

for (const [name, value, path, message] of REFUSED) {
  Deno.test(`${name} in data is refused with its path`, () =>
    assertRefused(stringifyGraph(holding(value)), "unsavable", `nodes.n.metadata.value${path}`, message));
}

Deno.test("a malformed marker is refused rather than guessed at", async () => {
  const markers = [
    "$date: 2023-02-31",
    "$date: 2024-01-01T10:00",
    "$bytes: a*b",
    "$set: [1, 1]",
    "$bigint: 1.5",
    "$map: [1]",
    "$code: x",
  ];
  for (const marker of markers) {
    const path = `metadata.a.${marker.split(":")[0]}`;
    await assertRefused(
      parseGraph(`version: 2\nmetadata: {a: {${marker}}}`),
      "invalid_value",
      path,
      /write the key as \$\$/,
    );
  }
});

Deno.test("a JSON Schema is stored inline with its property order", async () => {
  const outputSchema = z.toJSONSchema(z.object({ zebra: z.string(), apple: z.number() }));
  const copy = await parseGraph(await stringifyGraph(new Graph().addNode(promptNode("n", { outputSchema }))));
  assert.equal(JSON.stringify(copy.node("n").settings.outputSchema), JSON.stringify(outputSchema));

  const typed = await parseGraph("nodes: {n: {output_schema: {properties: {b: {}, 10: {}, 2: {}}}}}");
  assert.equal(JSON.stringify(typed.node("n").settings.outputSchema), '{"properties":{"b":{},"10":{},"2":{}}}');
});

Deno.test("saving reports every refusal at once, naming edges and nested nodes", async () => {
  const graph = new Graph()
    .addNode(promptNode("a", { modelOverride: { modelId: "m", apiKey: "sk-live-key" }, defaultNext: "ghost" }))
    .addNode(parallelNode("b", { nodes: [promptNode("child", { preprocessor: () => {} })] }))
    .when("a", "b", () => true);
  const issues = await issuesOf(stringifyGraph(graph));
  assert.deepEqual(issues.map((issue) => issue.path.join(".")), [
    "nodes.a.model_override",
    "nodes.a.default_next",
    "nodes.b.nodes.0.preprocessor",
    "edges.0.condition",
  ]);
  assert.match(issues[0].message, /live model/);
  assert.match(issues[2].message, /node child.*modules.*bundledSource/s);
  assert.match(issues[3].message, /edge a -> b/);
  assert.doesNotMatch(JSON.stringify(issues), /sk-live-key/);
});

Deno.test("a graph that contains itself is refused", async () => {
  const graph = new Graph();
  graph.addNode(subgraphNode("self", { subgraph: graph }));
  await assertRefused(stringifyGraph(graph), "unsavable", "nodes.self.subgraph", /cycle/);
});
