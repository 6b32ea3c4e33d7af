/** Results, steps and run records as versioned documents. */
import { Cursor } from "../base/cursor.ts";
import { fileError, type FilePath, pathOf } from "../base/files/paths.ts";
import { FormatNewerError, mapIssues, type Reason, refusal, throwIfAny } from "../base/issues.ts";
import { isMapping, type Mapping } from "../base/mapping.ts";
import { Bare, textOf } from "../codec/bare.ts";
import { ValueEncoder } from "../codec/value_encoder.ts";
import { header } from "../codec/version.ts";
import { readTextFile, writeTextFile } from "../io/file.ts";
import { printJson } from "../syntax/json.ts";
import { checkSize } from "../syntax/size.ts";
import { parseText, type Source } from "../syntax/text.ts";
import { printYaml } from "../syntax/yaml/print.ts";
import type { Layout } from "./layout_kinds.ts";

const RESULT_VERSION = 2;

// Results grow larger than graphs. This is near the longest string that the engine holds.
const MAX_BYTES = 500 * 1024 * 1024;
const LARGEST_HAND_WRITTEN = 8 * 1024 * 1024;
const MAX_VALUES = 50_000_000;

/** What a document holds, as its `graphkeep` key says. */
export type Kind = "result" | "step" | "run_record";

export function documentOf(kind: Kind, parts: Mapping): Mapping {
  return { graphkeep: kind, ...header(), version: RESULT_VERSION, ...parts };
}

/** Throws with the path of each value that cannot be kept exactly. */
export function encodePart(key: string, layout: Layout, value: unknown): unknown {
  const cursor = new Cursor([key]);
  const encoder = new ValueEncoder(cursor, { maxValues: MAX_VALUES, fix: "Have the node or tool give plain data" });
  const encoded = layout.write(value, cursor, encoder);
  throwIfAny(cursor.issues);
  return encoded;
}

export function decodePart(document: Mapping, key: string, layout: Layout): unknown {
  const cursor = new Cursor([key]);
  const decoded = layout.read(document[key] ?? null, cursor);
  if (decoded === undefined) cursor.fail("missing_key", "This part is missing. The file is damaged or was edited");
  throwIfAny(cursor.issues);
  return decoded;
}

/** The document, once it is known to be of one of these kinds and of a version that this release reads. */
export function checked(document: unknown, ...kinds: Kind[]): Mapping {
  if (!isMapping(document) || !kinds.includes(textOf(document.graphkeep) as Kind)) {
    const wanted = kinds[0]!.replace("_", " ");
    throw refusal("invalid_value", [], `This is not a saved ${wanted}, which starts with graphkeep: ${kinds[0]}`);
  }
  const version = versionIn(document);
  if (typeof version !== "number" || !Number.isInteger(version) || version < 1) {
    throw refusal("invalid_value", ["version"], ["Expected a whole number", `Write version: ${RESULT_VERSION}`]);
  }
  if (version > RESULT_VERSION) throw new FormatNewerError(version, RESULT_VERSION, { path: ["version"] });
  return document;
}

export function versionIn({ version }: Mapping): unknown {
  return version instanceof Bare ? version.value : version;
}

export function print(document: Mapping, format: string = "json"): string {
  if (format !== "json" && format !== "yaml") {
    throw refusal("invalid_value", [], [`Unknown format ${format}`, "Use json or yaml"]);
  }
  const text = format === "json" ? printJson(document) : printYaml(document);
  checkSize(text, MAX_BYTES);
  return text;
}

export async function toFile(
  document: Mapping,
  path: FilePath,
  { format, replace }: { readonly format?: string | undefined; readonly replace?: boolean | undefined },
): Promise<void> {
  const file = pathOf(path);
  const text = print(document, format ?? (/\.ya?ml$/i.test(file) ? "yaml" : "json"));
  if (!replace && await holdsOtherDocument(file)) {
    const reason: Reason = [
      "The file holds a graph or some other document",
      "Name another file, or pass replace: true",
    ];
    throw fileError(file, "file", reason);
  }
  await writeTextFile(file, text);
}

/** A graph and its run have names that are easily swapped. A file that cannot be read is left to the writer. */
async function holdsOtherDocument(file: string): Promise<boolean> {
  try {
    const { stat } = await import("node:fs/promises");
    if (!(await stat(file)).isFile()) return false;
    const text = await readTextFile(file, LARGEST_HAND_WRITTEN);
    if (/^\W*graphkeep\W+(result|run_record|step)\b/.test(text)) return false;
    const { value } = parseText(text);
    return isMapping(value) && !("graphkeep" in value) && Object.keys(value).length > 0;
  } catch {
    return false;
  }
}

/** Reads a document from text, and gives each issue its place there. */
export async function fromText<T>(text: string, read: (document: unknown) => T, file?: string): Promise<Awaited<T>> {
  let source: Source | undefined;
  try {
    source = parseText(text, MAX_BYTES);
    throwIfAny(source.issues);
    return await read(source.value);
  } catch (error) {
    throw mapIssues(
      error,
      (issues) => (source?.locate(issues) ?? issues).map((issue) => ({ ...issue, ...file && { file } })),
    );
  }
}

export async function fromFile<T>(path: FilePath, read: (document: unknown) => T): Promise<Awaited<T>> {
  return await fromText(await readTextFile(path, MAX_BYTES), read, pathOf(path));
}
