/** The verbs that read a graph file and run none of it. */
import { isAbsolute } from "node:path";
import { GraphSerializationError } from "../../base/issues.ts";
import type { Mapping } from "../../base/mapping.ts";
import type { JsonSchema } from "../../base/types.ts";
import { BUILT_IN_CATALOG, COMMAND_PARTS, dialectExamples, formatsWith } from "../../dialects/all.ts";
import type { Format, FormatName } from "../../dialects/all.ts";
import { readGraphFile, validDocument } from "../../io/read.ts";
import { saveFile } from "../../io/replace.ts";
import { loadResult } from "../../results/read.ts";
import { printYaml } from "../../syntax/yaml/print.ts";
import { checkGraph, diffGraphs, drawGraph, graphSchema } from "../../workbench/mod.ts";
import type { CheckReport } from "../../workbench/types.ts";
import { printingWarnings, printIssues } from "../report.ts";
import { paint, type Part, plural, type Terminal } from "../terminal.ts";
import {
  INCLUDE_FLAG,
  listed,
  loadUserCode,
  MODULE_FLAG,
  NOT_SECRET_FLAG,
  TRUST_KEY_FLAG,
  TYPE_FLAG,
} from "../user_code.ts";
import { defineVerb, EXIT, type FlagValues, UsageError, type Verb } from "../verb.ts";

const MAX_LISTED = 20;
const RULES = COMMAND_PARTS.flatMap(({ rules }) => rules ?? []);
const DIFF_COLOURS = { "+": "green", "-": "red", "~": "yellow", "@": "dim" } as const;

const OUT_FLAGS = {
  out: { short: "o", value: "FILE", help: "Write to this file, and not to standard output" },
  overwrite: { help: "Let --out replace a file whatever it holds" },
} as const;

const compile = defineVerb({
  summary: "Print the native document that a file lowers to",
  details: ["It takes a file of any format. It needs none of your code and runs none."],
  operands: ["FILE"],
  flags: {
    ...Object.fromEntries(RULES.map(({ flag, help }) => [flag, { help }])),
    ...INCLUDE_FLAG,
    ...NOT_SECRET_FLAG,
  },
  examples: [
    ...dialectExamples("compile"),
    ["Keep the lowered graph as a file that stands alone", "compile agent.yaml > graph.yaml"],
  ],
  async run({ operands: [file], flags, terminal }) {
    try {
      const reading = await readGraphFile(file!, {
        ...BUILT_IN_CATALOG,
        allowIncludes: listed(flags["allow-include"]),
      });
      await printIssues(terminal, reading.warnings, "warning");
      terminal.out(printYaml(validDocument(reading)));
      const secrets = reading.place(reading.findSecrets({ notSecret: flags["not-secret"] }));
      await printIssues(terminal, secrets, "warning");
      const path = reading.paths.find((path) => !isAbsolute(path));
      if (path) terminal.log(`The path ${path} starts at the graph's folder. Keep this output there`);
      for (const { none } of RULES.filter(({ flag }) => (flags as Mapping)[flag])) {
        const rules = reading.ruleLines?.();
        // The rules are printed as comments, so that the output still loads.
        if (rules) terminal.out(`# Rules:\n${rules.join("\n").replace(/^/gm, "#   ")}`);
        else terminal.log(none);
      }
      return EXIT.done;
    } catch (error) {
      if (!(error instanceof GraphSerializationError)) throw error;
      await printIssues(terminal, error.issues);
      return EXIT.failed;
    }
  },
});

const check = defineVerb({
  summary: "Report every problem in graph files, and list what they need",
  details: [
    "It needs no key, no model and none of your code. With --module it also checks the settings of your own types, " +
    "and the references to that module. It exits with 1 if a file has errors.",
  ],
  operands: ["FILE..."],
  flags: {
    strict: { help: "Exit with 1 for warnings too" },
    json: { help: "Print a list with one report for each file" },
    ...MODULE_FLAG,
    ...INCLUDE_FLAG,
    ...TYPE_FLAG,
    ...TRUST_KEY_FLAG,
    ...NOT_SECRET_FLAG,
  },
  examples: [["Check one file", "check agent.yaml"], ["Check them all in CI", "check --strict --json graphs/*.yaml"]],
  async run({ operands, flags, terminal }) {
    const reports: (CheckReport & { file: string })[] = [];
    for (const file of operands) {
      const report = await checkGraph(file, await loadUserCode(flags, file));
      reports.push({ file, ...report, ok: report.ok && !(flags.strict && report.warnings.length > 0) });
      if (!flags.json) await printReport(terminal, file, report);
    }
    if (flags.json) terminal.out(JSON.stringify(reports, null, 2));
    return reports.every(({ ok }) => ok) ? EXIT.done : EXIT.failed;
  },
});

