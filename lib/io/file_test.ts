import assert from "node:assert/strict";
import { pathToFileURL } from "node:url";
import { Chain, Graph, loadGraph, promptNode, saveGraph } from "../../mod.ts";
import { assertRefused, inFreshProcess, issuesOf } from "../../testdata/refusals.ts";
import { testFolder } from "../../testdata/test_folder.ts";

const named = (name) => new Graph(name).addNode(promptNode("a"));
const OLD = "name: old\nnodes: {}\n";
const listing = (folder) => [...Deno.readDirSync(folder.path())].map((entry) => entry.name).sort();

Deno.test("the extension picks the format, in any case, and a URL is a path", async () => {
  using folder = testFolder({});
  for (const [name, start] of [["a.yml", "version"], ["b.YAML", "version"], ["ç d.JSON", "{"], ["plain", "version"]]) {
    const url = pathToFileURL(`${folder.path()}/${name}`);
    await saveGraph(named("g"), url);
    assert.ok(Deno.readTextFileSync(url).startsWith(start));
    assert.deepEqual(await loadGraph(`${folder.path()}/${name}`), named("g"));
  }
});

Deno.test("a refused save leaves the old file whole", async () => {
  using folder = testFolder({ "g.yaml": OLD });
  await issuesOf(saveGraph(named("new").when("a", "a", () => true), `${folder.path()}/g.yaml`));
  assert.deepEqual([Deno.readTextFileSync(`${folder.path()}/g.yaml`), listing(folder)], [OLD, ["g.yaml"]]);
});

Deno.test("a text that would not load back as the graph is not written", async () => {
  using folder = testFolder({ "g.json": "" });
  const native = new Graph("new").addNode(promptNode("a", { temperature: 0.25 }));
  const chain = new Chain().llm(1, "Think", { aim: "Think" }).toGraph();
  const { stringify } = JSON;
  for (
    const [graph, format, right, wrong, code, path, message] of [
      [native, "json", "0.25", "0.5", "unsavable", "nodes.a.temperature", /would not load back/],
      [native, "json", "temperature", "warmth", "unknown_key", "nodes.a.warmth", /Unknown setting/],
      [chain, "chain", '"frozen": false', '"frozen": null', "unsavable", "", /would not load back/],
    ]
  ) {
    // Simulates a fault in the printer, once.
    JSON.stringify = (...args) => {
      const text = stringify(...args);
      if (text.includes(right)) JSON.stringify = stringify;
      return text.replace(right, wrong);
    };
    try {
      await assertRefused(saveGraph(graph, folder.path("g.json"), { format }), code, path, message);
    } finally {
      JSON.stringify = stringify;
    }
    assert.deepEqual([Deno.readTextFileSync(folder.path("g.json")), listing(folder)], ["", ["g.json"]]);
  }
});

Deno.test("saving keeps the file's mode, and writes through a symbolic link", async () => {
  using folder = testFolder({ "real.yaml": OLD });
  Deno.chmodSync(`${folder.path()}/real.yaml`, 0o660);
  Deno.symlinkSync("real.yaml", `${folder.path()}/link.yaml`);
  Deno.symlinkSync("later.yaml", `${folder.path()}/dangling.yaml`);
  for (const link of ["link.yaml", "dangling.yaml"]) await saveGraph(named("new"), `${folder.path()}/${link}`);
  for (const real of ["real.yaml", "later.yaml"]) {
    assert.equal((await loadGraph(`${folder.path()}/${real}`)).name, "new");
  }
  assert.equal(Deno.statSync(`${folder.path()}/real.yaml`).mode & 0o777, 0o660);
  assert.ok(Deno.lstatSync(`${folder.path()}/link.yaml`).isSymlink);
});

Deno.test("writers at once leave one whole graph and no temporary files", async () => {
  using folder = testFolder({});
  const names = Array.from({ length: 10 }, (_, n) => `writer ${"x".repeat(n * 1000)}`);
  await Promise.all(names.map((name) => saveGraph(named(name), `${folder.path()}/g.json`)));
  assert.ok(names.includes((await loadGraph(`${folder.path()}/g.json`)).name));
  assert.deepEqual(listing(folder), ["g.json"]);
});

Deno.test("a file that cannot be used is refused with the cause", async () => {
  using folder = testFolder({ "bad.yaml": "nodes: {a: {temperature: hot}}" });
  Deno.writeFileSync(`${folder.path()}/latin.yaml`, Uint8Array.of(0x61, 0x3a, 0x20, 0xe9));
  Deno.writeTextFileSync(`${folder.path()}/huge.yaml`, "");
  Deno.truncateSync(`${folder.path()}/huge.yaml`, 2 ** 32);
  await assertRefused(loadGraph(`${folder.path()}/latin.yaml`), "syntax", "", /not UTF-8/);
  await assertRefused(loadGraph(`${folder.path()}/huge.yaml`), "limit", "", /64 MiB/);
  await assertRefused(loadGraph(`${folder.path()}/none.yaml`), "file", "", /not exist/);
  await assertRefused(loadGraph(folder.path()), "file", "", /is a folder/);
  await assertRefused(saveGraph(named("g"), folder.path()), "file", "", /is a folder/);
  await assertRefused(saveGraph(named("g"), `${folder.path()}/no/g.yaml`), "file", "", /not exist/);
  await assertRefused(loadGraph(new URL("https://graphs.invalid/g.yaml")), "file", "", /local files/);
  await assert.rejects(
    loadGraph(`${folder.path()}/bad.yaml`),
    /bad\.yaml:1:26: nodes\.a\.temperature: Expected a number/,
  );
});

Deno.test("files need only their folder's permission, and a missing one is named", async () => {
  using folder = testFolder({});
  const script = (call) =>
    `import { Graph, loadGraph, saveGraph } from "@graphkeep/graphkeep";
     const path = ${JSON.stringify(`${folder.path()}/g.yaml`)};
     await ${call}.then(() => console.log("ok"), (error) => console.log(error.message));`;
  assert.match(await inFreshProcess(script("saveGraph(new Graph(), path)")), /--allow-write/);
  assert.equal(
    await inFreshProcess(script("saveGraph(new Graph(), path)"), [
      `--allow-write=${folder.path()}`,
      `--allow-read=${folder.path()}`,
    ]),
    "ok",
  );
  assert.match(await inFreshProcess(script("loadGraph(path)")), /--allow-read/);
  assert.equal(await inFreshProcess(script("loadGraph(path)"), [`--allow-read=${folder.path()}`]), "ok");
});
