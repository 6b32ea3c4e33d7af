/** Loading results and steps. It runs no code and needs no graph. */
import type { FilePath } from "../base/files/paths.ts";
import { isMapping, type Mapping } from "../base/mapping.ts";
import { DIALECTS } from "../dialects/all.ts";
import type { ResultsReader } from "../dialects/dialect.ts";
import type { Step } from "../graph/step.ts";
import type { RunResult } from "../runner/options.ts";
import { checked, decodePart, fromFile, fromText, versionIn } from "./document.ts";
import { RESULT, STEP } from "./layout.ts";
import { Repeats, unpackRun } from "./repeats.ts";
import { upgradeRun, upgradeStep } from "./upgrade.ts";

/** Rebuilds a result from plain data: a saved result, or the one in a run record, ours or a dialect's. */
export async function resultFromData(data: unknown): Promise<RunResult> {
  const foreign = await foreignResults(data, "isRun");
  // It has no record of the calls, so it can be neither resumed nor replayed.
  if (foreign) return { ...foreign.readRun(data as Mapping), questions: [], summary: true };
  const document = checked(data, "result", "run_record");
  const result = unpackRun(decodePart(document, "result", RESULT) as RunResult);
  return versionIn(document) === 1 ? upgradeRun(result) : result;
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
  const document = checked(data, "step");
  const step = new Repeats().unpack([decodePart(document, "step", STEP) as Step], 0)[0]!;
  return versionIn(document) === 1 ? upgradeStep(step) : step;
}

/** Rebuilds one step from JSON or YAML text. */
export function parseStep(text: string): Promise<Step> {
  return fromText(text, stepFromData);
}

/** The reader of the dialect whose own system wrote this, if one did. */
function foreignResults(data: unknown, test: "isRun" | "isStep"): Promise<ResultsReader> | undefined {
  return isMapping(data) ? DIALECTS.find(({ results }) => results?.[test](data))?.results?.load() : undefined;
}
