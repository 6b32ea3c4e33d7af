import assert from "node:assert/strict";
import { z } from "zod";
import {
  deserializeFunction,
  functionNode,
  Graph,
  importReference,
  loadGraph,
  parseGraph,
  promptNode,
} from "../../mod.ts";
import { saveGraph, serializeFunction, stringifyGraph, transformNode } from "../../mod.ts";
import { assertRefused, inFreshProcess } from "../../testdata/refusals.ts";
import { testFolder } from "../../testdata/test_folder.ts";
import { testSerializer } from "../testing/serializer_contract.ts";

/** A user's own serializer: functions by their name in a table. */
function byName(table) {
  return {
    name: "table",
    serialize(fn) {
      if (table[fn.name] !== fn) throw new Error("Add the function to the table");
      return fn.name;
    },
    deserialize: (name) => table[name],
  };
}

testSerializer("importReference()", { create: () => importReference(), test: Deno.test });
testSerializer("a user's serializer", { create: byName, test: Deno.test });

const double = (state) => state.n * 2;
const Verdict = z.object({ passes: z.boolean() });
const modules = { "npm:@acme/steps@1": { double, Verdict, limit: 3 } };
const using = (reference) => `version: 2\nnodes: {t: {type: transform, transform: "${reference}"}}`;

Deno.test("a reference splits at its last colon", async () => {
  assert.equal(await serializeFunction(double, { modules }), "npm:@acme/steps@1:double");
  assert.equal(await deserializeFunction("npm:@acme/steps@1:double", { modules }), double);
});

Deno.test("only own exports of registered modules resolve, and only to the right kind of value", async () => {
  const refused = (reference, message) =>
    assertRefused(parseGraph(using(reference), { modules }), "missing_reference", "nodes.t.transform", message);
  await refused("npm:@acme/steps@1:constructor", /no export constructor/);
  await refused("npm:@acme/steps@1:doubel", /did you mean double\?/);
  await refused("npm:@acme/steps@1:limit", /not a function/);
  await refused("constructor:name", /not registered/);
  await refused("node:child_process:exec", /not registered.*allowImports/);
});

Deno.test("a file cannot pick the serializer", async () => {
  const serializer = byName({ double });
  const graph = new Graph().addNode(transformNode("t", { transform: double })).addNode(
    promptNode("p", { outputSchema: Verdict }),
  );
  const text = await stringifyGraph(graph, { serializer, modules });
  assert.match(text, /transform: \{\$code: double\}[^]*output_schema: npm:@acme\/steps@1:Verdict[^]*serializer: table/);
  assert.deepEqual(await parseGraph(text, { serializer, modules }), graph);
  await assertRefused(parseGraph(text, { modules }), "serializer", "code.serializer", /pass serializer/);
  await assertRefused(
    parseGraph(text.replace(/^code:[^]*/m, ""), { serializer, modules }),
    "missing_key",
    "nodes.t.transform",
    /code section/,
  );
});

Deno.test("no code is deserialized from a file that has other problems", async () => {
  const serializer = { ...byName({ double }), deserialize: () => assert.fail("Deserialized") };
  const text = await stringifyGraph(new Graph().addNode(transformNode("t", { transform: double })), { serializer });
  await assertRefused(parseGraph(`${text}entry: ghost`, { serializer }), "missing_target", "entry", /ghost/);
});

Deno.test("allowImports imports from the graph file's folder, and the graph saves again elsewhere", async () => {
  using folder = testFolder({
    "a/graph.yaml": using("./code/steps.mjs:seven"),
    "a/code/steps.mjs": "export const seven = () => 7;",
    "b/.keep": "",
  });
  const file = `${folder.path()}/a/graph.yaml`;
  await assertRefused(loadGraph(file), "missing_reference", "nodes.t.transform", /allowImports/);
  for (const allowImports of [true, ["./code/"], ["./code"]]) {
    const graph = await loadGraph(file, { allowImports });
    assert.equal(graph.node("t").settings.transform(), 7);
    await saveGraph(graph, `${folder.path()}/b/graph.yaml`);
    assert.match(Deno.readTextFileSync(`${folder.path()}/b/graph.yaml`), /transform: ..\/a\/code\/steps.mjs:seven/);
  }
});

