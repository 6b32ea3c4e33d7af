// Runs the cases with an installed Graphkeep, and prints those that fail. The argument `1/3` runs the second third.
import assert from "node:assert/strict";
import process from "node:process";
import { assertFaithful, refusalOf } from "./copy.mjs";
import { classes, functions, modules, scopes, values } from "./faithful.mjs";
import { refused } from "./refused.mjs";

const [share, shares] = (process.argv[2] ?? "0/1").split("/").map(Number);
// In a CommonJS project tsx runs the cases in sloppy mode, where a few of them cannot be copied.
const isSloppy = (function () { return this !== undefined; })();
const unlessSloppy = (error) => { if (!isSloppy || !/sloppy-mode|may not be strict/.test(error.message)) throw error; };
const checks = [
  ...Object.entries({ ...scopes, ...modules, ...functions, ...classes, ...values })
    .map(([name, make]) => [name, () => assertFaithful(make()).catch(unlessSloppy)]),
  ...Object.entries(refused).map(([name, [message, make]]) => [name, async () => assert.match(await refusalOf(make()), message)]),
].filter((_, index) => index % shares === share);

async function main() {
  for (const [name, check] of checks) {
    await check().catch((error) => {
      console.log(`${name}: ${error.message.slice(0, 600)}`);
      process.exitCode = 1;
    });
  }
  console.log(`${checks.length} cases`);
}

main();
