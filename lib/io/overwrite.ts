/** What to write over a file that someone may have typed: their text with only the changes made, or nothing. */
import { FormatNewerError, GraphSerializationError } from "../base/issues.ts";
import { isMapping, type Mapping, sameData } from "../base/mapping.ts";
import type { Catalog } from "../codec/catalog.ts";
import { FILE_FORMATS, formatOf } from "../dialects/all.ts";
import { hasJsonComments, looksLikeJson } from "../syntax/json.ts";
import { parseText, type Source } from "../syntax/text.ts";
import { editYaml } from "../syntax/yaml/edit.ts";
import { printYaml } from "../syntax/yaml/print.ts";
import { SyntaxTree } from "../syntax/yaml/syntax.ts";
import { readSource } from "./read.ts";

/** What is to be saved, and the text that it would have in a new file. */
export interface Saving {
  readonly document: Mapping;
  readonly text: string;
  readonly format: string;
  readonly catalog: Catalog;
}

/** The text to write, or what would be lost by writing any. */
export type Overwrite = { readonly text: string } | { readonly loss: string };

// Changing an anchored value changes its aliases too, and each round gives those their old value back.
const MAX_ROUNDS = 5;

export async function overwrite(old: string, saving: Saving): Promise<Overwrite> {
  const mark = old.startsWith("\uFEFF") ? "\uFEFF" : "";
  const text = old.slice(mark.length);
  const source = await unlessRefused(() => parseText(text));
  const root = source instanceof Error ? undefined : source.value;
  const dialect = isMapping(root) ? formatOf(root) : "native";
  if (dialect !== "native" && dialect !== saving.format) {
    return { loss: `The file is in the ${dialect} format, which this would replace with another` };
  }

  const document = source instanceof Error ? source : await unlessRefused(() => documentIn(source, saving.catalog));
  if (document instanceof FormatNewerError) return { loss: "A newer release wrote the file" };
  const format = dialect === "native" && !(source instanceof Error) ? source.format : dialect;
  if (!(document instanceof Error) && format === saving.format) {
    if (sameData(document, saving.document)) return { text: old };
    if (format === "yaml" && isOurOwnYaml(text, document)) return saving;
    const edited = format === "yaml" ? await edit(text, document, saving) : undefined;
    if (edited !== undefined) return { text: mark + edited };
    if (format === "yaml") {
      return { loss: "The change cannot be made without rewriting the file's comments or anchors" };
    }
  }
  if (document instanceof Error && text.trim() !== "") {
    const keys = ["nodes", ...[...FILE_FORMATS.values()].map(({ nodesKey }) => nodesKey)];
    const isGraph = new RegExp(`\\b(${keys.join("|")})"?\\s*:`).test(text) && !(isMapping(root) && "graphkeep" in root);
    return { loss: `The file holds ${isGraph ? "a graph that does not load" : "something other than a graph"}` };
  }
  const hasComments = looksLikeJson(text) ? hasJsonComments(text) : /(^|\s)#/.test(text);
  return hasComments ? { loss: "The file has comments that cannot be kept" } : saving;
}

/** Whether saving wrote this text and nobody has touched it, so that there is nothing in it to keep. */
function isOurOwnYaml(text: string, document: Mapping): boolean {
  const writtenBy = /^version: \d+\nwritten_by: (.*)\n/.exec(text)?.[1];
  return writtenBy !== undefined && printYaml({ ...document, written_by: writtenBy }) === text;
}

async function edit(original: string, document: Mapping, saving: Saving): Promise<string | undefined> {
  let tree = new SyntaxTree(original);
  const comments = commentsOf(tree);
  for (let round = 0; round < MAX_ROUNDS; round++) {
    const text = editYaml(tree, document, saving.document);
    const edited = text && await unlessRefused(() => documentIn(parseText(text), saving.catalog));
    if (!edited || edited instanceof Error) return undefined;
    [tree, document] = [new SyntaxTree(text), edited];
    if (sameData(document, saving.document)) return comments.every(countdown(commentsOf(tree))) ? text : undefined;
  }
}

function commentsOf(tree: SyntaxTree): string[] {
  return tree.comments.map((comment) => tree.slice(comment));
}

/** Gives a test that passes each of these texts as often as it is listed. */
function countdown(texts: readonly string[]): (text: string) => boolean {
  const left = new Map<string, number>();
  for (const text of texts) left.set(text, (left.get(text) ?? 0) + 1);
  return (text) => left.set(text, (left.get(text) ?? 0) - 1).get(text)! >= 0;
}

async function documentIn(source: Source, catalog: Catalog): Promise<Mapping> {
  const { document, issues } = await readSource(source, catalog);
  if (issues.length > 0) throw new GraphSerializationError(issues);
  return document;
}

async function unlessRefused<T>(read: () => T | Promise<T>): Promise<T | GraphSerializationError> {
  try {
    return await read();
  } catch (error) {
    if (error instanceof GraphSerializationError) return error;
    throw error;
  }
}
