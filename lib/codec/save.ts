/** Live graphs, nodes, components and functions to documents. */
import { Buffer } from "node:buffer";
import { Cursor } from "../base/cursor.ts";
import { GraphSerializationError, type Issue, messageOf, type Path, prefixed, throwIfAny } from "../base/issues.ts";
import { isEmpty, type Mapping, setKey } from "../base/mapping.ts";
import { guessesIn } from "../base/secrets/guess.ts";
import { kindOfName } from "../base/secrets/names.ts";
import { secretsInDocument, withoutSecrets } from "../base/secrets/report.ts";
import { Scanner } from "../base/secrets/scanner.ts";
import type { Graph } from "../graph/graph.ts";
import { saveCarried } from "./carried.ts";
import { type Catalog, type CodecOptions, NO_TYPES } from "./catalog.ts";
import { subjectAt } from "./compare.ts";
import type { Carried, CodeSection, GraphDocument } from "./document.ts";
import { BUILDERS, recipeFor } from "./recipes.ts";
import { referenceFinder, splitReference } from "./references.ts";
import { type Gap, Saver } from "./saver.ts";
import type { BatchSerializer, LiveValue, SaveContext, SavedBatch, SavedValue, SecretScanner } from "./serializer.ts";
import { encodeValue } from "./value_encoder.ts";
import { header } from "./version.ts";

/** A document, with the types and the secrets that went into it. */
export interface Saved<Document = GraphDocument> {
  readonly document: Document;
  readonly catalog: () => Catalog;
  readonly scanner: Scanner;
}

/** Runs one walk, has the serializer fill its gaps, and throws all that cannot be saved. */
export async function saveDocument<Document extends Mapping>(
  walk: (saver: Saver) => Document,
  options: CodecOptions,
  sectionKey = "code",
): Promise<Saved<Document>> {
  const { selfContained } = options.serializer;
  // What is in the caller's modules has to travel too.
  const modules = selfContained ? options.builtInModules : options.modules;
  const referenceTo = referenceFinder({ ...options, modules }, !selfContained);
  const saver = new Saver(options, referenceTo);
  const document = walk(saver);
  const carried = selfContained ? saveCarried(saver, options, sectionKey) : {};
  if (!isEmpty(carried)) setKey(document, sectionKey, carried);
  const given = Object.entries(options.secrets ?? {}).filter((entry): entry is [string, string] => !!entry[1]);
  const secrets = Object.fromEntries([...saver.secrets, ...given]);
  const scanner = new Scanner(secrets);
  if (saver.gaps.length > 0) {
    const { base, notSecret } = options;
    const context = {
      modules,
      base,
      secrets,
      scanner: forSerializer(scanner, notSecret),
      referenceTo,
      recipeFor,
      builders: BUILDERS,
      byName: selfContained ? {} : saver.byName,
    };
    const section = await fillGaps(document, saver, options.serializer, context, carried);
    if (section) setKey(document, sectionKey, section);
  }
  const issues = [
    ...saver.issues,
    ...secretsInDocument(document, scanner, { ...options, references: saver.references }),
  ];
  if (issues.length === 0) return { document, catalog: () => saver.catalog(), scanner };
  throw new GraphSerializationError(withoutSecrets(issues.map((issue) => withSubject(issue, document)), scanner));
}

function forSerializer(scanner: Scanner, notSecret: readonly string[] = []): SecretScanner {
  return {
    find(content) {
      const text = typeof content === "string" ? content : Buffer.from(content).toString("latin1");
      return scanner.find(text)?.name;
    },
    guess(text, name = "", within = "") {
      if (notSecret.includes(name) || notSecret.includes(within)) return undefined;
      return guessesIn(text, kindOfName(name) ?? (kindOfName(within) && "weak"), true)[0];
    },
    isSecretName: (name) => kindOfName(name) !== undefined,
    with: (secrets) => forSerializer(new Scanner(secrets), notSecret),
  };
}

