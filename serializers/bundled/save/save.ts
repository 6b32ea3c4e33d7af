/** Saves a batch of live values: finds what they reach, refuses what cannot be copied, and writes the rest. */
import type { Json, LiveValue, SaveContext, SavedBatch } from "../../../lib/codec/serializer.ts";
import { authorOf, isGraphkeep } from "../../inspector/authors.ts";
import { Inspector } from "../../inspector/session.ts";
import { rememberGlobal } from "../added_globals.ts";
import { OTHER_MODULES, USUAL_MODULES } from "../graphkeep.ts";
import type { Reducer } from "../origins.ts";
import { discover } from "./discover.ts";
import { emit } from "./emit.ts";
import { readableEnvironment } from "./environment.ts";
import { reachable, type ValueNode } from "./graph.ts";
import { ImportedPackages } from "./imported_packages.ts";
import { addGraphkeep, Names } from "./names.ts";
import { rebuildOrder } from "./order.ts";
import { describePackages } from "./package_notes.ts";
import { newPass, type Pass, type SaveSession } from "./pass.ts";
import { Program } from "./program.ts";
import { explain } from "./refusals.ts";
import { CaptureScanner } from "./secrets.ts";

export interface SaveOptions {
  readonly packages: "bundle" | "import";
  readonly selfContained: boolean;
  readonly reducers: readonly Reducer[];
  readonly notSecret: readonly string[];
}

const MODULES_UNUSED = "To use `modules`, save without `selfContained`";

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
    const session = await openSession(new Program(inspector), { values: inline, context, options });
    const { pass, roots, nodes } = await explore(session, inline);
    const rebuild = rebuildOrder(nodes);
    const refusals = await explain(session, roots, nodes);
    if (refusals.size > 0) {
      // The codec stores nothing once a value is refused, so the others need no data.
      const refused = (value: object) => {
        const message = refusals.get(pass.graph.nodeOf(value));
        return options.selfContained && message?.includes("`modules`") ? `${message}. ${MODULES_UNUSED}` : message;
      };
      return { values: outcomes((value) => refused(value) ? { refusal: refused(value)! } : { data: null }) };
    }
    const ids = new Map(roots.map((root, index) => [root, inline[index]!.path.join(".") || "value"]));
    const { values: entries, shared: { version, ...table } } = await emit(ids, nodes, rebuild);
    const { imports, ...notes } = await describePackages(pass, nodes);
    addedGlobals(nodes).forEach(rememberGlobal);
    return {
      values: outcomes((value) => ({ data: entries.get(pass.graph.nodeOf(value)) as unknown as Json })),
      shared: {
        version,
        ...pass.formatted.size > 0 && { formatted: true },
        ...imports && { imports },
        ...table,
        ...notes,
      } as unknown as Json,
      modules: registeredModules(nodes),
    };
  } finally {
    inspector.close();
  }
}

async function openSession(
  program: Program,
  { values, context, options }: { values: readonly LiveValue[]; context: SaveContext; options: SaveOptions },
): Promise<SaveSession> {
  const { modules, scanner, byName = {} } = context;
  const secrets = new CaptureScanner(scanner, await readableEnvironment(program, values, scanner), options.notSecret);
  const imported: ImportedPackages = new ImportedPackages(
    { program, modules, names: () => names },
    options.packages === "import",
  );
  await addGraphkeep(USUAL_MODULES, context);
  const names = new Names(modules, () => imported);
  return {
    program,
    names,
    imported,
    modules,
    byName,
    codec: context,
    reducers: options.reducers,
    secrets,
    zod: { keepsParents: false },
  };
}

/**
 * Passes over the values until each has the best name that it can get. The last pass waits for nothing but the
 * inspector, whose replies come before any timer or I/O, so it sees the program at one moment.
 */
async function explore(
  session: SaveSession,
  values: readonly LiveValue[],
): Promise<{ pass: Pass; roots: ValueNode[]; nodes: Set<ValueNode> }> {
  const { names, imported, program } = session;
  while (true) {
    const known = names.size;
    const pass = await program.attempt(() => tryPass(session, values));
    if (!pass) {
      if (await imported.isBehind()) await imported.compare();
      else program.forgetValues();
      continue;
    }
    const roots = values.map(({ value }) => pass.graph.nodeOf(value));
    const nodes = reachable(roots);
    const isUnnamed = (node: ValueNode) => node.refusal?.cause === "unnamed";
    const wasNamedLate = (node: ValueNode) =>
      (typeof node.value === "object" || isUnnamed(node)) && !(node.entry && "path" in node.entry) &&
      names.of(node.value);
    if (names.size > known && [...nodes].some(wasNamedLate)) continue;
    if (![...nodes].some(isUnnamed) || !await searchWider(session)) return { pass, roots, nodes };
  }
}

/** Gives nothing if it has to start again. */
async function tryPass(session: SaveSession, values: readonly LiveValue[]): Promise<Pass | undefined> {
  const pass = newPass(session);
  for (const { value } of values) pass.graph.reach(value);
  return await discover(pass) ? pass : undefined;
}

/** Learns the globals that are slow to list, and every built-in module and export in use. False if it did so before. */
async function searchWider({ names, codec, program: { scripts } }: SaveSession): Promise<boolean> {
  const known = names.size;
  const hasMoreGlobals = names.addAllGlobals();
  for (const script of await scripts.all()) {
    if (script.url === "" || authorOf(script.url) === "runtime" || isGraphkeep(script.url)) continue;
    names.noteImports(await scripts.hints(script));
  }
  names.addBuiltins();
  const loaded = new Set((await scripts.all()).map(({ url }) => url));
  await addGraphkeep([...OTHER_MODULES].filter(([, url]) => loaded.has(url)).map(([name]) => name), codec);
  return hasMoreGlobals || names.size > known;
}

function addedGlobals(nodes: ReadonlySet<ValueNode>): Set<string> {
  const projects = [...nodes].filter((node) => node.isProjectCode);
  return new Set(projects.flatMap(({ entry }) => "globals" in entry! ? Object.keys(entry.globals!) : []));
}

function registeredModules(nodes: ReadonlySet<ValueNode>): string[] {
  const modules = [...nodes].flatMap(({ entry }) =>
    entry?.kind === "registered" || entry?.kind === "export" ? [entry.module] : []
  );
  return [...new Set(modules)].sort();
}
