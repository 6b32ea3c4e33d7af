/** Builds dist/, the JavaScript and type declarations that package.json exports. npm runs this as `prepare`. */
import { execFileSync } from "node:child_process";
import { mkdirSync, rmSync } from "node:fs";

rmSync("dist", { recursive: true, force: true });
mkdirSync("dist");
// Source maps would hold the paths of the folder that npm happened to build in.
execFileSync(Deno.execPath(), ["pack", "--allow-dirty", "--no-source-maps", "--output", "dist/package.tgz"]);
execFileSync("tar", ["-xzf", "package.tgz", "--strip-components=1"], { cwd: "dist" });
for (const extra of ["package.tgz", "package.json"]) rmSync(`dist/${extra}`);