async function printReport(terminal: Terminal, file: string, report: CheckReport): Promise<void> {
  const { errors, warnings, needs, signedBy } = report;
  await printIssues(terminal, errors, "error", "out");
  await printIssues(terminal, warnings, "warning", "out");
  const counts = Object.entries({ error: errors.length, warning: warnings.length })
    .flatMap(([noun, count]) => count > 0 ? plural(count, noun) : []).join(", ");
  const colour = errors.length > 0 ? "red" : warnings.length > 0 ? "yellow" : "green";
  terminal.out(paint("bold", `${file}: `), paint(colour, counts || "ok"));
  const needed = {
    modules: needs.modules.map(({ specifier, exports }) =>
      exports.length > 0 ? `${specifier} (${exports.join(", ")})` : specifier
    ),
    tools: needs.tools,
    "node types": needs.nodeTypes,
    components: needs.components,
    secrets: needs.secrets,
    "attached values": needs.attach,
    models: [...needs.models, ...needs.model ? ["the run's own"] : []],
    sandbox: needs.sandbox ? ["it runs code that a model writes"] : [],
    "MCP servers": needs.servers,
    files: needs.files,
    trust: needs.trust === null ? [] : [`it holds code that the ${needs.trust} serializer saved`],
  };
  for (const [kind, names] of Object.entries(needed).filter(([, names]) => names.length > 0)) {
    const more = names.length > MAX_LISTED ? ` and ${names.length - MAX_LISTED} more` : "";
    terminal.out(paint("dim", `  needs ${kind}: `), names.slice(0, MAX_LISTED).join(", ") + more);
  }
  for (const key of signedBy?.length === 0 ? ["nobody"] : signedBy ?? []) {
    terminal.out(paint("dim", "  signed by: "), key);
  }
}

const diff = defineVerb({
  summary: "Show what changed in meaning between two graph files",
  details: [
    "The files may be in any formats. Layout, comments and spelled-out defaults are no change. It exits with 0 if " +
    "the graphs are the same, 1 if they differ and 2 if either has errors.",
  ],
  operands: ["BEFORE", "AFTER"],
  flags: { json: { help: "Print the changes as a list" }, ...MODULE_FLAG, ...INCLUDE_FLAG },
  examples: [["Review an edit", "diff old.yaml agent.yaml"]],
  async run({ operands: [before, after], flags, terminal }) {
    const changes = await diffGraphs(before!, after!, await loadUserCode(flags, after));
    if (flags.json) terminal.out(JSON.stringify(changes, null, 2));
    else if (changes.length === 0) terminal.log("The graphs are the same");
    else for (const { text } of changes) terminal.out(...text.split("\n").flatMap(diffLine));
    return changes.length === 0 ? EXIT.done : EXIT.failed;
  },
});

/** A change's first line starts with its sign. The lines below have theirs after an indent of four. */
function diffLine(line: string, index: number): Part[] {
  const colour = DIFF_COLOURS[line[index === 0 ? 0 : 4] as keyof typeof DIFF_COLOURS];
  return [colour ? paint(colour, line) : line, "\n"];
}

const draw = defineVerb({
  summary: "Draw a graph as Mermaid or SVG",
  details: ["It needs none of your code. With --module it also shows the routes and nested nodes of your own types."],
  operands: ["FILE"],
  flags: {
    format: {
      value: "FORMAT",
      choices: ["mermaid", "svg"],
      help: "Default: svg if --out ends in .svg, or else mermaid",
    },
    result: { value: "FILE", help: "A saved run, whose path is marked" },
    direction: { value: "WAY", choices: ["down", "right"], help: "The way that the graph flows. Default: down" },
    theme: { value: "THEME", choices: ["auto", "light", "dark"], help: "The colours of an SVG. Default: the reader's" },
    ...OUT_FLAGS,
    ...MODULE_FLAG,
    ...INCLUDE_FLAG,
  },
  examples: [
    ["Print Mermaid, to paste into Markdown", "draw agent.yaml"],
    ["Show the path of a run", "draw agent.yaml --result run.json --out run.svg"],
  ],
  async run({ operands: [file], flags, terminal }) {
    if (/\.(png|jpe?g|gif|webp|pdf)$/i.test(flags.out ?? "")) {
      throw new UsageError("Pictures are SVG or Mermaid. Give --out a name that ends in .svg or .mmd");
    }
    const { direction, theme, format = /\.svg$/i.test(flags.out ?? "") ? "svg" : "mermaid" } = flags;
    const code = await loadUserCode(flags, file);
    const result = flags.result === undefined ? undefined : await loadResult(flags.result);
    const options = { ...code, format, direction, theme, result };
    const picture = await printingWarnings(terminal, (onWarning) => drawGraph(file!, { ...options, onWarning }));
    await writeOutput(terminal, picture, flags, format);
  },
});

