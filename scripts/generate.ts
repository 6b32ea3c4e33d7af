/** Writes the files that come from the node declarations. With `--check`, fails if one is out of date. */
import { execFileSync } from "node:child_process";
import { nodeReference } from "./node_reference.ts";
import { settingsTypes } from "./settings_types.ts";

const GENERATED: Readonly<Record<string, () => string>> = {
  "lib/nodes/settings.gen.ts": settingsTypes,
  "docs/node-reference.md": nodeReference,
};

for (const [path, print] of Object.entries(GENERATED)) {
  const args = ["fmt", "--ext", path.split(".").at(-1)!, "-"];
  const text = execFileSync(Deno.execPath(), args, { input: print(), encoding: "utf8" });
  if (!Deno.args.includes("--check")) Deno.writeTextFileSync(path, text);
  else if (Deno.readTextFileSync(path) !== text) throw new Error(`${path} is out of date. Run deno task generate`);
}
