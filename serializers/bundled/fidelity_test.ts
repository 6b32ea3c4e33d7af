import assert from "node:assert/strict";
import { assertFaithful, saved } from "../../testdata/closures/copy.ts";
import { deno, refusedOnDeno } from "../../testdata/closures/deno.mjs";
import { classes, functions, modules, scopes, values } from "../../testdata/closures/faithful.mjs";
import { refused } from "../../testdata/closures/refused.mjs";
import { typescript } from "../../testdata/closures/typescript.ts";
import { issuesOf } from "../../testdata/refusals.ts";

for (const [kind, cases] of Object.entries({ scopes, modules, functions, classes, values, typescript, deno })) {
  for (const [name, make] of Object.entries(cases)) {
    Deno.test(`bundledSource() copies ${kind}: ${name}`, async () => void await assertFaithful(make()));
  }
}

for (const [name, [message, make]] of Object.entries({ ...refused, ...refusedOnDeno })) {
  Deno.test(`bundledSource() refuses ${name}`, async () => {
    const [issue] = await issuesOf(saved(make()));
    assert.match(issue.message, message);
  });
}
