import { lstatSync, mkdirSync, statSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { fileProblem } from "../../base/files/paths.ts";
import { nearest } from "../../base/issues.ts";
import { ownValue } from "../../base/mapping.ts";
import { COMMAND_PARTS, dialectExamples, type FormatName } from "../../dialects/all.ts";
import type { Scaffold } from "../../dialects/dialect.ts";
import { graphSchema } from "../../workbench/mod.ts";
import { commandLine, pathArgument } from "../shell.ts";
import { table, type Terminal } from "../terminal.ts";
import { defineVerb, UsageError, type Verb } from "../verb.ts";
import { printSchema } from "./workbench.ts";

const SCHEMA_FILE = "graphkeep.schema.json";
const EDITOR_LINE = `# yaml-language-server: $schema=./${SCHEMA_FILE}\n`;

const SCAFFOLDS: Readonly<Record<string, Scaffold>> = Object.assign(
  {},
  ...await Promise.all(COMMAND_PARTS.map(({ scaffolds }) => scaffolds?.())),
);

const TEMPLATES = table(Object.entries(SCAFFOLDS).map(([name, { summary }]) => [name, summary]));

const newVerb = defineVerb({
  summary: "Start a graph from a template",
  details: [
    `It never overwrites. Beside the graph it writes ${SCHEMA_FILE}, which gives completion in editors. TEMPLATE is one of:`,
    TEMPLATES,
  ],
  operands: ["TEMPLATE"],
  flags: {
    dest: {
      value: "PATH",
      help: "The file or folder to make. Default: TEMPLATE.yaml for one file, TEMPLATE/ for a bundle",
    },
  },
  examples: dialectExamples("new"),
  async run({ operands, flags: { dest }, terminal }) {
    const name = operands[0]!;
    const { format, files, folder, input } = ownValue(SCAFFOLDS, name) ?? noTemplate(name, terminal);
    const graphFile = folder ? join(dest ?? name, "graph.yaml") : fileAt(dest, Object.keys(files)[0]!);
    const planned = new Map(
      Object.entries(files).map(([path, text]) => [folder ? join(dest ?? name, path) : graphFile, text]),
    );
    planned.set(graphFile, EDITOR_LINE + planned.get(graphFile));
    const taken = [...planned.keys()].find(exists);
    if (taken) throw new UsageError(`${taken} exists, and nothing was written. Choose another place with --dest`);
    const schemaFile = join(dirname(graphFile), SCHEMA_FILE);
    if (!exists(schemaFile)) planned.set(schemaFile, printSchema(await graphSchema({ dialect: format as FormatName })));

    for (const [path, text] of planned) {
      try {
        mkdirSync(dirname(path), { recursive: true });
        writeFileSync(path, text, { flag: "wx" });
      } catch (error) {
        throw new UsageError(`Cannot write ${path}: ${fileProblem(error)}`);
      }
      terminal.out(path);
    }
    const run = ["run", pathArgument(graphFile), "--lm-url", "URL", "--lm-model", "ID", "--inputs", `${input}=...`];
    if (planned.get(graphFile)!.includes("std.web_search")) run.push("--searxng-url", "URL");
    terminal.log(`Run it with:\n  ${commandLine(terminal.process, run)}`);
  },
});

/** People expect `new` to take the name of what it makes. */
function noTemplate(name: string, { process }: Terminal): never {
  const likely = nearest(name, Object.keys(SCAFFOLDS));
  if (likely) throw new UsageError(`There is no template ${name}; did you mean ${likely}?`);
  const line = commandLine(process, ["new", Object.keys(SCAFFOLDS)[0]!, "--dest", name]);
  throw new UsageError(
    `There is no template ${name}. To start a graph of that name, type:\n  ${line}\nThe templates are:\n${TEMPLATES}`,
  );
}

/** A `dest` that is not named like a YAML file is the folder to put one in. */
function fileAt(dest: string | undefined, defaultName: string): string {
  if (dest === undefined) return defaultName;
  if (/\.json$/i.test(dest)) throw new UsageError("Templates are YAML. Give --dest a name that ends in .yaml");
  const isFolder = exists(dest) ? statSync(dest, { throwIfNoEntry: false })?.isDirectory() : !/\.ya?ml$/i.test(dest);
  return isFolder ? join(dest, defaultName) : dest;
}

/** A broken link counts too. A path that cannot be read does not, so that writing to it reports why. */
function exists(path: string): boolean {
  try {
    return Boolean(lstatSync(path));
  } catch {
    return false;
  }
}

export const VERBS: Record<string, Verb> = { new: newVerb };
