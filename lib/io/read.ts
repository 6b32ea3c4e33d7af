/** The first phase of loading, for every format and dialect. It runs none of the user's code. */
import { type FilePath, pathOf, urlOf } from "../base/files/paths.ts";
import { GraphSerializationError, type Issue, mapIssues, type Reason, refusal, reword } from "../base/issues.ts";
import { isMapping, type Mapping, snakeCase } from "../base/mapping.ts";
import type { Catalog } from "../codec/catalog.ts";
import type { GraphDocument, Reading } from "../codec/document.ts";
import { readDocument, readLowered } from "../codec/read_parts.ts";
import { Reader } from "../codec/reader.ts";
import { dialectsOf, FILE_FORMATS, type FormatName, formatOf } from "../dialects/all.ts";
import type { FileFormat, Lowered, LoweringContext } from "../dialects/dialect.ts";
import { Wiring } from "../graph/wiring.ts";
import { parseText, type Source } from "../syntax/text.ts";
import { readTextFile } from "./file.ts";

export interface ReadOptions
  extends Catalog, Partial<Inclusion>, Partial<Pick<LoweringContext, "tools" | "modules" | "movedTo">> {}

/** A read graph. Its `issues` and `needs` have the native document's paths until `place` has changed them. */
export interface GraphReading extends Reading {
  readonly dialect: FormatName;
  /** Already placed. */
  readonly warnings: readonly Issue[];
  /** The relative paths in its settings. */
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
  // These have the author's paths already.
  const own = new Set<Issue>(source.issues);
  const place = (issues: readonly Issue[]): readonly Issue[] => {
    const placed = source.locate(issues.map((issue) => lowered && !own.has(issue) ? lowered.toSource(issue) : issue));
    const dialect = lowered && format?.label;
    return dialect ? placed.map((issue) => reword(issue, { dialect })) : placed;
  };
  try {
    const root = mappingIn(source, "a graph");
    if (typeof root.graphkeep === "string") {
      throw refusal("invalid_value", [], ["This is a saved run, not a graph", "Give the graph's own file"]);
    }
    const dialect = formatOf(root);
    const { base, modules, included = { count: 0 } } = options;
    const reading = { ...options, untyped: source.format === "yaml" };
    format = FILE_FORMATS.get(dialect);
    if (format) {
      const include = (file: URL): Promise<FileReading> =>
        readGraphFile(file, { ...options, included, including: pathTo(file, { ...options, included }), movedTo: base });
      lowered = await (await format.lower())(root, { ...reading, modules, include });
      for (const issue of [...lowered.issues, ...lowered.warnings]) own.add(issue);
    }
    const reader = new Reader(reading);
    const native = lowered ? lowered.document : root;
    const names = lowered?.uncheckedNodes;
    const document = !native ? {} : names ? readLowered(reader, native, names) : readDocument(reader, native);
    for (const { checkGraph } of dialectsOf(document, snakeCase)) {
      const [graph] = reader.sketch(document, 0, (linker) => linker.graph(document));
      checkGraph?.(new Wiring(graph), reader);
    }
    const issues = [...source.issues, ...lowered?.issues ?? [], ...reader.issues];
    const warnings = [...source.warnings ?? [], ...place([...lowered?.warnings ?? [], ...reader.warnings])];
    return {
      dialect,
      document,
      code: document.code,
      needs: reader.needs,
      paths: reader.paths,
      built: reader.built,
      issues,
      warnings,
      ruleLines: lowered?.ruleLines,
      place,
    };
  } catch (error) {
    throw mapIssues(error, place);
  }
}

/** A file that has been read. Its placed issues name it. */
export interface FileReading extends GraphReading {
  readonly text: string;
  readonly format: Source["format"];
}

export async function readGraphFile(path: FilePath, options: ReadOptions): Promise<FileReading> {
  const text = await readTextFile(path);
  const inFile = (issues: readonly Issue[]): Issue[] => issues.map((issue) => ({ file: pathOf(path), ...issue }));
  try {
    const source = parseText(text);
    const reading = await readSource(source, { ...options, base: urlOf(path) });
    const place = (issues: readonly Issue[]): Issue[] => inFile(reading.place(issues));
    return { ...reading, warnings: inFile(reading.warnings), place, text, format: source.format };
  } catch (error) {
    throw mapIssues(error, inFile);
  }
}

/** The document, for callers that stop after reading. Throws its issues, if it has any. */
export function validDocument(reading: GraphReading): GraphDocument {
  if (reading.issues.length > 0) throw mapIssues(new GraphSerializationError(reading.issues), reading.place);
  return reading.document;
}

const MAX_DEPTH = 20;
const MAX_FILES = 1000;

/** Where a read stands among files that include one another. */
export interface Inclusion {
  /** The file being read, when there is one. */
  readonly base?: URL | undefined;
  /** The files that are being lowered and led here, outermost first. */
  readonly including?: readonly URL[] | undefined;
  /** How many files the whole load has included. A few that include each other twice over would take for ever. */
  readonly included: { count: number };
  /** Set for text from another machine, which must not reach this one's files. */
  readonly isRemote?: boolean | undefined;
}

/** The files that lead to an included one. Throws on a cycle, and past the limits. */
function pathTo(file: URL, { base, including = [], included, isRemote }: Inclusion): URL[] {
  if (isRemote) throw refusal("file", [], ["A worker opens no graph file", "Submit the file by its URL, not as text"]);
  // Text may come from anyone, and the problems of an included file quote its keys.
  if (!base) throw refusal("file", [], ["Text opens no file unless it has a folder", "Use loadGraph, or pass base"]);
  const trail = [...including, base];
  const start = trail.findIndex(({ href }) => href === file.href);
  if (start >= 0) {
    const cycle = [...trail.slice(start), file].map(pathOf).join(" -> ");
    throw refusal("invalid_value", [], [`The files include each other in a cycle: ${cycle}`, "Remove one step of it"]);
  }
  if (trail.length > MAX_DEPTH) {
    throw refusal("limit", [], [`Files are nested over ${MAX_DEPTH} deep`, "Flatten them"]);
  }
  if (++included.count > MAX_FILES) throw refusal("limit", [], [`Over ${MAX_FILES} files are included`, "Use fewer"]);
  return trail;
}
