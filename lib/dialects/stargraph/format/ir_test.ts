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

const withRules = (...rules) =>
  JSON.stringify({
    ir_version: "1.0.0",
    state_schema: { verdict: "str", mood: "str" },
    nodes: [{ id: "a", kind: "echo" }, { id: "b", kind: "halt" }, { id: "c", kind: "halt" }, { id: "d", kind: "echo" }],
    rules: rules.map(([when, target = "c"], at) => ({ id: `r${at}`, when, then: [{ kind: "goto", target }] })),
  });

Deno.test("a CLIPS condition holds when its node has run and its fields have its words", async () => {
  const inputs = { verdict: "go", mood: 'so "good"' };
  const cases = {
    "(initial-fact)": true,
    "?n <- (node-id (id a))": true,
    "(node-id (id d))": false,
    "(node-id (id ?))": true,
    "(initial-fact) (node-id (id d))": false,
    '(node-id (id d | a)) ; either\n(verdict (value "stop" | "go"))': true,
    '(node-id (id a)) (verdict (value "stop"))': false,
    '(state (verdict go) (mood "so \\"good\\""))': true,
    '(and (verdict (value "go")) (mood (value "bad")))': false,
    '(or (verdict (value "go")) (mood (value "bad")))': true,
  };
  for (const [when, holds] of Object.entries(cases)) {
    assert.equal(trail(await runAuthored(withRules([when]), { inputs })), holds ? "a c" : "a b", when);
  }
});

Deno.test("a CLIPS condition that no edge can say is refused, with the part at fault", async () => {
  const cases = {
    "(level (value ?v&:(> ?v 3)))": /the variable \?v/,
    '(verdict (value ~"go"))': /~ is not supported/,
    "(test (> 2 1))": /\(test\) is not supported/,
    "(stargraph-tool-result (tool_id x))": /the slot tool_id/,
    "(node-id (id a)": /lacks a \)/,
    '(verdict (value "go))': /stray "/,
    "(node-id (id a)) (node-id (id b))": /never hold/,
    "(node-id (id nowhere))": /No node is named nowhere/,
    '(verdcit (value "go"))': /did you mean verdict/,
    ["(".repeat(5000)]: /nesting/,
    [Array.from({ length: 40 }, (_, at) => `(f${at} (value x | y))`).join("")]: /over 100 choices/,
  };
  for (const [when, message] of Object.entries(cases)) {
    const issues = await issuesOf(parseGraph(withRules([when])));
    assert.deepEqual(issues.map(({ path }) => path.slice(0, 3).join(".")), ["rules.0.when"], when);
    assert.match(issues[0].message, message);
  }
});

Deno.test("(initial-fact) is refused where the first node's later runs would go another way", async () => {
  const back = ["(node-id (id d))", "a"];
  await assertRefused(parseGraph(withRules(["(initial-fact)", "d"], back)), "invalid_value", "rules.0.when", /once/);
  assert.equal(trail(await runAuthored(withRules(["(initial-fact)", "b"], back))), "a b");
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
  - {id: r2, when: "(not (node-id (id a)))", then: [{kind: halt}]}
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
