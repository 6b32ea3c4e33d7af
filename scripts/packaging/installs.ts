/**
 * Installs a copy of this work tree in each documented way, outside the checkout, and uses it as a user would.
 * It needs git, npm, Node and the npm registry, so it runs under `deno task test:packaging` and not with the other tests.
 */
import assert from "node:assert/strict";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import config from "../../deno.json" with { type: "json" };
import { downloadOf } from "./download.ts";
import { EXPORTS } from "./manifest.ts";
import { addOptionalPeers } from "./optional_peers.ts";
import { useCommand } from "./use_command.ts";
import { type Program, programIn } from "./program.ts";
import { CLONE, DENO, project, SCRATCH } from "./workspace.ts";

async function npmInstall(run: Program, source: string, command?: string): Promise<void> {
  await run(["npm", "install", "--no-audit", "--no-fund", source, "typescript@5", "@types/node@20"]);
  assert.equal(await run(["node", "library.mjs"]), "ok\n");
  await run([
    "npx",
    "--no",
    "--",
    "tsc",
    "--declaration",
    "--outDir",
    "out",
    "--strict",
    "--module",
    "nodenext",
    "--target",
    "es2022",
    "typed.mts",
  ]);
  // Only our own package.json has optional peers, and the command. That of deno pack lists every package.
  if (command) await addOptionalPeers(run, command);
  await run(["node", "all.mjs"]);
}

Deno.test("the package would publish with no slow types, and with no test or stray file", async () => {
  const run = programIn(CLONE);
  const files = (await run([DENO, "publish", "--dry-run"], { read: "stderr" })).match(
    /(?<=^ +file:\S*\/graphkeep\/)\S+/gm,
  );
  assert.ok(files?.includes("mod.ts"));
  assert.deepEqual(
    files!.filter((file) => /_test\.ts$|^(testdata|bench|scripts|bin)\/|\/cluster\/|package\.json$/.test(file)),
    [],
  );
});

Deno.test("every public symbol is documented", async () => {
  await programIn(CLONE)([DENO, "doc", "--lint", ...EXPORTS]);
});

Deno.test("importing the main export downloads no scope analyser, provider, MCP SDK or Restate", async () => {
  const { packages } = await downloadOf(".", CLONE);
  assert.ok(packages.includes("js-yaml"));
  assert.deepEqual(packages.filter((name) => /eslint-scope|openai|modelcontextprotocol|restate/.test(name)), []);
});

Deno.test("a Deno project that links a clone", async () => {
  const { run } = project("linked", { "deno.json": { links: ["../graphkeep"], imports: { zod: config.imports.zod } } });
  await run([DENO, "run", "-A", "all.mjs"]);
  await run([DENO, "check", "typed.mts"]);
  assert.equal(await run([DENO, "run", "--allow-read=.", "--allow-write=.", "library.mjs"]), "ok\n");
  await run([DENO, "run", "-A", "closure.mjs"]);
  await useCommand(run, [DENO, "run", "-A", `${config.name}/cli`]);
});

Deno.test("the tarball of deno pack, on Node and on Deno", async () => {
  const tarball = join(SCRATCH, "graphkeep.tgz");
  await programIn(CLONE)([DENO, "pack", "--output", tarball]);
  const { run } = project("tarball", { "package.json": { private: true } });
  await npmInstall(run, tarball);
  assert.equal(await run([DENO, "run", "-A", "library.mjs"]), "ok\n");
  assert.equal(await run([DENO, "run", "-A", "closure.mjs"]), "ok\n");
  await useCommand(run, [DENO, "run", "-A", `node_modules/${config.name}/lib/cli/mod.js`]);
});

Deno.test("npm install from git, with the command on Node", async () => {
  const { folder, run } = project("git", { "package.json": { private: true } });
  await npmInstall(run, `git+${pathToFileURL(CLONE)}`, join(folder, "node_modules/.bin/graphkeep"));
  await run([DENO, "run", "-A", "closure.mjs"]);
  await useCommand(run, [join(folder, "node_modules/.bin/graphkeep")]);
  assert.equal(await run(["node", "slow_server.mjs"]), "ok\n");
});

Deno.test("deno install -g", async () => {
  const root = join(SCRATCH, "home");
  const install = ["install", "-g", "-A", "--config", "deno.json", "--name", "graphkeep", "lib/cli/mod.ts"];
  await programIn(CLONE)([DENO, ...install.toSpliced(2, 0, "--root", root)]);
  const { run } = project("global", {});
  for (const script of ["library.mjs", "closure.mjs"]) {
    await run([DENO, "run", "-A", "--config", join(CLONE, "deno.json"), script]);
  }
  await useCommand(run, [join(root, "bin/graphkeep")]);
});
