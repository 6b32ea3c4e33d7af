import assert from "node:assert/strict";
import { existsSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { DatabaseSync } from "node:sqlite";
import { parseResult } from "../../../mod.ts";
import { graphkeep, spawnGraphkeep } from "../../../testdata/command.ts";
import { testFolder } from "../../../testdata/test_folder.ts";

const CODE = `import fs from "node:fs";
const log = (word) => fs.appendFileSync(new URL("log", import.meta.url), word + "\\n");
export const pay = async () => void (log("pay"), await new Promise((done) => setTimeout(done, 300)));
export const ship = () => void log("ship");
export const die = () => {
  if (fs.existsSync("died")) return ship();
  fs.writeFileSync("died", "");
  process.kill(process.pid, "SIGKILL");
};
export const reply = ({ messages }) => ({ messages: [{ role: "assistant", content: String(messages.length) }] });`;

function project(last = "ship") {
  const folder = testFolder({
    "code.mjs": CODE,
    "graph.yaml":
      `{version: 2, name: order, entry: ask, nodes: {ask: {type: human, prompt_template: "Pay?", on_approve: pay},
      pay: {type: function, run: "./code.mjs:pay", default_next: last}, last: {type: function, run: "./code.mjs:${last}"}}}`,
    "chat.yaml": '{version: 2, entry: reply, nodes: {reply: {type: function, run: "./code.mjs:reply"}}}',
  });
  const words = (line) => line.split(" ").map((word) => /\.(yaml|mjs|json)$/.test(word) ? folder.path(word) : word);
  return {
    ...folder,
    call: (line) => graphkeep(words(line), { env: { GRAPHKEEP_STORE: folder.path("runs.db") } }),
    spawn: (line) => spawnGraphkeep(line.split(" "), { cwd: folder.path() }),
    log: () => readFileSync(folder.path("log"), "utf8").trim().split("\n"),
  };
}

Deno.test("resume acts once when it is asked twice at once, and its store is private", async () => {
  using it = project();
  await it.spawn("run graph.yaml -m code.mjs -o run.json");
  const both = await Promise.all(
    ["a", "b"].map((out) => it.spawn(`resume graph.yaml run.json -m code.mjs -a yes -o ${out}`)),
  );
  assert.deepEqual([both.map(({ code }) => code), it.log()], [[0, 0], ["pay", "ship"]]);
  assert.deepEqual([".graphkeep", ".graphkeep/runs.db"].map((name) => statSync(it.path(name)).mode & 0o077), [0, 0]);
});

Deno.test("resume goes on after it was killed, within 15 seconds", async () => {
  using it = project("die");
  await it.spawn("run graph.yaml -m code.mjs -o run.json");
  const resume = () => it.spawn("resume graph.yaml run.json -m code.mjs -a yes");
  assert.equal((await resume()).code, 137);
  const killedAt = Date.now();
  const { code, stderr } = await resume();
  assert.deepEqual([code, it.log()], [0, ["pay", "ship"]], stderr);
  const { steps } = await parseResult(readFileSync(it.path("run.json"), "utf8"));
  assert.ok(steps.at(-1).startedAt - killedAt < 15_000);
});

Deno.test("runs lists, shows, forks and deletes, and resume takes a run's id", async () => {
  using it = project();
  assert.deepEqual([(await it.call("runs")).stderr, existsSync(it.path("runs.db"))], ["No runs\n", false]);
  for (const id of ["a", "a", "b"]) await it.call(`run graph.yaml -m code.mjs --run-id ${id} -o run.json`);
  assert.equal((await it.call("resume graph.yaml a -m code.mjs -a yes")).code, 0);
  assert.match((await it.call("runs")).stdout, /^ID +STATUS +STARTED +GRAPH +THREAD\nb +paused +\S+Z +order\na +done /);
  assert.deepEqual(JSON.parse((await it.call("runs --status paused --json")).stdout).map(({ id }) => id), ["b"]);
  assert.equal((await parseResult((await it.call("runs show a")).stdout)).steps.length, 3);

  assert.match((await it.call("runs fork a")).stderr, /0 \(ask\), 1 \(pay\), 2 \(last\)/);
  assert.equal((await it.call("runs fork a --step 2 --run-id c")).stdout, "c\n");
  assert.equal((await it.call("resume graph.yaml c -m code.mjs")).code, 0);
  assert.deepEqual(it.log(), ["pay", "ship", "ship"]);

  for (
    const line of ["delete", "delete a --status done", "delete --older-than 3", "delete --limit 1", "show z", "lst"]
  ) {
    assert.equal((await it.call(`runs ${line}`)).code, 2, line);
  }
  assert.equal((await it.call("runs delete --older-than 1h")).stderr, "Deleted 0 runs\n");
  assert.equal((await it.call("runs delete --status done")).stderr, "Deleted 2 runs\n");
  assert.equal((await it.call("runs delete b")).stderr, "Deleted 1 run\n");
});

Deno.test("run --thread continues a conversation, until runs deletes it", async () => {
  using it = project();
  const count = async () =>
    JSON.parse((await it.call("run chat.yaml -m code.mjs --thread t --json")).stdout).state.messages.length;
  assert.deepEqual([await count(), await count()], [1, 2]);
  await it.call("runs delete --thread t");
  assert.equal(await count(), 1);
});

Deno.test("resume without a file goes on with the graph that the run began on", async () => {
  using it = project();
  for (const id of ["a", "b"]) await it.call(`run graph.yaml -m code.mjs --run-id ${id} -o ${id}.json`);
  await it.call("run graph.yaml -m code.mjs --store :memory: -o unstored.json");
  writeFileSync(it.path("graph.yaml"), readFileSync(it.path("graph.yaml"), "utf8").replace(":ship", ":pay"));
  assert.match((await it.call("resume graph.yaml a -m code.mjs -a yes")).stderr, /without the graph's file/);
  assert.match(
    JSON.parse((await it.call("resume b.json -m code.mjs --json")).stdout).resume,
    /resume \S+b\.json --mod/,
  );
  for (const run of ["a", "b.json"]) assert.equal((await it.call(`resume ${run} -m code.mjs -a yes`)).code, 0);
  assert.deepEqual(it.log(), ["pay", "ship", "pay", "ship"]);
  assert.match((await it.call("resume c")).stderr, /c does not exist, as a file or as a stored run/);
  assert.match((await it.call("resume unstored.json -m code.mjs -a yes")).stderr, /Missing FILE/);
});

Deno.test("deleting a run deletes the result files that the command named for it, and no others", async () => {
  using it = project();
  const pause = async (flags) =>
    JSON.parse((await it.spawn(`run graph.yaml -m code.mjs --json ${flags}`)).stdout).saved;
  const saved = [await pause("--run-id a"), await pause("--run-id b"), await pause("--run-id a -o .graphkeep/a.json")];
  await it.spawn("runs delete a");
  assert.deepEqual(saved.map((file) => existsSync(it.path(file))), [false, true, true]);
});

Deno.test("a server's address is refused as a store, and runs leaves another database as it is", async () => {
  using it = project();
  const database = new DatabaseSync(it.path("runs.db"));
  database.exec("CREATE TABLE users (name)");
  database.close();
  const [files, bytes] = [readdirSync(it.path()), readFileSync(it.path("runs.db"))];
  assert.match((await it.call("runs")).stderr, /is a database with no store/);
  const { code, stderr } = await it.spawn("run graph.yaml -m code.mjs --store postgres://app:hunter22@db/runs");
  assert.deepEqual([code, stderr.includes("hunter22")], [2, false]);
  assert.deepEqual([readdirSync(it.path()), readFileSync(it.path("runs.db"))], [files, bytes]);
});

Deno.test("the advised way to answer can be repeated without answering the next question", async () => {
  using it = project();
  writeFileSync(
    it.path("two.yaml"),
    "{version: 2, entry: a, nodes: {a: {type: human, on_approve: b}, b: {type: human}}}",
  );
  const [, advice] = /Elsewhere, add (.*)/.exec((await it.call("run two.yaml -o run.json")).stderr);
  for (let time = 0; time < 2; time++) {
    const { stdout } = await it.call(`resume two.yaml run.json --json ${advice.replace("TEXT", "yes")}`);
    assert.deepEqual(JSON.parse(stdout).questions.map(({ id }) => id), ["b"]);
  }
});
