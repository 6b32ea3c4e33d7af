import assert from "node:assert/strict";
import { Graph, runGraph, stdTemplateNode } from "../../../../mod.ts";

const inputs = { a: "x", n: 1234.5, i: -42, list: ["a", null], on: true, sly: "{a} }}", score: "0.5", név: "é" };

function run(template) {
  return runGraph(new Graph().addNode(stdTemplateNode("t", { template, out: "text" })).setEntry("t"), { inputs });
}

Deno.test("a template fills fields once, and leaves JSON as typed", async () => {
  const cases = [
    ["{a}{a} {név}", "xx é"],
    ["{list} {on} {n}", '["a",null] true 1234.5'],
    ["{sly}", "{a} }}"],
    ["{{a}} {{{a}}}", "{a} {x}"],
    ['{"p": {"q": 1}} {} [{}]', '{"p": {"q": 1}} {} [{}]'],
    ['{"p": {"q": {i}}}', '{"p": {"q": -42}}'],
    ['{"p":"{a}","q":{a!r}}', '{"p":"x","q":"x"}'],
    ['{{"p": {{"q": {i}}}}}', '{"p": {"q": -42}}'],
    ['{{"p": {"q": 1}}}', '{"p": {"q": 1}}'],
    ["{p: 1} }} { a }", "{p: 1} }} { a }"],
    ["{név!a} {a!s}", '"\\u00e9" x'],
    ["{a:>3}|{a:*^4}|{a:3}|{sly:.2}", "  x|*x**|x  |{a"],
    ["{n:,.2f} {i:06d} {n:+.1e} {score:.0%} {i:x} {i:5}", "1,234.50 -00042 +1.2e+03 50% -2a   -42"],
  ];
  for (const [template, expected] of cases) assert.equal((await run(template)).state.text, expected, template);
});

Deno.test("what looks like a field and is none is refused when the node is made", () => {
  for (const template of ["{0}", "{a.b}", "{a[0]}", "{a-b}", "{a!z}", "{a:.2z}", "Hi {a", "{a:99999999}"]) {
    assert.throws(() => run(template), /nodes.t.template: \{/, template);
  }
});

Deno.test("a missing field, or a format that does not suit, fails the run", async () => {
  assert.match((await run("{lsit}")).error.message, /no field lsit.*did you mean list/);
  assert.match((await run("{constructor}")).error.message, /no field constructor/);
  assert.match((await run("{a:.2f}")).error.message, /does not suit/);
});
