/** The first phase of loading, for every format and dialect. It imports and deserializes nothing. */
import { Buffer } from "node:buffer";
import { basename, dirname } from "node:path";
import { hasTooManyParts, MAX_BYTES, MAX_VALUES, tooLarge, tooManyParts, tooManyValues } from "../base/cursor.ts";
import { type FilePath, pathOf, rebasePath, urlOf } from "../base/files/paths.ts";
import {
  byOption,
  FormatNewerError,
  GraphSerializationError,
  type Issue,
  issueOf,
  mapIssues,
  type Reason,
  refusal,
  reword,
  throwIfAny,
} from "../base/issues.ts";
import { isMapping, type Mapping } from "../base/mapping.ts";
import { secretsInDocument, withoutSecrets } from "../base/secrets/report.ts";
import { type GuessOptions, Scanner } from "../base/secrets/scanner.ts";
import type { GraphDocument, Reading } from "../codec/document.ts";
import { readDocument } from "../codec/read_parts.ts";
import { Reader, type ReaderOptions, readWith } from "../codec/reader.ts";
import { withReferencesMoved } from "../codec/references.ts";
import { documentOfSketch } from "../codec/save.ts";
import type { Modules } from "../codec/serializer.ts";
import { dialectsOf, FILE_FORMATS, type FormatName, formatOf, poolNodeOf } from "../dialects/all.ts";
import type { FileFormat, Included, Lowered } from "../dialects/dialect.ts";
import type { Graph } from "../graph/graph.ts";
import { everyNode, Wiring } from "../graph/wiring.ts";
import { parseText, type Source } from "../syntax/text.ts";
import { readTextFile, realPathOf } from "./file.ts";
import { isPlainlyGraph, mayBeGraph, mentionsNodes } from "./recognise.ts";

/** What a load has read, counting each use of an included file. */
interface Spent {
  files: number;
  bytes: number;
  values: number;
  parts: number;
}

const NOTHING: Readonly<Spent> = { files: 0, bytes: 0, values: 0, parts: 0 };
const MEASURES = Object.keys(NOTHING) as (keyof Spent)[];

export interface ReadOptions extends ReaderOptions {
  /** The caller's registered modules, when the graph is going to be linked. */
  readonly modules?: Modules | undefined;
  /** The files that include this one, outermost first. */
  readonly including?: readonly URL[];
  /** What the whole load has read so far. Files that each include the next twice would multiply. */
  readonly spent?: Spent;
  /** Set for text from another machine, which must not reach this one's files. */
  readonly isRemote?: boolean | undefined;
}

/** A read graph. Its `issues` and `needs` have the native document's paths until `place` has changed them. */
export interface GraphReading extends Reading {
  readonly source: Source;
  readonly dialect: FormatName;
  /** These are placed already. */
  readonly warnings: readonly Issue[];
  /** The file that was read, and the paths in its settings. */
  readonly base: URL | undefined;
  readonly paths: readonly string[];
  /** The files that it includes, at any depth, from its own folder. */
  readonly included: readonly string[];
  /** The node types that it uses. */
  readonly types: ReadonlySet<string>;
  readonly untypedScalars: Reader["untypedScalars"];
  /** For a format that has rules: those that the edges came from, one a line. */
  readonly ruleLines?: (() => string[]) | undefined;
  /** What the author's text holds in clear that saving would refuse. The issues are still to be placed. */
  findSecrets(options: GuessOptions): Issue[];
  /** Gives issues the path and position that they have in the author's text. */
  place(issues: readonly Issue[]): readonly Issue[];
}

export function mappingIn(source: Source, wanted: string): Mapping {
  if (isMapping(source.value)) return source.value;
  const reason: Reason = source.value === null
    ? ["There is nothing to load", `Expected ${wanted}`]
    : `Expected ${wanted}, as a mapping`;
  throw refusal("invalid_value", [], reason);
}

