/** An outline is what a run keeps of its graph, to tell later whether that has changed. */
import { appendTo } from "../base/mapping.ts";
import type { Catalog } from "../codec/catalog.ts";
import { outlineOf } from "../codec/save.ts";
import type { AnyFunction } from "../codec/serializer.ts";
import type { Graph } from "../graph/graph.ts";
import type { RunResult } from "./options.ts";
import { describeFunction, isUnreadBound, readBound } from "./versions/functions.ts";

export type Outline = NonNullable<RunResult["outline"]>;

/** The graph's settings, with each function as its name and a digest of its code. */
export function outlineGraph(graph: Graph): Outline {
  return outlineWithCode(graph).outline;
}

/** Also gives the functions, by their descriptions. */
export function outlineWithCode(
  graph: Graph,
): { outline: Outline; catalog: Catalog; code: Map<string, AnyFunction[]> } {
  const code = new Map<string, AnyFunction[]>();
  const { document, catalog } = outlineOf(graph, (live) => {
    if ("~standard" in live) return describeSchema(live["~standard"] as Standard);
    const description = describeFunction(live as AnyFunction);
    appendTo(code, description, live as AnyFunction);
    return description;
  });
  return { outline: document as Outline, catalog, code };
}

/** Await this before making an outline, or the graph's bound functions are known by their names alone. */
export async function prepareOutline(graph: Graph): Promise<void> {
  const bound: AnyFunction[] = [];
  outlineOf(graph, (live) => isUnreadBound(live) && bound.push(live));
  await readBound(bound);
}

type Standard = { vendor: string; jsonSchema?: { input(options: object): unknown } };

/** Its JSON Schema, where it can give one. */
function describeSchema(standard: Standard): unknown {
  try {
    const options = { target: "draft-2020-12", libraryOptions: { unrepresentable: "any" } };
    return JSON.parse(JSON.stringify(standard.jsonSchema!.input(options)));
  } catch {
    return `a ${standard.vendor} schema`;
  }
}
