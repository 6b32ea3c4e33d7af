import assert from "node:assert/strict";
import { warningsOf } from "../../../../testdata/authored.ts";

const STATE = "state: {text: str, verdict: {type: str, route: true}}";
const warnings = (nodes, routes = "") =>
  warningsOf(`${STATE}\nnodes: {${nodes}}\nroutes: {${routes}}`, { tools: { t() {} } });

Deno.test("a branch that runs on into another gets a warning", async () => {
  const nodes = "a: {kind: echo}, b: {kind: echo}, c: {kind: echo}";
  assert.match((await warnings(nodes, "a: {x: b, y: c}")).join(), /b runs on into c/);
  assert.deepEqual(await warnings(nodes, "a: {x: b, y: c}, b: c"), []);
});

Deno.test("routes on a node whose answer is no verdict get a warning", async () => {
  const reason = "a: {kind: reason, input: text}";
  const judge = "j: {kind: judge, input: text, rubric: r}";
  assert.match((await warnings(reason, "a: {yes: done}")).join(), /a does not write verdict.*classify/);
  assert.match((await warnings(`${judge}, a: {kind: human}`, "a: {yes: done}")).join(), /kind: interrupt/);
  assert.deepEqual(await warnings(`${judge}, ${reason}`, "a: {pass: done}"), []);
});

Deno.test("a {field} outside a template gets a warning, and other braces none", async () => {
  const cases = [
    ['{kind: judge, input: text, rubric: "Answers {text}"}', /template node/],
    ['{kind: interrupt, prompt: "Send {text}?"}', /under show/],
    ['{kind: tool, tool: t, static: {q: "{text}"}}', /under inputs/],
  ];
  for (const [node, fix] of cases) {
    assert.match((await warnings(`a: ${node}`)).join(), fix);
    assert.deepEqual(await warnings(`a: ${node.replace("{text}", "{other}")}`), []);
  }
});
