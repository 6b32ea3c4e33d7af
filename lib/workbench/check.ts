/** Finds every problem of a graph, and lists what it needs, without any of its code. */
import { GraphSerializationError, inTextOrder, type Issue, issueOf } from "../base/issues.ts";
import { appendTo, cached } from "../base/mapping.ts";
import type { CodecOptions } from "../codec/catalog.ts";
import type { Need } from "../codec/document.ts";
import { unmet } from "../codec/link.ts";
import { resolveRegistered, splitReference } from "../codec/references.ts";
import { BUILT_IN_MODULES, FILE_FORMATS, poolNodeOf } from "../dialects/all.ts";
import { Graph } from "../graph/graph.ts";
import { everyNode, Wiring } from "../graph/wiring.ts";
import type { GraphIoOptions } from "../io/options.ts";
import { graphsIn } from "../io/read.ts";
import { modelUses, needsOf } from "./needs.ts";
import { type GraphSource, inspect, type Inspected, wiringOf } from "./source.ts";
import type { CheckReport, GraphNeeds } from "./types.ts";
import { wiringWarnings } from "./warnings.ts";

export async function check(source: GraphSource, options: GraphIoOptions): Promise<CheckReport> {
  let reading: Inspected;
  try {
    reading = await inspect(source, options);
  } catch (error) {
    if (!(error instanceof GraphSerializationError)) throw error;
    const warnings = source instanceof Graph ? await unsavedWiring(source, options) : [];
    return { ok: false, dialect: null, errors: error.issues, warnings, needs: { ...summarize([]), ...askedOfRun() } };
  }
  const { value, dialect, needs } = reading;
  const given = reading.catalog;
  const signatures = reading.code && reading.issues.length === 0 && !(source instanceof Graph)
    ? await (await import("./sign.ts")).checkSignatures(reading, given.serializer.trust)
    : undefined;
  const errors = [...reading.issues, ...missingExports(needs, given), ...signatures?.errors ?? []];
  const fallsThrough = FILE_FORMATS.get(dialect)?.fallsThrough;
  // A graph with errors lacks some parts, which would look like faults of wiring.
  const wiring = reading.issues.length > 0 ? undefined : new Wiring(value);
  const doubts = wiring ? [...wiringWarnings(wiring, fallsThrough), ...reading.findSecrets(options)] : [];
  const placed = reading.place([...errors, ...misspeltNames(needs, given), ...doubts, ...signatures?.warnings ?? []]);
  // The wiring's warnings include those that reading gives for hidden edges.
  const read = reading.warnings.filter(({ code }) => code !== "shadowed");
  return {
    ok: errors.length === 0,
    dialect,
    errors: inTextOrder(placed.slice(0, errors.length)),
    warnings: inTextOrder([...read, ...placed.slice(errors.length)]),
    needs: { ...summarize(needs), ...askedOfRun(wiring, reading) },
    ...signatures && { signedBy: signatures.signedBy },
  };
}

/** Only references into the modules that the caller registered can be checked. */
function missingExports(needs: readonly Need[], { modules }: CodecOptions): Issue[] {
  const issues: Issue[] = [];
  for (const { name, path } of needs.filter(({ kind }) => kind === "reference")) {
    const resolution = resolveRegistered(name, { modules, allowImports: true });
    if (resolution && "problem" in resolution) issues.push(issueOf("missing_reference", path, resolution.problem));
  }
  return issues;
}

/** A type or tool that was not given may come from elsewhere, so even a near miss is only a warning. */
function misspeltNames(needs: readonly Need[], given: CodecOptions): Issue[] {
  return needs.filter(({ kind, name }) => kind === "node_type" || (kind === "tool" && !given.tools.has(name)))
    .flatMap((need) => {
      const issue = unmet(need, given)!;
      if (!issue.hint || need.kind === "node_type") return issue.hint ? issue : [];
      return issueOf(issue.code, issue.path, [`No tool is named ${need.name}`, {
        subject: need.name,
        hint: issue.hint,
      }]);
    });
}

/** The wiring of a live graph can be checked even if it cannot be saved, say for a closure. */
async function unsavedWiring(graph: Graph, options: GraphIoOptions): Promise<Issue[]> {
  try {
    return wiringWarnings(await wiringOf(graph, options));
  } catch (error) {
    if (error instanceof GraphSerializationError) return [];
    throw error;
  }
}

type AskedOfRun = Pick<GraphNeeds, "models" | "model" | "sandbox" | "servers" | "files" | "allowTypes">;

function askedOfRun(wiring?: Wiring, reading?: Inspected): AskedOfRun {
  const uses = wiring ? [...modelUses(wiring)] : [];
  const needs = [...everyNode(wiring?.nodes.values() ?? [])].map(needsOf);
  const pools = wiring ? [...graphsIn(wiring)].filter(({ isPool }) => isPool) : [];
  const distinct = (names: readonly string[]): string[] => [...new Set(names)];
  return {
    models: distinct(uses.flatMap(({ id }) => id ?? [])),
    model: uses.some(({ id }) => id === undefined),
    sandbox: needs.some(({ sandbox }) => sandbox) ||
      (reading?.needs ?? []).some(({ kind, name }) => kind === "tool" && name === "std.js_exec"),
    servers: distinct(needs.flatMap(({ servers = [] }) => servers)),
    files: distinct([...reading?.included ?? [], ...reading?.paths ?? []]),
    allowTypes: distinct([...reading?.types ?? [], ...pools.map(({ graph }) => poolNodeOf(graph)!.type.type)]),
  };
}

function summarize(needs: readonly Need[]): Omit<GraphNeeds, keyof AskedOfRun> {
  const names = new Map<Need["kind"], Set<string>>();
  for (const { kind, name } of needs) cached(names, kind, () => new Set()).add(name);
  const namesOf = (kind: Need["kind"]): string[] => [...names.get(kind) ?? []];
  const modules = new Map<string, string[]>(namesOf("module").map((specifier) => [specifier, []]));
  for (const [specifier, name] of namesOf("reference").map((reference) => splitReference(reference)!)) {
    if (!Object.hasOwn(BUILT_IN_MODULES, specifier)) appendTo(modules, specifier, name);
  }
  return {
    modules: [...modules].map(([specifier, exports]) => ({ specifier, exports })),
    tools: namesOf("tool"),
    nodeTypes: namesOf("node_type"),
    components: namesOf("component"),
    secrets: namesOf("secret"),
    attach: namesOf("attach"),
    trust: namesOf("serializer")[0] ?? null,
  };
}
