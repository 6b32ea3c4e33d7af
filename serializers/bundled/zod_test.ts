import assert from "node:assert/strict";
import { z } from "zod";
import * as zod from "zod";
import { assertFaithful, loaded, saved } from "../../testdata/closures/copy.ts";

function schemas() {
  let serial = 0;
  class Point {}
  const Tree = z.object({
    name: z.string(),
    get children() {
      return z.array(Tree).optional();
    },
  });
  const Used = z.object({
    get next() {
      return Used.nullable();
    },
  });
  Used.parse({ next: null });
  const List = z.lazy(() => z.union([z.number(), z.array(List)]));
  const Base = z.object({
    zebra: z.string().trim().toLowerCase().min(2, "Too short").describe("An animal"),
    apple: z.int(),
  });
  const Marked = Object.assign(z.string(), { note: "mine" });
  return {
    marked: [Marked, "a"],
    described: [Base.describe("Base"), { zebra: " AB ", apple: 1 }, { zebra: "a", apple: 1.5 }],
    derived: [Base.extend({ more: z.email() }).partial({ apple: true }).omit({ zebra: true }).strict(), {
      more: "a@b.co",
    }, { x: 1 }],
    refined: [
      z.number().refine((n) => n > 1, { message: "Small" }).superRefine((n, context) => {
        if (n % 2) context.addIssue({ code: "custom", message: "Odd" });
      }).check((payload) => void (payload.value === 4 && payload.issues.push({ code: "custom", input: 4 }))),
      1,
      2,
      4,
    ],
    transformed: [z.preprocess(String, z.string().transform((text) => text.length).pipe(z.number().max(2))), 12, 123],
    defaults: [
      z.object({ id: z.number().default(() => ++serial), tags: z.array(z.string()).default([]), n: z.int().catch(7) }),
      { n: "x" },
    ],
    union: [z.discriminatedUnion("k", [z.object({ k: z.literal("a") }), z.object({ k: z.enum(["b", "c"]) })]), {
      k: "c",
    }, {}],
    recursive: [z.tuple([Tree, Used, List]), [{ name: "a", children: [{ name: 1 }] }, { next: { next: null } }, [1, [
      2,
    ]]]],
    formats: [z.record(z.string().regex(/^a/), z.union([z.iso.date(), z.url(), z.coerce.number()])), {
      a: "2020-01-01",
      ab: "1",
    }, { b: 1 }],
    instance: [z.instanceof(Point), new Point(), 1],
    named: [z.object({ a: z.string().meta({ id: "Named", title: "T" }).min(1) }), { a: "" }],
  };
}

function exercise(cases) {
  return () =>
    Object.values(cases).map(([schema, ...inputs]) => [
      inputs.map((input) => JSON.stringify(schema.safeParse(input), (_, value) => value?.issues ?? value)),
      JSON.stringify(schema.toJSONSchema({ io: "input", unrepresentable: "any" })),
      [schema.description, schema.note],
    ]);
}

Deno.test("bundledSource() keeps all that a zod schema does", async () => {
  await assertFaithful(exercise(schemas()));
});

Deno.test("bundledSource() bundles nothing for zod when zod is registered", async () => {
  const text = await assertFaithful(exercise(schemas()), { modules: { zod } });
  assert.ok(!text.includes("licences"));
});

Deno.test("bundledSource() copies a function that builds a zod schema", async () => {
  await assertFaithful(() => z.object({ n: z.coerce.number() }).safeParse({ n: "x" }).error.message);
});

Deno.test('bundledSource({ packages: "import" }) writes a schema in a few kB, with the process\'s own classes', async () => {
  await assertFaithful(exercise(schemas()), { packages: "import" });
  const City = z.object({ name: z.string().min(1).describe("Its name"), size: z.number() });
  const text = await saved(() => City, { packages: "import" });
  assert.ok(text.length < 6000 && /"zod@4[\d.]+": \{\}/.test(text));
  assert.equal((await loaded(text))().constructor, z.ZodObject);
});

Deno.test("bundledSource() gives the loading process's zod the descriptions of a copied schema", async () => {
  const City = z.string().describe("Its name");
  assert.equal(z.toJSONSchema((await loaded(await saved(() => City)))()).description, "Its name");
});

Deno.test("bundledSource() keeps what zod's registries say", async () => {
  const notes = z.registry();
  const Short = z.string().register(notes, { unit: "words" }).max(3);
  z.number().meta({ id: "Unreached" });
  for (const packages of ["bundle", "import"]) {
    const copy = await loaded(await saved(() => notes.get(Short), { packages }));
    assert.deepEqual(copy(), { unit: "words" });
  }
  assert.match(await saved(() => z.toJSONSchema(z.globalRegistry), { packages: "import" }), /Unreached/);
});
