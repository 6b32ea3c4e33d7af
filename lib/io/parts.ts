/** Saving and loading one node, component or function by itself. */
import { type Issue, mapIssues, refusal, warn } from "../base/issues.ts";
import type { Mapping } from "../base/mapping.ts";
import { withoutSecrets } from "../base/secrets/report.ts";
import { Linker } from "../codec/link.ts";
import { toPlainData } from "../codec/markers.ts";
import { readComponent, readNode } from "../codec/read_parts.ts";
import { Reader, readWith } from "../codec/reader.ts";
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
  const codec = codecOptions(options);
  const part = toPlainData((await saveDocument(walk, codec, SECTION)).document) as Config;
  const { signWith } = codec.serializer;
  if (!signWith || !part[SECTION]) return part;
  return await (await import("./signing.ts")).signPart(part, SECTION, signWith) as Config;
}

async function loadPart<T>(
  source: Source,
  options: GraphIoOptions,
  read: (reader: Reader, part: Mapping) => T | undefined,
): Promise<T> {
  const codec = codecOptions(options);
  const linker = new Linker(codec);
  const reader = new Reader({ ...codec, resolve: linker.resolve });
  const whole = mappingIn(source, "settings");
  const { [SECTION]: _, ...part } = whole;
  const reading = readWith(reader, whole, [SECTION], (reader) => read(reader, part)!);
  warn(withoutSecrets(reader.warnings, options.secrets), options);
  const { trust } = codec.serializer;
  const signing = trust && reading.code && await import("./signing.ts");
  const signedBy = await signing?.trustedSigner(await signing.signedPart(whole, SECTION), trust!, reading);
  return await linker.link({ ...reading, signedBy, issues: [...source.issues, ...reading.issues] })
    .catch((error) => Promise.reject(mapIssues(error, (issues) => withoutSecrets(issues, options.secrets))));
}

/** Gives one node as plain, JSON-safe data, with its `name` and `type`. */
export async function nodeToConfig<S>(node: GraphNode<S>, options: GraphIoOptions = {}): Promise<Config> {
  if (!(node instanceof GraphNode)) throw refusal("invalid_value", [], "Expected a node to save");
  const inNode = (issue: Issue): Issue => ({ ...issue, path: ["nodes", node.name, ...issue.path] });
  return await savePart((saver) => saver.node(node as GraphNode, true), options)
    .catch((error) => Promise.reject(mapIssues(error, (issues) => issues.map(inNode))));
}

/** Loads one node from plain data. Its targets are checked once it is in a graph. */
export async function nodeFromConfig(config: unknown, options: GraphIoOptions = {}): Promise<GraphNode> {
  return await loadPart(sourceOf(config), options, readNode);
}

/** Gives one component as plain, JSON-safe data, with its type under `component`. */
export async function componentToConfig(component: Component, options: GraphIoOptions = {}): Promise<Config> {
  if (!(component instanceof Component)) throw refusal("invalid_value", [], "Expected a component to save");
  return await savePart((saver) => saver.component(component), options);
}

/** Loads one component from plain data. Its type must be among `components`. */
export async function componentFromConfig(config: unknown, options: GraphIoOptions = {}): Promise<Component> {
  return await loadPart(sourceOf(config), options, readComponent);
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
  const walk = (saver: Saver): Mapping => ({ version: FORMAT_VERSION, function: saver.live(fn, false, "function") });
  const saved = await savePart(walk, options);
  const isReference = typeof saved.function === "string" && !isJsonText(saved.function);
  return isReference ? saved.function as string : printDocument(saved, "json");
}

/** Rebuilds a function from the string that {@linkcode serializeFunction} gave. */
export async function deserializeFunction<F = AnyFunction>(text: string, options: GraphIoOptions = {}): Promise<F> {
  return await loadPart(isJsonText(text) ? parseText(text) : sourceOf({ function: text }), options, (reader, part) => {
    nativeVersion(part, reader);
    return reader.code(part.function, "function") as F;
  });
}

function isJsonText(text: string): boolean {
  return /^\s*\{/.test(text);
}
