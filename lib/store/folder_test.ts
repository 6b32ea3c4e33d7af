import assert from "node:assert/strict";
import { Graph, runGraph } from "@graphkeep/graphkeep";
import { testStore } from "@graphkeep/graphkeep/testing";
import { testFolder } from "../../testdata/test_folder.ts";
import { FolderBackend } from "./folder.ts";
import { storeOn } from "./store.ts";

const shared = Deno.makeTempDirSync();
testStore("a folder", {
  open: (options) => Promise.resolve(storeOn(new FolderBackend(shared), options)),
  test: (name, run) => /\b(thread|turns?|lists runs)\b/.test(name) || Deno.test(name, run),
});

Deno.test("a folder lists and deletes runs, and refuses a thread", async () => {
  using folder = testFolder();
  const store = storeOn(new FolderBackend(folder.path()), {});
  const graph = new Graph().addNode("a", ({ fails }) => fails && Promise.reject(new Error("No"))).setEntry("a");
  await runGraph(graph, { store, id: "../good" });
  await runGraph(graph, { store, id: "bad", inputs: { fails: true } });
  await assert.rejects(runGraph(graph, { store, thread: "t" }), /A thread needs SQLite/);
  assert.deepEqual((await store.list({ status: "done" })).map(({ id }) => id), ["../good"]);
  assert.deepEqual([await store.delete({ status: "failed" }), await store.delete({})], [1, 1]);
  assert.deepEqual(["runs", "graphs"].flatMap((name) => [...Deno.readDirSync(folder.path(name))]), []);
});
