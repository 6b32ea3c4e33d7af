import assert from "node:assert/strict";
import { loadGraph } from "../../mod.ts";
import { testFolder } from "../../testdata/test_folder.ts";

// For a long run: KILLS=200 deno task test lib/io/crash_test.ts
const kills = Number(Deno.env.get("KILLS") ?? 6);
const SIZE = 2_000_000;

const WRITER = `
  import { Graph, saveGraph } from "@graphkeep/graphkeep";
  const graphs = ["a", "b"].map((name) => new Graph(name, { description: name.repeat(${SIZE}) }));
  for (let turn = 0;; turn++) {
    await saveGraph(graphs[turn % 2], Deno.args[0], { replace: true });
    if (turn === 0) console.log("saving");
  }`;

Deno.test("a process killed while it saves leaves the old file or the new one", async () => {
  using folder = testFolder({ "writer.mjs": WRITER });
  for (let kill = 0; kill < kills; kill++) {
    const args = ["run", "-A", "--config", "deno.json", folder.path("writer.mjs"), folder.path("g.json")];
    const writer = new Deno.Command(Deno.execPath(), { args, stdout: "piped" }).spawn();
    for await (const _ of writer.stdout) break;
    await new Promise((wake) => setTimeout(wake, kill * 7 % 40));
    writer.kill("SIGKILL");
    assert.equal((await writer.status).signal, "SIGKILL");
    const { name, settings } = await loadGraph(folder.path("g.json"));
    assert.ok(settings.description === name.repeat(SIZE));
  }
});
