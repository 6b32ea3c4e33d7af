/** Loading results and steps. It runs no code and needs no graph. */
import { fileError, type FilePath, pathOf } from "../base/files/paths.ts";
import { GraphSerializationError, type Issue, mapIssues, refusal, throwIfAny } from "../base/issues.ts";
import { isMapping, type Mapping } from "../base/mapping.ts";
import { textOf } from "../codec/bare.ts";
import { checkVersion } from "../codec/version.ts";
import { DIALECTS } from "../dialects/all.ts";
import type { ResultsReader } from "../dialects/dialect.ts";
import type { Step } from "../graph/step.ts";
import { readTextFile } from "../io/file.ts";
import { withId } from "../runner/frame.ts";
import type { RunResult } from "../runner/options.ts";
import { parseText, type Source } from "../syntax/text.ts";
import { decodePart, type DocumentKind, MAX_RESULT_BYTES, RESULT_VERSION } from "./layout.ts";
import { Repeats } from "./repeats.ts";
import { upgradeRun, upgradeStep } from "./upgrade.ts";

/** Rebuilds a result from plain data: a saved result, or the one in a run record, ours or a dialect's. */
export async function resultFromData(data: unknown): Promise<RunResult> {
  const foreign = await foreignResults(data, "isRun");
  // It has no record of the calls, so it can be neither resumed nor replayed.
  if (foreign) return withId({ ...foreign.readRun(data as Mapping), questions: [], summary: true as const });
  const version = checkHeader(data, "result", "run_record");
  const result = decodePart<RunResult>("result", data as Mapping, version);
  return withId(version === 1 ? upgradeRun(result) : result);
}

/** Rebuilds a result from JSON or YAML text. */
export function parseResult(text: string): Promise<RunResult> {
  return fromText(text, resultFromData);
}

/**
 * Loads a result, or the result in a run record.
 *
 * @throws {FormatNewerError} If a later release wrote the file.
 */
export function loadResult(path: FilePath): Promise<RunResult> {
  return fromFile(path, resultFromData);
}

/** Rebuilds one step from plain data, ours or a dialect's. */
export async function stepFromData(data: unknown): Promise<Step> {
  const foreign = await foreignResults(data, "isStep");
  if (foreign) return foreign.readStep(data as Mapping);
  const version = checkHeader(data, "step");
  const step = decodePart<Step>("step", data as Mapping, version);
  return version === 1 ? upgradeStep(new Repeats().unpack([step], 0)[0]!) : step;
}

/** Rebuilds one step from JSON or YAML text. */
export function parseStep(text: string): Promise<Step> {
  return fromText(text, stepFromData);
}

/** The reader of the dialect whose own system wrote this, if one did. */
function foreignResults(data: unknown, test: "isRun" | "isStep"): Promise<ResultsReader> | undefined {
  return isMapping(data) ? DIALECTS.find(({ results }) => results?.[test](data))?.results?.load() : undefined;
}

/** Gives the version of a document. Throws unless it is of one of these kinds, and this release can read it. */
export function checkHeader(document: unknown, ...kinds: DocumentKind[]): number {
  if (isMapping(document) && kinds.includes(textOf(document.graphkeep) as DocumentKind)) {
    return checkVersion(document.version, { newest: RESULT_VERSION });
  }
  const wanted = kinds[0]!.replace("_", " ");
  throw refusal("invalid_value", [], `This is not a saved ${wanted}, which starts with graphkeep: ${kinds[0]}`);
}

/** Reads a document from text, and gives each issue its place there. */
async function fromText<T>(text: string, read: (document: unknown) => T, file?: string): Promise<Awaited<T>> {
  let source: Source | undefined;
  try {
    source = parseText(text, MAX_RESULT_BYTES);
    throwIfAny(source.issues);
    return await read(source.value);
  } catch (error) {
    if (
      file && error instanceof GraphSerializationError && !text.includes("graphkeep") &&
      (!source || source.issues.length > 0)
    ) {
      throw fileError(file, "syntax", "This is not a saved run");
    }
    // A run holds prompts and tool results, and any other file may hold anything, so no line is to be quoted.
    const placed = (issue: Issue): Issue => file ? { ...issue, file, sensitive: true } : issue;
    throw mapIssues(error, (issues) => (source?.locate(issues) ?? issues).map(placed));
  }
}

export async function fromFile<T>(path: FilePath, read: (document: unknown) => T): Promise<Awaited<T>> {
  return await fromText(await readTextFile(path, MAX_RESULT_BYTES), read, pathOf(path));
}
