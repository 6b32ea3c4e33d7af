import assert from "node:assert/strict";
import { wait } from "../../testdata/runs.ts";
import { checkSchema } from "./schema.ts";

const NEAR_MISS = `${"a".repeat(60)}!`;

Deno.test("a pattern that would backtrack gives its answer, wherever it stands", async () => {
  const pattern = "^(a+)+$";
  const cases = [
    [{ pattern }, (text) => text],
    [{ pattern, format: "uri-reference", allOf: [{ minLength: 1 }] }, (text) => text],
    [{ propertyNames: { $ref: "#/$defs/a" }, $defs: { a: { pattern } } }, (text) => ({ [text]: 1 })],
    [{ items: { not: { not: { pattern } } } }, (text) => [text]],
  ];
  for (const [schema, holding] of cases) {
    assert.equal((await checkSchema(schema, holding("aaa"))).problem, undefined);
    assert.match((await checkSchema(schema, holding(NEAR_MISS))).problem, /does not match pattern|"not"/);
  }
  assert.match((await checkSchema({ pattern: "^(?!b)" }, "b")).problem, /does not match pattern/);
});

Deno.test("what no linear matcher can decide is given up after two seconds", async () => {
  const $defs = { d40: {} };
  for (let n = 0; n < 40; n++) $defs[`d${n}`] = { allOf: Array(2).fill({ $ref: `#/$defs/d${n + 1}` }) };
  for (
    const [schema, value] of [[{ $ref: "#/$defs/d0", $defs }, 1], [{ patternProperties: { "^(?=(a+)+$)": {} } }, {
      [NEAR_MISS]: 1,
    }]]
  ) {
    await assert.rejects(checkSchema(schema, value), /cannot be used: The schema was still matching/);
    await wait(5);
  }
  await assert.rejects(checkSchema({ $ref: "#" }, 1), /cannot be used/);
});

Deno.test("OpenAPI's nullable and exclusive bounds are checked", async () => {
  const above = { minimum: 5, exclusiveMinimum: true };
  assert.deepEqual([(await checkSchema(above, 5)).value, (await checkSchema(above, 6)).value], [undefined, 6]);
  assert.deepEqual(await checkSchema({ type: "string", enum: ["a"], nullable: true }, null), { value: null });
});

Deno.test("the url format is decided at once, however long the host's name", async () => {
  const problemOf = async (text) => (await checkSchema({ format: "url" }, text)).problem;
  assert.equal(await problemOf(`https://${"a".repeat(60)}.example?q=1`), undefined);
  for (const text of [`https://${"a".repeat(60)}^`, "https://a.example/b c", "a.example", "mailto:a@b.example"]) {
    assert.match(await problemOf(text), /does not match format/);
  }
});
