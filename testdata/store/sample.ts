/** The frozen sample of version 1 of a store's tables. It stands for users' databases, so it is never edited. */
import assert from "node:assert/strict";
import { resumeRun } from "@graphkeep/graphkeep";
import { scriptedModel } from "@graphkeep/graphkeep/testing";
import sample from "./version-1.json" with { type: "json" };

/** Makes the sample's tables and rows. */
export function sampleStatements(database: "sqlite" | "postgres"): string {
  const literal = (value) => typeof value === "string" ? `'${value.replaceAll("'", "''")}'` : String(value);
  const inserts = Object.entries(sample.rows).flatMap(([table, rows]) =>
    rows.map((row) => `INSERT INTO ${table} (${Object.keys(row)}) VALUES (${Object.values(row).map(literal)});`)
  );
  return [...sample.tables[database], ...inserts].join("\n");
}

export async function checkSample(store) {
  const statuses = Object.fromEntries((await store.list()).map(({ id, status }) => [id, status]));
  assert.deepEqual(statuses, { one: "done", two: "done", three: "paused", killed: "interrupted", blotted: "done" });
  assert.deepEqual((await store.read("blotted")).inputs, { question: "Use [secret]" });
  const { inputs, steps } = await store.read("two");
  assert.deepEqual(inputs.when, new Date(0));
  const roles = steps[0].modelCalls[0].request.messages.map(({ role }) => role);
  assert.deepEqual(roles, ["user", "assistant", "tool", "assistant", "user"]);

  const [paid, heard] = [[], []];
  const options = {
    store,
    secrets: { PIN: "another-pin" },
    tools: { pay: ({ part }, { idempotencyKey }) => (paid.push([part, idempotencyKey]), "Paid") },
    model: scriptedModel(({ role }) => (heard.push(role), "Done")),
  };
  const { status, state } = await resumeRun("three", { ...options, answer: "yes" });
  const asked = state.messages.filter(({ role }) => role === "user").map(({ content }) => content);
  assert.deepEqual([status, asked, Object.keys(state.table).length], [
    "done",
    ["one", "two", "three [secret PIN]"],
    20,
  ]);
  assert.deepEqual([await store.readThread("chat"), heard], [{ messages: state.messages, table: state.table }, []]);

  // Its first call had finished, and its second was in flight.
  assert.equal((await resumeRun("killed", options)).status, "paused");
  assert.deepEqual([paid, heard], [[[2, sample.keyInFlight]], ["tool"]]);
  assert.equal(await store.delete({}), 5);
  await store.close();
}
