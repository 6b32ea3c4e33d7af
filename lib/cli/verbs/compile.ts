import { GraphSerializationError } from "../../base/issues.ts";
import { BUILT_IN_CATALOG, COMMAND_PARTS, dialectExamples } from "../../dialects/all.ts";
import { readGraphFile, validDocument } from "../../io/read.ts";
import { printYaml } from "../../syntax/yaml/print.ts";
import { printIssues } from "../report.ts";
import type { Terminal } from "../terminal.ts";
import { defineVerb, EXIT, type Verb } from "../verb.ts";

const RULES = COMMAND_PARTS.flatMap(({ rules }) => rules ?? []);

export const verb: Verb = defineVerb({
  summary: "Print the native document that a file lowers to",
  details: [
    "It takes a file of any format. It needs none of your code and runs none.",
  ],
  operands: ["FILE"],
  flags: Object.fromEntries(RULES.map(({ flag, help }) => [flag, { help }])),
  examples: [
    ...dialectExamples("compile"),
    ["Keep the lowered graph as a file that stands alone", "compile agent.yaml > graph.yaml"],
  ],
  async run({ operands: [file], flags, terminal }) {
    try {
      const reading = await readGraphFile(file!, BUILT_IN_CATALOG);
      await printIssues(terminal, reading.warnings, { severity: "warning" });
      terminal.out(printYaml(validDocument(reading)));
      const [path] = reading.paths;
      if (path) terminal.say(`The path ${path} starts at the graph's folder. Keep this output there`);
      for (const { flag, none } of RULES) if (flags[flag]) printRules(terminal, reading.ruleLines?.(), none);
      return EXIT.done;
    } catch (error) {
      if (!(error instanceof GraphSerializationError)) throw error;
      await printIssues(terminal, error.issues);
      return EXIT.failed;
    }
  },
});

/** As comments, so that the output still loads. */
function printRules(terminal: Terminal, rules: readonly string[] | undefined, none: string): void {
  if (!rules) return terminal.say(none);
  terminal.out(`# Rules:\n${rules.join("\n").replace(/^/gm, "#   ")}`);
}
