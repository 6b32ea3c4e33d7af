/** The first phase of loading, for every format and dialect. It runs none of the user's code. */
import { GraphSerializationError, type Issue, type Reason, refusal, reissued, reword } from "../base/issues.ts";
import { isMapping, type Mapping } from "../base/mapping.ts";
import type { Catalog } from "../codec/catalog.ts";
import type { Reading } from "../codec/link.ts";
import { Reader } from "../codec/reader.ts";
import { reviewChain } from "../dialects/carl/review.ts";
import { parseText, type Source } from "../syntax/text.ts";
import { type Dialect, dialectOf, type FrontEnd, type Lowered, type LoweringContext } from "./dialect.ts";
import { type FilePath, pathOf, readTextFile, urlOf } from "./file.ts";
import { FRONT_ENDS } from "./front_ends.ts";
import { type Inclusion, pathTo } from "./include.ts";

export interface ReadOptions extends Catalog, Partial<Inclusion>, Partial<Pick<LoweringContext, "tools" | "modules">> {}

/** A read graph. Its `issues` and `needs` have the native document's paths until `place` restates them. */
export interface GraphReading extends Reading {
  readonly dialect: Dialect;
  /** Already placed. */
  readonly warnings: readonly Issue[];
  /** For authoring YAML and IR: the rules that the edges came from, one a line. */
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

/** Importing a module again takes as long as lowering a small file. */
const frontEnds = new Map<Dialect, FrontEnd>();

/** Problems are returned, so that linking can add its own. Only one that ends the reading is thrown. */
export async function readSource(source: Source, options: ReadOptions): Promise<GraphReading> {
  let lowered: Lowered | undefined;
  // These have the author's paths already.
  const own = new Set<Issue>(source.issues);
  const place = (issues: readonly Issue[]): readonly Issue[] => {
    const placed = source.locate(issues.map((issue) => lowered && !own.has(issue) ? lowered.restate(issue) : issue));
    return lowered?.authored ? placed.map((issue) => reword(issue, { dialect: "authoring" })) : placed;
  };
  try {
    const root = mappingIn(source, "a graph");
    if (typeof root.graphkeep === "string") {
      throw refusal("invalid_value", [], ["This is a saved run, not a graph", "Give the graph's own file"]);
    }
    const dialect = dialectOf(root);
    const untyped = source.format === "yaml";
    if (dialect !== "native") {
      const { base, tools, modules, included = { count: 0 } } = options;
      const include = (file: URL): Promise<FileReading> =>
        readGraphFile(file, { ...options, included, including: pathTo(file, { ...options, included }) });
      if (!frontEnds.has(dialect)) frontEnds.set(dialect, await FRONT_ENDS[dialect]());
      lowered = await frontEnds.get(dialect)!(root, { catalog: options, untyped, base, tools, modules, include });
      for (const issue of [...lowered.issues, ...lowered.warnings]) own.add(issue);
    }
    const reader = new Reader(options, untyped);
    const native = lowered ? lowered.document : root;
    const names = lowered?.uncheckedNodes;
    const document = !native ? {} : names ? reader.lowered(native, names) : reader.document(native);
    if (document.chain) reviewChain(document, reader);
    const issues = [...source.issues, ...lowered?.issues ?? [], ...reader.issues];
    const warnings = [...source.warnings ?? [], ...place([...lowered?.warnings ?? [], ...reader.warnings])];
    return {
      dialect,
      document,
      code: document.code as Mapping | undefined,
      needs: reader.needs,
      issues,
      warnings,
      ruleLines: lowered?.ruleLines,
      place,
    };
  } catch (error) {
    throw reissued(error, place);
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
    throw reissued(error, inFile);
  }
}

/** The document, for callers that stop after reading. Throws its issues, if it has any. */
export function validDocument(reading: GraphReading): Mapping {
  if (reading.issues.length > 0) throw reissued(new GraphSerializationError(reading.issues), reading.place);
  return reading.document;
}
