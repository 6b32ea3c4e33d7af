/** Lowering the authoring format, beside a bare YAML parse of the same text. */
import { load } from "js-yaml";
import { BUILT_IN_CATALOG } from "../lib/dialects/all.ts";
import { SCAFFOLDS } from "../lib/dialects/stargraph/scaffolds/mod.ts";
import { readSource, validDocument } from "../lib/io/read.ts";
import { parseText } from "../lib/syntax/text.ts";
import { parseGraph } from "../mod.ts";
import { ms, printTable, race, ratio } from "./measure.ts";
import { longGraph } from "./sample_authoring.ts";

const options = {
  tools: { "std.web_search": () => "", "std.fetch_page": () => "" },
};

const FILES = {
  "research-bot": SCAFFOLDS["research-bot"]!.files["research-bot.yaml"]!,
  "coding-agent": SCAFFOLDS["coding-agent"]!.files["graph.yaml"]!,
  "999 nodes": longGraph(333),
  "30,000 nodes": longGraph(10_000),
};

const rows: string[][] = [];
for (const [name, text] of Object.entries(FILES)) {
  const { bare, lowered, loaded } = await race({
    bare: () => load(text),
    // Parsing, lowering and checking the native document: all that `compile` does before it prints.
    lowered: async () => validDocument(await readSource(parseText(text), BUILT_IN_CATALOG)),
    loaded: () => parseGraph(text, options),
  });
  rows.push([
    name,
    ms(bare),
    ms(lowered),
    ratio(lowered, bare),
    ms(loaded),
    ratio(loaded, bare),
  ]);
}
printTable([
  "File",
  "Bare YAML parse",
  "Parse and lower",
  "Time",
  "Load as a graph",
  "Time",
], rows);
