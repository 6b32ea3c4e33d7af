/** Saves closures from each install, on Deno and on each Node, written in each way that they run. It needs micromamba. */
import assert from "node:assert/strict";
import { cpSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { z } from "zod";
import config from "../../deno.json" with { type: "json" };
import { diffGraphs } from "../../mod.ts";
import { serveJsr } from "./jsr.ts";
import { type Program, programIn } from "./program.ts";
import { CLONE, DENO, project, SCRATCH } from "./workspace.ts";

/** How a user's programs are written: the `type` of their package.json, and their files' ending. */
interface Style {
  readonly type: "module" | "commonjs";
  readonly ending: "js" | "ts";
}

const JS: Style = { type: "module", ending: "js" };
const TS: Style = { type: "module", ending: "ts" };
const COMMON_JS: Style = { type: "commonjs", ending: "js" };
const COMMON_TS: Style = { type: "commonjs", ending: "ts" };

/** With `FULL=1`, each way of writing is tried on each Node, with every case. That takes a quarter of an hour. */
const IS_FULL = Boolean(Deno.env.get("FULL"));
const NODES = [20, 22, 24];
const ON_NODE: readonly (readonly [how: string, style: Style, flags: string[], versions: number[]])[] = [
  ["as ES modules", JS, [], IS_FULL ? NODES : [20]],
  ["as CommonJS", COMMON_JS, [], IS_FULL ? NODES : [22]],
  ["with type stripping", TS, ["--no-warnings"], [22, 24]],
  ["with tsx, as ES modules", TS, ["--import=tsx"], IS_FULL ? NODES : [20]],
  ["with tsx, as CommonJS", COMMON_TS, ["--import=tsx"], IS_FULL ? NODES : [24]],
];

/** Otherwise the cases are shared out among the runs: three on Deno, and five on Node. */
const SHARES = IS_FULL ? 1 : 8;
/** Every install gets the same release, or their files would differ. */
const ZOD = `zod@${Object.values(z.core.version).join(".")}`;
const FILES = join(SCRATCH, "saved");

/** Writes the agent and the cases into a new folder of the project, and gives its path. */
function writePrograms(project: string, { type, ending }: Style): string {
  const folder = join(project, `${type}-${ending}`);
  cpSync(join(CLONE, "testdata/closures"), folder, { recursive: true });
  cpSync(join(CLONE, "testdata/packaging/agent.mjs"), join(folder, "agent.mjs"));
  cpSync(join(folder, "copy.ts"), join(folder, "copy.mjs"));
  if (readdirSync(project).includes("package.json")) {
    writeFileSync(join(folder, "package.json"), JSON.stringify({ type }));
  }
  for (const file of readdirSync(folder, { recursive: true }).map(String).filter((file) => file.endsWith(".mjs"))) {
    let text = readFileSync(join(folder, file), "utf8");
    if (ending === "ts") text = text.replaceAll(/\/\*(: .*?) \*\//g, "$1");
    // The cases are about ES modules too, so only the agent can be written as CommonJS.
    if (type === "commonjs" && ending === "js") {
      if (file !== "agent.mjs") continue;
      text = `"use strict";\n${text.replaceAll(/^import (.*) from (.*);/gm, "const $1 = require($2);")}`;
    }
    rmSync(join(folder, file));
    writeFileSync(join(folder, file.replace(/mjs$/, ending)), text.replaceAll(".mjs", `.${ending}`));
  }
  return folder;
}

let [runs, shares] = [0, 0];
const firstOfType: Partial<Record<Style["type"], number>> = {};

function fileOf(run: number, mode: string): string {
  return join(FILES, `${run}-${mode}.yaml`);
}

/** Saves the agent, compares its files with those that another runtime saved, and runs a share of the cases. */
async function saveClosures(run: Program, command: readonly string[], folder: string, style: Style): Promise<void> {
  const index = runs++;
  const script = (name: string): string[] => [...command, join(folder, `${name}.${style.ending}`)];
  mkdirSync(FILES, { recursive: true });
  const [printed] = await Promise.all([
    run([...script("agent"), join(FILES, `${index}`)]),
    style !== COMMON_JS && run([...script("run"), `${shares++ % SHARES}/${SHARES}`]),
  ]);
  assert.equal(printed, "ok\n");
  firstOfType[style.type] ??= index;
  for (const mode of ["bundle", "import"]) {
    const changesSince = async (other: number): Promise<string[]> =>
      other === index ? [] : (await diffGraphs(fileOf(other, mode), fileOf(index, mode))).map(({ text }) => text);
    assert.deepEqual(await changesSince(firstOfType[style.type]!), []);
    // `require` gets another build of zod, so only the program's own code is the same there.
    if (style.type === "commonjs" && mode === "import") {
      assert.deepEqual((await changesSince(0)).filter((text) => /^. (nodes\.|\S+\.source\b)/.test(text)), []);
    }
  }
  // Each line of the body stands by itself, without the gaps that types leave.
  assert.match(readFileSync(fileOf(index, "import"), "utf8"), /^ +const total = till\.add\(count \* \(/m);
}

Deno.test("closures, from JSR", async () => {
  await using registry = serveJsr(join(SCRATCH, "published"));
  const env = { JSR_URL: `http://127.0.0.1:${registry.addr.port}` };
  await programIn(CLONE, env)([DENO, "publish", "--token", "none", "--no-check"]);
  const imports = { [config.name]: `jsr:${config.name}`, zod: `npm:${ZOD}` };
  const { folder, run } = project("jsr", { "deno.json": { imports } }, env);
  await run([DENO, "test", "-A", "suite.mts"]);
  await saveClosures(run, [DENO, "run", "-A"], writePrograms(folder, TS), TS);
});

Deno.test("closures, from a linked clone", async () => {
  const { folder, run } = project("link", { "deno.json": { links: ["../graphkeep"], imports: { zod: `npm:${ZOD}` } } });
  await run([DENO, "test", "-A", "suite.mts"]);
  await saveClosures(run, [DENO, "run", "-A"], writePrograms(folder, JS), JS);
});

function nodeOf(version: number): string {
  return join(SCRATCH, `node-${version}`, "bin/node");
}

async function installNodes(): Promise<void> {
  for (const version of NODES) {
    const from = ["--override-channels", "--channel", "conda-forge", `nodejs=${version}`];
    await programIn(SCRATCH)(["micromamba", "create", "--yes", "--quiet", "--prefix", `./node-${version}`, ...from]);
  }
}

async function installTarball(run: Program): Promise<void> {
  const printed = await programIn(CLONE)(["npm", "pack", "--silent", "--pack-destination", SCRATCH]);
  const tarball = join(SCRATCH, printed.trim().split("\n").at(-1)!);
  await run(["npm", "install", "--no-audit", "--no-fund", tarball, "tsx@4", ZOD]);
}

Deno.test("closures, from npm", async (test) => {
  const { folder, run } = project("npm", { "package.json": { private: true } });
  await Promise.all([installTarball(run), installNodes()]);
  const folders = new Map([JS, TS, COMMON_JS, COMMON_TS].map((style) => [style, writePrograms(folder, style)]));
  await test.step("on Deno", () => saveClosures(run, [DENO, "run", "-A"], folders.get(JS)!, JS));
  for (const [how, style, flags, versions] of ON_NODE) {
    for (const version of versions) {
      const command = [nodeOf(version), ...flags];
      await test.step(`on Node ${version}, ${how}`, () => saveClosures(run, command, folders.get(style)!, style));
    }
  }

  await test.step("what one runtime saved, the command runs on the other", async () => {
    const [command, last] = [join(folder, "node_modules/.bin/graphkeep"), runs - 1];
    for (const [runtime, index] of [[[nodeOf(20)], 0], [[DENO, "run", "-A"], last]] as const) {
      for (const mode of ["bundle", "import"]) {
        cpSync(fileOf(index, mode), join(folder, "agent.yaml"));
        const printed = await run([
          ...runtime,
          command,
          ..."run agent.yaml --trust --inputs order=A-17 --json".split(" "),
        ]);
        assert.equal(JSON.parse(printed).state.label, "2,000 € – paid");
      }
    }
  });
});
