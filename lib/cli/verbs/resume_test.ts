import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { loadResult } from "../../../mod.ts";
import { DENO_ARGS, graphkeep, spawnGraphkeep } from "../../../testdata/command.ts";
import { httpError, mockModel } from "../../../testdata/mock_model.ts";
import { testFolder } from "../../../testdata/test_folder.ts";
import { quote } from "../shell.ts";

const APPROVAL = `version: 2
mode: static
entry: approve
nodes:
  approve: {type: human, prompt_template: Ship it?, on_approve: ship, on_deny: drop, on_timeout: late}
  ship: {type: std.pass}
  drop: {type: std.pass}
  late: {type: std.pass}
`;
const TWO_CALLS = "{version: 2, mode: static, entry: first, nodes: {first: {default_next: second}, second: {}}}";

function project(graph, files = {}) {
  const folder = testFolder({ "graph.yaml": graph, ...files });
  const [file, saved] = [folder.path("graph.yaml"), folder.path("run.json")];
  const env = { GRAPHKEEP_STORE: folder.path("runs.db") };
  return {
    ...folder,
    run: (args = [], options = {}) => graphkeep(["run", file, "--out", saved, ...args], { env, ...options }),
    resume: (args = [], options = {}) => graphkeep(["resume", file, saved, ...args], { env, ...options }),
    result: () => loadResult(saved),
    route: async () => (await loadResult(saved)).steps.map(({ node }) => node),
  };
}

Deno.test("run pauses without a terminal, and the command that it prints continues the run", async () => {
  const [file, module] = ["-it's $(a) graph.yaml", "my `code`.ts"];
  using folder = testFolder({
    [file]: APPROVAL.replace("ship: {type: std.pass", 'ship: {type: transform, transform: "mine:ship"'),
    [module]: "export const ship = () => 'shipped';",
  });
  const env = { GRAPHKEEP_COMMAND: [Deno.execPath(), ...DENO_ARGS].map(quote).join(" ") };
  const paused = await spawnGraphkeep(["run", "-m", `mine=${module}`, "--", file], { cwd: folder.path(), env });
  assert.deepEqual([paused.code, paused.stdout], [3, ""]);
  assert.match(paused.stderr, /approve asks:\n {2}\| Ship it\?/);
  assert.equal(readFileSync(folder.path(".graphkeep/.gitignore"), "utf8"), "*\n");

  const command = /To continue it:\n(.*)/.exec(paused.stderr)[1];
  const resumed = spawnSync("sh", ["-c", `${command} --answer yes`], { cwd: folder.path(), encoding: "utf8" });
  assert.equal(resumed.status, 0, resumed.stderr);
  assert.match(resumed.stdout, /shipped/);
});

Deno.test("resume takes one answer once", async () => {
  using it = project(APPROVAL);
  const { questions, resume } = JSON.parse((await it.run(["--json"])).stdout);
  assert.deepEqual(questions, [{ id: "approve", node: "approve", prompt: "Ship it?", payload: null }]);
  assert.match(resume, /^graphkeep resume .*graph.yaml .*run.json --json$/);
  assert.equal((await it.resume()).code, 3);

  assert.equal((await it.resume(["--answer-json", '{"approved": true}', "--out", it.path("other.json")])).code, 0);
  assert.equal((await loadResult(it.path("other.json"))).steps.at(-1).node, "ship");
  const second = await it.resume(["--answer", "no", "--question", "approve"]);
  assert.deepEqual([second.code, /the first counts/.test(second.stderr)], [2, true]);
  assert.equal((await it.resume()).code, 0);
  assert.deepEqual(await it.route(), ["approve", "ship"]);
  const again = await it.resume(["--answer", "yes"]);
  assert.equal(again.code, 2);
  assert.match(again.stderr, /is done, so there is nothing to resume/);
});

Deno.test("resume refuses a mistake and leaves the saved run as it was", async () => {
  using it = project(APPROVAL);
  await it.run();
  const before = readFileSync(it.path("run.json"), "utf8");
  const assertMisuse = async (running, message) => {
    const { code, stderr } = await running;
    assert.equal(code, 2, stderr);
    assert.match(stderr, message);
  };
  await assertMisuse(it.resume(["--answer-json", "yes"]), /not valid JSON/);
  await assertMisuse(it.resume(["-a", "yes", "--answer-json", "true"]), /not both/);
  await assertMisuse(it.resume(["-a", "yes", "--question", "aprove"]), /did you mean approve/);
  await assertMisuse(it.resume(["--question", "approve"]), /needs an answer/);
  await assertMisuse(graphkeep(["resume", it.path("run.json"), it.path("graph.yaml")]), /graph.yaml.*error/);
  writeFileSync(it.path("graph.yaml"), APPROVAL.replace("on_deny: drop", "on_deny: ship"));
  await assertMisuse(it.resume(["-a", "no"]), /nodes.approve.on_deny/);
  assert.equal(readFileSync(it.path("run.json"), "utf8"), before);
});

Deno.test("run and resume ask on a terminal", async () => {
  using it = project(APPROVAL);
  assert.equal((await it.run([], { typed: "\nyes\n" })).code, 0);
  assert.deepEqual(await it.route(), ["approve", "ship"]);
  assert.equal((await it.run(["--non-interactive"], { typed: "yes\n" })).code, 3);
  const left = await it.run([], { typed: "" });
  assert.equal(left.code, 3);
  assert.equal(left.stderr.match(/Ship it/g).length, 1);
  assert.equal((await it.resume([], { typed: "no\n" })).code, 0);
  assert.deepEqual(await it.route(), ["approve", "drop"]);
});

