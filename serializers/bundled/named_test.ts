import assert from "node:assert/strict";
import { distance } from "fastest-levenshtein";
import { YAMLException } from "js-yaml";
import * as yaml from "js-yaml";
import { Graph, promptNode, stringifyGraph, transformNode } from "../../mod.ts";
import { loaded, refusalOf, saved } from "../../testdata/closures/copy.ts";
import * as settings from "../../testdata/closures/support/settings.mjs";
import { LIMIT, model, Open, Registered, useModel } from "../../testdata/closures/support/settings.mjs";
import { inFreshProcess, issuesOf } from "../../testdata/refusals.ts";
import { bundledSource } from "../bundled_source.ts";

const modules = { settings };

Deno.test("bundledSource() takes registered modules by name", async () => {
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
});

Deno.test("bundledSource() refuses private state that only a registered class can set", async () => {
  for (const instance of [new Registered(), new settings.Tabled()]) {
    assert.match(await refusalOf(() => instance, { modules }), /private fields that only its constructor can set/);
  }
});

Deno.test("bundledSource() refuses state that a registered module goes on using", async () => {
  assert.match(await refusalOf(settings.makeTicker(), { modules }), /Variable ticks is shared with the registered/);
  assert.match(await refusalOf(settings.makeReader(), { modules }), /Variable seen is an object that may be changed/);
  assert.match(
    await refusalOf(settings.makeLimiter(), { modules }),
    /property search is an object that may be changed/,
  );
  const { retry } = settings.options;
  assert.match(await refusalOf(() => retry.times++, { modules }), /the registered export settings:options holds/);
  assert.equal((await loaded(await saved(settings.makePricer(), { modules })))("search"), 2);
});

Deno.test("bundledSource() follows import() to a registered module", async () => {
  const text = await saved(() => import("../../testdata/closures/support/settings.mjs"), { modules });
  assert.equal(await (await loaded(text, { modules }))(), settings);
});

Deno.test("bundledSource() leaves out the exports of a namespace that no function uses", async () => {
  assert.ok(!(await saved(() => settings.LIMIT)).includes("UNUSED_EXPORT"));
});

function saveWithTool(execute, transform, { packages, ...options } = {}) {
  const graph = new Graph("g")
    .addNode(promptNode("ask", { tools: [{ name: "look", description: "Looks", execute }] }))
    .addNode(transformNode("check", { transform }));
  return stringifyGraph(graph, { ...options, serializer: bundledSource({ packages }) });
}

Deno.test("bundledSource() refuses what a tool holds too, until it is registered", async () => {
  class NotFound extends Error {}
  const [DONE, seen, store] = [Symbol("done"), new Set(), { rows: [] }];
  const cases = [
    [
      { NotFound },
      () => new NotFound(),
      ({ error }) => error instanceof NotFound,
      /NotFound is a class that tool look holds/,
    ],
    [{ DONE }, () => DONE, ({ last }) => last === DONE, /Variable DONE is a symbol that tool look holds too/],
    [{ seen }, (id) => seen.add(id), () => seen.size, /Variable seen is an object that may be changed/],
    [
      { store },
      () => store.rows.length,
      () => Object.values(store).map((rows) => rows.pop()),
      /property rows is an object/,
    ],
  ];
  for (const [shared, execute, transform, message] of cases) {
    assert.match((await issuesOf(saveWithTool(execute, transform)))[0].message, message);
    await saveWithTool(execute, transform, { modules: { shared } });
  }
  let calls = 0;
  assert.match((await issuesOf(saveWithTool(() => ++calls, () => calls)))[0].message, /calls is shared with tool look/);
});

Deno.test("bundledSource() copies what a tool holds too, if neither side can change it", async () => {
  const [prices, names] = [{ search: { cents: 2 } }, ["a", "b"]];
  const frozen = Object.freeze({ list: Object.freeze([1]) });
  const helper = (text) => distance(text, "a");
  await saveWithTool(
    (name) => [prices[name].cents, names.map((name) => name), frozen, helper(name)],
    ({ name }) => [JSON.stringify(prices), names.includes(name), frozen, helper(name)],
  );
});

Deno.test("bundledSource() refuses to test a tool's objects against a copy of their package's class", async () => {
  const [execute, transform] = [(text) => yaml.load(text), ({ error }) => error instanceof YAMLException];
  const [issue] = await issuesOf(saveWithTool(execute, transform));
  assert.match(issue.message, /package js-yaml, and is a class that tool look has its own copy of.*packages: "import"/);
  await saveWithTool(execute, transform, { packages: "import" });
});

Deno.test("bundledSource() refuses each kind of changed built-in that the code may meet, and no other", async () => {
  const script = `import { saved } from "${import.meta.resolve("../../testdata/closures/copy.ts")}";
    import fs from "node:fs";
    const M = Math, mine = function () {};
    const cases = [
      [globalThis, "fetch", () => fetch("/")],
      [globalThis, "fetch", () => globalThis.fetch("/"), new Proxy(fetch, {})],
      [Math, "random", () => M.random(), mine.bind(null)],
      [Math, "round", (n) => Math.round(n), Math.floor],
      [console, "info", () => { const { info } = console; info(); }],
      [fs, "statfsSync", () => fs.statfsSync(".")],
      [Response.prototype, "json", (reply) => reply.json()],
      [Date.prototype, "toJSON", (state) => JSON.stringify(state)],
      [Number.prototype, "toPrecision", (n, method) => n[method]()],
    ];
    for (const [holder, key, fn, patch = mine] of cases) {
      const original = holder[key];
      holder[key] = patch;
      console.log(await saved(fn).then(() => "saved", (error) => /\\w+ is a built-in that this program has changed/.exec(error.message)[0].split(" ")[0]));
      if (key !== "toJSON") await saved((n) => n + 1);
      if (patch === mine) await saved(fn, { modules: { patches: { mine } } });
      holder[key] = original;
    }`;
  assert.deepEqual(
    (await inFreshProcess(script, ["-A"])).split("\n"),
    ["fetch", "fetch", "random", "round", "info", "statfsSync", "json", "toJSON", "toPrecision"],
  );
});
