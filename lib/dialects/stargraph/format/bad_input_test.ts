import assert from "node:assert/strict";
import { load } from "js-yaml";
import { GraphSerializationError, parseGraph, stringifyGraph } from "../../../../mod.ts";

const options = { tools: { search() {} }, onWarning() {} };
const JUNK = [null, "", "constructor", 7, true, [], [null], [[]], {}, { a: null }, { $secret: "S" }, { $date: "x" }];

const SHORT = load(Deno.readTextFileSync(new URL("../../../../testdata/authoring/every_kind.yaml", import.meta.url)));
SHORT.nodes.inner.spec = import.meta.resolve("../../../../testdata/authoring/inner.yaml");
const IR = {
  ir_version: "1.0.0",
  id: "graph:g",
  state_schema: { text: "str" },
  nodes: [{ id: "a", kind: "classify", config: { labels: ["x", "y"] } }, { id: "b", kind: "human" }],
  rules: [
    { id: "r", node_id: "a", when: { node: "a", verdict: "x" }, then: [{ kind: "goto", target: "b" }] },
    { id: "s", when: { text: "stop" }, then: [{ kind: "halt", reason: "asked" }] },
  ],
};

/** Copies of a value, each with one part of it replaced by junk. */
function* corruptions(value) {
  if (typeof value !== "object") return;
  for (const key of Object.keys(value)) {
    for (const part of [...JUNK, ...corruptions(value[key])]) {
      yield Object.assign(Array.isArray(value) ? [] : {}, value, { [key]: part });
    }
  }
}

Deno.test("junk in any place is refused with a position, or gives a graph that saves and loads", async () => {
  for (const document of [...corruptions(SHORT), ...corruptions(IR)]) {
    const text = JSON.stringify(document);
    const graph = await parseGraph(text, options).catch((error) => {
      assert.ok(error instanceof GraphSerializationError, `${error.stack}\n${text}`);
      for (const { message, line, path } of error.issues) {
        assert.ok(line > 0 && /^authoring: (?!.*(undefined|\[object|threw))/.test(message), message);
        assert.ok(path[0] in document, `${path.join(".")}: ${message}`);
      }
    });
    if (graph) assert.deepEqual(await parseGraph(await stringifyGraph(graph, options), options), graph, text);
  }
});
