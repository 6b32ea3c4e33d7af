import assert from "node:assert/strict";
import { Graph, humanNode, stringifyGraph } from "../../../mod.ts";
import { bundledSource } from "../../../serializers/bundled_source.ts";
import { graphkeep } from "../../../testdata/command.ts";
import { testFolder } from "../../../testdata/test_folder.ts";

const limit = 12345;
const graph = new Graph().addNode("allow", () => ({ limit })).setEntry("allow");
const saved = (graph, format) => stringifyGraph(graph, { serializer: bundledSource(), format });
const FILES = {
  "g.yaml": `# Refunds\n${(await saved(graph)).replace("entry: allow", "entry: allow # First")}`,
  "g.json": await saved(graph, "json"),
  "ask.yaml": await saved(
    new Graph().addNode(humanNode("ask", { onApprove: "a" })).addNode("a", () => ({ limit })).setEntry("ask"),
  ),
  "plain.yaml": "entry: a\nnodes:\n  a: {type: std.pass}\n",
};

/** A folder with the keys ann and bob, and the command with the names of files taken from it. */
async function team() {
  const folder = testFolder(FILES);
  const run = (line, options) =>
    graphkeep(line.split(" ").map((word) => word.includes(".") ? folder.path(word) : word), options);
  const read = (name) => Deno.readTextFileSync(folder.path(name));
  const [ann, bob] = [(await run("keygen ann.key")).stdout.trim(), (await run("keygen bob.key")).stdout.trim()];
  return { ...folder, run, read, ann, bob };
}

Deno.test("graphkeep keygen writes a private key for its owner alone, and never overwrites", async () => {
  using it = await team();
  assert.match(it.ann, /^ed25519:[\da-f]{64}$/);
  assert.equal(it.read("ann.pub"), `${it.ann}\n`);
  assert.equal(Deno.statSync(it.path("ann.key")).mode & 0o777, 0o600);
  const key = it.read("ann.key");
  assert.match((await it.run("keygen ann.key")).stderr, /ann.pub exists/);
  Deno.removeSync(it.path("ann.pub"));
  assert.match((await it.run("keygen ann.key")).stderr, /ann.key exists/);
  assert.equal(it.read("ann.key"), key);
  assert.throws(() => it.read("ann.pub"));
});

Deno.test("graphkeep sign adds only its lines, and --trust-key runs only what that key signed", async () => {
  using it = await team();
  assert.match((await it.run("run g.yaml --trust-key ann.pub")).stderr, /g.yaml:\d+:\d+: error: code: .*not signed/);
  const { code, stderr } = await it.run("sign g.yaml plain.yaml g.json --key ann.key");
  assert.deepEqual([code, it.read("plain.yaml")], [0, FILES["plain.yaml"]]);
  assert.match(stderr, /plain.yaml: not signed, since it holds no code/);
  assert.equal(it.read("g.yaml").replace(/ {2}signatures:\n.*\n/, ""), FILES["g.yaml"]);
  for (const line of ["g.yaml --trust-key ann.pub", `g.json --trust-key bob.pub --trust-key ${it.ann}`]) {
    assert.equal((await it.run(`run ${line}`)).stdout, "messages: []\nlimit: 12345\n");
  }
  const other = await it.run("run g.yaml --trust-key bob.pub");
  assert.deepEqual([other.code, other.stdout], [2, ""]);
  assert.match(other.stderr, new RegExp(`signed by ${it.ann}`));
});

Deno.test("a second signer is added, an edit needs a new signature, and check shows who signed", async () => {
  using it = await team();
  const signers = async () => [...(await it.run("check g.yaml")).stdout.matchAll(/signed by: (.*)/g)].map((m) => m[1]);
  assert.deepEqual(await signers(), ["nobody"]);
  await it.run("sign g.yaml --key ann.key");
  await it.run("sign g.yaml --key-env BOB", { env: { BOB: it.read("bob.key") } });
  assert.deepEqual(await signers(), [it.ann, it.bob]);
  assert.equal((await it.run("check --strict g.yaml --trust-key bob.pub")).code, 0);

  Deno.writeTextFileSync(it.path("g.yaml"), it.read("g.yaml").replace("12345", "500"));
  assert.deepEqual(await signers(), ["nobody"]);
  assert.match((await it.run("check g.yaml")).stdout, /warning: .*has changed since it was signed/);
  assert.equal((await it.run("check g.yaml --trust-key bob.pub")).code, 1);
  await it.run("sign g.yaml --key bob.key");
  assert.deepEqual([await signers(), it.read("g.yaml").includes(it.ann)], [[it.bob], false]);
  assert.equal((await it.run("run g.yaml --trust-key bob.pub")).stdout, "messages: []\nlimit: 500\n");
});

Deno.test("the printed resume command trusts the same key", async () => {
  using it = await team();
  await it.run("sign ask.yaml --key ann.key");
  const { stdout } = await it.run(`run ask.yaml --json --out run.json --trust-key ${it.ann}`);
  const resumed = await graphkeep([...JSON.parse(stdout).resume.split(" ").slice(1), "--answer", "yes"]);
  assert.equal(JSON.parse(resumed.stdout).state.limit, 12345);
});

Deno.test("each mistake with a key says what to do, and quotes no private key", async () => {
  using it = await team();
  const mistakes = [
    ["sign g.yaml", /Give either --key FILE or --key-env/],
    ["sign g.yaml --key ann.pub", /Expected a private key, and this is a public one/],
    ["sign g.yaml --key g.json", /Expected a private Ed25519 key/],
    ["run g.yaml --trust-key ann.key", /Expected a public key, and this is a private one/],
    ["run g.yaml --trust-key ed25519:abc", /64 hex digits/],
    ["run g.yaml --trust-key none.pub", /does not exist/],
    ["run g.yaml --trust --trust-key ann.pub", /Give --trust-key alone/],
  ];
  for (const [line, message] of mistakes) {
    const { code, stderr } = await it.run(line);
    assert.deepEqual([code, message.test(stderr)], [2, true], `${line}: ${stderr}`);
  }
  const { stderr } = await graphkeep(["sign", it.path("g.yaml"), `--key=${it.read("ann.key")}`]);
  assert.ok(!stderr.includes(it.read("ann.key").split("\n")[1]));
  assert.equal(it.read("g.yaml"), FILES["g.yaml"]);
});
