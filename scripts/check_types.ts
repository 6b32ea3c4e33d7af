/**
 * Type-checks the exports and the type tests as users' projects do. Deno checks a linked clone's source under the
 * project's compiler options, not under ours, so the source has to pass under each usual set.
 *
 * @module
 */
import { spawnSync } from "node:child_process";
import { cpSync, globSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import config from "../deno.json" with { type: "json" };

const COMPILER_OPTIONS = {
  "Deno's defaults": {},
  "the strictest options, with the DOM's types": {
    ...config.compilerOptions,
    lib: ["deno.ns", "dom", "dom.iterable", "dom.asynciterable", "esnext"],
    allowUnreachableCode: false,
    allowUnusedLabels: false,
    erasableSyntaxOnly: true,
    noFallthroughCasesInSwitch: true,
    noImplicitOverride: true,
    noImplicitReturns: true,
    noUnusedLocals: true,
    noUnusedParameters: true,
    verbatimModuleSyntax: true,
  },
};

const files = [...Object.values(config.exports), ...globSync("testdata/typed_*.ts")];
const folder = Deno.makeTempDirSync();
try {
  cpSync("deno.lock", join(folder, "deno.lock"));
  for (const [name, compilerOptions] of Object.entries(COMPILER_OPTIONS)) {
    const path = join(folder, "deno.json");
    writeFileSync(path, JSON.stringify({ imports: config.imports, compilerOptions }));
    const args = ["check", "--quiet", "--config", path, ...files];
    const { status } = spawnSync(Deno.execPath(), args, { stdio: "inherit" });
    if (status !== 0) throw new Error(`The source does not type-check under ${name}`);
  }
} finally {
  rmSync(folder, { recursive: true });
}
