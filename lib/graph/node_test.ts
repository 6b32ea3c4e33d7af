import assert from "node:assert/strict";
import { z } from "zod";
import {
  componentFromConfig,
  componentToConfig,
  createComponent,
  defineComponent,
  defineNodeType,
  END,
} from "../../mod.ts";
import {
  Graph,
  guardNode,
  nodeFromConfig,
  nodeToConfig,
  parseGraph,
  planNode,
  promptNode,
  saveGraph,
} from "../../mod.ts";
import { setting, stringifyGraph } from "../../mod.ts";
import { assertRefused, issuesOf } from "../../testdata/refusals.ts";
import { testFolder } from "../../testdata/test_folder.ts";

const memoryStore = defineComponent({ type: "memory", role: "store", create: () => ({ where: "memory" }) });
const diskStore = defineComponent({
  type: "disk",
  role: "store",
  settings: { folderName: z.string(), fallback: setting.component("store").optional() },
  create: ({ folderName, fallback }) => ({ where: `${folderName} or ${fallback?.instance.where}` }),
});
const blocklist = defineComponent({
  type: "blocklist",
  role: "guard",
  settings: { words: z.array(z.string()) },
  create: () => ({}),
});

let refinements = 0;
const databaseNode = defineNodeType({
  type: "database",
  settings: {
    table: z.string().refine(() => ++refinements > 0),
    pageSize: z.int().positive().default(20),
    since: z.date().optional(),
    url: setting.encoded({ stored: z.string(), encode: (url) => url.href, decode: (href) => new URL(href) }).optional(),
    store: setting.component("store").nullable().default(null),
    onEmpty: setting.target().default(END),
  },
});
const options = { nodeTypes: [databaseNode], components: [memoryStore, diskStore, blocklist] };

Deno.test("defineNodeType() saves and loads each kind of setting from one declaration", async () => {
  const store = diskStore({ folderName: "cache", fallback: memoryStore() });
  const node = databaseNode("fetch", {
    table: "users",
    pageSize: 20,
    since: new Date(0),
    url: new URL("https://db.test/a"),
    store,
  });
  const config = await nodeToConfig(node);
  assert.deepEqual(config, {
    name: "fetch",
    type: "database",
    table: "users",
    since: { $date: "1970-01-01T00:00:00.000Z" },
    url: "https://db.test/a",
    store: { component: "disk", folder_name: "cache", fallback: { component: "memory" } },
  });
  const copy = await nodeFromConfig(config, options);
  assert.deepEqual(copy, node);
  assert.equal(copy.settings.store.instance.where, "cache or memory");
});

Deno.test("a custom type's settings are checked on load", async () => {
  const load = (settings) => parseGraph(`nodes: {n: {type: database, ${settings}}}`, options);
  await assertRefused(load("page_size: 5"), "missing_key", "nodes.n", /Add table/);
  await assertRefused(load("table: t, page_size: 0"), "invalid_value", "nodes.n.page_size", />0/);
  await assertRefused(load("table: t, since: soon"), "invalid_value", "nodes.n.since", /date/);
  await assertRefused(load("table: t, url: nowhere"), "invalid_value", "nodes.n.url", /decode failed/);
  await assertRefused(load("table: t, on_empty: ghost"), "missing_target", "nodes.n.on_empty", /ghost/);
  await assertRefused(
    load("table: t, store: {component: blocklist, words: []}"),
    "invalid_value",
    "nodes.n.store",
    /role: "store"/,
  );
  await assertRefused(
    load("table: t, store: {component: dsk}"),
    "unknown_type",
    "nodes.n.store.component",
    /did you mean disk/,
  );
});

Deno.test("saveGraph() checks its text without running a custom type's code", async () => {
  using folder = testFolder({});
  const graph = new Graph().addNode(databaseNode("n", { table: "no", store: memoryStore(), since: new Date(0) }));
  const before = refinements;
  await saveGraph(graph, `${folder.path()}/graph.yaml`, options);
  assert.equal(refinements, before);
});

Deno.test("a type that extends another keeps its settings and defaults", async () => {
  const auditedNode = defineNodeType({
    type: "audited",
    extends: planNode,
    settings: { log: z.string().default("audit") },
    defaults: { temperature: 0 },
  });
  const graph = new Graph().addNode(auditedNode("n", { maxSubgoals: 2, log: "other", temperature: null }));
  const copy = await parseGraph(await stringifyGraph(graph), { nodeTypes: [auditedNode] });
  assert.deepEqual(copy.node("n").given, { temperature: null, maxSubgoals: 2, log: "other" });
  assert.equal(copy.node("n").settings.outputKey, "plan_output");
  assert.equal(auditedNode("n").settings.temperature, 0);
});

