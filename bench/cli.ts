/** Cold starts of the library and the command, against a process that does nothing but import LangGraph.js. Every cache is warm. */
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { ms, printTable, race, ratio } from "./measure.ts";

const root = join(import.meta.dirname!, "..");
const folder = Deno.makeTempDirSync();
const start = (program: string, args: string[], cwd = folder) => () =>
  execFileSync(program, args, { cwd, stdio: ["ignore", "ignore", "pipe"] });
const deno = (...args: string[]) => start(Deno.execPath(), ["run", "-A", ...args]);
const config = ["--config", join(root, "deno.json")];
const graphkeep = (...args: string[]) => deno(...config, join(root, "lib/cli/mod.ts"), ...args);

try {
  graphkeep("new", "research-bot")();
  const bot = join(folder, "research-bot.yaml");
  const nodes = Array.from({ length: 1000 }, (_, index) => `  n${index}: {kind: template, template: "{a}", out: a}\n`);
  Deno.writeTextFileSync(join(folder, "large.yaml"), `id: large\nstate: {a: str}\nnodes:\n${nodes.join("")}`);
  Deno.writeTextFileSync(join(folder, "small.yaml"), "id: small\nnodes: {a: {kind: passthrough}}\n");
  Deno.writeTextFileSync(join(folder, "empty.js"), "");
  Deno.writeTextFileSync(join(folder, "floor.ts"), 'import "zod"; import "js-yaml"; import "node:fs/promises";');
  Deno.writeTextFileSync(join(folder, "import.ts"), 'import "@graphkeep/graphkeep";');
  // The peer gets a project of its own, so that it does not pay for reading ours.
  Deno.symlinkSync(join(root, "bench/node_modules"), join(folder, "node_modules"));
  Deno.copyFileSync(join(root, "bench/package.json"), join(folder, "package.json"));
  Deno.writeTextFileSync(join(folder, "peer.mjs"), 'import "@langchain/langgraph";\n');

  const times = await race({
    "import LangGraph.js, on Deno": deno("peer.mjs"),
    "import LangGraph.js, on Node": start("node", ["peer.mjs"]),
    "an empty Deno program": deno("empty.js"),
    "import our dependencies alone": deno(...config, "floor.ts"),
    "import Graphkeep": deno(...config, "import.ts"),
    "graphkeep compile research-bot.yaml": graphkeep("compile", bot),
    "the same through deno task": start(Deno.execPath(), ["task", "--quiet", "graphkeep", "compile", bot], root),
    "graphkeep compile, 1,000 nodes": graphkeep("compile", "large.yaml"),
    "graphkeep run, 1 node": graphkeep("run", "small.yaml"),
    "graphkeep run, 1,000 nodes": graphkeep("run", "large.yaml"),
  }, 20_000);

  const peers = [times["import LangGraph.js, on Deno"], times["import LangGraph.js, on Node"]];
  printTable(
    ["Cold process", "Time", "Against LangGraph.js on Deno", "Against LangGraph.js on Node"],
    Object.entries(times).map(([name, time]) => [name, ms(time), ...peers.map((peer) => ratio(time, peer))]),
  );
} finally {
  Deno.removeSync(folder, { recursive: true });
}
