/** Writes the files that come from declarations, a graph or deno.json. With `--check`, fails if one is stale. */
import { execFileSync } from "node:child_process";
import * as dialects from "../lib/dialects/mod.ts";
import { drawGraph } from "../mod.ts";
import { referencePage, referencePath } from "./node_reference.ts";
import { packageJson } from "./packaging/manifest.ts";
import { settingsTypes } from "./settings_types.ts";

const GENERATED: Readonly<Record<string, () => string | Promise<string>>> = {
  ...Object.fromEntries(
    Object.entries(dialects).flatMap(([name, dialect]) => [
      [`lib/dialects/${name}/nodes/settings.gen.ts`, () => settingsTypes(dialect)],
      [referencePath(name, dialect), () => referencePage(dialect)],
    ]),
  ),
  "package.json": packageJson,
  "docs/support-desk.svg": () => drawGraph("docs/support-desk.yaml", { format: "svg", direction: "right" }),
};

for (const [path, print] of Object.entries(GENERATED)) {
  const args = ["fmt", "--ext", path.split(".").at(-1)!, "-"];
  const text = execFileSync(Deno.execPath(), args, { input: await print(), encoding: "utf8" });
  if (!Deno.args.includes("--check")) Deno.writeTextFileSync(path, text);
  else if (Deno.readTextFileSync(path) !== text) throw new Error(`${path} is out of date. Run deno task generate`);
}