Deno.test("run waits at a terminal no longer than the question allows", async () => {
  using it = project(APPROVAL.replace("type: human", "type: human, timeout: 0.05"));
  assert.equal((await it.run([], { typed: null })).code, 0);
  assert.deepEqual(await it.route(), ["approve", "late"]);
});

Deno.test("run asks for each part of a question that has several", async () => {
  const form =
    `export const form = async (_, { ask }) => ({ said: await ask({ prompt: "Trip?", payload: { open_questions: [{ slot: "to", prompt: "Where?" }, { slot: "on" }] } }),
  });`;
  using it = project('{version: 2, entry: form, nodes: {form: {type: ref, ref: "./a.ts:form"}}}', { "a.ts": form });
  const module = ["-m", it.path("a.ts")];
  assert.match((await it.run(module)).stderr, /--answer-json '\{"slot_answers":\{"to":"TEXT","on":"TEXT"\}\}'/);
  await it.resume(module, { typed: "Oslo\nMonday\n" });
  assert.deepEqual((await it.result()).state.said, { slot_answers: { to: "Oslo", on: "Monday" } });
});

Deno.test("resume tries a failed step again, and no finished one", async () => {
  await using mock = await mockModel(["one", httpError(400), "two"]);
  using it = project(TWO_CALLS);
  const lm = ["--lm-url", mock.url, "--lm-model", "small"];
  assert.equal((await it.run(lm)).code, 1);
  assert.match((await it.resume([...lm, "-a", "yes"])).stderr, /has no open question/);
  assert.equal((await it.resume(lm)).code, 0);
  assert.equal(mock.requests.length, 3);
});

for (const [signal, exitCode] of [["SIGINT", 130], ["SIGTERM", 143], ["SIGHUP", 129]]) {
  Deno.test(`run saves what has finished on ${signal}`, async () => {
    await using mock = await mockModel(async (_, index) => {
      if (index !== 1) return `reply ${index}`;
      running.child.kill(signal);
      await running;
      return "too late";
    });
    using it = project(TWO_CALLS);
    const lm = ["--lm-url", mock.url, "--lm-model", "small"];
    const running = spawnGraphkeep(["run", "graph.yaml", "--json", ...lm], { cwd: it.path() });
    const { code, stdout, stderr } = await running;
    assert.equal(code, exitCode, stderr);
    assert.match(stderr, /Interrupted: 1 step/);

    const saved = it.path(JSON.parse(stdout).saved);
    const { state } = JSON.parse((await graphkeep(["resume", it.path("graph.yaml"), saved, "--json", ...lm])).stdout);
    assert.deepEqual([state.first_output, state.second_output], ["reply 0", "reply 2"]);
  });
}

Deno.test("run leaves no result when there is nothing to keep, and keeps a run elsewhere when it must", async () => {
  await using mock = await mockModel([httpError(400)]);
  using it = project(TWO_CALLS, { "blocked/.graphkeep": "a file", "blocked/graph.yaml": APPROVAL, "tmp/.keep": "" });
  const [failed, paused] = await Promise.all([
    spawnGraphkeep(["run", "graph.yaml", "--lm-url", mock.url, "--lm-model", "small"], { cwd: it.path() }),
    spawnGraphkeep(["run", "graph.yaml", "--json"], { cwd: it.path("blocked"), env: { TMPDIR: it.path("tmp") } }),
  ]);
  assert.deepEqual([failed.code, paused.code], [1, 3]);
  assert.deepEqual(readdirSync(it.path()).sort(), [".graphkeep", "blocked", "graph.yaml", "tmp"]);
  assert.deepEqual(readdirSync(it.path(".graphkeep")).sort(), [".gitignore", "runs.db"]);
  assert.match(paused.stderr, /warning: Cannot keep runs/);
  const { saved } = JSON.parse(paused.stdout);
  assert.ok(saved.startsWith(it.path("tmp")));
  assert.equal((await loadResult(saved)).status, "paused");
});

Deno.test("resume says when an answer came too late, and takes the timeout's route", async () => {
  using folder = project(APPROVAL.replace("type: human,", "type: human, timeout: 0.001,"));
  assert.equal(typeof JSON.parse((await folder.run(["--json"])).stdout).questions[0].deadline, "number");
  await new Promise((resolve) => setTimeout(resolve, 5));
  assert.match((await folder.resume(["--answer", "yes"])).stderr, /answer to approve came after its deadline/);
  assert.deepEqual(await folder.route(), ["approve", "late"]);
});

Deno.test("resume goes on with a changed graph only when it is given --upgrade", async () => {
  const graph = (word) =>
    `{version: 2, entry: ask, nodes: {ask: {type: human, prompt_template: Go, on_approve: say},
    say: {type: std.template, template: ${word}, out: said}}}`;
  using it = project(graph("old"));
  await it.run();
  Deno.writeTextFileSync(it.path("graph.yaml"), graph("new"));
  assert.match((await it.resume(["--answer", "yes"])).stderr, /pass --upgrade/);
  assert.equal((await it.resume(["--answer", "yes", "--upgrade"])).code, 0);
  assert.equal((await it.result()).state.said, "new");
});
