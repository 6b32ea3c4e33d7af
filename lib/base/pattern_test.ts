import assert from "node:assert/strict";
import { linearPattern, withMatchLimit } from "./pattern.ts";

Deno.test("linearPattern() decides a pattern that backtracks, and declines one that it cannot express", async () => {
  const pattern = await linearPattern(/^(a+)+$/u);
  assert.deepEqual([pattern.test("a".repeat(5000)), pattern.test(`${"a".repeat(5000)}!`)], [true, false]);
  assert.equal((await linearPattern(/(?<!x)y/u)).test("xy"), false);
  for (const other of [/(?=a)a/u, /(a)\1/u]) assert.equal(await linearPattern(other), undefined);
});

Deno.test("withMatchLimit() ends a match that would take for ever", async () => {
  assert.equal(await withMatchLimit(() => /a/.test("a")), true);
  await assert.rejects(withMatchLimit(() => /^(a+)+$/.test(`${"a".repeat(60)}!`), "It", 0.05), /It was still matching/);
});
