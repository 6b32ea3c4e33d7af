import assert from "node:assert/strict";
import { distance } from "fastest-levenshtein";
import config from "../deno.json" with { type: "json" };
import { testSerializer } from "../lib/testing/serializer_contract.ts";
import { functionNode, Graph, parseGraph, resumeGraph, runGraph, stringifyGraph, transformNode } from "../mod.ts";
import { assertFaithful, loaded, saved } from "../testdata/closures/copy.ts";
import { sampleGraph, schemaGraph } from "../testdata/closures/sample.ts";
import { inFreshProcess, issuesOf } from "../testdata/refusals.ts";
import { bundledSource } from "./bundled_source.ts";
import { Inspector } from "./inspector/session.ts";

const options = { serializer: bundledSource() };
const sample = (name) => Deno.readTextFileSync(new URL(`../testdata/closures/${name}.yaml`, import.meta.url));
const VERSION_1 = sample("version_1");
const transformOf = (graph, name) => graph.node(name).settings.transform;
const IMPORTS = `import * as graphkeep from "@graphkeep/graphkeep";
  import { bundledSource } from "@graphkeep/graphkeep/bundled-source";
  const options = { serializer: bundledSource() };`;

testSerializer("bundledSource()", { create: () => bundledSource(), test: Deno.test });

Deno.test("bundledSource() opens version 1, with shared state that is fresh on each load", async () => {
  for (let load = 0; load < 2; load++) {
    const graph = await parseGraph(VERSION_1, options);
    assert.equal(transformOf(graph, "spend")({ tool: "search" }), 7);
    assert.equal(transformOf(graph, "count")(), 1);
    assert.equal(transformOf(graph, "route")({ intent: "bill" }), "billing");
  }
  const [issue] = await issuesOf(parseGraph(VERSION_1.replace(/^( +version:) 1/m, "$1 3"), options));
  assert.match(issue.message, /version 3.*Upgrade/);
});

Deno.test("bundledSource() opens a version 1 bundle, and saves it again", async () => {
  let graph = await parseGraph(sample("version_1_bundle"), options);
  for (let generation = 0; generation < 2; generation++) {
    assert.deepEqual(transformOf(graph, "shop")({ name: "sale" }), [true, 2, "sale"]);
    graph = await parseGraph(await stringifyGraph(graph, options), options);
  }
});

Deno.test("bundledSource() opens version 2, with copied and with imported packages", async () => {
  const kit = (file) => import(new URL(`../testdata/packages/kit/${file}`, import.meta.url).href);
  const modules = { shop: await kit("shop.mjs"), style: await kit("style.mjs"), legacy: await kit("legacy.cjs") };
  for (
    const graph of [
      await parseGraph(sample("version_2"), options),
      await parseGraph(sample("version_2_import"), { ...options, modules }),
    ]
  ) {
    const setup = ["Asia/Tokyo", undefined, ["LOUD"], []];
    assert.deepEqual(transformOf(graph, "shop")(), [true, 6, "1Ada", "n1", setup, 2, "MODULE_NOT_FOUND", true]);
  }
});

Deno.test("bundledSource() sees the program at one moment, whatever its timers do", async () => {
  const pair = new class {
    left = { n: 0 };
    read = () => this.right.deep.n - this.left.n;
    right = { deep: { n: 0 } };
  }();
  const { left, read } = pair;
  const timer = setInterval(() => (pair.left.n++, pair.right.deep.n++));
  const text = await saved(() => [left.n >= 0, read()]).finally(() => clearInterval(timer));
  assert.deepEqual((await loaded(text))(), [true, 0]);
});

Deno.test("bundledSource() shows each source at its node, and keeps its text", async () => {
  const graph = sampleGraph();
  const text = await stringifyGraph(graph, options);
  assert.match(text, /^ {2}spend:[^]*?source: \|-\n.*\n +calls\+\+;\n/m);
  const copy = await parseGraph(text, options);
  for (const name of ["spend", "count", "route"]) {
    assert.equal(String(transformOf(copy, name)), String(transformOf(graph, name)));
  }
});

Deno.test("bundledSource() keeps awkward text through YAML", async () => {
  const strings = ["\ud800", "a\r\n\0 ", "\u2028", "1_0e1", " x\n\n", "\tx\n y"];
  const transform = new Function("strings", "return () => [strings, `\n\t a \r\n`, 2 ** 70];")(strings);
  const text = await stringifyGraph(new Graph("g").addNode(transformNode("a", { transform })), options);
  assert.deepEqual(transformOf(await parseGraph(text, options), "a")(), transform());
});

