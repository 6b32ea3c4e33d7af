import assert from "node:assert/strict";
import * as gk from "../../mod.ts";
import { graphkeep } from "../../testdata/command.ts";
import { assertRefused } from "../../testdata/refusals.ts";
import { logging, wait } from "../../testdata/runs.ts";
import { testFolder } from "../../testdata/test_folder.ts";

const TYPED = "version: 2\nentry: a\nnodes:\n  a: {type: std.template, template: one, out: o}\n";
const graph = await gk.parseGraph(TYPED);
const result = await gk.runGraph(graph);
const read = Deno.readTextFileSync;

const command = (...args) => async (path, force) => {
  using source = testFolder({ "g.yaml": TYPED });
  const line = args.map((arg) => arg === "g.yaml" ? source.path(arg) : arg);
  const { code, stderr } = await graphkeep([...line, "--out", path, ...force ? ["--overwrite"] : []]);
  if (code !== 0) throw new Error(stderr);
};

/** Each writer, with the kind of file that it writes. */
const WRITERS = {
  saveGraph: ["graph", (path, replace) => gk.saveGraph(graph, path, { replace })],
  convert: ["graph", command("convert", "g.yaml")],
  saveResult: ["result", (path, replace) => gk.saveResult(result, path, { replace })],
  "run --out": ["result", command("run", "g.yaml")],
  saveRunRecord: ["record", (path, replace) => gk.saveRunRecord({ graph, result }, path, { replace })],
  "draw as SVG": ["svg", command("draw", "g.yaml", "--format", "svg")],
  "draw as Mermaid": ["mermaid", command("draw", "g.yaml")],
  schema: ["schema", command("schema")],
};

const FOREIGN = [
  "export const a = 1;\n",
  "KEY=value\n",
  "[1, 2]",
  "{}",
  "# Only a comment\n",
  "nodes:\n  a: {type: prompt\n",
  '{"name": "shop", "description": "A shop"}',
  '<svg xmlns="http://www.w3.org/2000/svg"></svg>',
  "flowchart TD\n  A --> B\n",
  '{"$schema": "http://json-schema.org/draft-07/schema#", "title": "Order"}',
  `${" ".repeat(5000)}late`,
  '{"graphkeep":"result","version":2}\n{"graphkeep":"result","version":2}\n',
  new Uint8Array([0x89, 0x50, 0xff, 0]),
  await gk.stringifyStep(result.steps[0]),
];

const written = {};
for (const [kind, write] of Object.values(WRITERS)) {
  for (const name of ["out.json", "out.yaml"]) {
    using folder = testFolder();
    await write(folder.path(name));
    (written[kind] ??= []).push(read(folder.path(name)));
  }
}

