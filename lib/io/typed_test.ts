import assert from "node:assert/strict";
import { z } from "zod";
import * as gk from "../../mod.ts";
import { assertRefused, issuesOf } from "../../testdata/refusals.ts";

const nodeTypes = [gk.defineNodeType({
  type: "myType",
  settings: {
    limits: z.partialRecord(z.enum(["low", "high"]), z.number()).default({}),
    size: z.union([z.number(), z.enum(["auto"])]).default(1),
    label: z.union([z.enum(["none"]), z.number(), z.string()]).default(""),
    level: z.literal([1, 2]).default(1),
    part: gk.setting.component().nullable().default(null),
  },
})];
const options = {
  nodeTypes,
  components: [gk.defineComponent({ type: "cap", create() {} })],
  tools: { t() {} },
  onWarning() {},
};
const configOf = async (text) => await gk.graphToConfig(await gk.parseGraph(text, options), options);

/** `<word>` is a type or a choice, and `#1` a number. */
const FILES = {
  native: `{version: #2, mode: <static>, entry: a, max_steps: #9, timeout: #1.5,
    state: {n: <integer>, m: {type: <list>, items: <number>, update: <append>, default: [#1.5]}, k: {type: <integer>, default: #3},
      s: {schema: {type: [<string>, <number>], format: <email>, maxLength: #4}}},
    nodes: {
      a: {type: <prompt>, temperature: #0.2, flags: [<critical>], compaction: {max_tokens: #500},
        output_schema: {type: <object>, properties: {type: {type: <integer>, enum: [#1, #2], minimum: #-1}}}},
      b: {type: <retry>, max_retries: #2, wrapped_node: {name: c, type: <std.extract>, fields: {x: <int>}}},
      d: {type: <myType>, limits: {<high>: #2}, size: <auto>, level: #2, part: {component: <cap>}},
      e: {type: <myType>, size: #3}},
    edges: [{from: a, to: b, priority: #2, condition: {kind: <confidence>, min_confidence: #0.5}}, {from: b, to: d}],
    loops: {a: {max_iterations: #3}}, joins: {d: {mode: <all>}}}`,
  "version 1": "{version: #1, nodes: {a: {type: <fanout>}}}",
  authoring: `{id: x, lm: {provider: <sglang>, model: m, port: #80},
    state: {question: <str>, n: {type: <int>, default: #3}, verdict: {type: <str>, route: true}},
    nodes: {a: {kind: <dspy>, signature: "question -> answer", module: <cot>}, b: {kind: <template>, template: "{reasoning}", out: o},
      c: {kind: <interrupt>, prompt: Go, timeout: #30, on_timeout: <halt>}, d: {kind: <react>, tools: [t], max_iters: #2},
      e: {kind: <prompt>, temperature: #0.5}, f: {kind: <myType>}, g: {kind: <halt>}}}`,
  ir: `{ir_version: "1.0.0", state_schema: {n: <int>}, nodes: [{id: a, kind: <echo>}, {id: b, kind: <echo>}],
    rules: [{id: r, when: {node: a}, then: [{kind: <goto>, target: b}]}, {id: s, when: {node: b}, then: [{kind: <halt>}]}]}`,
  chain: `{format_version: #15, max_workers: <auto>, timeout: #60, steps: [
    {number: #1, title: A, step_type: <llm>, aim: X, retry_max: #2, llm_config: {temperature: #0.1, execution_mode: <self_critic>}},
    {number: #2, title: B, step_type: <tool>, dependencies: [#1], step_config: {tool_name: t, timeout: #5, parameters: [{name: p, type: <int>}]}},
    {number: #3, title: C, step_type: <memory>, step_config: {operation: <read>, memory_key: k}}]}`,
};

