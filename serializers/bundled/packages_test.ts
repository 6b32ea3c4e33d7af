import assert from "node:assert/strict";
import { distance } from "fastest-levenshtein";
import { analyze } from "eslint-scope";
import * as yaml from "js-yaml";
import { z } from "zod";
import { assertFaithful, loaded, saved } from "../../testdata/closures/copy.ts";
import * as settings from "../../testdata/closures/support/settings.mjs";
import { LIMIT, model, Open, Registered, useModel } from "../../testdata/closures/support/settings.mjs";
import { issuesOf } from "../../testdata/refusals.ts";
import { testFolder } from "../../testdata/test_folder.ts";
import * as zod from "zod";

const refusalOf = async (fn, options?) => (await issuesOf(saved(fn, options)))[0].message;

Deno.test("bundledSource() bundles ES and CommonJS packages from Deno's cache, with their dependencies", async () => {
  const program = { type: "Program", body: [], range: [0, 0] };
  const text = await assertFaithful(() => [distance("abc", "abd"), yaml.load("a: 1"), analyze(program).scopes.length]);
  assert.equal(text.match(/"bundle": ?\d/g).filter((index) => !index.endsWith("0")).length, 0);
  assert.ok(!text.includes(new URL("../..", import.meta.resolve("js-yaml")).pathname));
});

Deno.test("bundledSource() bundles from node_modules, leaves unused code out and asks for reducers", async () => {
  using folder = testFolder({
    "node_modules/money/package.json": '{ "name": "money", "version": "1.0.0", "type": "module" }',
    "node_modules/money/index.js": `
      export class Money { #cents; constructor(cents) { this.#cents = cents; } get cents() { return this.#cents; }
        add(n) { this.#cents += n; } }
      export const times = (k) => (n) => n * k;
      let serial = 0;
      export const counter = () => () => ++serial;
      export const unused = () => "UNUSED_CODE";`,
    "node_modules/money/located.js": "export const folder = () => import.meta.dirname;",
    "node_modules/old/package.json": '{ "name": "old", "version": "2.0.0" }',
    "node_modules/old/index.cjs": `const { sep } = require("path"); const data = require("./data.json");
      module.exports = { slash: () => sep + data.n };`,
    "node_modules/old/data.json": '{ "n": 1 }',
    "main.mjs": `import old from "./node_modules/old/index.cjs";
      export * from "./node_modules/money/index.js";
      export * from "./node_modules/money/located.js";
      export const slash = () => old.slash();`,
    "call.mjs": `import { unused as reset } from "./node_modules/money/index.js";\nreset();`,
    "setup.mjs": `import old from "./node_modules/old/index.cjs";\nold.mode = "loud";`,
  });
  const { Money, times, counter, slash, folder: located } = await import(`file://${folder.path("main.mjs")}`);
  const [price, triple] = [new Money(5), times(3)];
  const subject = () => [price.cents, price instanceof Money, triple(2), slash()];
  assert.match(await refusalOf(subject), /^Variable price is a Money that a package made.*reducers/);

  const reducers = [
    (value) => value instanceof Money ? { rebuild: (n) => new Money(n), args: [value.cents] } : undefined,
  ];
  const text = await assertFaithful(subject, { reducers });
  assert.ok(!text.includes("UNUSED_CODE") && !text.includes(folder.path()));

  const spend = await loaded(await saved(() => price.add(1), { reducers }));
  spend();
  assert.match(await refusalOf(spend), /changed since it was loaded/);
  assert.match(await refusalOf(counter()), /Variable serial is a package's own state/);
  assert.match(await refusalOf(() => located()), /cannot be bundled \(it looks for files in its own folder\)/);
  await import(`file://${folder.path("setup.mjs")}`);
  assert.match(await refusalOf(slash), /a package that old\.mode in setup\.mjs sets up/);
  await import(`file://${folder.path("call.mjs")}`);
  assert.match(await refusalOf(() => times(2)), /a package that reset in call\.mjs sets up/);
});

Deno.test("bundledSource() takes registered modules by name", async () => {
  const modules = { settings };
  const open = new Open(1);
  const text = await saved(() => [useModel("large"), model, LIMIT, open instanceof Open, open.n], { modules });
  assert.ok(!text.includes("small"));
  assert.deepEqual((await loaded(text, { modules }))(), [undefined, "large", 3, true, 1]);
  assert.equal(model, "large");
  assert.equal(await saved(await loaded(text, { modules }), { modules }), text);
  assert.match((await issuesOf(loaded(text)))[0].message, /settings/);
  assert.match(
    (await issuesOf(loaded(text, { modules: { settings: {} } })))[0].message,
    /the module settings does not have/,
  );

  const hidden = new Registered();
  assert.match(await refusalOf(() => hidden, { modules }), /private fields that only its constructor can set/);
  const tabled = new settings.Tabled();
  assert.match(await refusalOf(() => tabled, { modules }), /private fields that only its constructor can set/);
  assert.match(
    await refusalOf(settings.makeTicker(), { modules }),
    /Variable ticks is shared with the registered function/,
  );
  assert.match(await refusalOf(settings.makeReader(), { modules }), /Variable seen is shared with the registered/);
  assert.equal((await loaded(await saved(settings.makePricer(), { modules })))("search"), 2);
});

Deno.test("bundledSource() follows import() to a package or a registered module", async () => {
  await assertFaithful(async () => (await import("stemmer")).stemmer("running"));
  const modules = { settings };
  const text = await saved(() => import("../../testdata/closures/support/settings.mjs"), { modules });
  assert.equal(await (await loaded(text, { modules }))(), settings);
});

Deno.test("bundledSource() leaves out the exports of a namespace that no function uses", async () => {
  assert.ok(!(await saved(() => settings.LIMIT)).includes("UNUSED_EXPORT"));
});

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
  return {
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
      schema.description,
    ]);
}

Deno.test("bundledSource() keeps all that a zod schema does", async () => {
  await assertFaithful(exercise(schemas()));
});

Deno.test("bundledSource() bundles nothing for zod when zod is registered", async () => {
  const text = await assertFaithful(exercise(schemas()), { modules: { zod } });
  assert.ok(!text.includes("bundles"));
});

Deno.test("bundledSource() copies a function that builds a zod schema", async () => {
  await assertFaithful(() => z.object({ n: z.coerce.number() }).safeParse({ n: "x" }).error.message);
});
