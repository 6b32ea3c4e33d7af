/** What to write over a file that someone may have typed: their text with only the changes made, or nothing. */
import { FormatNewerError, GraphSerializationError } from "../base/issues.ts";
import { isDeepEqual, isMapping, type Mapping } from "../base/mapping.ts";
import type { Catalog } from "../codec/catalog.ts";
import { formatOf } from "../dialects/all.ts";
import { parseText } from "../syntax/text.ts";
import { editYaml } from "../syntax/yaml/edit.ts";
import { printYaml } from "../syntax/yaml/print.ts";
import { hasComments, SpanTree } from "../syntax/yaml/spans.ts";
import type { OldFile } from "./file.ts";
import { readSource, validDocument } from "./read.ts";
import { isOurs, isPlainlyGraph, mentionsNodes } from "./recognise.ts";
import { NEWER, type Replacement } from "./replace.ts";

/** What is to be saved, and the text that it would have in a new file. */
export interface Saving {
  readonly document: Mapping;
  readonly text: string;
  readonly format: string;
  readonly catalog: Catalog;
  /** What the file held when the graph was loaded from it. */
  readonly loaded?: string | undefined;
  /** Whether to keep off a file that someone typed, since the graph is another one and not an edit of it. */
  readonly isConversion?: boolean | undefined;
}

const NO_GRAPH: Replacement = { loss: "The file holds something other than a graph" };

// Changing an anchored value changes its aliases too, and each round gives those their old value back.
const MAX_ROUNDS = 5;

export async function overwrite(file: OldFile, saving: Saving): Promise<Replacement> {
  const old = await file.text();
  if (old === undefined) return NO_GRAPH;
  const text = old.replace(/^\uFEFF/, "");
  let root: unknown;
  let format: string;
  let document: Mapping;
  try {
    const source = parseText(text);
    const dialect = isMapping(root = source.value) ? formatOf(root) : "native";
    if (dialect !== "native" && dialect !== saving.format) {
      return { loss: `The file is in the ${dialect} format, which this would replace with another` };
    }
    format = dialect === "native" ? source.format : dialect;
    document = validDocument(await readSource(source, saving.catalog));
    if (!isPlainlyGraph(root)) return NO_GRAPH;
  } catch (error) {
    if (!(error instanceof GraphSerializationError)) throw error;
    if (error instanceof FormatNewerError) return NEWER;
    const isGraph = root === undefined ? mentionsNodes(text) : isPlainlyGraph(root);
    return isGraph ? { loss: "The file holds a graph that does not load" } : NO_GRAPH;
  }
  if (format === saving.format && isDeepEqual(document, saving.document)) return { text: old, isThere: true };
  if (saving.isConversion && (!isOurs(root) || hasComments(text))) {
    return { loss: "The file holds a graph that someone typed" };
  }
  if (await wasEdited(text, document, saving)) {
    return { loss: "The file has changed since this graph was loaded from it, and saving would undo that" };
  }
  if (format !== "yaml" || saving.format !== "yaml") {
    return hasComments(text) ? { loss: "The file has comments that cannot be kept" } : saving;
  }
  if (isUnedited(text, document)) return saving;
  const edited = await edit(text, document, saving);
  if (!edited) return { loss: "The change cannot be made without rewriting the file's comments or anchors" };
  return { text: old.slice(0, -text.length) + edited };
}

/** A change to comments or layout alone does not count, since saving keeps those. */
async function wasEdited(text: string, document: Mapping, { loaded, catalog }: Saving): Promise<boolean> {
  if (loaded === undefined || loaded === text) return false;
  return await readSource(parseText(loaded), catalog).then((it) => !isDeepEqual(validDocument(it), document)).catch(
    () => true,
  );
}

/** Whether saving wrote this text and nobody has touched it, so that there is nothing in it to keep. */
function isUnedited(text: string, document: Mapping): boolean {
  const writtenBy = /^version: \d+\nwritten_by: (.*)\n/.exec(text)?.[1];
  return writtenBy !== undefined && printYaml({ ...document, written_by: writtenBy }) === text;
}

/** The edited text, if it reads back as the new document and has all of the old comments. */
async function edit(original: string, document: Mapping, saving: Saving): Promise<string | undefined> {
  let tree = new SpanTree(original);
  const comments = tree.commentsIn();
  for (let round = 0; round < MAX_ROUNDS; round++) {
    const text = editYaml(tree, document, saving.document);
    if (!text) break;
    try {
      document = validDocument(await readSource(parseText(text), saving.catalog));
    } catch (error) {
      if (error instanceof GraphSerializationError) break;
      throw error;
    }
    tree = new SpanTree(text);
    if (isDeepEqual(document, saving.document)) return includesAll(tree.commentsIn(), comments) ? text : undefined;
  }
  return undefined;
}

/** Whether a list has each wanted text, at least as many times. */
function includesAll(texts: readonly string[], wanted: readonly string[]): boolean {
  const counts = new Map<string, number>();
  for (const text of texts) counts.set(text, (counts.get(text) ?? 0) + 1);
  return wanted.every((text) => counts.set(text, (counts.get(text) ?? 0) - 1).get(text)! >= 0);
}
