/** Saves a batch of live values: finds what they reach, refuses what cannot be copied, and writes the rest. */
import type { Json, LiveValue, SaveContext, SavedBatch } from "../../../lib/codec/serializer.ts";
import { Inspector } from "../../inspector/session.ts";
import type { Reducer } from "../origins.ts";
import { describeNames } from "./bundles.ts";
import type { Pass } from "./context.ts";
import { discover } from "./discover.ts";
import { emit } from "./emit.ts";
import { readableEnvironment } from "./environment.ts";
import { type Node, ValueGraph } from "./graph.ts";
import { Names } from "./names.ts";
import { rebuildOrder } from "./order.ts";
import { Program } from "./program.ts";
import { explain, reachable } from "./refusals.ts";
import { SecretScanner } from "./secrets.ts";

export interface SaveOptions {
  readonly reducers: readonly Reducer[];
  readonly notSecret: readonly string[];
}

export async function save(
  values: readonly LiveValue[],
  context: SaveContext,
  options: SaveOptions,
): Promise<SavedBatch> {
  const references = values.map(({ value }) => context.referenceTo(value));
  const inline = values.filter((_, index) => references[index] === undefined);
  const outcomes = (rest: (value: object) => SavedBatch["values"][number]) =>
    values.map(({ value }, index) => references[index] === undefined ? rest(value) : { reference: references[index] });
  if (inline.length === 0) return { values: references.map((reference) => ({ reference: reference! })) };

  const inspector = new Inspector();
  try {
    const program = new Program(inspector);
    const secrets = new SecretScanner(context.secrets, await readableEnvironment(program, inline), options.notSecret);
    const lookups = { program, names: new Names(program, context.modules), modules: context.modules, ...options };
    const { pass, roots, nodes } = await explore(inline, lookups, secrets);
    const rebuild = rebuildOrder(nodes);
    // Bundling is slow, so it waits until nothing else is wrong.
    const bundles = nodes.values().some((node) => node.refusal) ? undefined : await describeNames(pass, nodes);
    const refusals = explain(roots, nodes, secrets);
    if (!bundles || refusals.size > 0) {
      // The codec stores nothing once a value is refused, so the others need no data.
      const refused = (value: object) => refusals.get(pass.graph.nodeOf(value));
      return { values: outcomes((value) => refused(value) ? { refusal: refused(value)! } : { data: null }) };
    }
    const ids = new Map(roots.map((root, index) => [root, inline[index]!.path.join(".") || "value"]));
    const { values: entries, shared } = emit(ids, nodes, rebuild);
    return {
      values: outcomes((value) => ({ data: entries.get(pass.graph.nodeOf(value)) as unknown as Json })),
      shared: { ...shared, ...bundles.length > 0 ? { bundles } : {} } as unknown as Json,
      modules: registeredModules(nodes),
    };
  } finally {
    inspector.close();
  }
}

/** Passes over the values until each has the best name that it can get. One pass is nearly always enough. */
async function explore(
  values: readonly LiveValue[],
  lookups: Pick<Pass, "program" | "names" | "modules" | "reducers">,
  secrets: SecretScanner,
): Promise<{ pass: Pass; roots: Node[]; nodes: Set<Node> }> {
  const { names } = lookups;
  while (true) {
    const graph = new ValueGraph(secrets);
    const found = { bindings: new Map(), named: new Map(), weak: new Map(), lineages: new Map(), patches: new Map() };
    const pass: Pass = { ...lookups, ...found, graph, surrounded: [], anonymous: new Set() };
    const roots = values.map(({ value }) => graph.reach(value));
    const known = names.size;
    await discover(pass);
    const nodes = reachable(roots);
    const wasNamedLate = (node: Node) =>
      typeof node.value === "object" && !pass.named.has(node) && node.entry?.kind !== "namespace" &&
      names.of(node.value);
    if (names.size > known && nodes.values().some(wasNamedLate)) continue;
    if (nodes.values().some((node) => node.refusal?.unnamed) && await names.searchWider()) continue;
    return { pass, roots, nodes };
  }
}

function registeredModules(nodes: ReadonlySet<Node>): string[] {
  const modules = nodes.values().flatMap(({ entry }) =>
    entry?.kind === "registered" || entry?.kind === "export" ? [entry.module] : []
  );
  return [...new Set(modules)].sort();
}
