/** Runs the benchmarks named on the command line, or all of them, each in its own process. */
import { execFileSync } from "node:child_process";
import { cpus } from "node:os";

const TOPICS = [
  "codec",
  "authoring",
  "chain",
  "closures",
  "run",
  "store",
  "workbench",
  "cli",
  "shapes",
  "restate",
  "peers",
];

const topics = Deno.args.length > 0 ? Deno.args : TOPICS;
const unknown = topics.find((topic) => !TOPICS.includes(topic));
if (unknown) throw new Error(`There is no benchmark named ${unknown}. Choose from ${TOPICS.join(", ")}`);

const folder = import.meta.dirname!;
execFileSync("npm", ["install", "--ignore-scripts", "--silent"], { cwd: folder, stdio: "inherit" });
console.log(`Deno ${Deno.version.deno}, ${cpus().length} cores of ${cpus()[0]?.model}\n`);
for (const topic of topics) {
  console.log(`## ${topic}\n`);
  execFileSync(Deno.execPath(), ["run", "-A", "--config", "deno.json", `bench/${topic}.ts`], {
    cwd: `${folder}/..`,
    stdio: "inherit",
  });
}
