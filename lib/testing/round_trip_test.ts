import assert from "node:assert/strict";
import { pathToFileURL } from "node:url";
import { z } from "zod";
import { defineNodeType, Graph, promptNode, secret, setting } from "../../mod.ts";
import { bundledSource } from "../../serializers/bundled_source.ts";
import * as frozen from "../../testdata/formats/frozen_graph.ts";
import { mockModel } from "../../testdata/mock_model.ts";
import { testFolder } from "../../testdata/test_folder.ts";
import { assertRoundTrip, testSerializer } from "./mod.ts";

const fails = (promise, message) => assert.rejects(promise, { name: "AssertionError", message });
const graphOf = (run) => new Graph("one").addNode("step", run).setEntry("step");
const adding = (amount) => (state) => ({ n: state.n + amount });

Deno.test("assertRoundTrip() passes a graph of every kind of setting", async () => {
  await assertRoundTrip(frozen.graph, frozen.options);
});

Deno.test("assertRoundTrip() names the node and setting that cannot be saved or loaded", async () => {
  await fails(assertRoundTrip(graphOf(adding(1))), /cannot be saved as yaml:\n {2}nodes.step.run: /);
  const graph = new Graph().addNode(promptNode("ask", { tools: ["search"] }));
  await fails(assertRoundTrip(graph), /cannot be loaded from yaml:\n.*nodes.ask.tools\[0\]: The tool search/);
});

Deno.test("assertRoundTrip() finds an encoding that loses or changes something", async () => {
  const check = (encode, decode, value) => {
    const type = defineNodeType({
      type: "hook",
      settings: { targetUrl: setting.encoded({ stored: z.string(), encode, decode }) },
    });
    return assertRoundTrip(new Graph().addNode(type("call", { targetUrl: value })), { nodeTypes: [type] });
  };
  const url = new URL("https://example.com/path");
  await check((url) => url.href, (href) => new URL(href), url);
  await check(({ id }) => id, (id) => ({ id, close() {} }), { id: "a", close() {} });
  await fails(check((url) => url.origin, (href) => new URL(href), url), /nodes.call.target_url: decode does not undo/);
  await fails(check(({ id }) => id, (id) => ({ id }), { id: "a", port: 1 }), /nodes.call.target_url: decode/);
  await fails(check((text) => text, (text) => `${text}s`, "cat"), /nodes.call.target_url: cat -> cats/);
});

Deno.test("assertRoundTrip() runs both, which shows a function that only looks the same", async () => {
  const serializer = { serialize: () => "add", deserialize: () => adding(2) };
  const run = { inputs: { n: 1 } };
  await assertRoundTrip(graphOf(adding(1)), { serializer });
  await assertRoundTrip(graphOf(adding(2)), { serializer, run });
  await fails(
    assertRoundTrip(graphOf(adding(1)), { serializer, run }),
    /ran differently:[^]*nodes.step\[0\][^]*state.n: 2 -> 3/,
  );
});

Deno.test("assertRoundTrip() calls the model once, and takes no failed run for proof", async () => {
  await using mock = await mockModel(["Hello"]);
  const graph = new Graph().addNode(promptNode("answer", { instructions: secret("STYLE") })).setEntry("answer");
  const options = { secrets: { STYLE: "Answer like a lighthouse keeper" }, run: { inputs: { question: "Hi" } } };
  await fails(assertRoundTrip(graph, options), /itself (fails to|cannot) run/);
  await assertRoundTrip(graph, {
    ...options,
    formats: ["json"],
    freshProcess: true,
    run: { ...options.run, model: mock.model },
  });
  assert.equal(mock.requests.length, 1);
});

Deno.test("assertRoundTrip() carries closures to a fresh process, and finds what only this one has", async () => {
  const options = { serializer: bundledSource(), formats: ["yaml"], freshProcess: true, run: { inputs: { n: 1 } } };
  await assertRoundTrip(graphOf(adding(1)), options);

  using folder = testFolder({
    "code.ts":
      "export const step = () => ({ n: globalThis.onlyHere ?? 0 }); if (!Deno.mainModule.includes('_test')) console.log('noise');",
    "setup.ts": 'import * as code from "./code.ts"; export default { modules: { code } };',
  });
  const code = await import(pathToFileURL(folder.path("code.ts")).href);
  const byName = { ...options, serializer: undefined, modules: { code } };
  await fails(
    assertRoundTrip(graphOf(code.step), byName),
    /in a fresh process:[^]*Importing code failed[^]*default export/,
  );
  const freshProcess = pathToFileURL(folder.path("setup.ts"));
  await assertRoundTrip(graphOf(code.step), { ...byName, freshProcess });
  globalThis.onlyHere = 5;
  await fails(
    assertRoundTrip(graphOf(code.step), { ...byName, freshProcess }),
    /fresh process ran differently[^]*state.n: 5 -> 0/,
  );
  delete globalThis.onlyHere;
});

testSerializer("A serializer tested in one line", { create: () => bundledSource() });

Deno.test("testSerializer() fails a serializer that drops what a closure captured", async () => {
  const tests = [];
  const create = () => ({ serialize: String, deserialize: (source) => new Function(`return ${source}`)() });
  testSerializer("toString", { create, test: (name, run) => tests.push([name, run]) });
  const failed = [];
  for (const [name, run] of tests) await run().catch(() => failed.push(name));
  assert.deepEqual(failed, ["toString saves closures faithfully, or refuses them by node and setting"]);
});
