/** Writes a graph in another format, without any of its code. */
import { Cursor } from "../base/cursor.ts";
import { fileError, pathOf, urlOf } from "../base/files/paths.ts";
import { type Issue, mapIssues, throwIfAny, warn } from "../base/issues.ts";
import { secretsInDocument } from "../base/secrets/report.ts";
import { Scanner } from "../base/secrets/scanner.ts";
import { type GraphDocument, valueAtPath } from "../codec/document.ts";
import type { Modules } from "../codec/serializer.ts";
import { Graph } from "../graph/graph.ts";
import { realPathOf } from "../io/file.ts";
import { validDocument } from "../io/read.ts";
import { saveFile } from "../io/replace.ts";
import { documentText, formatOfPath, graphWriting } from "../io/save.ts";
import { hasComments } from "../syntax/yaml/spans.ts";
import { type GraphSource, inspect, type Inspected, isFile } from "./source.ts";
import type { ConvertOptions } from "./types.ts";

/** A relative reference keeps leading to its module, unless it is in `named`, and so is only a name. */
export async function convert(source: GraphSource, options: ConvertOptions, named = options.modules): Promise<string> {
  const { to, overwrite, format = formatOfPath(to ?? "") } = options;
  if (to === undefined) return (await converted(source, { ...options, format }, named)).text;
  let text = "";
  await saveFile(to, async () => {
    const { document, reading, ...made } = await converted(source, { ...options, format }, named);
    text = made.text;
    const writing = { format, catalog: reading.catalog, replace: overwrite, isConversion: true, onWarning() {} };
    return await graphWriting(document, reading.value, writing);
  });
  return text;
}

async function converted(
  source: GraphSource,
  options: ConvertOptions,
  named: Modules | undefined,
): Promise<{ text: string; document: GraphDocument; reading: Inspected }> {
  const { to, format } = options;
  const [from, base] = [isFile(source) ? urlOf(source) : undefined, to === undefined ? undefined : urlOf(to)];
  // A live graph is saved for its new place. Text has only the base that the caller gave it.
  const reading = await inspect(source, base && source instanceof Graph ? { ...options, base } : options);
  let document = validDocument(reading, base, named);
  // The document also has what other files brought in.
  const references = reading.needs.map(({ name }) => name);
  throwIfAny(reading.place(secretsInDocument(document, new Scanner(options.secrets), { ...options, references })));
  const isMoved = from !== undefined && base !== undefined && new URL(".", from).href !== new URL(".", base).href;
  if (reading.dialect === "native" && !(source instanceof Graph)) {
    throwIfAny(reading.place(ambiguousScalars(reading, isMoved)));
  }

  const losses = new Cursor();
  if (document.code?.signatures) {
    document = await (await import("./sign.ts")).keepingSignatures(document, reading, losses);
  }
  const onWarning = (warning: Issue): void => void losses.warnings.push(warning);
  const text = await documentText(document, reading.value, { format, onWarning })
    .catch((error) => Promise.reject(mapIssues(error, reading.place)));
  if (reading.text && hasComments(reading.text.replace(/^\uFEFF/, ""))) {
    if (base && from && await realPathOf(base) === await realPathOf(from)) {
      throw fileError(pathOf(to!), "file", [
        "Converting the file in place would lose its comments",
        "Write to another file",
      ]);
    }
    losses.warn("Comments are not carried into the converted text");
  }
  warn([...reading.warnings, ...reading.place(losses.warnings)], options);
  return { text, document, reading };
}

/** Without a type's declaration, nothing says whether its `no` or `1.10` is text, or `./a.ts:b` a reference. */
function ambiguousScalars({ needs, source, untypedScalars }: Inspected, isMoved: boolean): Issue[] {
  const unknown = needs.filter(({ kind }) => kind === "node_type" || kind === "component");
  const names = new Set(unknown.map(({ name }) => name));
  const references = (isMoved ? unknown : []).flatMap(({ name, path }) => {
    const cursor = new Cursor(path.slice(0, -1));
    const search = (value: unknown): unknown =>
      typeof value === "string" && /^\.\.?\/\S+:\w+$/.test(value)
        ? cursor.fail("unknown_type", [
          `What ${value} means here depends on the type ${name}`,
          "Pass your own in nodeTypes",
        ])
        : cursor.mapChildren(value, search);
    search(valueAtPath(source.value, cursor.path));
    return cursor.issues;
  });
  return [...untypedScalars.filter(({ subject }) => names.has(subject!)), ...references];
}
