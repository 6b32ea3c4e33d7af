/** Builds dist/, the JavaScript and type declarations that package.json exports. npm runs this as `prepare`. */
import { execFileSync } from "node:child_process";
import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { basename } from "node:path";
import config from "../../deno.json" with { type: "json" };

rmSync("dist", { recursive: true, force: true });
mkdirSync("dist");
// Source maps would hold the paths of the folder that npm happened to build in.
execFileSync(Deno.execPath(), ["pack", "--allow-dirty", "--no-source-maps", "--output", "dist/package.tgz"]);
execFileSync("tar", ["-xzf", "package.tgz", "--strip-components=1"], { cwd: "dist" });
for (const extra of ["package.tgz", "package.json"]) rmSync(`dist/${extra}`);

// `require` gets each ES module itself. A loader such as tsx would turn it into a second copy, beside the one that
// `import()` gives, and the two would not know each other's graphs.
for (const stem of Object.values(config.exports).map((source) => source.replace(/\.ts$/, ""))) {
  const source = `export * from "./${basename(stem)}.js";`;
  writeFileSync(`dist/${stem}.cjs`, `module._compile('${source}', __filename + ".mjs", "module");\n`);
}