/** Problems are returned, so that linking can add its own. Only one that ends the reading is thrown. */
export async function readSource(source: Source, options: ReadOptions): Promise<GraphReading> {
  let lowered: Lowered | undefined;
  let format: FileFormat | undefined;
  const { spent = { ...NOTHING } } = options;
  const included = new Set<string>();
  // Issues from parsing and lowering have the author's paths already.
  const own = new Set<Issue>(source.issues);
  const place = (issues: readonly Issue[]): readonly Issue[] => {
    const placed = source.locate(issues.map((issue) => lowered && !own.has(issue) ? lowered.toSource(issue) : issue));
    const dialect = lowered && format?.label;
    return withoutSecrets(dialect ? placed.map((issue) => reword(issue, { dialect })) : placed, options.secrets);
  };
  try {
    const root = mappingIn(source, "a graph");
    if (typeof root.graphkeep === "string") {
      throw refusal("invalid_value", [], ["This is a saved run, not a graph", "Give the graph's own file"]);
    }
    const dialect = formatOf(root);
    const reader = new Reader({ ...options, untyped: source.format === "yaml" });
    format = FILE_FORMATS.get(dialect);
    if (format) {
      // Lowering comes before the count of parts, and takes as much memory.
      if (hasTooManyParts(Object.keys(Object(root[format.nodesKey])).length)) {
        throw refusal("limit", [format.nodesKey], tooManyParts());
      }
      lowered = await (await format.lower())(root, {
        ...reader.options,
        include: includer({ ...options, spent }, included),
      });
      for (const issue of [...lowered.issues, ...lowered.warnings]) own.add(issue);
      // Every later include fails alike, and reading what has been included would only take time.
      if (overspent(spent)) throwIfAny(lowered.issues.filter(({ code }) => code === "limit").slice(0, 1));
    }
    const native = lowered ? lowered.document ?? {} : root;
    const codePath = isMapping(native.graph) && !("code" in native) ? ["graph", "code"] : ["code"];
    const reading = readWith(reader, native, codePath, (reader) => readDocument(reader, native));
    for (const { checkGraph } of dialectsOf(reading.value.settings)) checkGraph?.(new Wiring(reading.value), reader);
    usePoolType(reading.value, reader);
    spent.values += reader.values.counted;
    spent.parts += reader.parts;
    // A node that could not be lowered has a type that its author never wrote.
    const read = lowered?.issues.length
      ? reader.issues.filter(({ option }) => option?.name !== "allowTypes")
      : reader.issues;
    const issues = [...source.issues, ...lowered?.issues ?? [], ...read];
    const warnings = [
      ...withoutSecrets(source.warnings ?? [], options.secrets),
      ...place([...lowered?.warnings ?? [], ...reader.warnings]),
    ];
    const { ruleLines } = lowered ?? {};
    const findSecrets = ({ notSecret }: GuessOptions): Issue[] => {
      const references = reader.needs.map(({ name }) => name);
      const found = secretsInDocument(root, new Scanner(options.secrets), { notSecret, references });
      for (const issue of found) own.add(issue);
      return found;
    };
    return {
      ...reading,
      source,
      dialect,
      base: options.base,
      paths: reader.paths,
      included: [...included],
      types: reader.types,
      untypedScalars: reader.untypedScalars,
      issues,
      warnings,
      ruleLines,
      findSecrets,
      place,
    };
  } catch (error) {
    throw mapIssues(error, place);
  }
}

/** Nodes that nothing wires run inside a node that the file does not show. */
function usePoolType(graph: Graph, reader: Reader): void {
  if (reader.issues.length > 0 || !reader.options.allowTypes) return;
  for (const wiring of graphsIn(new Wiring(graph))) {
    if (wiring.isPool) {
      reader.useType(
        poolNodeOf(wiring.graph)!.type.type,
        ", and nodes without edges run in one",
        ...wiring.path,
        "nodes",
      );
    }
  }
}

/** A graph, and each one that it nests. */
export function* graphsIn(wiring: Wiring): Generator<Wiring> {
  yield wiring;
  for (const node of everyNode(wiring.nodes.values())) yield* node.graphs;
}

function parsed(text: string, { secrets }: ReadOptions): Source {
  try {
    return parseText(text);
  } catch (error) {
    throw mapIssues(error, (issues) => withoutSecrets(issues, secrets));
  }
}

export async function readText(text: string, options: ReadOptions): Promise<GraphReading> {
  return await readSource(parsed(text, options), options);
}

const NO_GRAPH: Issue = issueOf("invalid_value", [], ["The file is not a graph", "Name one that has nodes"]);

/** The issues of a file that is not a graph, with nothing of its keys or values. */
function unquoted(issues: readonly Issue[]): Issue[] {
  const [first] = issues;
  return [first?.path.length === 0 ? { ...first, sensitive: true } : NO_GRAPH];
}

/** Reads a file. Its placed issues name it. */
export async function readGraphFile(path: FilePath, options: ReadOptions): Promise<GraphReading & { text: string }> {
  const { including, spent = { ...NOTHING } } = options;
  const text = await readTextFile(path, MAX_BYTES, { onlyRegular: including !== undefined });
  const inFile = (issues: readonly Issue[]): Issue[] => issues.map((issue) => ({ file: pathOf(path), ...issue }));
  let isGraph: boolean | undefined;
  try {
    spend(spent, { bytes: Buffer.byteLength(text) });
    const source = parsed(text, options);
    isGraph = (including ? isPlainlyGraph : mayBeGraph)(source.value);
    const reading = await readSource(source, { ...options, spent, base: urlOf(path) });
    if (!isGraph && (including || reading.issues.length > 0)) throw new GraphSerializationError([NO_GRAPH]);
    const place = (issues: readonly Issue[]): Issue[] => inFile(reading.place(issues));
    return { ...reading, warnings: inFile(reading.warnings), place, text };
  } catch (error) {
    const mayQuote = error instanceof FormatNewerError || (isGraph ?? mentionsNodes(text));
    throw mapIssues(error, (issues) => inFile(mayQuote ? issues : unquoted(issues)));
  }
}