Deno.test("an allowed prefix lets nothing beside it through", async () => {
  const allowImports = ["./code", "node:path"];
  for (
    const specifier of [
      "./code/../other.mjs",
      "./code/%2e%2e/other.mjs",
      "./code-other/a.mjs",
      "node:path_other",
      "node:path/../os",
    ]
  ) {
    await assertRefused(
      parseGraph(using(`${specifier}:f`), { allowImports }),
      "missing_reference",
      "nodes.t.transform",
      /not registered/,
    );
  }
  assert.equal(
    (await parseGraph(using("node:path:basename"), { allowImports })).node("t").settings.transform("a/b"),
    "b",
  );
});

Deno.test("Promptise's built-in schemas resolve unregistered, and save under the same name", async () => {
  const graph = await parseGraph("nodes: {p: {type: plan, output_schema: 'promptise.engine.prebuilts:PeoatrPlan'}}");
  assert.ok(
    graph.node("p").settings.outputSchema.safeParse({ subgoals: ["a"], active_subgoal: "a", quality_score: 4 }).success,
  );
  assert.match(await stringifyGraph(graph), /promptise.engine.prebuilts:PeoatrPlan/);
});

Deno.test("an exported function node is saved as a reference to the node", async () => {
  const options = { modules: { "./nodes.ts": { fetch: functionNode("fetch", () => ({}), { maxIterations: 2 }) } } };
  const graph = new Graph().addNode(options.modules["./nodes.ts"].fetch);
  const text = await stringifyGraph(graph, options);
  assert.match(text, /fetch:\n {4}type: ref\n {4}ref: .\/nodes.ts:fetch\n$/);
  assert.deepEqual(await parseGraph(text, options), graph);
  await assertRefused(
    parseGraph(text.replace("  fetch:", "  other:"), options),
    "invalid_value",
    "nodes.other.ref",
    /named fetch/,
  );
});

Deno.test("tools are saved by name, and two of one name are refused", async () => {
  const search = () => "found";
  const text = await stringifyGraph(new Graph().addNode(promptNode("a", { tools: [search] })));
  assert.equal((await parseGraph(text, { tools: [search] })).node("a").settings.tools[0].tool, search);
  await assertRefused(parseGraph(text), "missing_tool", "nodes.a.tools.0", /search/);
  const clashing = new Graph().addNode(promptNode("a", { tools: [search] })).addNode(
    promptNode("b", { tools: { search: () => "other" } }),
  );
  await assertRefused(stringifyGraph(clashing), "duplicate", "nodes.b.tools", /also named search/);
});

Deno.test("text and plain data need no permission, in a fresh process", async () => {
  const text = await stringifyGraph(new Graph().addNode(transformNode("t", { transform: double })), { modules });
  const printed = await inFreshProcess(`
    import { graphFromConfig, graphToConfig, parseGraph, stringifyGraph } from "@graphkeep/graphkeep";
    const options = { modules: { "npm:@acme/steps@1": { double: (state) => state.n * 2 } } };
    const graph = await graphFromConfig(await graphToConfig(await parseGraph(${
    JSON.stringify(text)
  }, options), options), options);
    console.log(await stringifyGraph(graph, options));`);
  assert.equal(printed, text.trim());
});

Deno.test("importing the running script does not hang", async () => {
  using folder = testFolder({
    "graph.yaml": using("./main.mjs:step"),
    "main.mjs": `import { loadGraph } from "@graphkeep/graphkeep";
      export const step = () => 1;
      await loadGraph(new URL("graph.yaml", import.meta.url), { allowImports: true }).finally(() => console.log("settled"));`,
  });
  const { stdout } = await new Deno.Command(Deno.execPath(), {
    args: ["run", "-R", "-c", "deno.json", `${folder.path()}/main.mjs`],
  }).output();
  assert.match(new TextDecoder().decode(stdout), /settled/);
});
