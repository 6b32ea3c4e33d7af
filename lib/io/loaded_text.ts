/** The text of a graph that was loaded, for a store to keep. */
import { throwIfAny } from "../base/issues.ts";
import { secretsInDocument } from "../base/secrets/report.ts";
import { Scanner } from "../base/secrets/scanner.ts";
import { BUILT_IN_CATALOG } from "../dialects/all.ts";
import type { Graph } from "../graph/graph.ts";
import { loadings } from "./load.ts";
import type { GraphIoOptions } from "./options.ts";
import { readSource, validDocument } from "./read.ts";
import { printDocument, stringifyGraph } from "./save.ts";

/** Native JSON that includes no other file. Gives nothing for a graph built in code, and throws as saving does. */
export async function textOfLoaded(
  graph: Graph,
  more: Pick<GraphIoOptions, "secrets" | "notSecret">,
): Promise<{ text: string; base?: string } | undefined> {
  const loading = loadings.get(graph);
  if (!loading) return undefined;
  const { base, secrets, notSecret = [] } = loading.options;
  const options = {
    ...loading.options,
    secrets: { ...secrets, ...more.secrets },
    notSecret: [...notSecret, ...more.notSecret ?? []],
  };
  const where = base && { base: base.href };
  if (!loading.source) return { text: await stringifyGraph(graph, { ...options, format: "json" }), ...where };
  const reading = await readSource(loading.source, { ...BUILT_IN_CATALOG, base });
  const document = validDocument(reading);
  const references = reading.needs.map(({ name }) => name);
  throwIfAny(secretsInDocument(document, new Scanner(options.secrets), { ...options, references }));
  return { text: printDocument(document, "json"), ...where };
}
