import * as fc from "fast-check";
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { quote } from "./shell.ts";
import { printable } from "./terminal.ts";

Deno.test("quote() gives words that a shell reads back as they were, after printing", async () => {
  const unit = fc.constantFrom(..."a1 '\"\\$`!*?~#=&;|<>(){}[]%-é答\n\t\r\x1b\x7f\u009b");
  const words = await Array.fromAsync(await fc.sample(fc.string({ unit, maxLength: 6 }), { seed: 5, numRuns: 2000 }));
  const script = printable(`printf '%s\\0' ${words.map(quote).join(" ")}`);
  assert.deepEqual(execFileSync("bash", ["-c", script], { encoding: "utf8" }).split("\0").slice(0, -1), words);
});
