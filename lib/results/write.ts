/** Saving results and steps. Like the calls for graphs, all of these are async, so a refusal is a rejection. */
// deno-lint-ignore-file require-await
import type { FilePath } from "../base/files/paths.ts";
import { refusal } from "../base/issues.ts";
import type { Mapping } from "../base/mapping.ts";
import { portable } from "../codec/markers.ts";
import type { Step } from "../graph/step.ts";
import type { Config } from "../io/save.ts";
import type { RunResult } from "../runner/options.ts";
import { documentOf, encodePart, print, toFile } from "./document.ts";
import { RESULT, STEP } from "./layout.ts";
import { packRun, Repeats } from "./repeats.ts";
import { summarizeResult, summarizeStep } from "./summary.ts";

/** How to write a result or a step. */
export interface ResultOptions {
  /** Default: `"yaml"` for a path that ends in `.yaml` or `.yml`, and otherwise `"json"`. */
  readonly format?: "json" | "yaml" | undefined;
  /** Writes the summary form: `true`, or the length at which to clip text. Default: nothing is lost. */
  readonly summary?: boolean | number | undefined;
  /** Lets a file be replaced although it holds a graph or some other document. */
  readonly replace?: boolean | undefined;
}

function clipLength({ summary }: ResultOptions): number | undefined {
  return typeof summary === "number" ? summary : undefined;
}

export function encodeResult(result: RunResult<unknown>, options: ResultOptions): unknown {
  if (!Array.isArray(result?.steps)) throw refusal("invalid_value", [], "Expected the result of a run to save");
  return encodePart("result", RESULT, packRun(options.summary ? summarizeResult(result, clipLength(options)) : result));
}

function resultDocument(result: RunResult<unknown>, options: ResultOptions): Mapping {
  return documentOf("result", { result: encodeResult(result, options) });
}

function stepDocument(step: Step, options: ResultOptions): Mapping {
  if (typeof step?.node !== "string") throw refusal("invalid_value", [], "Expected one of a result's steps to save");
  const kept = options.summary ? summarizeStep(step, clipLength(options)) : step;
  return documentOf("step", { step: encodePart("step", STEP, new Repeats().pack([kept])[0]) });
}

/** Gives a result as plain, JSON-safe data. */
export async function resultToData(result: RunResult<unknown>, options: ResultOptions = {}): Promise<Config> {
  return portable(resultDocument(result, options)) as Config;
}

/**
 * Gives a result as text. Dates, maps, sets, bigints and bytes come back as they were.
 *
 * ```ts
 * import { Graph, parseResult, runGraph, stringifyResult } from "@graphkeep/graphkeep";
 * import assert from "node:assert/strict";
 *
 * const result = await runGraph(new Graph().addNode("now", () => ({ at: new Date() })).setEntry("now"));
 * assert.deepEqual(await parseResult(await stringifyResult(result)), result);
 * ```
 */
export async function stringifyResult(result: RunResult<unknown>, options: ResultOptions = {}): Promise<string> {
  return print(resultDocument(result, options), options.format);
}

/**
 * Saves a result. The file is replaced in one step, so a refused or interrupted save leaves the old one whole.
 *
 * @throws {GraphSerializationError} With the path of each value that cannot be saved exactly.
 */
export async function saveResult(
  result: RunResult<unknown>,
  path: FilePath,
  options: ResultOptions = {},
): Promise<void> {
  await toFile(resultDocument(result, options), path, options);
}

/** Gives one step as plain, JSON-safe data. */
export async function stepToData(step: Step, options: ResultOptions = {}): Promise<Config> {
  return portable(stepDocument(step, options)) as Config;
}

/** Gives one step as text. */
export async function stringifyStep(step: Step, options: ResultOptions = {}): Promise<string> {
  return print(stepDocument(step, options), options.format);
}
