/** A scratch folder with a clone of this work tree, changes that are not committed yet included. */
import { cpSync, existsSync, mkdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import config from "../../deno.json" with { type: "json" };
import { type Program, programIn } from "./program.ts";

const ROOT = fileURLToPath(new URL("../..", import.meta.url));
export const SCRATCH: string = Deno.makeTempDirSync({ prefix: "graphkeep-installs-" });
export const CLONE: string = join(SCRATCH, "graphkeep");
export const DENO: string = Deno.execPath();

const IMPORT_ALL = Object.keys(config.exports).map((path) => `await import("${config.name}${path.slice(1)}");`);

/** A new folder that holds the user's programs. */
export function project(
  name: string,
  files: Readonly<Record<string, unknown>>,
  env: Readonly<Record<string, string>> = {},
): { folder: string; run: Program } {
  const folder = join(SCRATCH, name);
  cpSync(join(CLONE, "testdata/packaging"), folder, { recursive: true });
  for (const [file, value] of Object.entries(files)) writeFileSync(join(folder, file), JSON.stringify(value));
  writeFileSync(join(folder, "all.mjs"), IMPORT_ALL.join("\n"));
  return { folder, run: programIn(folder, env) };
}

Deno.test.beforeAll(async () => {
  const listed = await programIn(ROOT)(["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]);
  mkdirSync(CLONE);
  for (const file of listed.split("\0").filter((file) => file && existsSync(join(ROOT, file)))) {
    cpSync(join(ROOT, file), join(CLONE, file));
  }
  const git = (...args: string[]): Promise<string> => programIn(CLONE)(["git", ...args]);
  await git("init");
  await git("add", ".");
  await git("-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "--no-gpg-sign", "-nm", "Copy");
});

Deno.test.afterAll(() => rmSync(SCRATCH, { recursive: true }));
