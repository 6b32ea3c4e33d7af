/** How the workbench's calls grow with a graph, beside a plain load of the same text. */
import { checkGraph, convertGraph, diffGraphs, drawGraph, parseGraph, stringifyGraph } from "../mod.ts";
import { ms, printTable, race, ratio } from "./measure.ts";
import { options, sampleGraph } from "./sample_graph.ts";

const quiet = { onWarning(): void {} };
const rows: string[][] = [];
for (const size of [10, 500, 10_000, 100_000]) {
  const text = await stringifyGraph(sampleGraph(size), options);
  const edited = text.replaceAll("Cite each source", "Name each source");
  const broken = text.replaceAll("instructions:", "instructoins:");
  const { load, ...calls } = await race<string>({
    load: () => parseGraph(text, options),
    check: () => checkGraph({ text }),
    "check, an error in 3 nodes of 4": () => checkGraph({ text: broken }),
    "diff, every other prompt edited": () => diffGraphs({ text }, { text: edited }),
    "convert to JSON": () => convertGraph({ text }, { format: "json" }),
    "draw as Mermaid": () => drawGraph({ text }, quiet),
    ...size <= 500 && { "draw as SVG": () => drawGraph({ text }, { format: "svg" }) },
  });
  for (const [name, time] of Object.entries(calls)) {
    rows.push([name, size.toLocaleString("en"), ms(time), ratio(time, load!)]);
  }
}
printTable(["Call", "Nodes", "Time", "Beside a load"], rows.toSorted(([a], [b]) => a!.localeCompare(b!)));
