import assert from "node:assert/strict";
import { inspect } from "node:util";
import { z } from "zod";
import { defineComponent, Graph, parseGraph, promptNode, runtimeOnly, secret, stringifyGraph } from "../../mod.ts";
import { assertRefused } from "../../testdata/refusals.ts";

const KEY = "sk-test-0123456789";

Deno.test("secret() saves only its name, before and after a load fills it", async () => {
  const graph = new Graph().addNode(
    promptNode("n", { instructions: secret("PROMPT", KEY), metadata: { deep: [secret("PROMPT")] } }),
  );
  const text = await stringifyGraph(graph);
  assert.match(text, /instructions: \{\$secret: PROMPT\}/);
  const copy = await parseGraph(text, { secrets: { PROMPT: KEY } });
  assert.equal(copy.node("n").settings.instructions.reveal(), KEY);
  assert.equal(await stringifyGraph(copy), text);
  assert.ok(![text, inspect(copy, { depth: 9 }), JSON.stringify(copy.node("n"))].join().includes(KEY));
});

Deno.test("a known secret in clear is refused, and not repeated in the error", async () => {
  const graph = new Graph().addNode(promptNode("n", { instructions: `Use ${KEY}` }));
  await assertRefused(
    stringifyGraph(graph, { secrets: { API_KEY: KEY } }),
    "unsavable",
    "nodes.n.instructions",
    /^This holds the secret API_KEY in clear. Use secret\("API_KEY"\)$/,
  );
});

Deno.test("runtimeOnly() saves a placeholder that attach fills", async () => {
  const model = { modelId: "live" };
  const graph = new Graph().addNode(promptNode("n", { modelOverride: runtimeOnly(model) }))
    .addEdge("n", "n", { condition: runtimeOnly(() => true, "again") });
  const text = await stringifyGraph(graph);
  assert.match(text, /model_override: \{\$runtime: n.model_override\}[^]*condition: \{\$runtime: again\}/);
  const copy = await parseGraph(text, { attach: { "n.model_override": model } });
  assert.equal(copy.node("n").settings.modelOverride.reveal(), model);
  assert.equal(await stringifyGraph(copy), text);
});

Deno.test("two values under one placeholder name are refused", () => {
  const node = (name) => promptNode(name, { preprocessor: runtimeOnly(() => {}, "same") });
  return assertRefused(
    stringifyGraph(new Graph().addNode(node("a")).addNode(node("b"))),
    "duplicate",
    "nodes.b.preprocessor",
    /same/,
  );
});

Deno.test("a placeholder cannot stand for wiring, nor a secret for a number", async () => {
  await assertRefused(
    () => promptNode("n", { defaultNext: secret("X") }),
    "invalid_value",
    "nodes.n.default_next",
    /in full/,
  );
  await assertRefused(
    parseGraph("nodes: {n: {temperature: {$secret: X}}}"),
    "invalid_value",
    "nodes.n.temperature",
    /secret is text/,
  );
});

Deno.test("a component sees its secrets' values, and names one that is unfilled", async () => {
  const client = defineComponent({
    type: "client",
    settings: { apiKey: z.string() },
    create: ({ apiKey }) => ({ apiKey }),
  });
  assert.deepEqual(client({ apiKey: secret("K", KEY) }).instance, { apiKey: KEY });
  await assertRefused(
    () => client({ apiKey: secret("K") }).instance,
    "missing_value",
    "client.api_key",
    /secrets: \{ "K"/,
  );
});
