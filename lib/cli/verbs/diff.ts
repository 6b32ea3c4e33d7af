import { diffGraphs } from "../../workbench/mod.ts";
import { paint, type Part } from "../terminal.ts";
import { loadUserCode, MODULE_FLAG } from "../user_code.ts";
import { defineVerb, EXIT, type Verb } from "../verb.ts";

const COLOURS = { "+": "green", "-": "red", "~": "yellow", "@": "dim" } as const;

export const verb: Verb = defineVerb({
  summary: "Show what changed in meaning between two graph files",
  details: [
    "The files may be in any formats. Layout, comments and spelled-out defaults are no change. It exits with 0 if " +
    "the graphs are the same, 1 if they differ and 2 if either has errors.",
  ],
  operands: ["BEFORE", "AFTER"],
  flags: { json: { help: "Print the changes as a list" }, ...MODULE_FLAG },
  examples: [["Review an edit", "diff old.yaml agent.yaml"]],
  async run({ operands: [before, after], flags, terminal }) {
    const changes = await diffGraphs(before!, after!, await loadUserCode(flags, after));
    if (flags.json) terminal.out(JSON.stringify(changes, null, 2));
    else if (changes.length === 0) terminal.say("The graphs are the same");
    else {for (const { text } of changes) {
        terminal.out(...text.split("\n").flatMap((line, at) => [coloured(line, at), "\n"]));
      }}
    return changes.length === 0 ? EXIT.done : EXIT.failed;
  },
});

/** Lines below the headline have their sign after the indent. */
function coloured(line: string, index: number): Part {
  const colour = COLOURS[line[index === 0 ? 0 : 4] as keyof typeof COLOURS];
  return colour ? paint(colour, line) : line;
}
