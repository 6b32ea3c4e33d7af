import assert from "node:assert/strict";
import { END, humanNode, parseGraph, resumeGraph, runGraph, stringifyGraph } from "../../mod.ts";
import { bundledSource } from "../../serializers/bundled_source.ts";
import { assertRefused } from "../../testdata/refusals.ts";
import { fail, logging, stored } from "../../testdata/runs.ts";

/** A function of exactly this text. */
const code = (text) => (0, eval)(`(${text})`);

function gated(condition) {
  return logging("ship").addNode(humanNode("ask", { onApprove: "ship" })).when("ship", END, condition).setEntry("ask");
}

async function resumeOn(before, after) {
  return await resumeGraph(after, await stored(await runGraph(before)), { answer: "yes" });
}

Deno.test("a paused run is refused on another function of the same name", async () => {
  const pairs = [
    ["(r, s) => s.total < 100", "(r, s) => s.total < 1000"],
    ["function fits(s) { return s.a && (s.b || s.c) }", "function fits(s) { return (s.a && s.b) || s.c }"],
    ["(s) => s.url === 'http://a b'", "(s) => s.url === 'http://a  b'"],
  ];
  for (const [before, after] of pairs) {
    const resuming = resumeOn(gated(code(before)), gated(code(after)));
    await assertRefused(resuming, "invalid_value", "edges.0.condition.ref", /ship -> __end__\) has changed/);
  }
  const routed = (router) => gated(() => false).addRouter("ship", router, ["ask", END]);
  await assertRefused(resumeOn(routed(() => END), routed(() => "ask")), "invalid_value", "edges.1.router", /changed/);
});

Deno.test("comments and formatting in a function are no change", async () => {
  const before = code("s=>{return ['a',s].length>1}");
  const after = code(`(s) => {\n  // It's new\n  return [\n "a", /* and */ s,\n ].length > 1;\n}`);
  assert.equal((await resumeOn(gated(before), gated(after))).status, "done");
});

Deno.test("a paused run resumes on a copy whose functions bundling rewrote", async () => {
  let check = () => true;
  const replace = () => (check = () => false);
  const key = "computed";
  function reassigned() {
    return typeof reassigned;
  }
  const first = reassigned;
  // deno-lint-ignore no-func-assign
  reassigned = 1;
  const conditions = [
    () => check() || replace(),
    () => import.meta.main !== 1,
    { [key]() {} }[key],
    first,
    (function () {
      return () => arguments.length === 0;
    })(),
  ];
  for (const condition of conditions) {
    const io = { serializer: bundledSource() };
    const copy = await parseGraph(await stringifyGraph(gated(condition), io), io);
    assert.equal((await resumeOn(gated(condition), copy)).status, "done");
    assert.equal((await resumeOn(copy, gated(condition))).status, "done");
  }
});

Deno.test("a failed run resumes with a function mended, and on no other change", async () => {
  const failed = await stored(await runGraph(logging({ work: () => fail() })));
  const mended = logging({ work: () => ({ log: ["mended"] }) });
  assert.deepEqual((await resumeGraph(mended, failed)).state.log, ["mended"]);
  await assertRefused(resumeGraph(mended.addEdge("work", END), failed), "invalid_value", "edges.0", /was added/);
});
