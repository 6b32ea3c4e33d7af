import assert from "node:assert/strict";
import { z } from "zod";
import { checkSchema, jsonSchemaOf } from "./schema.ts";

Deno.test("checkSchema() names each place that breaks a JSON Schema, and leaves the schema alone", async () => {
  const schema = Object.freeze({
    $defs: { size: { type: "integer", minimum: 1 } },
    properties: { größe: { $ref: "#/$defs/size" }, tags: { items: { type: "string" } } },
  });
  assert.deepEqual(await checkSchema(schema, { größe: 1 }), { value: { größe: 1 } });
  assert.match((await checkSchema(schema, { größe: 0, tags: ["a", 2] })).problem, /^größe: .*; tags\/1: /);
  assert.match((await checkSchema(schema, { größe: 1n })).problem, /not JSON data/);
});

Deno.test("checkSchema() throws for a JSON Schema that is broken", async () => {
  for (const schema of [{ $ref: "#/nowhere" }, { pattern: "(" }]) {
    await assert.rejects(checkSchema(schema, "text"), /JSON Schema cannot be used/);
  }
});

Deno.test("a JSON Schema that zod generated acts as it will once it is saved and loaded", async () => {
  const generated = z.toJSONSchema(z.object({ n: z.number().default(1) }), { io: "input" });
  assert.deepEqual(await checkSchema(generated, {}), { value: {} });
});

Deno.test("jsonSchemaOf() leaves open what JSON Schema cannot say", async () => {
  assert.deepEqual((await jsonSchemaOf(z.object({ when: z.coerce.date() }))).required, ["when"]);
  assert.equal(
    await jsonSchemaOf({ "~standard": { version: 1, vendor: "mine", validate: (value) => ({ value }) } }),
    undefined,
  );
});
