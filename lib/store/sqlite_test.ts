import assert from "node:assert/strict";
import { readdirSync, readFileSync, statSync } from "node:fs";
import { DatabaseSync } from "node:sqlite";
import {
  FormatNewerError,
  Graph,
  humanNode,
  parseGraph,
  promptNode,
  resumeGraph,
  resumeRun,
  runGraph,
} from "@graphkeep/graphkeep";
import { sqliteStore } from "@graphkeep/graphkeep/store";
import { scriptedModel, testStore } from "@graphkeep/graphkeep/testing";
import { checkSample, sampleStatements } from "../../testdata/store/sample.ts";
import { testFolder } from "../../testdata/test_folder.ts";

const shared = `${Deno.makeTempDirSync()}/runs.db`;
testStore("SQLite", { open: (options) => sqliteStore(shared, options), test: Deno.test });

const ASKING = "{version: 2, name: ask, entry: ask, nodes: {ask: {type: human, prompt_template: Go}}}";
const asking = () => new Graph("ask").addNode(humanNode("ask", { promptTemplate: "Go?" })).setEntry("ask");

Deno.test("a store's files are private, and hold no secret, no context and nothing that was deleted", async () => {
  using folder = testFolder();
  const store = await sqliteStore(folder.path("new/runs.db"));
  const files = () => readdirSync(folder.path("new")).map((name) => folder.path(`new/${name}`));
  const holds = (text) => files().some((file) => readFileSync(file).includes(text));
  const [given, guessed] = ["correct-horse-battery", `sk-ant-api03-${"Zx9Qw8Er7Ty6Ui5Op4As3Df2Gh1Jk0Lz".repeat(3)}`];
  const graph = new Graph("g")
    .addNode(promptNode("agent", { tools: { look: () => `Found ${given}` }, defaultNext: "ask" }))
    .addNode(humanNode("ask", { promptTemplate: `Use ${given}?` })).setEntry("agent");
  const model = scriptedModel((_, all) => all.at(-1).role === "tool" ? given : [{ tool: "look", args: { given } }]);
  const options = { store, model, secrets: { PASSWORD: given }, context: { user: "only-in-context" } };
  for (const id of ["a", "b"]) {
    await runGraph(graph, { ...options, id, thread: "t", inputs: { question: `Turn ${id}: ${given}` } });
    assert.equal((await resumeGraph(graph, id, { ...options, answer: `yes ${given}` })).status, "done");
  }
  await runGraph(new Graph().addNode("a", () => ({ guessed })).setEntry("a"), { store });

  assert.deepEqual([given, guessed, "only-in-context", "Turn a"].map(holds), [false, false, false, true]);
  assert.deepEqual([folder.path("new"), ...files()].map((file) => statSync(file).mode & 0o077), [0, 0, 0, 0]);
  await store.deleteThread("t");
  assert.equal(holds("Turn a"), false);
  await store.close();
});

Deno.test("a store refuses a path that is missing, and leaves another kind of file as it is", async () => {
  using folder = testFolder({ "notes.txt": "Not a database. ".repeat(50) });
  await assert.rejects(sqliteStore(undefined), /path: Give the path/);
  await assert.rejects(sqliteStore(folder.path("notes.txt")), /notes\.txt: Cannot open the store/);
  assert.equal(readFileSync(folder.path("notes.txt"), "utf8"), "Not a database. ".repeat(50));
});

Deno.test("delete refuses a condition that would pick more than was meant", async () => {
  const store = await sqliteStore(":memory:");
  await runGraph(asking(), { store });
  for (const filter of [undefined, { thread: undefined }, { thraed: "t" }, { before: "2020" }, { before: null }]) {
    await assert.rejects(store.delete(filter), { name: "GraphSerializationError" });
  }
  assert.equal((await store.list()).length, 1);
  await store.close();
});

