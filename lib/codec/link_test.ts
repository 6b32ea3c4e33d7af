import assert from "node:assert/strict";
import { z } from "zod";
import { checkGraph, convertGraph, defineNodeType, parseGraph, setting, stringifyGraph } from "../../mod.ts";
import { assertRefused } from "../../testdata/refusals.ts";

const add = (a, b) => a + b;
const code = { add, one: () => 1 };
const modules = { "./code.ts": code };
const serializer = { name: "by-name", serialize: (fn) => fn.name, deserialize: (name) => code[name] };

const foldNode = defineNodeType({
  type: "fold",
  settings: {
    step: setting.fn().refine((fn) => fn.length === 2, "Take two arguments").optional(),
    start: setting.encoded({
      stored: z.object({ make: setting.fn() }),
      encode: ({ make }) => ({ make }),
      decode: ({ make }) => ({ make, value: make() }),
    }).optional(),
    site: setting.encoded({ stored: z.string(), encode: (url) => url.href, decode: (href) => new URL(href) })
      .optional(),
  },
});
const nodeTypes = [foldNode];
const fold = (settings) => `version: 2\nentry: a\nnodes: {a: {type: fold, ${settings}}}\n`;
const serialized = (settings) => `${fold(settings)}code: {serializer: by-name}\n`;

Deno.test("refinements and decode see only real code, whether it is registered or deserialized", async () => {
  for (
    const graph of [
      await parseGraph(fold("step: ./code.ts:add, start: {make: ./code.ts:one}"), { nodeTypes, modules }),
      await parseGraph(serialized("step: {$code: add}, start: {make: {$code: one}}"), { nodeTypes, serializer }),
    ]
  ) {
    assert.equal(graph.node("a").settings.step, add);
    assert.equal(graph.node("a").settings.start.value, 1);
  }
  const why = ["invalid_value", "nodes.a.step", /Take two arguments/];
  await assertRefused(parseGraph(fold("step: ./code.ts:one"), { nodeTypes, modules }), ...why);
  await assertRefused(parseGraph(serialized("step: {$code: one}"), { nodeTypes, serializer }), ...why);
});

Deno.test("a graph that is read without its code is written back as it would be with it", async () => {
  const text = fold("step: ./code.ts:add, start: {make: ./code.ts:one}, site: 'https://example.com/'");
  const saved = await stringifyGraph(await parseGraph(text, { nodeTypes, modules }), { modules });
  assert.equal(await convertGraph({ text }, { nodeTypes }), saved);
  assert.ok((await checkGraph({ text }, { nodeTypes })).ok);
});

Deno.test("checkGraph() reports a stored value that does not decode", async () => {
  const { errors } = await checkGraph({ text: fold("site: nowhere") }, { nodeTypes });
  assert.deepEqual(errors.map(({ path }) => path.join(".")), ["nodes.a.site"]);
});

Deno.test("serialized data is deserialized once for each place that holds it", async () => {
  let made = 0;
  const counting = { ...serializer, deserialize: () => Object.assign((_a, _b) => {}, { id: ++made }) };
  const text = "{nodes: {a: &a {type: fold, step: {$code: x}}, b: *a}, code: {serializer: by-name}}";
  const graph = await parseGraph(text, { nodeTypes, serializer: counting });
  assert.deepEqual([...graph.nodes.values()].map(({ settings }) => settings.step.id), [1, 2]);
  assert.equal(made, 2);
});
