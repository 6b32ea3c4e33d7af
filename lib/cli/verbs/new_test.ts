import assert from "node:assert/strict";
import { existsSync, readdirSync, readFileSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { graphkeep, spawnGraphkeep } from "../../../testdata/command.ts";
import { calls, json, mockModel, promptOf } from "../../../testdata/mock_model.ts";
import { testFolder } from "../../../testdata/test_folder.ts";
import { SCAFFOLDS } from "../../dialects/stargraph/scaffolds/mod.ts";

const read = (path) => readFileSync(path, "utf8");

Deno.test("new writes each template, with an editor line that leads to its schema", async () => {
  using folder = testFolder();
  for (const [name, { folder: isBundle }] of Object.entries(SCAFFOLDS)) {
    const { code, stdout } = await graphkeep(["new", name, "--dest", folder.path(`deep/${name}`)]);
    assert.equal(code, 0);
    const graph = folder.path(`deep/${name}/${isBundle ? "graph" : name}.yaml`);
    assert.ok(stdout.split("\n").includes(graph));
    assert.equal(existsSync(join(dirname(graph), "SKILL.md")), isBundle);
    const [, schema] = /^# yaml-language-server: \$schema=(.*)\n/.exec(read(graph));
    assert.ok(JSON.parse(read(join(dirname(graph), schema))).$schema);
    const compiled = await graphkeep(["compile", graph]);
    assert.equal(compiled.code, 0);
    assert.doesNotMatch(compiled.stderr, /warning: /);
  }
});

Deno.test("new never overwrites, and writes nothing if one file is in the way", async () => {
  using folder = testFolder({ "bot.yaml": "mine", "qa/SKILL.md": "mine", "graphkeep.schema.json": "mine" });
  symlinkSync(folder.path("target"), folder.path("link.yaml"));
  for (
    const [name, dest, message] of [
      ["research-bot", "bot.yaml", /bot.yaml exists, and nothing was written/],
      ["research-bot", "link.yaml", /link.yaml exists/],
      ["research-bot", "bot.json", /ends in .yaml/],
      ["rag-qa", "qa", /SKILL.md exists/],
      ["rag-qa", "bot.yaml", /Cannot write/],
      ["rag-aq", "other", /did you mean rag-qa/],
    ]
  ) {
    const { code, stderr } = await graphkeep(["new", name, "--dest", folder.path(dest)]);
    assert.equal(code, 2);
    assert.match(stderr, message);
  }
  assert.equal((await graphkeep(["new", "research-bot", "--dest", folder.path("second.yaml")])).code, 0);
  assert.deepEqual(readdirSync(folder.path(), { recursive: true }).sort(), [
    "bot.yaml",
    "graphkeep.schema.json",
    "link.yaml",
    "qa",
    "qa/SKILL.md",
    "second.yaml",
  ]);
  for (const name of ["bot.yaml", "qa/SKILL.md", "graphkeep.schema.json"]) {
    assert.equal(read(folder.path(name)), "mine");
  }
});

Deno.test("a new research-bot searches, reads a page, loops once on a failed verdict and finishes", async () => {
  const serve = (handler) => Deno.serve({ hostname: "127.0.0.1", port: 0, onListen() {} }, handler);
  const html = "<title>Sky</title><main><p>Air scatters short wavelengths most.</p></main>";
  await using pages = serve(() => new Response(html, { headers: { "content-type": "text/html" } }));
  const pageHost = `127.0.0.1:${pages.addr.port}`;
  const page = `http://${pageHost}/sky`;
  const queries = [];
  await using search = serve(({ url }) => {
    queries.push(new URL(url).searchParams.get("q"));
    return Response.json({ results: [{ title: "Sky", url: page, content: "About scattering" }] });
  });
  const sourced = `Air scatters blue light most (${page})`;
  await using mock = await mockModel([
    calls(["std_web_search", { query: "blue sky" }]),
    "Scattering",
    json({ verdict: "fail", rationale: "It names no source" }),
    calls(["std_fetch_page", { url: page }]),
    sourced,
    json({ verdict: "pass", rationale: "It is sourced" }),
  ]);

  using folder = testFolder();
  const cwd = folder.path();
  assert.equal((await spawnGraphkeep(["new", "research-bot"], { cwd })).code, 0);
  const { code, stdout, stderr } = await spawnGraphkeep([
    ...["run", "research-bot.yaml", "--json", "--inputs", "question=Why is the sky blue?"],
    ...["--lm-url", mock.url, "--lm-model", "small"],
    ...["--searxng-url", `http://127.0.0.1:${search.addr.port}`, "--allow-host", pageHost],
  ], { cwd });

  assert.equal(code, 0, stderr);
  const { state, steps } = JSON.parse(stdout);
  const round = ["brief", "research", "report", "judge"];
  assert.deepEqual(steps.map(({ node }) => node), [...round, ...round]);
  assert.deepEqual([state.verdict, state.answer], ["pass", sourced]);
  assert.deepEqual(queries, ["blue sky"]);
  const prompts = mock.requests.map(promptOf);
  assert.equal(prompts.length, 6);
  assert.match(prompts[1], /About scattering/);
  assert.match(prompts[3], /Why is the sky blue\?[^]*It names no source/);
  assert.match(prompts[4], /Air scatters short wavelengths most/);
});
