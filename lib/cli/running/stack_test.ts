import assert from "node:assert/strict";
import { graphkeep } from "../../../testdata/command.ts";
import { testFolder } from "../../../testdata/test_folder.ts";

Deno.test("--stack shows where a failed run's error was thrown, with its causes and without secrets", async () => {
  using folder = testFolder({
    "graph.json": JSON.stringify({
      version: 2,
      entry: "pay",
      nodes: { pay: { type: "function", run: "./steps.ts:pay" } },
    }),
    "steps.ts": `export function pay() {
      throw new RangeError("Declined", { cause: new Error("Sent hunter2-41-key") });
    }`,
  });
  const args = ["run", folder.path("graph.json"), "--module", folder.path("steps.ts"), "--secret", "KEY"];
  const env = { KEY: "hunter2-41-key" };
  const { code, stderr } = await graphkeep([...args, "--stack"], { env });
  assert.equal(code, 1, stderr);
  assert.match(stderr, /RangeError: Declined\n\s+at .*steps\.ts:2[^]*Caused by: Error: Sent \[secret KEY\]/);
  assert.doesNotMatch((await graphkeep(args, { env })).stderr, /steps\.ts:2/);
});
