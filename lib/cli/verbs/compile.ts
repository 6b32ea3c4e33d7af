import { GraphSerializationError } from "../../base/issues.ts";
import { BUILT_IN_CATALOG } from "../../io/options.ts";
import { readGraphFile, validDocument } from "../../io/read.ts";
import { relativeStores } from "../../io/store_paths.ts";
import { printYaml } from "../../syntax/yaml/print.ts";
import { printIssues } from "../report.ts";
import type { Terminal } from "../terminal.ts";
import { defineVerb, EXIT, type Verb } from "../verb.ts";

export const verb: Verb = defineVerb({
  summary: "Print the native document that a file lowers to",
  details: [
    "It takes authoring YAML, Stargraph IR and every other format. It needs none of your code and runs none.",
  ],
  operands: ["FILE"],
  flags: { "show-clips": { help: "Also list each routing rule in CLIPS notation, as comments at the end" } },
  examples: [
    ["See which rule takes each route", "compile research-bot.yaml --show-clips"],
    ["Keep the lowered graph as a file that stands alone", "compile research-bot.yaml > graph.yaml"],
  ],
  async run({ operands: [file], flags, terminal }) {
    try {
      const reading = await readGraphFile(file!, BUILT_IN_CATALOG);
      await printIssues(terminal, reading.warnings, { severity: "warning" });
      terminal.out(printYaml(validDocument(reading)));
      const [store] = relativeStores(reading.document);
      if (store) terminal.say(`The store ${store.path} is found from the graph's folder. Keep this output there`);
      if (flags["show-clips"]) printRules(terminal, reading.ruleLines?.());
      return EXIT.done;
    } catch (error) {
      if (!(error instanceof GraphSerializationError)) throw error;
      await printIssues(terminal, error.issues);
      return EXIT.failed;
    }
  },
});

/** As comments, so that the output still loads. */
function printRules(terminal: Terminal, rules: readonly string[] | undefined): void {
  if (!rules) return terminal.say("Only authoring files and IR have rules to show");
  terminal.out(`# Rules:\n${rules.join("\n").replace(/^/gm, "#   ")}`);
}