Deno.test("bundledSource() files are not opened by the default serializer", async () => {
  assert.match((await issuesOf(parseGraph(VERSION_1)))[0].message, /bundledSource\(\)/);
});

Deno.test("bundledSource() loads a schema with no permission, parser or inspector", async () => {
  const text = await stringifyGraph(schemaGraph(), options);
  const script = `${IMPORTS}
    const { outputSchema } = (await graphkeep.parseGraph(${JSON.stringify(text)}, options)).node("check").settings;
    console.log(outputSchema.safeParse({ score: 0 }).success, outputSchema.shape.score.description);`;
  assert.equal(await inFreshProcess(script), "false Above zero");

  const entry = new URL("bundled_source.ts", import.meta.url);
  const { stdout } = await new Deno.Command(Deno.execPath(), { args: ["info", "--json", entry.href] }).output();
  const { modules } = JSON.parse(new TextDecoder().decode(stdout));
  const eager = new Set([entry.href]);
  for (const url of eager) {
    for (const { code, isDynamic } of modules.find(({ specifier }) => specifier === url)?.dependencies ?? []) {
      if (code && !isDynamic) eager.add(code.specifier);
    }
  }
  assert.ok(eager.size > 3);
  assert.deepEqual([...eager].filter((url) => /^npm:|node:inspector/.test(url)), []);
});

Deno.test("bundledSource() names each permission that saving lacks", async () => {
  const script = `${IMPORTS}
    import { distance } from "fastest-levenshtein";
    await graphkeep.serializeFunction(() => distance("a", "b"), options).catch((error) => console.log(error.message));`;
  assert.match(await inFreshProcess(script), /--allow-sys/);
  assert.match(await inFreshProcess(script, ["--allow-sys"]), /--allow-read/);
  assert.equal(await inFreshProcess(script, ["--allow-sys", "--allow-read"]), "");
});

Deno.test("bundledSource() reports every setting that reaches something it cannot save", async () => {
  const shared = { job: new Promise(() => {}) };
  const graph = new Graph("g")
    .addNode(transformNode("a", { transform: () => shared }))
    .addNode(transformNode("fine", { transform: () => 1 }))
    .addNode(transformNode("b", { transform: () => shared.job }));
  const issues = await issuesOf(stringifyGraph(graph, options));
  assert.deepEqual(issues.map(({ path }) => path.join(".")), ["nodes.a.transform", "nodes.b.transform"]);
  assert.match(issues[1].message, /Variable shared > property job is a pending promise/);
});

Deno.test("bundledSource() copies code that came from a URL", async () => {
  const files = {
    "/mod.ts": `import { suffix } from "./dep.ts";
      export class Tag { #n: number = 0; next(): string { return ++this.#n + suffix; } }`,
    "/dep.ts": `export const suffix: string = "!";`,
  };
  const headers = { "content-type": "application/typescript" };
  await using server = Deno.serve(
    { hostname: "127.0.0.1", port: 0, onListen() {} },
    (request) => new Response(files[new URL(request.url).pathname], { headers }),
  );
  const script = `${IMPORTS}
    import { Tag } from "http://127.0.0.1:${server.addr.port}/mod.ts";
    const tag = new Tag();
    tag.next();
    console.log(await graphkeep.serializeFunction(() => [tag.next(), new Tag().next()], options));`;
  const text = await inFreshProcess(script, ["--allow-sys", "--allow-import=127.0.0.1", "--no-lock"]);
  assert.deepEqual((await loaded(text))(), ["2!", "1!"]);
});

Deno.test("bundledSource() writes a path only for a function that reads import.meta", async () => {
  assert.ok(
    !(await saved(() => [import.meta.main, options.serializer.name.length][0], { modules: { m: { options } } }))
      .includes(import.meta.dirname),
  );
  await assertFaithful(() => import.meta.dirname);
});

