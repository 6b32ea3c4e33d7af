import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { DENO_ARGS, graphkeep, spawnGraphkeep } from "../../testdata/command.ts";
import { testFolder } from "../../testdata/test_folder.ts";
import { VERB_NAMES, verbNamed } from "./command.ts";
import { parseArguments } from "./verb.ts";

const read = (path) => readFileSync(new URL(path, import.meta.url), "utf8");

Deno.test("graphkeep lists its verbs and gives the package's version", async () => {
  const { code, stdout } = await graphkeep(["--help"]);
  assert.equal(code, 0);
  for (const name of VERB_NAMES) {
    assert.match(stdout, new RegExp(`^  ${name} +[A-Z]`, "m"));
  }
  assert.deepEqual(await graphkeep([]), { code: 2, stdout: "", stderr: stdout });
  assert.equal((await graphkeep(["--version"])).stdout, `graphkeep ${JSON.parse(read("../../deno.json")).version}\n`);
});

for (const name of VERB_NAMES) {
  Deno.test(`graphkeep ${name} has help, examples that it accepts, and a line in the manual`, async () => {
    const verb = await verbNamed(name);
    const help = await graphkeep([name, "--help"]);
    assert.equal(help.code, 0);
    assert.deepEqual(await graphkeep(["help", name]), help);
    for (const flag of Object.keys(verb.flags)) {
      assert.ok(help.stdout.includes(`--${flag} `), flag);
    }
    assert.ok(verb.examples.length > 0);
    for (const [, example] of verb.examples) {
      const words = example.split(/ [>|] /)[0].match(/(?:[^\s"']|"[^"]*"|'[^']*')+/g);
      assert.equal(words[0], name);
      parseArguments(verb, words.slice(1));
    }
    assert.match(read("../../docs/command.md"), new RegExp(`^\\| \`${name}\\b`, "m"));
  });
}

Deno.test("graphkeep names each mistake on its command line, with no stack trace", async () => {
  for (
    const [args, message] of [
      [["rnu"], "Unknown verb rnu; did you mean run?"],
      [["constructor"], "Unknown verb constructor"],
      [["agent.yaml"], "as in graphkeep run agent.yaml"],
      [["--json", "run"], "Put the verb before --json"],
      [["run"], "Missing FILE"],
      [["resume"], "Missing RESULT"],
      [["run", "a.yaml", "b"], "Unexpected argument b. Quote"],
      [["run", "a.yaml", "-i", "a=1", "b=2"], "Put the flag before each NAME=VALUE"],
      [["run", "a.yaml", "--input", "a=1"], "Unknown flag --input; did you mean --inputs?"],
      [["run", "a.yaml", "--__proto__"], "Unknown flag --__proto__"],
      [["run", "a.yaml", "--out"], "--out needs a value: --out FILE"],
      [["run", "a.yaml", "--out", "--json"], "--out needs a value"],
      [["run", "a.yaml", "--trust=false"], "--trust takes no value"],
      [["run", "a.yaml", "-o", "a", "-o", "b"], "Give --out only once"],
      [["run", "a.yaml", "--max-steps", "0"], "--max-steps takes a whole number from 1"],
      [["run", "a.yaml", "--module", "missing.ts"], "There is no file missing.ts"],
      [["run", "a.yaml", "--searxng-url", "nowhere"], "must start with http"],
      [["run", "missing.yaml"], "missing.yaml: error: Cannot read the file: It does not exist"],
      [["run", "."], "It is a folder"],
    ]
  ) {
    const { code, stdout, stderr } = await graphkeep(args);
    assert.deepEqual([code, stdout], [2, ""], stderr);
    assert.ok(stderr.includes(message), stderr);
    assert.doesNotMatch(stderr, /^\s+at /m);
  }
});

Deno.test("graphkeep prints an issue with its place, its fix and its source line", async () => {
  using folder = testFolder({ "a.yaml": "\uFEFFversion: 2\r\nnodes:\r\n  答: {temprature: 1}\r\n" });
  const { stderr } = await graphkeep(["run", folder.path("a.yaml")]);
  assert.deepEqual(stderr.split("\n").slice(0, 3), [
    `${folder.path("a.yaml")}:3:7: error: nodes.答.temprature: Unknown setting temprature; did you mean temperature?`,
    "    3 |   答: {temprature: 1}",
    "      |        ^",
  ]);
});

Deno.test("graphkeep shows only the part of a long line that is at fault, and no line with a credential", async () => {
  using folder = testFolder({
    "long.json": JSON.stringify({ version: 2, description: "x".repeat(5000), nodes: { a: { bogus: 1 } } }),
    "key.yaml": "version: 2\nnodes:\n  a: {api_key: sk-live-1234}\n",
  });
  const [, source, caret] = (await graphkeep(["run", folder.path("long.json")])).stderr.split("\n");
  assert.ok(source.length < 130);
  assert.ok(source.slice(caret.indexOf("^")).startsWith('"bogus"'));
  const { stderr } = await graphkeep(["run", folder.path("key.yaml")]);
  assert.match(stderr, /key.yaml:3:7: error/);
  assert.doesNotMatch(stderr, /sk-live/);
});

Deno.test("graphkeep prints no control character that a file or an argument holds", async () => {
  using folder = testFolder({ "a.json": '{"version": 2, "nodes": {"a": {"\\u001b[2J\u009b\\r": 1}}}' });
  for (const args of [["run", folder.path("a.json")], ["\x1b[2J"]]) {
    const { stderr } = await graphkeep(args);
    assert.match(stderr, /\\u001b\[2J/);
    assert.doesNotMatch(stderr, /(?!\n)\p{Cc}/u);
  }
});

Deno.test("graphkeep writes all of a large output before it exits", async () => {
  const description = "word ".repeat(200_000) + "end";
  using folder = testFolder({ "a.json": JSON.stringify({ version: 2, description, nodes: { a: {} } }) });
  const { code, stdout } = await spawnGraphkeep(["compile", folder.path("a.json")]);
  assert.equal(code, 0);
  assert.ok(stdout.includes(description));
});

Deno.test("graphkeep names a missing Deno permission, with no stack trace", async () => {
  const args = [...DENO_ARGS.with(1, "--allow-env"), "run", "a.yaml", "--module", "code.ts"];
  const { code, stderr } = await spawnGraphkeep([], { args });
  assert.equal(code, 2);
  assert.match(stderr, /--allow-read flag\n$/);
});