const convertVerb = defineVerb({
  summary: "Write a graph file in another format, at the newest version",
  details: ["It reads every format and version, and needs none of your code. Comments are not carried over."],
  operands: ["FILE"],
  flags: {
    format: {
      value: "FORMAT",
      choices: ["yaml", "json", ...formatsWith("write")] as Format[],
      help: "Default: json if --out ends in .json, or else yaml",
    },
    ...OUT_FLAGS,
    ...MODULE_FLAG,
    ...INCLUDE_FLAG,
    ...NOT_SECRET_FLAG,
  },
  examples: [
    ["YAML to JSON", "convert agent.yaml --out agent.json"],
    ...dialectExamples("convert"),
    ["Upgrade an old file in place", "convert old.yaml --out old.yaml --overwrite"],
  ],
  async run({ operands: [file], flags, terminal }) {
    const { format, out: to, overwrite } = flags;
    const options = { ...await loadUserCode(flags, file), format, to, overwrite };
    const { convert } = await import("../../workbench/convert.ts");
    // The modules of --module are named by their paths, so those names move too.
    const text = await printingWarnings(terminal, (onWarning) => convert(file!, { ...options, onWarning }, {}));
    if (to === undefined) terminal.out(text);
  },
});

const schema = defineVerb({
  summary: "Print the JSON Schema of graph files, for editors",
  details: [
    "For completion and checks as you type, start a YAML file with this line:",
    "  # yaml-language-server: $schema=./graphkeep.schema.json",
  ],
  operands: [],
  flags: {
    dialect: {
      value: "NAME",
      choices: ["native", ...formatsWith("schema")] as FormatName[],
      help: "The format to describe. Default: native",
    },
    ...OUT_FLAGS,
    ...MODULE_FLAG,
  },
  examples: [["Include your own node types", "schema --module ./types.ts --out graphkeep.schema.json"]],
  async run({ flags, terminal }) {
    const schema = await graphSchema({ ...await loadUserCode(flags), dialect: flags.dialect });
    await writeOutput(terminal, printSchema(schema), flags, "schema");
  },
});

/** A schema has hundreds of definitions, and one line for each keeps its file small. */
export function printSchema({ definitions, ...rest }: JsonSchema): string {
  const lines = Object.entries(definitions!).map(([name, part]) =>
    `    ${JSON.stringify(name)}: ${JSON.stringify(part)}`
  );
  return `${JSON.stringify(rest, null, 2).slice(0, -2)},\n  "definitions": {\n${lines.join(",\n")}\n  }\n}\n`;
}

/** How each kind of output starts, by which a file is known for an earlier one. */
const OUTPUTS = {
  svg: ["a picture", /^<svg [^>]*class="graphkeep /],
  mermaid: ["a picture", /^flowchart (?:TD|LR)\r?\n +(?:subgraph )?n0[([{]/],
  schema: ["a schema", /^\{[^{]*"title": "Graphkeep graph, /],
} as const;

async function writeOutput(
  terminal: Terminal,
  text: string,
  { out, overwrite }: FlagValues<typeof OUT_FLAGS>,
  kind: keyof typeof OUTPUTS,
): Promise<void> {
  if (out === undefined) return terminal.out(text);
  const [name, start] = OUTPUTS[kind];
  const other = { loss: `The file exists, and is not ${name} that this command wrote` };
  await saveFile(
    out,
    () => ({ text, force: overwrite, option: "overwrite", over: (old) => start.test(old.start) ? { text } : other }),
  );
}

export const VERBS: Record<string, Verb> = { compile, check, diff, draw, convert: convertVerb, schema };