/** The sketch, for callers that stop after reading. Throws the reading's issues, if it has any. */
export function validSketch({ value, issues, place }: GraphReading): Graph {
  if (issues.length > 0) throw mapIssues(new GraphSerializationError(issues), place);
  return value;
}

/**
 * As `validSketch`, for the canonical document. Its relative paths and references are written for the file `base`,
 * apart from references into the `named` modules.
 */
export function validDocument(reading: GraphReading, base = reading.base, named: Modules = {}): GraphDocument {
  const document = documentOfSketch(validSketch(reading), reading.code, base);
  const references = reading.needs.filter(({ kind }) => kind === "reference").map(({ name }) => name);
  return reading.base && base
    ? withReferencesMoved(document, references, { from: reading.base, to: base, named })
    : document;
}

const MAX_INCLUDE_DEPTH = 20;
const MAX_INCLUDED_FILES = 1000;

function overspent({ files, bytes, values, parts }: Spent): Reason | undefined {
  if (files > MAX_INCLUDED_FILES) return [`Over ${MAX_INCLUDED_FILES} files are included`, "Use fewer"];
  if (hasTooManyParts(parts)) return tooManyParts();
  const [problem] = bytes > MAX_BYTES ? tooLarge(MAX_BYTES) : values > MAX_VALUES ? tooManyValues(MAX_VALUES) : [];
  return problem ? [`${problem}, with the files that are included`, "Include less"] : undefined;
}

function spend(spent: Spent, more: Partial<Spent>): void {
  for (const key of MEASURES) spent[key] += more[key] ?? 0;
  const reason = overspent(spent);
  if (reason) throw refusal("limit", [], reason);
}

/** Returns the function that reads files for the one at `options.base`. Each is read once, and counted at each use. */
function includer(options: ReadOptions & { spent: Spent }, names: Set<string>): (file: URL) => Promise<Included> {
  const { base, including = [], spent } = options;
  const known = new Map<string, { included: Promise<Included>; cost?: Spent }>();
  async function read(file: URL): Promise<Included> {
    await checkInclude(file, options);
    const reading = await readGraphFile(file, { ...options, including: [...including, base!], resolve: undefined });
    for (const name of [basename(pathOf(file)), ...reading.included]) names.add(rebasePath(name, file, base));
    spend(spent, NOTHING);
    return {
      ...reading,
      document: reading.issues.length > 0 ? undefined : validDocument(reading, base, options.modules),
    };
  }
  return async (file) => {
    const earlier = known.get(file.href);
    spend(spent, earlier?.cost ?? { files: 1 });
    if (earlier) return await earlier.included;
    const before = { ...spent };
    const entry = { included: read(file) };
    known.set(file.href, entry);
    const included = await entry.included;
    const cost = { ...NOTHING, files: 1 };
    for (const key of MEASURES) cost[key] += spent[key] - before[key];
    known.set(file.href, { ...entry, cost });
    return included;
  };
}

/** Throws on a cycle, past the limit of depth, and for a file that the caller does not allow. */
async function checkInclude(file: URL, { base, including = [], isRemote, allowIncludes }: ReadOptions): Promise<void> {
  if (isRemote) throw refusal("file", [], ["A worker opens no graph file", "Submit the file by its URL, not as text"]);
  // Text may come from anyone, and the problems of an included file quote its keys.
  if (!base) throw refusal("file", [], ["Text opens no file unless it has a folder", "Use loadGraph, or pass base"]);
  const trail = [...including, base];
  const start = trail.findIndex(({ href }) => href === file.href);
  if (start >= 0) {
    const cycle = [...trail.slice(start), file].map(pathOf).join(" -> ");
    throw refusal("invalid_value", [], [`The files include each other in a cycle: ${cycle}`, "Remove one step of it"]);
  }
  if (trail.length > MAX_INCLUDE_DEPTH) {
    throw refusal("limit", [], [`Files are nested over ${MAX_INCLUDE_DEPTH} deep`, "Flatten them"]);
  }
  if (allowIncludes === true) return;
  if (allowIncludes !== false && (await import("./include.ts")).mayInclude(file, trail[0]!, allowIncludes)) return;
  const problem = allowIncludes === false ? "No file may be included" : "It leads outside the graph's project";
  const folder = dirname(await realPathOf(file));
  throw refusal("file", [], [
    problem,
    "If you trust the graph, list the folder in allowIncludes",
    byOption("allowIncludes", folder),
  ]);
}
