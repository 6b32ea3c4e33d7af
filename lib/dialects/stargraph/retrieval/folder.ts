import { readFileSync, realpathSync, statSync } from "node:fs";
import { basename, extname, join } from "node:path";
import { isHidden, walkInside } from "../../../base/files/confine.ts";
import { decodeText } from "../../../base/files/text.ts";
import { checkSize, type Source, versionOf } from "./store.ts";

const TEXT = ".md .markdown .mdx .txt .text .rst .adoc .org .tex .csv .tsv .json .jsonl .yaml .yml .html .htm .xml"
  .split(" ");
/** Documents that a user would expect to find, and so is told about. */
const UNREAD = ".pdf .doc .docx .odt .rtf .ppt .pptx .xls .xlsx .epub".split(" ");
const MAX_ENTRIES = 100_000;

function isWanted(name: string): boolean {
  return !isHidden(name) && basename(name) !== "node_modules";
}

/** The text files below a folder, each named by its path from there. */
export async function openFolder(path: string, signal: AbortSignal | undefined): Promise<Source> {
  const folder = realpathSync(path);
  if (!statSync(folder).isDirectory()) {
    throw new Error(`The store ${path} is not a folder. For a SQLite file, use the provider sqlite_doc`);
  }
  const ids = new Map<string, string>();
  const versions: string[] = [];
  const skipped: string[] = [];
  let entries = 0;
  let bytes = 0;
  for await (const { name, real, isFolder } of walkInside(folder, folder, isWanted)) {
    signal?.throwIfAborted();
    if (++entries > MAX_ENTRIES) {
      throw new RangeError(`The store ${path} holds over ${MAX_ENTRIES} files. Search a part of it`);
    }
    if (isFolder || !isWanted(name)) continue;
    const ending = extname(name).toLowerCase();
    if (real === undefined || UNREAD.includes(ending)) skipped.push(name);
    if (real === undefined || !TEXT.includes(ending) || ids.has(real)) continue;
    const stats = statSync(real);
    if (!stats.isFile()) continue;
    checkSize(bytes += stats.size, path);
    ids.set(real, name);
    versions.push(name, versionOf(stats));
  }
  if (ids.size === 0) throw new Error(`The store ${path} has no documents. Add files that end in ${TEXT.join(" ")}`);
  const listed = skipped.slice(0, 5).join(", ") + (skipped.length > 5 ? ` and ${skipped.length - 5} more` : "");
  return {
    key: folder,
    version: versions.join("\0"),
    warnings: listed ? [`Not searched in ${path}: ${listed}. Only text files that are inside the folder are read`] : [],
    *documents() {
      for (const [real, id] of ids) {
        const text = decodeText(readFileSync(real));
        if (text === undefined) {
          throw new Error(`The document ${join(path, id)} is binary or not UTF-8. Save it as UTF-8 text`);
        }
        yield { id, text };
      }
    },
  };
}
