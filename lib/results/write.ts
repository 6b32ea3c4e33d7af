/** Saving results and steps. Like the calls for graphs, all of these are async, so a refusal is a rejection. */
// deno-lint-ignore-file require-await
import { type FilePath, pathOf } from "../base/files/paths.ts";
import { GraphSerializationError, refusal } from "../base/issues.ts";
import { isMapping, type Mapping } from "../base/mapping.ts";
import type { PlaceholderOptions } from "../base/secrets/placeholder.ts";
import type { GuessOptions } from "../base/secrets/scanner.ts";
import type { Awaitable } from "../base/types.ts";
import { textOf } from "../codec/bare.ts";
import { toPlainData } from "../codec/markers.ts";
import { header } from "../codec/version.ts";
import type { Step } from "../graph/step.ts";
import type { OldFile } from "../io/file.ts";
import { NEWER, type Replacement, saveFile } from "../io/replace.ts";
import type { Config } from "../io/save.ts";
import type { RunResult } from "../runner/options.ts";
import { printJson } from "../syntax/json.ts";
import { checkSize } from "../syntax/size.ts";
import { parseText } from "../syntax/text.ts";
import { printYaml } from "../syntax/yaml/print.ts";
import { type DocumentKind, encodePart, MAX_RESULT_BYTES, RESULT_VERSION, withKeyRecord } from "./layout.ts";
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
  /** Lets a file be replaced whatever it holds. */
  readonly replace?: boolean | undefined;
}

/** These parts of a result refer to no other, so that a person or a script can read them from the file. */
const READ_BY_PEOPLE = ["state", "questions", "error"];

function clipLength({ summary }: ResultOptions): number | undefined {
  return typeof summary === "number" ? summary : undefined;
}

/** A run record passes its own kind and its other `parts`. */
export function resultDocument(result: RunResult<unknown>, options: ResultOptions, parts?: Mapping): Mapping {
  if (!Array.isArray(result?.steps)) throw refusal("invalid_value", [], "Expected the result of a run to save");
  const safe = safeResult(result as RunResult, options);
  const kept = options.summary ? summarizeResult(safe, clipLength(options)) : safe;
  const isWhole = (key: string): boolean => kept.summary || READ_BY_PEOPLE.includes(key);
  return { ...headerOf("result"), ...parts, ...encodePart("result", kept, isWhole) };
}

function stepDocument(step: Step, options: ResultOptions): Mapping {
  if (typeof step?.node !== "string") throw refusal("invalid_value", [], "Expected one of a result's steps to save");
  const safe = safeStep(step, options);
  const kept = options.summary ? summarizeStep(safe, clipLength(options)) : safe;
  return { ...headerOf("step"), ...encodePart("step", kept, () => Boolean(options.summary)) };
}

function headerOf(kind: DocumentKind): Mapping {
  return { graphkeep: kind, ...header(), version: RESULT_VERSION };
}

/** Gives a result as plain, JSON-safe data. */
export async function resultToData(result: RunResult<unknown>, options: ResultOptions = {}): Promise<Config> {
  return withKeyRecord(toPlainData(resultDocument(result, options))) as Config;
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
  await toFile(() => resultDocument(result, options), path, options);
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
  const text = format === "json" ? printJson(withKeyRecord(document)) : printYaml(document);
  checkSize(text, MAX_RESULT_BYTES);
  return text;
}

/** A run holds prompts and what tools returned, so only its owner may read the file. */
export async function toFile(make: () => Awaitable<Mapping>, path: FilePath, options: ResultOptions): Promise<void> {
  await saveFile(path, async () => {
    const document = await make();
    const text = print(document, options.format ?? (/\.ya?ml$/i.test(pathOf(path)) ? "yaml" : "json"));
    const over = async (old: OldFile) => await lossOver(old, document.graphkeep as DocumentKind) ?? { text };
    return { text, over, force: options.replace, isPrivate: true };
  });
}

/** How saving starts a file, in JSON and in YAML. It spares parsing a large one. */
const HEADER = /^(?:\{\r?\n {2}")?graphkeep"?: "?(\w+)(?:",)?\r?\n(?: {2}")?version"?: (\d+),?\r?\n/;

/** What would be lost by replacing a file with a document of this kind, if anything. */
export async function lossOver(old: OldFile, kind: DocumentKind): Promise<Replacement | undefined> {
  const [, found, version] = HEADER.exec(old.start) ?? [undefined, ...await parsedHeader(old)];
  if (found === kind) return Number(version) > RESULT_VERSION ? NEWER : undefined;
  const [held, wanted] = [found, kind].map((name) => name?.replace("_", " "));
  const isRun = /^(result|run_record|step)$/.test(found ?? "");
  return { loss: `The file holds ${isRun ? `a ${held}, not` : "a graph or something else that is not"} a ${wanted}` };
}

async function parsedHeader(old: OldFile): Promise<(string | undefined)[]> {
  const text = await old.text(MAX_RESULT_BYTES);
  try {
    const { value } = parseText(text?.includes("graphkeep") ? text : "", MAX_RESULT_BYTES);
    return isMapping(value) && value.version ? [textOf(value.graphkeep), textOf(value.version)] : [];
  } catch (error) {
    if (error instanceof GraphSerializationError) return [];
    throw error;
  }
}
