/** Finds every problem of a graph, and lists what it needs, without any of its code. */
import type { Need } from "../codec/needs.ts";
import { resolveRegistered, splitReference } from "../codec/references.ts";
import { codecOptions, type GraphIoOptions } from "../formats/options.ts";
import { GraphSerializationError, type Issue, nearest } from "../graph/issues.ts";
import { BUILT_IN_MODULES } from "../nodes/builtin_schemas.ts";
import { flowOf } from "./flow.ts";
import { type GraphSource, inspect, type Inspected } from "./source.ts";
import type { CheckReport, GraphNeeds } from "./types.ts";
import { wiringWarnings } from "./warnings.ts";

export async function check(source: GraphSource, options: GraphIoOptions): Promise<CheckReport> {
  let reading: Inspected;
  try {
    reading = await inspect(source, options);
  } catch (error) {
    if (!(error instanceof GraphSerializationError)) throw error;
    return { ok: false, dialect: null, errors: error.issues, warnings: [], needs: summarize([]) };
  }
  const errors = [...reading.issues, ...missingExports(reading.needs, options)];
  const { document, catalog, dialect } = reading;
  const fallsThrough = dialect === "authoring" || dialect === "ir";
  // A document with errors has holes, which would look like faults of wiring.
  const wiring = reading.issues.length > 0 ? [] : wiringWarnings(flowOf(document, catalog), fallsThrough);
  const placed = reading.place([...errors, ...misspeltTypes(reading), ...wiring]);
  return {
    ok: errors.length === 0,
    dialect,
    errors: inFileOrder(placed.slice(0, errors.length)),
    warnings: inFileOrder([...reading.warnings, ...placed.slice(errors.length)]),
    needs: summarize(reading.needs),
  };
}

function inFileOrder(issues: readonly Issue[]): Issue[] {
  return issues.toSorted((a, b) => (a.line ?? 0) - (b.line ?? 0) || (a.column ?? 0) - (b.column ?? 0));
}

/** Only references into the modules that the caller registered can be judged. */
function missingExports(needs: readonly Need[], options: GraphIoOptions): Issue[] {
  const { modules } = codecOptions(options);
  return needs.flatMap(({ kind, name, path }) => {
    const resolution = kind === "reference" ? resolveRegistered(name, { modules, allowImports: true }) : undefined;
    return resolution && "problem" in resolution
      ? { code: "missing_reference", path, message: resolution.problem }
      : [];
  });
}

/** A type that is not registered may be the user's own, so even a near miss is only a warning. */
function misspeltTypes({ needs, catalog }: Inspected): Issue[] {
  return needs.flatMap(({ kind, name, path }) => {
    const near = kind === "node_type" ? nearest(name, catalog.nodeTypes.keys()) : undefined;
    if (near === undefined) return [];
    const message = `Unknown node type ${name}. Pass your own in nodeTypes; did you mean ${near}?`;
    return { code: "unknown_type", path, message };
  });
}

function summarize(needs: readonly Need[]): GraphNeeds {
  const namesOf = (
    wanted: Need["kind"],
  ): string[] => [...new Set(needs.filter(({ kind }) => kind === wanted).map(({ name }) => name))];
  const modules = new Map<string, string[]>(namesOf("module").map((specifier) => [specifier, []]));
  for (const [specifier, name] of namesOf("reference").map((reference) => splitReference(reference)!)) {
    if (Object.hasOwn(BUILT_IN_MODULES, specifier)) continue;
    if (modules.get(specifier)?.push(name) === undefined) {
      modules.set(specifier, [name]);
    }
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
