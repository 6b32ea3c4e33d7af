import assert from "node:assert/strict";
import { graphSchema, loadGraph, runGraph, saveResult } from "../../../mod.ts";
import { graphkeep } from "../../../testdata/command.ts";
import { testFolder } from "../../../testdata/test_folder.ts";

const FILES = {
  "good.yaml": "entry: ask\nnodes:\n  ask: {type: human, on_deny: __end__}\n",
  "edited.yaml": "entry: ask\nnodes:\n  ask: {type: human, on_deny: __end__, timeout: 5}\n",
  "doubtful.yaml": "mode: static\nentry: a\nnodes:\n  a: {tools: [search]}\n  b: {}\n",
  "bad.yaml": "nodes:\n  a: {temprature: 1}\n",
  "types.ts": `import { defineNodeType } from "${new URL("../../../mod.ts", import.meta.url)}";
    export const mine = defineNodeType({ type: "my_own" });`,
};

/** Runs the command with the names of files taken from the folder. */
const inFolder = (folder) => (line) =>
  graphkeep(line.split(" ").map((word) => word.includes(".") ? folder.path(word) : word));

Deno.test("graphkeep check prints each issue in place, and what each file needs", async () => {
  using folder = testFolder(FILES);
  const run = inFolder(folder);
  const { code, stdout } = await run("check bad.yaml doubtful.yaml none.yaml good.yaml");
  assert.equal(code, 1);
  assert.match(stdout, /bad.yaml:2:7: error: .*did you mean temperature\?\n +2 \| +a: \{temprature: 1\}\n +\| +\^\n/);
  assert.match(stdout, /doubtful.yaml:5:3: warning: [^]*doubtful.yaml: 1 warning\n {2}needs tools: search\n/);
  assert.match(stdout, /none.yaml: 1 error\n.*good.yaml: ok\n$/);
  assert.equal((await run("check doubtful.yaml")).code, 0);
  const strict = await run("check --strict --json doubtful.yaml good.yaml");
  assert.equal(strict.code, 1);
  assert.deepEqual(JSON.parse(strict.stdout).map(({ ok, warnings }) => [ok, warnings[0]?.line]), [[false, 5], [
    true,
    undefined,
  ]]);
});

Deno.test("graphkeep diff exits as diff does", async () => {
  using folder = testFolder(FILES);
  const run = inFolder(folder);
  assert.deepEqual(await run("diff good.yaml edited.yaml"), {
    code: 1,
    stdout: "+ nodes.ask.timeout: 5\n",
    stderr: "",
  });
  assert.deepEqual(JSON.parse((await run("diff --json good.yaml edited.yaml")).stdout)[0].path, [
    "nodes",
    "ask",
    "timeout",
  ]);
  assert.deepEqual([(await run("diff good.yaml good.yaml")).code, (await run("diff good.yaml bad.yaml")).code], [0, 2]);
});

Deno.test("graphkeep draw, convert and schema print, or write a file that is not there yet", async () => {
  using folder = testFolder(FILES);
  const run = inFolder(folder);
  await saveResult(await runGraph(await loadGraph(folder.path("good.yaml"))), folder.path("run.json"));
  const verbs = [["draw good.yaml --result run.json", /^flowchart TD[^]*paused/, "out.svg", /^<svg [^]*paused/], [
    "convert good.yaml",
    /^version: 2/,
    "out.json",
    /^\{\n {2}"version": 2/,
  ], ["schema --module types.ts", /"node.my_own"/, "schema.json", /draft-07/]];
  for (const [line, printed, file, written] of verbs) {
    assert.match((await run(line)).stdout, printed);
    assert.deepEqual(await run(`${line} --out ${file}`), { code: 0, stdout: "", stderr: "" });
    assert.match(Deno.readTextFileSync(folder.path(file)), written);
    Deno.writeTextFileSync(folder.path(file), "mine");
    const { code, stderr } = await run(`${line} --out ${file}`);
    assert.deepEqual([code, /pass --overwrite/.test(stderr), Deno.readTextFileSync(folder.path(file))], [
      2,
      true,
      "mine",
    ]);
    await run(`${line} --out ${file} --overwrite`);
    assert.match(Deno.readTextFileSync(folder.path(file)), written);
  }
  assert.deepEqual(JSON.parse((await run("schema")).stdout), await graphSchema());
  assert.match((await run("draw good.yaml --out a.png")).stderr, /ends in .svg/);
});
