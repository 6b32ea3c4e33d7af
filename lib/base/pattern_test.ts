import assert from "node:assert/strict";
import { linearPattern, withMatchLimit } from "./pattern.ts";

Deno.test("linearPattern() decides a pattern that backtracks, and declines one that it cannot express", async () => {
  const pattern = await linearPattern(/^(a+)+$/u);
  assert.deepEqual([pattern.test("a".repeat(5000)), pattern.test(`${"a".repeat(5000)}!`)], [true, false]);
  assert.equal((await linearPattern(/(?<!x)y/u)).test("xy"), false);
  for (const other of [/(?=a)a/u, /(a)\1/u]) assert.equal(await linearPattern(other), undefined);
});

Deno.test("withMatchLimit() ends many slow matches as it ends one, and fails no quick one for it", async () => {
  const slow = () => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 300);
  let count = 0;
  await assert.rejects(async () => {
    for (; count < 20; count++) await withMatchLimit(slow, "It");
  }, /It was still matching/);
  assert.ok(count <= 7);
  assert.equal(await withMatchLimit(() => /a/.test("a")), true);
});
