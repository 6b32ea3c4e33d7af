/** Saving and loading one node, component or function by itself. */
import { mapIssues, refusal, warn } from "../base/issues.ts";
import type { Mapping } from "../base/mapping.ts";
import { link } from "../codec/link.ts";
import type { Linker } from "../codec/linker.ts";
import { portable } from "../codec/markers.ts";
import { readComponent, readNode, readSection } from "../codec/read_parts.ts";
import { Reader } from "../codec/reader.ts";
import { saveDocument } from "../codec/save.ts";
import type { Saver } from "../codec/saver.ts";
import type { AnyFunction } from "../codec/serializer.ts";
import { FORMAT_VERSION, nativeVersion } from "../codec/version.ts";
import { Component } from "../graph/component.ts";
import { GraphNode } from "../graph/node.ts";
import { parseText, type Source, sourceOf } from "../syntax/text.ts";
import { codecOptions, type GraphIoOptions } from "./options.ts";
import { mappingIn } from "./read.ts";
import { type Config, printDocument } from "./save.ts";

/** A part could have a setting named `code`, so its serializer's section goes under a key that none can have. */
const SECTION = "$code";

async function savePart(walk: (saver: Saver) => Mapping, options: GraphIoOptions): Promise<Config> {
  return portable((await saveDocument(walk, codecOptions(options), SECTION)).document) as Config;
}

async function loadPart<Document, T>(
  source: Source,
  options: GraphIoOptions,
  read: (reader: Reader, part: Mapping) => Document | undefined,
  build: (linker: Linker, part: Document) => T,
): Promise<T> {
  const codec = codecOptions(options);
  const reader = new Reader({ ...codec, untyped: false });
  const { [SECTION]: section, ...part } = mappingIn(source, "settings");
  const document = read(reader, part);
  const code = readSection(reader, section, SECTION);
  warn(reader.warnings, options);
  const reading = { document, code, needs: reader.needs, issues: [...source.issues, ...reader.issues] };
  return await link(reading, codec, (linker) => build(linker, document!));
}

/** Gives one node as plain, JSON-safe data, with its `name` and `type`. */
export async function nodeToConfig<S>(node: GraphNode<S>, options: GraphIoOptions = {}): Promise<Config> {
  if (!(node instanceof GraphNode)) throw refusal("invalid_value", [], "Expected a node to save");
  return await savePart((saver) => saver.node(node as GraphNode, true), options).catch((error) => {
    throw mapIssues(
      error,
      (issues) => issues.map((issue) => ({ ...issue, path: ["nodes", node.name, ...issue.path] })),
    );
  });
}

/** Loads one node from plain data. Its targets are checked once it is in a graph. */
export async function nodeFromConfig(config: unknown, options: GraphIoOptions = {}): Promise<GraphNode> {
  return await loadPart(
    sourceOf(config),
    options,
    readNode,
    (linker, part) => linker.node(part),
  );
}

/** Gives one component as plain, JSON-safe data, with its type under `component`. */
export async function componentToConfig(component: Component, options: GraphIoOptions = {}): Promise<Config> {
  if (!(component instanceof Component)) throw refusal("invalid_value", [], "Expected a component to save");
  return await savePart((saver) => saver.component(component), options);
}

/** Loads one component from plain data. Its type must be among `components`. */
export async function componentFromConfig(config: unknown, options: GraphIoOptions = {}): Promise<Component> {
  return await loadPart(
    sourceOf(config),
    options,
    readComponent,
    (linker, part) => linker.component(part),
  );
}

/**
 * Gives one function as a string: its `specifier:export`, or JSON that holds the serializer's data.
 *
 * ```ts
 * import { deserializeFunction, serializeFunction } from "@graphkeep/graphkeep";
 * import assert from "node:assert/strict";
 *
 * const double = (n: number) => n * 2;
 * const modules = { "./maths.ts": { double } };
 *
 * assert.equal(await serializeFunction(double, { modules }), "./maths.ts:double");
 * assert.equal(await deserializeFunction("./maths.ts:double", { modules }), double);
 * ```
 */
export async function serializeFunction(fn: object, options: GraphIoOptions = {}): Promise<string> {
  if (typeof fn !== "function") throw refusal("invalid_value", [], "Expected a function to save");
  const saved = await savePart(
    (saver) => ({ version: FORMAT_VERSION, function: saver.live(fn, false, "function") }),
    options,
  );
  return typeof saved.function === "string" && !isJsonText(saved.function)
    ? saved.function
    : printDocument(saved, "json");
}

/** Rebuilds a function from the string that {@linkcode serializeFunction} gave. */
export async function deserializeFunction<F = AnyFunction>(text: string, options: GraphIoOptions = {}): Promise<F> {
  return await loadPart(
    isJsonText(text) ? parseText(text) : sourceOf({ function: text }),
    options,
    (reader, part) => {
      nativeVersion(part, reader);
      return { function: reader.code(part.function, "function") };
    },
    (linker, part) => linker.code!.get(part.function) as F,
  );
}

function isJsonText(text: string): boolean {
  return /^\s*\{/.test(text);
}
