/** Loading results and steps. It runs no code and needs no graph. */
import { isMapping } from "../base/mapping.ts";
import type { Step } from "../graph/step.ts";
import type { FilePath } from "../io/file.ts";
import type { RunResult } from "../runner/options.ts";
import { checked, decodePart, fromFile, fromText } from "./document.ts";
import { RESULT, STEP } from "./layout.ts";
import { Repeats, unpackRun } from "./repeats.ts";

/** Rebuilds a result from plain data: a saved result, or the one in a run record, ours or CARL's. */
export async function resultFromData(data: unknown): Promise<RunResult> {
  const isCarls = (part: unknown): boolean => isMapping(part) && "step_results" in part;
  if (isMapping(data) && (isCarls(data) || isCarls(data.result))) {
    return (await import("../dialects/carl/format/results.ts")).readChainResult(data);
  }
  return unpackRun(decodePart(checked(data, "result", "run_record"), "result", RESULT) as RunResult);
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

/** Rebuilds one step from plain data, ours or CARL's. */
export async function stepFromData(data: unknown): Promise<Step> {
  if (isMapping(data) && "step_number" in data) {
    return (await import("../dialects/carl/format/results.ts")).readChainStep(data);
  }
  return new Repeats().unpack([decodePart(checked(data, "step"), "step", STEP) as Step], 0)[0]!;
}

/** Rebuilds one step from JSON or YAML text. */
export function parseStep(text: string): Promise<Step> {
  return fromText(text, stepFromData);
}