Deno.test("bundledSource() carries what the program added to built-ins, and refuses what it replaced", async () => {
  const script = `${IMPORTS}
    const KEY = Symbol.for("app.registry");
    globalThis[KEY] = ["a", "b"];
    Array.prototype.second = function () { return this[1]; };
    BigInt.prototype.toJSON = function () { return this + "n"; };
    Math.random = () => 4;
    console.log(await graphkeep.serializeFunction(() => Math.random(), options).catch((error) => error.message));
    const text = await graphkeep.serializeFunction(() => globalThis[KEY].second() + JSON.stringify(1n), options);
    delete globalThis[KEY], delete Array.prototype.second, delete BigInt.prototype.toJSON;
    console.log((await graphkeep.deserializeFunction(text, options))());`;
  assert.match(
    await inFreshProcess(script, ["-A"]),
    /Math.random is a built-in that this program has changed.*\nb"1n"$/,
  );
});

Deno.test("bundledSource() does not let another value stand in for a global that the code brings", async () => {
  const script = `${IMPORTS}
    globalThis.shop = { limits: { most: 5 }, calls: 0 };
    console.log(JSON.stringify(await graphkeep.serializeFunction(() => shop.limits.most + shop.calls++, options)));`;
  const text = JSON.parse(await inFreshProcess(script, ["-A"]));
  try {
    globalThis.shop = { limits: { most: 9 }, calls: 0 };
    await assert.rejects(loaded(text), /brings the global shop, which this process has set to something else/);
    shop.limits.most = 5;
    await loaded(text);
    delete globalThis.shop;
    assert.deepEqual([(await loaded(text))(), (await loaded(text))()], [5, 6]);
  } finally {
    delete globalThis.shop;
  }
});

Deno.test("bundledSource() copies resume a run that was paused on the original", async () => {
  const counter = new class {
    #count = 0;
    next = () => ++this.#count;
  }();
  let total = 10;
  const add = (n) => total += n;
  const graph = new Graph("g")
    .addNode(functionNode("a", async (_, { ask }) => ({ answer: await ask({ prompt: "Go?" }) })))
    .addNode(transformNode("b", { transform: () => ({ sum: add(counter.next()), url: import.meta.url }) }))
    .addEdge("a", "b").setEntry("a");
  const paused = await runGraph(graph, {});
  assert.equal(paused.status, "paused");
  const copy = await parseGraph(await stringifyGraph(graph, options), options);
  assert.notEqual(String(transformOf(copy, "b")), String(transformOf(graph, "b")));
  assert.deepEqual(
    (await resumeGraph(copy, paused, { answer: "yes" })).state,
    (await resumeGraph(graph, paused, { answer: "yes" })).state,
  );
});

Deno.test("bundledSource() copies thousands of functions from one module", async () => {
  const lines = Array.from({ length: 1000 }, (_, i) => `let n${i} = ${i}; export const f${i} = () => n${i}++ + n0;`);
  const all = Object.values(await import(`data:text/javascript,${encodeURIComponent(lines.join("\n"))}`));
  const original = () => all.map((fn) => fn());
  const copy = await loaded(await saved(original));
  assert.deepEqual([copy(), copy()], [original(), original()]);
});

Deno.test("bundledSource() takes no heap snapshot for the arrows of a class's only instance", async () => {
  class Agent {
    #calls = 0;
    plan = () => ++this.#calls;
    constructor() {
      this.act = () => [this.plan(), this.#calls];
    }
  }
  const { snapshot } = Inspector.prototype;
  Inspector.prototype.snapshot = () => assert.fail("It took a snapshot");
  try {
    await assertFaithful(new Agent().act);
  } finally {
    Inspector.prototype.snapshot = snapshot;
  }
});

Deno.test("bundledSource() saves by name what each of Graphkeep's modules exports", async () => {
  for (const [path, file] of Object.entries(config.exports).filter(([path]) => path !== "./cli")) {
    const fn = Object.values(await import(`../${file}`)).findLast((value) => typeof value === "function");
    assert.equal((await loaded(await saved(() => fn)))(), fn, path);
  }
});

Deno.test("bundledSource() saves run side by side", async () => {
  const texts = await Promise.all([1, 2, 3].map((n) => saved(() => n)));
  assert.deepEqual(await Promise.all(texts.map(async (text) => (await loaded(text))())), [1, 2, 3]);
});

Deno.test("bundledSource() leaves nothing running", { sanitizeOps: true, sanitizeResources: true }, async () => {
  await stringifyGraph(sampleGraph(), options);
  await stringifyGraph(schemaGraph(), options);
  await saved(() => distance("a", "b"));
});