for (const [name, file] of Object.entries(FILES)) {
  Deno.test(`letter case and quoted numbers give the same graph: ${name}`, async () => {
    const typed = (word, number) =>
      file.replace(/<([\w.]+)>/g, (_, it) => word(it)).replace(/#(-?[\d.]+)/g, (_, it) => number(it));
    const clean = await configOf(typed(String, String));
    for (const word of [(it) => it.toUpperCase(), (it) => it[0].toUpperCase() + it.slice(1)]) {
      const yaml = typed(word, JSON.stringify);
      const json = yaml.replace(/"[^"]*"|[A-Za-z_][\w.]*/g, (it) => it[0] === '"' || it === "true" ? it : `"${it}"`);
      assert.deepEqual([await configOf(yaml), await configOf(json), await configOf(JSON.stringify(JSON.parse(json)))], [
        clean,
        clean,
        clean,
      ]);
    }
  });
}

Deno.test("what may be text stays text, and what spells no number is refused", async () => {
  const node = (settings) => `{nodes: {a: {type: myType, ${settings}}}}`;
  for (const label of ["3", "None"]) assert.equal((await configOf(node(`label: "${label}"`))).nodes.a.label, label);
  for (const size of ["", "1,5", "0x10", "3 s", "9007199254740993"]) await issuesOf(configOf(node(`size: "${size}"`)));
  await assertRefused(configOf(node("limits: {low: 1, LOW: 2}")), "duplicate", "nodes.a.limits.LOW", /twice/);
});

const SCHEMAS = [
  [{ requird: ["a"] }, "requird", /did you mean required\?/],
  [{ additionalproperties: false }, "additionalproperties", /did you mean additionalProperties\?/],
  [{ properties: { type: { type: "numbr" } } }, "properties.type.type", /did you mean number\?/],
  [{ items: { anyOf: [{ type: ["str", "null"] }] } }, "items.anyOf.0.type", /did you mean string\?/],
  [{ $defs: { a: { not: { min_length: 1 } } } }, "$defs.a.not.min_length", /did you mean minLength\?/],
  [{ properties: { a: "int" } }, "properties.a", /\{type: integer\}/],
  [{ properties: { a: { required: true } } }, "properties.a.required", /beside properties/],
  [{ sentiment: { type: "string" } }, "sentiment", /cannot be checked.*under properties/],
  [{ format: "emial" }, "format", /cannot be checked.*did you mean email\?/],
  [{ pattern: "(?P<a>x)" }, "pattern", /not a regular expression/],
  [{ minimum: "low" }, "minimum", /Expected a number/],
  [{ $ref: "https://schemas.invalid/a.json" }, "$ref", /Only its own parts/],
  [{ $ref: "#/$defs/itme", $defs: { item: {} } }, "$ref", /did you mean #\/\$defs\/item\?/],
  [{ $schema: "http://json-schema.org/draft-07/schema#", prefixItems: [] }, "prefixItems", /not checked in draft 7/],
  [{ $schema: "http://json-schema.org/draft-07/schema#", $ref: "#", minLength: 1 }, "minLength", /allOf/],
];

Deno.test("a JSON Schema's mistakes are reported with their fixes, in every dialect and in code", async () => {
  for (const [schema, path, message] of SCHEMAS) {
    const files = {
      "nodes.a.output_schema": { nodes: { a: { output_schema: schema } } },
      "state.s.schema": { version: 2, state: { s: { schema } } },
      "nodes.b.output_schema": { id: "x", nodes: { b: { kind: "prompt", output_schema: schema } } },
      "steps.0.step_config.output_schema": {
        steps: [{ number: 1, title: "A", step_type: "structured_output", step_config: { output_schema: schema } }],
      },
    };
    for (const [at, file] of Object.entries(files)) {
      await assertRefused(gk.graphFromConfig(file), "invalid_value", `${at}.${path}`, message);
    }
    assert.throws(() => gk.promptNode("a", { outputSchema: schema }), message);
  }
});

Deno.test("notes, and all that zod writes, are accepted in a JSON Schema", () => {
  const tree = z.object({
    id: z.cuid2(),
    mail: z.email().describe("Where"),
    pair: z.tuple([z.int().positive(), z.literal("a")]).readonly(),
    get below() {
      return z.record(z.string(), tree).nullable();
    },
  });
  for (const target of ["draft-04", "draft-07", "draft-2020-12", "openapi-3.0"]) {
    gk.promptNode("a", {
      outputSchema: { ...z.toJSONSchema(tree, { target }), "x-note": { any: 1 }, examples: [{ thing: 1 }] },
    });
  }
});

Deno.test("a file that was saved with such a mistake still opens, with a warning", async () => {
  const schema = { type: "object", requird: ["a"] };
  const step = { number: 1, title: "A", step_type: "structured_output", step_config: { output_schema: schema } };
  const files = [
    { version: 2, written_by: "graphkeep 0.1.0", nodes: { a: { output_schema: schema } } },
    { format_version: 15, carl_version: "0.5.2", steps: [step] },
  ];
  for (const file of files) {
    const warnings = [];
    const graph = await gk.graphFromConfig(file, { onWarning: ({ hint }) => hint && warnings.push(hint) });
    assert.deepEqual(warnings, ["did you mean required?"]);
    await assert.rejects(gk.stringifyGraph(graph), /did you mean required/);
  }
  await issuesOf(gk.graphFromConfig({ ...files[0], written_by: "graphkeep 0.2.0" }));
});