Deno.test("a result is not taken for another run that has its id", async () => {
  const store = await sqliteStore(":memory:");
  const { startedAt } = await runGraph(asking(), { store, id: "a" });
  const other = { ...await runGraph(asking(), { id: "a" }), startedAt: startedAt - 1 };
  await assert.rejects(resumeGraph(asking(), other, { store, answer: "yes" }), /another run under this result's id/);
  await store.close();
});

Deno.test("an answer that cannot be stored leaves the run paused, and on its own graph", async () => {
  const store = await sqliteStore(":memory:");
  await runGraph(await parseGraph(ASKING), { store, id: "a" });
  const built = (await parseGraph(ASKING)).addNode("more", () => {}).addEdge("more", "ask");
  await assert.rejects(resumeGraph(built, "a", { store, upgrade: true, answer: { f() {} } }), /cannot be saved/);
  await store.delete({ status: "done" });
  assert.equal((await store.list())[0].status, "paused");
  assert.equal((await resumeRun("a", { store, answer: "yes" })).status, "done");
  await store.close();
});

Deno.test("an upgrade asks a reworded question again, and the run then stays on its new graph", async () => {
  const store = await sqliteStore(":memory:");
  for (const id of ["loaded", "built"]) await runGraph(await parseGraph(ASKING), { store, id });
  const graphs = { loaded: await parseGraph(ASKING.replace("Go", '"Go?"')), built: asking() };
  for (const [id, graph] of Object.entries(graphs)) {
    await assert.rejects(resumeGraph(graph, id, { store, answer: "yes" }), /has changed/);
    const { questions } = await resumeGraph(graph, id, { store, answer: "yes", upgrade: true });
    assert.equal(questions[0].prompt, "Go?");
  }
  await assert.rejects(resumeRun("built", { store, answer: "no" }), /built in code/);
  const results = [
    await resumeRun("loaded", { store, answer: "yes" }),
    await resumeGraph(asking(), "built", { store, answer: "no" }),
  ];
  assert.deepEqual(results.map(({ state, upgrades }) => [state.ask_output.approved, upgrades.length]), [[true, 1], [
    false,
    1,
  ]]);
  await store.close();
});

Deno.test("a file of version 1 still opens and its runs go on, and one of a later version is refused", async () => {
  using folder = testFolder();
  using database = new DatabaseSync(folder.path("runs.db"));
  database.exec(sampleStatements("sqlite"));
  await checkSample(await sqliteStore(folder.path("runs.db")));
  database.exec("INSERT INTO graphkeep_schema VALUES (2)");
  await assert.rejects(sqliteStore(folder.path("runs.db")), FormatNewerError);
});

Deno.test("a write that fails stops the run, and the same call goes on later", async () => {
  using folder = testFolder();
  const store = await sqliteStore(folder.path("runs.db"));
  using database = new DatabaseSync(folder.path("runs.db"));
  const log = [];
  const refuseWrites =
    "CREATE TRIGGER full BEFORE INSERT ON graphkeep_entries BEGIN SELECT RAISE(FAIL, 'No room'); END";
  const graph = new Graph().addNode("a", () => void log.push("a"))
    .addNode("b", () => void (log.push("b") === 2 && database.exec(refuseWrites)))
    .addNode("c", () => void log.push("c")).addEdge("a", "b").addEdge("b", "c").setEntry("a");
  await assert.rejects(runGraph(graph, { store, id: "r" }), /runs\.db: The store has failed: No room/);
  database.exec("DROP TRIGGER full");
  assert.deepEqual([(await runGraph(graph, { store, id: "r" })).status, log], ["done", ["a", "b", "b", "c"]]);
  await store.close();
});

Deno.test("a small step keeps the values that JSON would change", async () => {
  const store = await sqliteStore(":memory:");
  const values = [
    -0,
    NaN,
    undefined,
    [undefined],
    new Date(0),
    { $date: "x" },
    JSON.parse('{"__proto__": 1}'),
    "\0\ud800",
  ];
  for (const value of values) {
    const result = await runGraph(new Graph().addNode("a", () => ({ kept: { value } })).setEntry("a"), { store });
    assert.deepEqual([result.status, await store.read(result.id)], ["done", result]);
  }
  await store.close();
});
