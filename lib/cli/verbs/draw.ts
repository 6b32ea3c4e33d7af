import type { Issue } from "../../base/issues.ts";
import { loadResult } from "../../results/read.ts";
import { drawGraph } from "../../workbench/mod.ts";
import { deliver, OUT_FLAGS } from "../product.ts";
import { printIssues } from "../report.ts";
import { loadUserCode, MODULE_FLAG } from "../user_code.ts";
import { defineVerb, EXIT, UsageError, type Verb } from "../verb.ts";

export const verb: Verb = defineVerb({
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
  },
  examples: [["Print Mermaid, to paste into Markdown", "draw agent.yaml"], [
    "Show the path of a run",
    "draw agent.yaml --result run.json --out run.svg",
  ]],
  async run({ operands: [file], flags, terminal }) {
    if (/\.(png|jpe?g|gif|webp|pdf)$/i.test(flags.out ?? "")) {
      throw new UsageError("Pictures are SVG or Mermaid. Give --out a name that ends in .svg or .mmd");
    }
    const warnings: Issue[] = [];
    const picture = await drawGraph(file!, {
      ...await loadUserCode(flags, file),
      format: flags.format ?? (/\.svg$/i.test(flags.out ?? "") ? "svg" : "mermaid"),
      direction: flags.direction,
      theme: flags.theme,
      result: flags.result === undefined ? undefined : await loadResult(flags.result),
      onWarning: (warning) => warnings.push(warning),
    });
    await printIssues(terminal, warnings, { severity: "warning" });
    await deliver(terminal, picture, flags);
    return EXIT.done;
  },
});
