import assert from "node:assert/strict";
import { graphFromConfig, parseGraph, stringifyGraph } from "../../../../mod.ts";
import { runAuthored, trail } from "../../../../testdata/authored.ts";
import { assertRefused, issuesOf } from "../../../../testdata/refusals.ts";
import { readSource, validDocument } from "../../../io/read.ts";
import { parseText } from "../../../syntax/text.ts";
import { BUILT_IN_CATALOG } from "../../all.ts";

const RULES = `
ir_version: "1.0.0"
id: graph:gate
state_schema: {verdict: str, level: int, locked: bool}
tools: []
nodes: [{id: a, kind: echo}, {id: b, kind: halt}, {id: c, kind: halt}]
rules:
  - {id: up, when: {node: a, verdict: go, level: 2}, then: [{kind: goto, target: c}]}
  - {id: stop, when: {locked: yes}, then: [{kind: halt, reason: it is locked}]}`;

Deno.test("an IR rule needs all its fields, and a halt beats a goto", async () => {
  const after = async (inputs) => trail(await runAuthored(RULES, { inputs }));
  assert.equal(await after({ verdict: "go", level: 2 }), "a c");
  assert.equal(await after({ verdict: "go", level: 1 }), "a b");
  assert.equal(await after({ verdict: "go", level: 2, locked: true }), "a");
  assert.equal((await parseGraph(RULES)).name, "gate");
});

const WITH_CLASS = `ir_version: "1.0.0"
state_class: my.state:Fields
nodes:
  - id: a
    kind: template
    config: {template: "Hi {user}", out: log}`;
const withFields = (Fields) => ({ modules: { "my.state": { Fields } } });

Deno.test("a state_class stays a name until linking, and is then part of the graph", async () => {
  const options = withFields({ user: { type: "string", default: "Ada" }, log: { type: "list", update: "append" } });
  const document = validDocument(await readSource(parseText(WITH_CLASS), BUILT_IN_CATALOG));
  assert.equal(document.state, "my.state:Fields");
  const graph = await parseGraph(WITH_CLASS, options);
  assert.deepEqual(await graphFromConfig(document, options), graph);
  assert.deepEqual((await runAuthored(await stringifyGraph(graph))).state.log, ["Hi Ada"]);
});

Deno.test("a state_class that is missing or wrong is reported at its line", async () => {
  await assertRefused(parseGraph(WITH_CLASS), "missing_reference", "state_class", /^authoring: .*not registered/);
  await assertRefused(parseGraph(WITH_CLASS, withFields(class {})), "missing_reference", "state_class", /Export an/);
  await assertRefused(parseGraph(WITH_CLASS, withFields({ user: "txt" })), "invalid_value", "state_class", /txt/);
  const lacking = parseGraph(WITH_CLASS, withFields({ users: "list" }));
  await assertRefused(lacking, "missing_value", "nodes.0.config.template", /did you mean users/);
});

Deno.test("what IR can say and a lowered graph cannot is refused by name", async () => {
  const issues = await issuesOf(parseGraph(`ir_version: "2.0.0"
governance: [{pack: audit}]
nodes:
  - {id: a, kind: code, config: {input: messages, timeout_s: 0}}
  - {id: a, kind: echo}
  - {id: z, kind: echo}
rules:
  - {id: r1, when: {node: a}, then: [{kind: retry, target: a}]}
  - {id: r2, when: "(node-id (id a))", then: [{kind: halt}]}
  - {id: r3, when: {node: a}, then: [{kind: goto, target: b}]}
  - {id: r4, when: {node: a, mood: good}, then: [{kind: halt}]}
  - {id: r5, node_id: z, when: {node: a}, then: [{kind: goto, target: done}]}`));
  const expected = [
    /^1 ir_version .*version 1/,
    /^2 governance .*not supported/,
    /^4 nodes.0.config.timeout_s /,
    /^5 nodes.1.id .*taken/,
    /^8 rules.0.then.0.kind authoring: The action retry is not supported/,
    /^9 rules.1.when .*CLIPS/,
    /^10 rules.2.then.0.target .*No node is named b/,
    /^11 rules.3.when.mood .*field mood/,
    /^12 rules.4.node_id .*another node/,
    /^12 rules.4.then.0.target .*kind: halt/,
  ];
  assert.equal(issues.length, expected.length);
  issues.forEach(({ line, path, message }, at) => assert.match(`${line} ${path.join(".")} ${message}`, expected[at]));
});

Deno.test("a setting beside config, not in it, is reported once", async () => {
  const issues = await issuesOf(parseGraph("ir_version: 1.0.0\nnodes: [{id: a, kind: judge, rubric: r}]"));
  assert.deepEqual(issues.map(({ message }) => message), [
    "authoring: Unknown key rubric. A node's settings go under config",
  ]);
});
