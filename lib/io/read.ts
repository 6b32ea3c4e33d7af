/** The first phase of loading, for every format and dialect. It imports and deserializes nothing. */
import { type FilePath, pathOf, urlOf } from "../base/files/paths.ts";
import { GraphSerializationError, type Issue, mapIssues, type Reason, refusal, reword } from "../base/issues.ts";
import { isMapping, type Mapping } from "../base/mapping.ts";
import { withoutSecrets } from "../base/secrets/report.ts";
import type { GraphDocument, Reading } from "../codec/document.ts";
import { readDocument } from "../codec/read_parts.ts";
import { Reader, type ReaderOptions, readWith } from "../codec/reader.ts";
import { withReferencesMoved } from "../codec/references.ts";
import { documentOfSketch } from "../codec/save.ts";
import type { Modules } from "../codec/serializer.ts";
import { dialectsOf, FILE_FORMATS, type FormatName, formatOf } from "../dialects/all.ts";
import type { FileFormat, Included, Lowered } from "../dialects/dialect.ts";
import type { Graph } from "../graph/graph.ts";
import { Wiring } from "../graph/wiring.ts";
import { parseText, type Source } from "../syntax/text.ts";
import { readTextFile } from "./file.ts";

export interface ReadOptions extends ReaderOptions {
  /** The caller's registered modules, when the graph is going to be linked. */
  readonly modules?: Modules | undefined;
  /** The files that include this one, outermost first. */
  readonly including?: readonly URL[];
  /** Counts the files that the whole load includes. Files that each include the next twice would multiply. */
  readonly included?: { count: number };
  /** Set for text from another machine, which must not reach this one's files. */
  readonly isRemote?: boolean | undefined;
}

/** A read graph. Its `issues` and `needs` have the native document's paths until `place` has changed them. */
export interface GraphReading extends Reading {
  readonly dialect: FormatName;
  /** These are placed already. */
  readonly warnings: readonly Issue[];
  /** The file that was read, and the relative paths in its settings. */
  readonly base: URL | undefined;
  readonly paths: readonly string[];
  /** For a format that has rules: those that the edges came from, one a line. */
  readonly ruleLines?: (() => string[]) | undefined;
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
      const { included = { count: 0 } } = options;
      const include = (file: URL): Promise<Included> => readIncluded(file, { ...options, included });
      lowered = await (await format.lower())(root, { ...reader.options, include });
      for (const issue of [...lowered.issues, ...lowered.warnings]) own.add(issue);
    }
    const native = lowered ? lowered.document ?? {} : root;
    const codePath = isMapping(native.graph) && !("code" in native) ? ["graph", "code"] : ["code"];
    const reading = readWith(reader, native, codePath, (reader) => readDocument(reader, native));
    for (const { checkGraph } of dialectsOf(reading.value.settings)) checkGraph?.(new Wiring(reading.value), reader);
    const issues = [...source.issues, ...lowered?.issues ?? [], ...reader.issues];
    const warnings = [
      ...withoutSecrets(source.warnings ?? [], options.secrets),
      ...place([...lowered?.warnings ?? [], ...reader.warnings]),
    ];
    const { ruleLines } = lowered ?? {};
    return { ...reading, dialect, base: options.base, paths: reader.paths, issues, warnings, ruleLines, place };
  } catch (error) {
    throw mapIssues(error, place);
  }
}

export async function readText(text: string, options: ReadOptions): Promise<GraphReading> {
  let source: Source;
  try {
    source = parseText(text);
  } catch (error) {
    throw mapIssues(error, (issues) => withoutSecrets(issues, options.secrets));
  }
  return await readSource(source, options);
}

/** Reads a file. Its placed issues name it. */
export async function readGraphFile(path: FilePath, options: ReadOptions): Promise<GraphReading & { text: string }> {
  const text = await readTextFile(path);
  const inFile = (issues: readonly Issue[]): Issue[] => issues.map((issue) => ({ file: pathOf(path), ...issue }));
  try {
    const reading = await readText(text, { ...options, base: urlOf(path) });
    const place = (issues: readonly Issue[]): Issue[] => inFile(reading.place(issues));
    return { ...reading, warnings: inFile(reading.warnings), place, text };
  } catch (error) {
    throw mapIssues(error, inFile);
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

/** Reads a file for the one at `options.base` to include. Throws on a cycle, and past the limits. */
async function readIncluded(file: URL, options: ReadOptions): Promise<Included> {
  const { base, including = [], included, isRemote } = options;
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
  if (++included!.count > MAX_INCLUDED_FILES) {
    throw refusal("limit", [], [`Over ${MAX_INCLUDED_FILES} files are included`, "Use fewer"]);
  }
  const reading = await readGraphFile(file, { ...options, including: trail, resolve: undefined });
  return {
    ...reading,
    document: reading.issues.length > 0 ? undefined : validDocument(reading, base, options.modules),
  };
}