Deno.test("check() sees the same values in code and on load, and a date equal to its default is left out", async () => {
  const rangeNode = defineNodeType({
    type: "range",
    settings: {
      size: z.object({ atLeast: z.int(), atMost: z.int().default(10) }),
      from: z.date().default(new Date(0)),
    },
    check: ({ size, from }) => size.atLeast <= size.atMost && from.getTime() < 5 ? undefined : ["size", "Out of range"],
  });
  const io = { nodeTypes: [rangeNode] };
  const node = rangeNode("n", { size: { atLeast: 1 }, from: new Date(1) });
  assert.deepEqual(await nodeFromConfig(await nodeToConfig(node), io), node);
  assert.equal((await nodeToConfig(node.with({ from: new Date(0) }))).from, undefined);
  await assertRefused(
    parseGraph("nodes: {n: {type: range, size: {at_least: 11}}}", io),
    "invalid_value",
    "nodes.n.size",
    /range/,
  );
});

Deno.test("a type that would load as another is refused", async () => {
  const impostor = defineNodeType({ type: "prompt" });
  await assertRefused(stringifyGraph(new Graph().addNode(impostor("n"))), "duplicate", "nodes.n", /also named prompt/);
  await assert.rejects(parseGraph("nodes: {}", { nodeTypes: [impostor] }), /prompt is taken/);
});

Deno.test("a declaration that cannot round-trip is refused when it is made", () => {
  assert.throws(() => defineNodeType({ type: "t", settings: { n: z.string().transform(Number) } }), /setting.encoded/);
  assert.throws(
    () => defineNodeType({ type: "t", settings: { id: z.string().default(() => crypto.randomUUID()) } }),
    /changes/,
  );
  assert.throws(() => defineNodeType({ type: "t", settings: { metadata: z.string() } }), /Every node has metadata/);
  assert.throws(
    () => defineNodeType({ type: "t", settings: { aB: z.string(), a_b: z.string() } }),
    /both be saved as a_b/,
  );
});

Deno.test("a union value that would load as another option is refused", () => {
  const url = setting.encoded({ stored: z.string(), encode: String, decode: (href) => new URL(href) });
  const either = defineNodeType({ type: "either", settings: { place: z.union([z.string(), url]) } });
  return assertRefused(
    nodeToConfig(either("n", { place: new URL("https://a.test") })),
    "unsavable",
    "nodes.n.place",
    /another option/,
  );
});

Deno.test("guards travel as text, functions or components", async () => {
  const short = (text) => text.length < 9;
  const io = { ...options, modules: { "./a.ts": { short } } };
  const node = guardNode("g", { guards: ["./a.ts:short", short, blocklist({ words: ["x"] })] });
  const config = await nodeToConfig(node, io);
  assert.deepEqual(config.guards, ["./a.ts:short", { ref: "./a.ts:short" }, { component: "blocklist", words: ["x"] }]);
  assert.deepEqual(await nodeFromConfig(config, io), node);
});

Deno.test("a component is made by name, and saves by itself", async () => {
  const store = createComponent("disk", { folderName: "tmp" }, options);
  assert.deepEqual(
    await componentFromConfig(await componentToConfig(store), options),
    diskStore({ folderName: "tmp" }),
  );
  await assertRefused(() => createComponent("dsk", {}, options), "unknown_type", "", /did you mean disk/);
});

Deno.test("a constructor reports all its wrong settings", async () => {
  const issues = await issuesOf(() => promptNode("n", { temprature: 1, maxTokens: "many", flags: ["critcal"] }));
  assert.deepEqual(issues.map((issue) => issue.message), [
    "Unknown setting temprature; did you mean temperature?",
    "Expected a number, found text",
    "Unknown value critcal; did you mean critical?",
  ]);
});

Deno.test("flags replace a type's defaults, and the shorthands add to them", async () => {
  assert.deepEqual(planNode("n", { injectTools: true, isEntry: false }).settings.flags, [
    "inject_tools",
    "observable",
    "stateful",
  ]);
  assert.deepEqual(planNode("n", { flags: [], isTerminal: true }).settings.flags, ["terminal"]);
  const graph = await parseGraph("nodes: {n: {type: plan, inject_tools: true, metadata: {a: 1}, is_entry: false}}");
  assert.deepEqual(graph.node("n"), planNode("n", { injectTools: true, metadata: { a: 1 } }));
});
