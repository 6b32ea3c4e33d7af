/**
 * Shows that a dialect is one folder. For each one named, it deletes the folder from a copy of the source, with its
 * line in the list and its line of exports. What is left must type-check, and still save, load and run a graph.
 *
 * @module
 */
import { execFileSync } from "node:child_process";
import { cpSync, globSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";

const SMOKE_TEST = `
  import * as graphkeep from "./mod.ts";
  import { main } from "./lib/cli/mod.ts";
  const graph = await graphkeep.parseGraph("{version: 2, entry: ask, nodes: {ask: {type: human}}}");
  await graphkeep.saveGraph(graph, "graph.yaml");
  const { status } = await graphkeep.runGraph(graph, { onQuestion: () => "yes" });
  const codes = [await main(["--help"]), await main(["check", "graph.yaml"]), await main(["draw", "graph.yaml"])];
  Deno.exit(status === "done" && codes.every((code) => code === 0) ? 0 : 1);
`;

function checkWithout(dialect: string, copy: string): void {
  for (const part of ["lib", "serializers", "mod.ts", "deno.json", "deno.lock"]) {
    cpSync(part, join(copy, part), { recursive: true });
  }
  rmSync(join(copy, "lib/dialects", dialect), { recursive: true });
  for (const file of ["lib/dialects/mod.ts", "mod.ts"].map((name) => join(copy, name))) {
    const lines = readFileSync(file, "utf8").split("\n");
    const kept = lines.filter((line) => !line.includes(`/${dialect}/`));
    if (kept.length !== lines.length - 1) throw new Error(`${file} must name ${dialect} in exactly one line`);
    writeFileSync(file, kept.join("\n"));
  }
  const sources = globSync(["mod.ts", "{lib,serializers}/**/*.ts"], { cwd: copy })
    .filter((path) => !path.endsWith("_test.ts") && !path.includes("/cluster/"));
  for (const args of [["check", "--quiet", ...sources], ["eval", SMOKE_TEST]]) {
    execFileSync(Deno.execPath(), args, { cwd: copy, stdio: ["ignore", "ignore", "inherit"] });
  }
}

if (Deno.args.length === 0) throw new Error("Name the dialects to try without");
for (const dialect of Deno.args) {
  const copy = Deno.makeTempDirSync();
  try {
    checkWithout(dialect, copy);
  } finally {
    rmSync(copy, { recursive: true });
  }
  console.log(`The tree stands without ${dialect}`);
}
