import assert from "node:assert/strict";
import * as fc from "fast-check";
import { loaded, saved } from "../../testdata/closures/copy.ts";

// Few names and few values, so that shadowing is common and different scopes often look alike.
const name = fc.constantFrom("a", "b", "c");
const initial = fc.constantFrom("0", "0", "1", '"s"', "[]", "({ n: 0 })", "new Map()");
const action = fc.oneof(
  name,
  name.map((x) => `(${x} = bump(${x}))`),
  fc.tuple(name, name).map(([x, y]) => `(${x} = ${y})`),
  fc.tuple(name, name).map(([x, y]) => `${x} === ${y}`),
);
const closure = fc.tuple(fc.nat(4), action).map(([form, body]) =>
  [
    `() => ${body}`,
    `function () { return ${body}; }`,
    `({ method() { return ${body}; } }).method`,
    `((made) => () => made.run())(new class { #n = 0; run() { return [this.#n++, ${body}]; } })`,
    `((x) => [x, ${body}]).bind(null, 1)`,
  ][form]
).map((made) => `out.push(${made});`);

const { statements } = fc.letrec((tie) => ({
  statements: fc.array(fc.oneof({ maxDepth: 3, depthIdentifier: "scope" }, closure, tie("scope")), {
    minLength: 1,
    maxLength: 3,
  }).map((all) => all.join("\n")),
  scope: fc.tuple(fc.nat(4), name, initial, tie("statements")).map(([form, x, value, body]) =>
    [
      `{ let ${x} = ${value}; ${body} }`,
      `{ const make = (${x}) => { ${body} }; make(${value}); make(${value}); }`,
      `for (let i = 0, ${x} = ${value}; i < 2; i++) { ${body} }`,
      `(function () { var ${x} = ${value}; for (const _ of [1, 2]) { ${body} } })();`,
      `try { throw ${value}; } catch (${x}) { ${body} }`,
    ][form]
  ),
}));

function moduleOf(programs) {
  const text = `let c = 0;
    const bump = (v) => Array.isArray(v) ? (v.push(1), v) : v instanceof Map ? v.set(v.size, 1)
      : typeof v === "object" ? (v.n++, v) : v + 1;
    export const programs = [${
    programs.map((body) => `(() => { let a = 0, b = 0; const out = []; ${body} return out; })()`)
  }];`;
  return import(`data:text/javascript,${encodeURIComponent(text)}`);
}

Deno.test("bundledSource() copies generated nests of scopes", async () => {
  // One save takes many programs, because each save may need a heap snapshot.
  const { programs } = await moduleOf(await fc.sample(statements, { numRuns: 300, seed: 3 }));
  const original = (program, index) => programs[program][index]();
  const copy = await loaded(await saved(original));
  const second = await loaded(await saved(copy));
  const picks = await fc.sample(fc.nat(), { numRuns: 40, seed: 4 });
  programs.forEach((closures, program) => {
    for (const pick of picks) {
      const expected = original(program, pick % closures.length);
      assert.deepEqual(copy(program, pick % closures.length), expected);
      assert.deepEqual(second(program, pick % closures.length), expected);
    }
  });
});

Deno.test("bundledSource() copies generated values", async () => {
  const kinds = ["BigInt", "BoxedValues", "Date", "Map", "Set", "NullPrototype", "SparseArray", "TypedArray"];
  const anything = fc.anything({
    ...Object.fromEntries(kinds.map((kind) => [`with${kind}`, true])),
    stringUnit: "binary",
  });
  const values = await fc.sample(anything, { numRuns: 1500, seed: 5 });
  const text = await saved(() => values);
  const copy = await loaded(text);
  assert.deepEqual(copy(), values);
  assert.equal(await saved(copy), text);
});
