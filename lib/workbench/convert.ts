/** Writes a graph in another format, without any of its code. */
import { Cursor } from "../base/cursor.ts";
import { fileError, pathOf, urlOf } from "../base/files/paths.ts";
import { type Issue, mapIssues, throwIfAny, warn } from "../base/issues.ts";
import { UnquotedScalar } from "../codec/bare.ts";
import { valueAtPath } from "../codec/document.ts";
import { refuseIfPresent } from "../io/file.ts";
import { validDocument } from "../io/read.ts";
import { documentText, formatOfPath, writeDocument } from "../io/save.ts";
import { parseText } from "../syntax/text.ts";
import { hasComments } from "../syntax/yaml/spans.ts";
import { type GraphSource, inspect, type Inspected, isFile } from "./source.ts";
import type { ConvertOptions } from "./types.ts";

export async function convert(source: GraphSource, options: ConvertOptions): Promise<string> {
  const { to, overwrite = false, format = formatOfPath(to ?? "") } = options;
  if (to !== undefined && !overwrite) await refuseIfPresent(to);
  const [from, base] = [isFile(source) ? urlOf(source) : undefined, to === undefined ? undefined : urlOf(to)];
  const reading = await inspect(source, base ? { ...options, base } : options);
  const document = validDocument(reading, base);
  throwIfAny(reading.place(ambiguousScalars(reading)));

  const losses = new Cursor();
  const onWarning = (warning: Issue): void => void losses.warnings.push(warning);
  const text = await documentText(document, reading.value, { format, onWarning })
    .catch((error) => Promise.reject(mapIssues(error, reading.place)));
  if (reading.text && hasComments(reading.text.replace(/^\uFEFF/, ""))) {
    if (base && base.href === from?.href) {
      throw fileError(pathOf(to!), "file", [
        "Converting the file in place would lose its comments",
        "Write to another file",
      ]);
    }
    losses.warn("Comments are not carried into the converted text");
  }
  // References are also the keys of `modules`, so rewriting them would break as much as it fixes.
  const relative = reading.needs.find(({ kind, name }) => kind === "reference" && /^\.\.?\//.test(name));
  if (relative && from && base && new URL(".", from).href !== new URL(".", base).href) {
    const problem = `References such as ${relative.name} are kept as written, and now start from another folder`;
    losses.warnAs("missing_reference", [problem, "Move the modules too, or correct the references"], ...relative.path);
  }
  warn([...reading.warnings, ...reading.place(losses.warnings)], options);
  if (to !== undefined) await writeDocument(document, reading.value, to, { format, replace: true, onWarning() {} });
  return text;
}

/** Without a type's declaration, nothing says whether its `no` or `1.10` is text. */
function ambiguousScalars({ needs, text, dialect }: Inspected): Issue[] {
  const unknown = needs.filter(({ kind }) => kind === "node_type" || kind === "component");
  if (unknown.length === 0 || text === undefined || dialect !== "native") return [];
  const root = parseText(text).value;
  const fix = "Pass your own in nodeTypes, or write it as quoted text, true, false or a plain number";
  return unknown.flatMap(({ name, path }) => {
    const cursor = new Cursor(path.slice(0, -1));
    const search = (value: unknown): unknown =>
      value instanceof UnquotedScalar
        ? cursor.fail("unknown_type", [`What ${value} means here depends on the type ${name}`, fix])
        : cursor.mapChildren(value, search);
    search(valueAtPath(root, cursor.path));
    return cursor.issues;
  });
}
