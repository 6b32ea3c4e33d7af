/** Saving results and steps. Like the calls for graphs, all of these are async, so a refusal is a rejection. */
// deno-lint-ignore-file require-await
import { fileError, type FilePath, pathOf } from "../base/files/paths.ts";
import { refusal } from "../base/issues.ts";
import { isMapping, type Mapping } from "../base/mapping.ts";
import type { PlaceholderOptions } from "../base/secrets/placeholder.ts";
import type { GuessOptions } from "../base/secrets/scanner.ts";
import { toPlainData } from "../codec/markers.ts";
import { header } from "../codec/version.ts";
import type { Step } from "../graph/step.ts";
import { readTextFile, writeTextFile } from "../io/file.ts";
import type { Config } from "../io/save.ts";
import type { RunResult } from "../runner/options.ts";
import { printJson } from "../syntax/json.ts";
import { checkSize } from "../syntax/size.ts";
import { parseText } from "../syntax/text.ts";
import { printYaml } from "../syntax/yaml/print.ts";
import { type DocumentKind, encodePart, MAX_RESULT_BYTES, RESULT_VERSION } from "./layout.ts";
import { packRun, Repeats } from "./repeats.ts";
import { safeResult, safeStep } from "./secrets.ts";
import { summarizeResult, summarizeStep } from "./summary.ts";

/** How to write a result or a step. */
export interface ResultOptions extends GuessOptions {
  /** Secrets to take out, beside those that the run was given. Resuming then needs them. */
  readonly secrets?: PlaceholderOptions["secrets"];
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

/** A run record passes its own kind and its other `parts`. */
export function resultDocument(result: RunResult<unknown>, options: ResultOptions, parts?: Mapping): Mapping {
  if (!Array.isArray(result?.steps)) throw refusal("invalid_value", [], "Expected the result of a run to save");
  const safe = safeResult(result as RunResult, options);
  const kept = options.summary ? summarizeResult(safe, clipLength(options)) : safe;
  return { ...headerOf("result"), ...parts, result: encodePart("result", packRun(kept)) };
}

function stepDocument(step: Step, options: ResultOptions): Mapping {
  if (typeof step?.node !== "string") throw refusal("invalid_value", [], "Expected one of a result's steps to save");
  const safe = safeStep(step, options);
  const kept = options.summary ? summarizeStep(safe, clipLength(options)) : safe;
  return { ...headerOf("step"), step: encodePart("step", new Repeats().pack([kept])[0]) };
}

function headerOf(kind: DocumentKind): Mapping {
  return { graphkeep: kind, ...header(), version: RESULT_VERSION };
}

/** Gives a result as plain, JSON-safe data. */
export async function resultToData(result: RunResult<unknown>, options: ResultOptions = {}): Promise<Config> {
  return toPlainData(resultDocument(result, options)) as Config;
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
  return toPlainData(stepDocument(step, options)) as Config;
}

/** Gives one step as text. */
export async function stringifyStep(step: Step, options: ResultOptions = {}): Promise<string> {
  return print(stepDocument(step, options), options.format);
}

function print(document: Mapping, format: string = "json"): string {
  if (format !== "json" && format !== "yaml") {
    throw refusal("invalid_value", [], [`Unknown format ${format}`, "Use json or yaml"]);
  }
  const text = format === "json" ? printJson(document) : printYaml(document);
  checkSize(text, MAX_RESULT_BYTES);
  return text;
}

export async function toFile(document: Mapping, path: FilePath, { format, replace }: ResultOptions): Promise<void> {
  const file = pathOf(path);
  const text = print(document, format ?? (/\.ya?ml$/i.test(file) ? "yaml" : "json"));
  // A file that cannot be read or parsed is left to the writer.
  if (!replace && await holdsOtherDocument(file).catch(() => false)) {
    const fix = "Name another file, or pass replace: true";
    throw fileError(file, "file", ["The file holds a graph or some other document", fix]);
  }
  await writeTextFile(file, text);
}

const MAX_HAND_WRITTEN_BYTES = 8 * 1024 * 1024;

/** The names of a graph's file and its run's are easily mixed up. */
async function holdsOtherDocument(file: string): Promise<boolean> {
  const { stat } = await import("node:fs/promises");
  if (!(await stat(file)).isFile()) return false;
  const text = await readTextFile(file, MAX_HAND_WRITTEN_BYTES);
  if (/^\W*graphkeep\W+(result|run_record|step)\b/.test(text)) return false;
  const { value } = parseText(text);
  return isMapping(value) && !("graphkeep" in value) && Object.keys(value).length > 0;
}
