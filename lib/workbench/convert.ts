/** Writes a read document in another format. */
import { fileError, pathOf, urlOf } from "../base/files/paths.ts";
import { explain, type Issue, issueOf, mapIssues, type Path, type Reason, throwIfAny, warn } from "../base/issues.ts";
import { isMapping } from "../base/mapping.ts";
import { Bare } from "../codec/bare.ts";
import { valueAtPath } from "../codec/document.ts";
import { refuseIfPresent } from "../io/file.ts";
import { validDocument } from "../io/read.ts";
import { documentText, writeDocument } from "../io/save.ts";
import { hasJsonComments, looksLikeJson } from "../syntax/json.ts";
import { parseText } from "../syntax/text.ts";
import { SyntaxTree } from "../syntax/yaml/syntax.ts";
import { type GraphSource, inspect, type Inspected, isFile } from "./source.ts";
import type { ConvertOptions } from "./types.ts";

export async function convert(source: GraphSource, options: ConvertOptions): Promise<string> {
  const { to, overwrite = false } = options;
  const format = options.format ?? (to !== undefined && /\.json$/i.test(pathOf(to)) ? "json" : "yaml");
  if (to !== undefined && !overwrite) await refuseIfPresent(to);
  const base = to === undefined ? undefined : urlOf(to);
  const reading = await inspect(source, base ? { ...options, base } : options, base);
  const document = validDocument(reading);
  throwIfAny(reading.place(unclearScalars(reading)));
  const comments = lostComments(reading);
  if (comments.length > 0 && to !== undefined && isFile(source) && urlOf(source).href === urlOf(to).href) {
    const reason: Reason = ["Converting the file in place would lose its comments", "Write to another file"];
    throw fileError(pathOf(to), "file", reason);
  }

  const unkept: Issue[] = [];
  const text = await documentText(document, { format, onWarning: (warning) => unkept.push(warning) })
    .catch((error) => Promise.reject(mapIssues(error, reading.place)));
  const moved = to !== undefined && isFile(source) && folderOf(source) !== folderOf(to);
  warn([
    ...reading.warnings,
    ...reading.place([...unkept, ...comments, ...moved ? relativePaths(reading) : []]),
  ], options);
  if (to !== undefined) {
    await writeDocument(document, to, { format, replace: true, onWarning() {} });
  }
  return text;
}

function folderOf(file: string | URL): string {
  return new URL(".", urlOf(file)).href;
}

/** Without a type's declaration, nothing says whether its `no` or `1.10` is text. */
function unclearScalars({ needs, text, dialect }: Inspected): Issue[] {
  const unknown = needs.filter(({ kind }) => kind === "node_type" || kind === "component");
  if (unknown.length === 0 || text === undefined || dialect !== "native") {
    return [];
  }
  const root = parseText(text).value;
  return unknown.flatMap(({ name, path }) => {
    const holder = path.slice(0, -1);
    return bareIn(valueAtPath(root, holder), holder).map(([path, { text }]) =>
      issueOf("unknown_type", path, [
        `What ${text} means here depends on the type ${name}`,
        "Pass your own in nodeTypes, or write it as quoted text, true, false or a plain number",
      ])
    );
  });
}

function bareIn(value: unknown, path: Path): (readonly [Path, Bare])[] {
  if (value instanceof Bare) return [[path, value]];
  if (Array.isArray(value)) {
    return value.flatMap((item, index) => bareIn(item, [...path, index]));
  }
  return isMapping(value) ? Object.keys(value).flatMap((key) => bareIn(value[key], [...path, key])) : [];
}

function lostComments({ text }: Inspected): Issue[] {
  const source = text?.replace(/^\uFEFF/, "") ?? "";
  const hasComments = looksLikeJson(source)
    ? hasJsonComments(source)
    : source.includes("#") && new SyntaxTree(source).comments.length > 0;
  return hasComments
    ? [{ code: "ignored", path: [], message: "Comments are not carried into the converted text" }]
    : [];
}

/** References are also the keys of `modules`, so rewriting them would break as much as it mends. */
function relativePaths({ needs }: Inspected): Issue[] {
  const first = needs.find(({ kind, name }) => kind === "reference" && /^\.\.?\//.test(name));
  if (!first) return [];
  const reason: Reason = [
    `References such as ${first.name} are kept as written, and now start from another folder`,
    "Move the modules too, or correct the references",
  ];
  return [{ code: "missing_reference", path: first.path, ...explain(reason) }];
}
