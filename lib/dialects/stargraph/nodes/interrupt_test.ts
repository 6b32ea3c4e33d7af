import assert from "node:assert/strict";
import { parseGraph, parseResult, resumeGraph, runGraph, stringifyResult } from "../../../../mod.ts";
import { runAuthored, trail } from "../../../../testdata/authored.ts";

function asking(route, config = "") {
  return `
state: {plan: {default: Paint it}, verdict: {type: str, route: true}}
nodes: {ask: {kind: interrupt, prompt: Go on?, ${config}}, act: {kind: halt}, other: {kind: halt}}
routes: {${route && `ask: ${route}`}}`;
}

Deno.test("an interrupt pauses, and the answer reaches the state of the resumed run", async () => {
  const graph = await parseGraph(asking("", "show: [plan], interrupt_payload: {risk: low}"));
  const paused = await runGraph(graph);
  const [{ prompt, payload }] = paused.questions;
  assert.deepEqual([paused.status, prompt, payload], ["paused", "plan:\nPaint it\n\nGo on?", { risk: "low" }]);
  const result = await resumeGraph(graph, await parseResult(await stringifyResult(paused)), { answer: "Yes!" });
  assert.deepEqual([trail(result), result.state.response, result.state.verdict], ["ask act", "Yes!", "approved"]);
});

Deno.test("an answer takes its route, and a denial that has none ends the run", async () => {
  const cases = [
    ["", "no", "ask"],
    ["", "yes, but not today", "ask"],
    ["", "", "ask"],
    ["", false, "ask"],
    ["", { approved: true }, "ask act"],
    ["", { answer: "y" }, "ask act"],
    ["other", "yes", "ask other"],
    ["other", "no", "ask"],
    ["{yes: other}", "approve", "ask other"],
    ["{yes: other}", "no", "ask"],
    ["{approve: act, reject: other}", "No, too risky", "ask other"],
    ["{pass: act, fail: other}", false, "ask other"],
    ["{ship: act, Needs Work: other}", "needs work", "ask other"],
    ["{ship: act, Needs Work: other}", "shp", "ask"],
    ['{yes: act, "*": other}', "no", "ask other"],
    ['{edit: other, "*": act}', "no", "ask"],
    ['{yes: act, edit: other, "*": act}', "no", "ask"],
    ["", { answer: "yes", approved: false }, "ask"],
    ["{discard: act, publish: other}", "yes", "ask"],
    ["{discard: act, approve: other}", "yes", "ask other"],
    ["{edit: other}", "yes", "ask act"],
    ["{approve: other}", "yes", "ask other", "out: verdict"],
    ["", "no", "ask act", "expects: text"],
    ["", { approved: false }, "ask", "expects: text"],
    ["{yes: act}", "no", "ask", "expects: text"],
  ];
  for (const [route, answer, expected, config] of cases) {
    const result = await runAuthored(asking(route, config), { onQuestion: () => answer });
    assert.deepEqual([result.status, trail(result)], ["done", expected], `${route} ${JSON.stringify(answer)}`);
  }
});

Deno.test("a mistyped choice is asked for again", async () => {
  const answers = ["shp", "ship"];
  const result = await runAuthored(asking("{edit: act, ship: other}"), { onQuestion: () => answers.shift() });
  assert.equal(trail(result), "ask other");
  assert.equal(result.steps[0].questions[1].prompt, "Go on? (edit / ship)");
});

Deno.test("a question that expects text, or has a form, takes any answer", async () => {
  const text = await runAuthored(asking("", "expects: text, out: city"), { onQuestion: () => "Oslo" });
  assert.deepEqual([trail(text), text.state.city], ["ask act", "Oslo"]);
  const form = await runAuthored(asking("", "interrupt_payload: {open_questions: [{slot: city, prompt: Where?}]}"), {
    onQuestion: () => ({ slot_answers: { city: "Oslo" } }),
  });
  assert.deepEqual([trail(form), form.state.response], ["ask act", { city: "Oslo" }]);
});

Deno.test("a timeout fails the run, or goes where on_timeout says", async () => {
  const onQuestion = () => new Promise(() => {});
  const failed = await runAuthored(asking("", "timeout: 0.01"), { onQuestion });
  assert.match(failed.error.message, /No answer came/);
  const routed = await runAuthored(asking("act", "timeout: PT0.01S, on_timeout: 'goto:other'"), { onQuestion });
  assert.equal(trail(routed), "ask other");
});

Deno.test("no edge that ignores the answer is taken after a denial", async () => {
  const native =
    `{version: 2, entry: ask, nodes: {ask: {type: std.interrupt, prompt: p, default_next: act}, act: {type: std.pass}}}`;
  const ir = `
ir_version: 1.0.0
state_schema: {level: int}
nodes: [{id: ask, kind: interrupt, config: {prompt: p}}, {id: act, kind: echo}]
rules: [{id: r, when: {node: ask, level: 0}, then: [{kind: goto, target: act}]}]`;
  for (const text of [native, ir]) {
    assert.equal(trail(await runAuthored(text, { onQuestion: () => "no" })), "ask");
    assert.equal(trail(await runAuthored(text, { onQuestion: () => "yes" })), "ask act");
  }
});
