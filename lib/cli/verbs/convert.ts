import type { Issue } from "../../base/issues.ts";
import { dialectExamples, type Format, formatsWith } from "../../dialects/all.ts";
import { convertGraph } from "../../workbench/mod.ts";
import { OUT_FLAGS } from "../product.ts";
import { printIssues } from "../report.ts";
import { loadUserCode, MODULE_FLAG } from "../user_code.ts";
import { defineVerb, EXIT, type Verb } from "../verb.ts";

export const verb: Verb = defineVerb({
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
  },
  examples: [
    ["YAML to JSON", "convert agent.yaml --out agent.json"],
    ...dialectExamples("convert"),
    ["Upgrade an old file in place", "convert old.yaml --out old.yaml --overwrite"],
  ],
  async run({ operands: [file], flags, terminal }) {
    const warnings: Issue[] = [];
    const text = await convertGraph(file!, {
      ...await loadUserCode(flags, file),
      format: flags.format,
      to: flags.out,
      overwrite: flags.overwrite,
      onWarning: (warning) => warnings.push(warning),
    });
    await printIssues(terminal, warnings, { severity: "warning" });
    if (flags.out === undefined) terminal.out(text);
    return EXIT.done;
  },
});