/** Has the serializer save the gaps' values. Returns its section of the document, if any value needs one. */
async function fillGaps(
  document: Mapping,
  saver: Saver,
  serializer: BatchSerializer,
  context: SaveContext,
  carried: Carried,
): Promise<CodeSection | undefined> {
  const indexes = new Map<object, number>();
  const values: LiveValue[] = [];
  for (const { value, path } of saver.gaps) {
    if (!indexes.has(value)) indexes.set(value, values.push({ value, path }) - 1);
  }

  let batch: SavedBatch;
  try {
    batch = await serializer.save(values, context);
    if (batch.values.length !== values.length) throw new Error("it must give one outcome for each value");
  } catch (cause) {
    saver.fail("serializer", `The ${serializer.name} serializer failed: ${messageOf(cause)}`, ...values[0]!.path);
    throw new GraphSerializationError(withoutSecrets(saver.issues, context.secrets), { cause });
  }

  for (const gap of saver.gaps) {
    const stored = toStoredCode(batch.values[indexes.get(gap.value)!]!, gap, saver);
    if (typeof stored === "string") saver.references.push(stored);
    if (saver.issues.length === 0) fill(document, gap, stored);
  }
  if (isEmpty(carried) && !batch.values.some((value) => "data" in value)) return undefined;
  return {
    serializer: serializer.name,
    ...batch.modules?.length ? { modules: [...batch.modules] } : {},
    ...carried,
    ...batch.shared === undefined ? {} : { shared: encodeAt(["code", "shared"], batch.shared, saver) },
  };
}

function toStoredCode(saved: SavedValue, { path, wrapped }: Gap, cursor: Cursor): unknown {
  if ("refusal" in saved) return cursor.fail("unsavable", saved.refusal, ...path);
  if ("reference" in saved) {
    if (splitReference(saved.reference)) return saved.reference;
    return cursor.fail("serializer", "The serializer gave a reference that is not specifier:export", ...path);
  }
  if (saved.data === undefined) return cursor.fail("serializer", "The serializer gave no data", ...path);
  return { $code: encodeAt([...path, ...wrapped ? ["ref"] : [], "$code"], saved.data, cursor) };
}

function encodeAt(path: Path, data: unknown, cursor: Cursor): unknown {
  const inner = new Cursor(path);
  const encoded = encodeValue(data, inner);
  for (const issue of inner.issues) cursor.issues.push(issue);
  return encoded;
}

function fill(document: Mapping, { path, wrapped }: Gap, stored: unknown): void {
  let holder = document;
  const last = wrapped ? path.length : path.length - 1;
  // A key that looks like a marker was written with one more `$`.
  const keyAt = (index: number): string => `${Object.hasOwn(holder, path[index]!) ? "" : "$"}${path[index]}`;
  for (let index = 0; index < last; index++) holder = holder[keyAt(index)] as Mapping;
  setKey(holder, wrapped ? "ref" : keyAt(last), stored);
}

/** Names the edge or nested node that an issue is in, since its path has only an index. */
function withSubject(issue: Issue, document: Mapping): Issue {
  const subject = subjectAt(document, issue.path);
  return subject === undefined ? issue : prefixed(`In ${subject}: `, issue);
}

/** The canonical document of a graph that was read without its code. Its relative paths are written for `base`. */
export function documentOfSketch(sketch: Graph, code: CodeSection | undefined, base: URL | undefined): GraphDocument {
  const saver = new Saver({ ...NO_TYPES, base });
  const document = saver.graph(sketch, header());
  throwIfAny(saver.issues);
  return code ? { ...document, code } : document;
}

/**
 * The document of any graph, savable or not, for comparing. `describe` stands in for the serializer, and what cannot be
 * saved is left out.
 */
export function outlineOf(
  graph: Graph,
  describe: (live: object) => unknown,
): { document: GraphDocument; catalog: Catalog } {
  const saver = new Saver(NO_TYPES);
  const document = saver.graph(graph);
  for (const gap of saver.gaps) fill(document, gap, { $code: describe(gap.value) });
  return { document, catalog: saver.catalog() };
}
