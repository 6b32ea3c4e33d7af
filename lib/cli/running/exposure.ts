/** Keeps a graph from sending out a folder that nobody chose for it. */
import type { Graph } from "../../graph/graph.ts";
import { loadings } from "../../io/load.ts";
import { READING_TOOLS, SENDING_TOOLS } from "../../tools/exposure.ts";
import { UsageError } from "../verb.ts";

/** Throws if a loaded graph can both read files and pick a host. `offered` are the names of the tools that it may inject. */
export function checkExposure(graph: Graph, offered: readonly string[]): void {
  const { tools, paths } = loadings.get(graph)!;
  const has = (name: string): boolean => tools.includes(name) || offered.includes(name);
  const [source, sender] = [READING_TOOLS.find(has) ?? paths[0], SENDING_TOOLS.find(has)];
  if (source === undefined || sender === undefined) return;
  throw new UsageError(
    `The graph could send what it reads (${source}) to any host (${sender}). ` +
      "Pass --root with a folder whose files may leave this machine",
  );
}
