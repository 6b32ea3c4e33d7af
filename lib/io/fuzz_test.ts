import assert from "node:assert/strict";
import { GraphSerializationError, parseGraph, parseResult, stringifyGraph, stringifyResult } from "../../mod.ts";
import { options } from "../../testdata/formats/frozen_graph.ts";
import { mutations, seedTexts } from "../../testdata/mutations.ts";

// For a long run: INPUTS=200000 SEED=7 deno task test lib/io/fuzz_test.ts
const inputs = Number(Deno.env.get("INPUTS") ?? 2000);
const seed = Number(Deno.env.get("SEED") ?? 20270102);

/** The only outcomes allowed are our own error, and a value that round-trips. */
async function fuzz(texts, count, parse, print) {
  let accepted = 0;
  for (const text of mutations(texts, { seed, count })) {
    try {
      const value = await parse(text).catch((error) => {
        if (!(error instanceof GraphSerializationError)) throw error;
        assert.ok(error.issues.length > 0);
      });
      if (value === undefined) continue;
      accepted++;
      const printed = await print(value);
      assert.equal(await print(await parse(printed)), printed);
    } catch (cause) {
      throw new Error(`On this input: ${JSON.stringify(text)}`, { cause });
    }
  }
  assert.ok(accepted > count / 100 && accepted < count, `${accepted} of ${count} inputs were accepted`);
}

// A file by 0.1.0 or another writer may hold a faulty schema, which opens and cannot be saved. These are checked in full.
const unstamped = (text) =>
  text.replace(/(written_by"?: ?["']?)(?=\w)/g, "$1graphkeep 9 ").replaceAll("carl_version", "made_by");

const io = { ...options, tools: { ...seedTexts.tools, search: options.tools[0] }, onWarning: () => {} };

for (const dialect of ["native", "authoring", "chain"]) {
  Deno.test(`a mutated ${dialect} file is refused or round-trips`, () =>
    fuzz(
      seedTexts[dialect],
      inputs / 4,
      (text) => parseGraph(unstamped(text), io),
      (graph) => stringifyGraph(graph, io),
    ));
}

Deno.test("a mutated result is refused or round-trips", () =>
  fuzz(seedTexts.result, inputs / 4, parseResult, stringifyResult));

Deno.test("a mapping where a name is wanted is refused, even one that has a toString key", async () => {
  for (
    const text of [
      "{ version: 2, nodes: { a: { output_schema: { type: { toString: 1 } } } } }",
      "{ version: 2, nodes: { a: { output_schema: { $id: { toString: 1 }, $ref: '#/no' } } } }",
      "{ version: 2, nodes: { a: { output_schema: { properties: { b: [{ toString: 1 }] } } } } }",
      "{ ir_version: 1.0.0, id: g, nodes: [{ id: a, kind: dspy, config: { signature: q -> a, module: { toString: 1 } } }] }",
    ]
  ) await assert.rejects(parseGraph(text), GraphSerializationError);
});

Deno.test("a mode that is given at run time is saved as such", async () => {
  const text = await stringifyGraph(await parseGraph("{ version: 2, mode: { $runtime: m }, nodes: { a: {} } }"));
  assert.match(text, /mode: \{\$runtime: m\}/);
});
