import { Validator } from "@cfworker/json-schema";
import * as fc from "fast-check";
import { load } from "js-yaml";
import assert from "node:assert/strict";
import { z } from "zod";
import {
  checkGraph,
  convertGraph,
  defineComponent,
  defineNodeType,
  graphSchema,
  setting,
  stringifyGraph,
} from "../../mod.ts";
import * as arbitrary from "../../testdata/arbitrary_graph.ts";
import { templateFiles } from "../../testdata/bundles.ts";
import { BUILT_IN_TYPES } from "../dialects/all.ts";

/** Reads YAML as an editor does, with no help from the declarations. */
async function validatorFor(options = {}) {
  const validator = new Validator(await graphSchema(options), "7");
  return (text) => validator.validate(text[0] === "{" && text[1] === "\n" ? JSON.parse(text) : load(text)).valid;
}

const [isNative, isAuthored] = [await validatorFor(), await validatorFor({ dialect: "authoring" })];

Deno.test("graphSchema() accepts every graph file in testdata, and every template", async () => {
  const root = new URL("../../testdata/", import.meta.url);
  const filesIn = (folder) =>
    [...Deno.readDirSync(folder)].flatMap(({ name, isDirectory }) =>
      isDirectory ? filesIn(new URL(`${name}/`, folder)) : /\.(yaml|json)$/.test(name) ? new URL(name, folder) : []
    );
  using templates = templateFiles();
  const seen = new Set();
  for (const file of [...filesIn(root), ...templates.graphs]) {
    const { ok, dialect, needs } = await checkGraph(file);
    // The schema knows only the types that it is given.
    if (!ok || needs.nodeTypes.length > 0) continue;
    seen.add(dialect);
    const accepts = { native: isNative, authoring: isAuthored }[dialect];
    if (accepts) assert.ok(accepts(Deno.readTextFileSync(file)), String(file));
    assert.ok(isNative(await convertGraph(file, { onWarning() {} })), `${file}, converted`);
  }
  assert.ok(seen.has("native") && seen.has("authoring"));
});

Deno.test("graphSchema() accepts whatever saving writes", async () => {
  const accepts = await validatorFor({ components: arbitrary.options.components });
  const check = async (graph) => {
    const text = await stringifyGraph(graph, { ...arbitrary.options, format: "json" });
    // The validator cannot put half a character into the path of a key.
    assert.ok(accepts(text.replaceAll("\\ud800", "?")), text);
  };
  await fc.assert(fc.asyncProperty(arbitrary.graphs(), check), { seed: 7, numRuns: 15 });
  for (const type of BUILT_IN_TYPES) {
    await fc.assert(fc.asyncProperty(arbitrary.nodesOfType(type).map(arbitrary.graphAround), check), {
      seed: 7,
      numRuns: 4,
    });
  }
});

async function assertAgree(accepts, valid, mistakes, options = {}) {
  for (const text of [...valid, ...mistakes]) {
    assert.equal(accepts(text), valid.includes(text), `The schema, on ${text}`);
    assert.equal((await checkGraph({ text }, options)).ok, valid.includes(text), `The reader, on ${text}`);
  }
}

Deno.test("graphSchema() agrees with the reader on typical native files and mistakes", async () => {
  const node = (settings) => `nodes: {a: {${settings}}}`;
  await assertAgree(isNative, [
    "graph: {version: 2, nodes: {a: , 2: {default_next: 2}}, edges: }",
    "{version: 2, state: {n: integer, m: {type: list, update: {ref: 'm:f'}}}}",
    node("compaction: 3, tools: , inject_tools: yes, instructions: {$secret: KEY}"),
    node("type: ref, ref: 'm:f'"),
  ], [
    "{version: 2, edge: []}",
    "{version: 3}",
    "{version: 2, state: {n: int}}",
    "{version: 2, nodes: {a: {}}, edges: [{from: a}]}",
    "{version: 2, nodes: {a: {}}, edges: [{from: a, to: []}]}",
    "{version: 2, nodes: {a: {}}, edges: [{from: a, to: a, condition: {kind: eror}}]}",
    "{version: 2, nodes: {a: {}}, loops: {a: {max_iterations: 0}}}",
    "nodes: [a]",
    node("temprature: 1"),
    node("temperature: warm"),
    node("max_tokens: 1.5"),
    node("tools: search"),
    node("flags: [critcal]"),
    node("compaction: 0"),
    node("default_next: {$secret: KEY}"),
    node("type: human, temperature: 1"),
    node("type: retry"),
    node("type: parallel, nodes: [{type: think}]"),
    node("type: transform, transform: tidy"),
  ]);
  assert.equal(isNative(node("type: promt")), false);
});

Deno.test("graphSchema() agrees with the reader on typical authoring files and mistakes", async () => {
  const node = (settings, more = "") => `{state: {question: str}, nodes: {a: {${settings}}}${more}}`;
  await assertAgree(isAuthored, [
    node("kind: reason, model: small", ", lm: {model: big}, routes: {a: done}"),
    node("kind: interrupt, prompt: Go on, timeout: PT5M, on_timeout: 'goto:a'"),
    node("kind: './code.ts:Mine', any: thing"),
    node("kind: think, temperature: 0"),
  ], [
    node("kind: reason", ", route: {a: done}"),
    node("kind: reason", ", id: My Graph"),
    node("kind: reason", ", lm: {host: x}"),
    node("kind: reason", ", routes: {a: [done]}"),
    node("kind: reason, inptu: question"),
    node("kind: reason, default_next: a"),
    node("kind: judge, input: question"),
    node("kind: classify, input: question, labels: [one]"),
    node("kind: subgraph"),
    "{id: x, nodes: {a: {input: question}}}",
    "{state: {n: integer}, nodes: {a: {kind: echo}}}",
  ]);
  assert.equal(isAuthored(node("kind: raeson")), false);
});

Deno.test("graphSchema() describes your own types and components", async () => {
  const options = {
    nodeTypes: [
      defineNodeType({
        type: "acme/notify ~1",
        settings: {
          retries: z.int().max(3).default(1).describe("How often to try"),
          via: setting.component("channel"),
        },
      }),
    ],
    components: [defineComponent({ type: "mail", role: "channel", settings: { to: z.string() }, create: () => ({}) })],
  };
  const node = (settings) => `nodes: {a: {type: acme/notify ~1, ${settings}}}`;
  await assertAgree(await validatorFor(options), [node("via: {component: mail, to: me}")], [
    node("retries: 1"),
    node("retries: 4, via: {component: mail, to: me}"),
    node("via: {component: mail, too: me}"),
  ], options);
  assert.match(JSON.stringify(await graphSchema({ ...options, dialect: "authoring" })), /kind\.acme.*How often to try/);
});
