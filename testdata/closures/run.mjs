// Runs the cases with an installed Graphkeep, and prints those that fail. An argument picks cases by name.
import assert from "node:assert/strict";
import process from "node:process";
import { assertFaithful, refusalOf } from "./copy.mjs";
import { classes, functions, modules, scopes, values } from "./faithful.mjs";
import { refused } from "./refused.mjs";

const checks = [
  ...Object.entries({ ...scopes, ...modules, ...functions, ...classes, ...values })
    .map(([name, make]) => [name, () => assertFaithful(make())]),
  ...Object.entries(refused).map(([name, [message, make]]) => [name, async () => assert.match(await refusalOf(make()), message)]),
].filter(([name]) => new RegExp(process.argv[2] ?? "").test(name));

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
