import assert from "node:assert/strict";
import { statSync } from "node:fs";
import * as fc from "fast-check";
import { Graph, promptNode, runGraph } from "@graphkeep/graphkeep";
import { sqliteStore } from "@graphkeep/graphkeep/store";
import { scriptedModel } from "@graphkeep/graphkeep/testing";
import { testFolder } from "../../testdata/test_folder.ts";

const text = () => Array.from({ length: 6 }, () => crypto.randomUUID()).join(" ");
const carrying = (type, run) =>
  new Graph("turn", { state: { kept: { type, carry: true } } }).addNode("a", run).setEntry("a");
const talking = () => new Graph("talk").addNode(promptNode("a", { instructions: "Be brief" })).setEntry("a");

const CONVERSATIONS = {
  "a model's messages": [talking(), () => ({ messages: [{ role: "user", content: text() }] })],
  "useChat's messages": [
    talking(),
    () => ({ messages: [{ id: crypto.randomUUID(), role: "user", parts: [{ type: "text", text: text() }] }] }),
  ],
  "questions": [talking(), () => ({ question: text() })],
  "a text": [carrying("string", ({ kept }) => ({ kept: kept + text() }))],
  "a table": [carrying("map", ({ kept }) => ({ kept: { ...kept, [crypto.randomUUID()]: text() } }))],
  "a list in a record": [carrying("map", ({ kept }) => ({ kept: { facts: [...kept.facts ?? [], text()] } }))],
};

for (const [name, [graph, inputs = () => ({})]] of Object.entries(CONVERSATIONS)) {
  Deno.test(`a thread of ${name} grows by what each turn adds`, async () => {
    using folder = testFolder();
    const path = folder.path("runs.db");
    const sizes = [];
    for (const _ of [1, 2, 3]) {
      const store = await sqliteStore(path);
      let result;
      for (let turn = 0; turn < 25; turn++) {
        result = await runGraph(graph, { store, thread: "t", model: scriptedModel(text), inputs: inputs() });
      }
      assert.deepEqual([result.status, await store.read(result.id)], ["done", result]);
      await store.close();
      sizes.push(statSync(path).size);
    }
    assert.ok(sizes[2] - sizes[1] < 1.25 * (sizes[1] - sizes[0]), `${sizes}`);
  });
}

Deno.test("a thread carries exactly what each turn left, however that changed it", async () => {
  const keys = ["7", "3", "__proto__", "id", ..."abcdefghijklmnop"];
  const leaf = fc.constantFrom(0, -0, null, undefined, "", "x".repeat(250), { id: 1 }, { id: 1, content: "a" }, [1, 2]);
  const edit = fc.tuple(fc.constantFrom("set", "drop", "add", "cut", "wrap", "flip"), fc.constantFrom(...keys), leaf);
  const edited = ({ table, list, text }, [how, key, value]) => {
    const entries = Object.entries(table);
    const changes = {
      set: { table: { ...table, [key]: value } },
      drop: { table: Object.fromEntries(entries.filter(([name]) => name !== key)) },
      add: { list: [...list, value, value] },
      cut: { list: list.toSpliced(keys.indexOf(key) % 4, 1) },
      wrap: { text: `${key}${text}.`, list: [...list, list.slice(0, 3), table] },
      flip: { table: Object.fromEntries(entries.reverse()), list: list.toReversed() },
    };
    return { table, list, text, ...changes[how] };
  };
  const start = { table: Object.fromEntries(keys.slice(3).map((key) => [key, key])), list: [1, 2, 3], text: text() };
  const graph = carrying("map", ({ kept, edits }) => ({ kept: edits.reduce(edited, kept.text ? kept : start) }));
  const property = fc.asyncProperty(fc.array(fc.array(edit, { maxLength: 3 }), { minLength: 3 }), async (turns) => {
    const store = await sqliteStore(":memory:");
    for (const edits of turns) {
      const result = await runGraph(graph, { store, thread: "t", inputs: { edits } });
      const { kept } = await store.readThread("t");
      assert.deepEqual([result.status, kept, await store.read(result.id)], ["done", result.state.kept, result]);
      assert.equal(JSON.stringify(kept), JSON.stringify(result.state.kept));
    }
    await store.close();
  });
  await fc.assert(property, { seed: 15, numRuns: 40 });
});