for (const [name, [kind, write]] of Object.entries(WRITERS)) {
  Deno.test(`${name} replaces only an empty file, or one of its kind that is not newer`, async () => {
    using folder = testFolder();
    const path = folder.path("out.json");
    const put = (content) =>
      typeof content === "string" ? Deno.writeTextFileSync(path, content) : Deno.writeFileSync(path, content);
    const others = Object.entries(written).flatMap(([other, texts]) => other === kind ? [] : texts);
    const newer = written[kind].map((text) => text.replace(/(version"?: )\d/, "$199")).filter((text) =>
      !written[kind].includes(text)
    );
    for (const content of [...FOREIGN, ...others, ...newer]) {
      put(content);
      const before = Deno.readFileSync(path);
      await assert.rejects(write(path), /out\.json/, String(content).slice(0, 80));
      assert.deepEqual(Deno.readFileSync(path), before);
    }
    if (name !== "run --out") await write(path, true);
    for (const content of ["", "\n", ...written[kind], written[kind][0].replaceAll("\n", "\r\n")]) {
      put(content);
      await write(path);
      assert.ok(read(path).length > 20);
    }
  });
}

Deno.test("a result whose keys were sorted is still a result", async () => {
  const { graphkeep, ...rest } = await gk.resultToData(result);
  using folder = testFolder({ "run.json": JSON.stringify({ ...rest, graphkeep }) });
  await gk.saveResult(result, folder.path("run.json"));
});

Deno.test("files that hold runs are private, even where they were not", async () => {
  using folder = testFolder();
  for (const [name, [kind, write]] of Object.entries(WRITERS)) {
    const path = folder.path(`${name}.json`);
    for (const _ of ["new", "again"]) {
      await write(path);
      assert.equal((Deno.statSync(path).mode & 0o077) === 0, kind === "result" || kind === "record", name);
      Deno.chmodSync(path, 0o644);
    }
  }
});

Deno.test("a save does not undo an edit made since the load, by any name of the file", async () => {
  using folder = testFolder({ "g.yaml": TYPED });
  const [path, link] = [folder.path("g.yaml"), folder.path("link.yaml")];
  Deno.symlinkSync("g.yaml", link);
  const [mine, theirs] = [await gk.loadGraph(path), await gk.loadGraph(link)];
  for (const template of ["two", "three"]) {
    Deno.writeTextFileSync(path, `# Before ${template}\n`, { append: true });
    await gk.saveGraph(theirs.updateNode("a", { template }), path);
  }
  assert.match(read(path), /template: three[^]*Before two\n# Before three/);
  for (const name of [path, link]) await assertRefused(gk.saveGraph(mine, name), "file", "", /changed since/);
  await gk.saveGraph(mine, folder.path("copy.yaml"));
  await gk.saveGraph(mine, path, { replace: true });
  await gk.saveGraph(mine.updateNode("a", { template: "four" }), path);
  assert.match(read(path), /four/);
});

Deno.test("of overlapping saves the last call wins, however slow the first", async () => {
  using folder = testFolder({ "g.yaml": TYPED });
  const [path, link] = [folder.path("g.yaml"), folder.path("link.yaml")];
  Deno.symlinkSync("g.yaml", link);
  const copies = await Promise.all(
    [1, 2, 3].map(async (n) => (await gk.loadGraph(path)).updateNode("a", { template: `t${n}` })),
  );
  await Promise.all(copies.map((copy) => gk.saveGraph(copy, path)));
  assert.match(read(path), /t3/);

  const serializer = { serialize: () => wait(50).then(() => "slow"), deserialize() {} };
  await Promise.all([gk.saveGraph(logging("slow"), link, { serializer }), gk.saveGraph(graph, path)]);
  assert.deepEqual(await gk.loadGraph(path), graph);
  // A later call that is refused leaves the earlier one its turn.
  await Promise.allSettled([
    gk.saveGraph(logging("slow"), path, { serializer }),
    gk.saveGraph(logging("closure"), path),
  ]);
  assert.match(read(path), /slow/);

  const runs = Array.from({ length: 20 }, (_, n) => ({ ...result, state: { n, text: "x".repeat((20 - n) * 50_000) } }));
  await Promise.all(runs.map((run) => gk.saveResult(run, folder.path("run.json"))));
  assert.equal((await gk.loadResult(folder.path("run.json"))).state.n, 19);
});

Deno.test("converting into another folder keeps every reference on its module", async () => {
  const code = `export const run = () => ({ n: 1 }), holds = () => true, fields = { n: "integer" };`;
  using folder = testFolder({
    "a b/code.js": code,
    "out/deep/code.js": "",
    "a b/short.yaml": 'nodes: {a: {kind: "./code.js:run"}}',
    "a b/g.yaml": `{version: 2, mode: static, entry: a, state: "./code.js:fields", metadata: {note: "./code.js:run"},
      edges: [{from: a, to: b, condition: {ref: "./code.js:holds"}}], nodes: {
        a: {type: ref, ref: "./code.js:run"},
        b: {type: retry, wrapped_node: {name: c, type: "../a b/code.js:run"}}}}`,
    "a b/unknown.yaml": 'nodes: {a: {type: mine, hook: "./code.js:run"}}',
  });
  for (const name of ["short.yaml", "g.yaml"]) {
    const to = folder.path(`out/deep/${name}`);
    const flags = name === "g.yaml" ? ["--module", folder.path("a b/code.js")] : [];
    assert.equal((await graphkeep(["convert", folder.path(`a b/${name}`), "--out", to, ...flags])).code, 0);
    const { status, state } = await gk.runGraph(await gk.loadGraph(to, { allowImports: true }));
    assert.deepEqual([status, state.n], ["done", 1]);
  }
  assert.match(read(folder.path("out/deep/g.yaml")), /note: .\/code.js:run/);
  assert.equal(
    (await graphkeep(["run", folder.path("out/deep/short.yaml"), "-m", folder.path("a b/code.js")])).code,
    0,
  );
  const to = folder.path("out/x.yaml");
  await assertRefused(
    gk.convertGraph(folder.path("a b/unknown.yaml"), { to }),
    "unknown_type",
    "nodes.a.hook",
    /depends/,
  );
  // A registered module's specifier is only a name.
  const modules = { "./code.js": { run() {} } };
  await gk.convertGraph(folder.path("a b/short.yaml"), { to, modules });
  await gk.loadGraph(to, { modules });
});

Deno.test("convert keeps off a graph that someone typed, and resume off a run record", async () => {
  using folder = testFolder({
    "typed.yaml": TYPED.replace("one", "mine"),
    "ask.yaml": "{entry: a, nodes: {a: {type: human}}}",
  });
  await assertRefused(gk.convertGraph(graph, { to: folder.path("typed.yaml") }), "file", "", /someone typed/);
  const [asks, path] = [await gk.loadGraph(folder.path("ask.yaml")), folder.path("record.json")];
  await gk.saveRunRecord({ graph: asks, result: await gk.runGraph(asks) }, path);
  const { code, stderr } = await graphkeep(["resume", folder.path("ask.yaml"), path, "-a", "yes"]);
  assert.deepEqual([code, /run record.*--out/.test(stderr), (await gk.loadRunRecord(path)).result.status], [
    2,
    true,
    "paused",
  ]);
});
