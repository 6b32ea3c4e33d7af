/** A canonical native document to chain JSON, as CARL writes it: with its defaults spelt out. */
import { Cursor } from "../../../base/cursor.ts";
import { type Issue, type Path, type Reason, throwIfAny } from "../../../base/issues.ts";
import { cached, isDeepEqual, isMapping, type Mapping, setKey } from "../../../base/mapping.ts";
import type { GraphDocument, NodeDocument } from "../../../codec/document.ts";
import { isPlaceholderMarker, isStoredCode } from "../../../codec/markers.ts";
import { storedDefault } from "../../../codec/saver.ts";
import { RELEASE } from "../../../codec/version.ts";
import type { Graph } from "../../../graph/graph.ts";
import { Wiring } from "../../../graph/wiring.ts";
import type { Field, Shape } from "../../../settings/shape.ts";
import { CHAIN_STEP } from "../nodes/step.ts";
import { chainUnsupportedNode } from "../nodes/unsupported.ts";
import { valueAt } from "../nodes/python.ts";
import { stepName } from "../nodes/reference.ts";
import { flawsIn, linksOf, type StepLinks, wavesOf } from "../wiring.ts";
import { refusedByCarl, withCarlFloats } from "./carl_rules.ts";
import { mapSetting, printChain, toPlain } from "./data.ts";
import { CARL_RELEASE, lowestFormat } from "./version.ts";
import * as layout from "./layout.ts";

/** Throws with everything that chain JSON cannot hold. The warnings name what became `runtimeOnly()`, and renamed steps. */
export function writeChain(document: GraphDocument, graph: Graph): { text: string; warnings: readonly Issue[] } {
  const cursor = new Cursor();
  const chain = new ChainWriter(cursor, new Wiring(graph), 0).write(document);
  throwIfAny(cursor.issues);
  return { text: printChain(chain), warnings: cursor.warnings };
}

const DOCUMENT_KEYS = new Set([
  ...["version", "written_by", "code", "mode", "chain", "entry", "nodes", "edges", "joins"],
  ...[...layout.GRAPH_SETTING_KEYS.values()].map(({ fileKey }) => fileKey),
]);
const COMMON_STEP_KEYS = new Set(["type", "description", "listed_dependencies", "extra"]);
/** Left out at their defaults: CARL 0.4 refuses the first key, and every release a null in the second. */
const OPTIONAL_KEYS = new Set(["prompt_input_mapping", "max_length"]);

/** The defaults of a group of settings, as they are written. Copying them is much faster than adding each key. */
const writtenDefaults = new WeakMap<layout.Keys, Mapping>();

/** Writes one chain. Each nested chain has a writer of its own. */
class ChainWriter {
  readonly #cursor: Cursor;
  readonly #wiring: Wiring;
  readonly #links: ReadonlyMap<string, StepLinks>;
  readonly #depth: number;

  constructor(cursor: Cursor, wiring: Wiring, depth: number) {
    this.#cursor = cursor;
    this.#wiring = wiring;
    this.#links = linksOf(wiring.graph);
    this.#depth = depth;
  }

  write(document: GraphDocument): Mapping | undefined {
    const nodes = Object.entries(document.nodes ?? {});
    // Chain JSON can name only its own step types, so one that extends them is refused too.
    const others = nodes.filter(([, { type }]) => !layout.LAYOUT_BY_TYPE.has(type));
    for (const [name, { type }] of others) {
      this.#refuse([`A ${type} node is no step of a chain`, "Save this graph as yaml or json"], "nodes", name);
    }
    if (others.length > 0) return undefined;
    if (nodes.length === 0) return this.#refuse("A chain needs at least one step", "nodes");
    if (this.#depth > layout.MAX_NESTED) {
      return this.#cursor.fail("limit", [`CARL loads chains nested up to ${layout.MAX_NESTED} deep`, "Flatten it"]);
    }
    for (const key in document) if (!DOCUMENT_KEYS.has(key)) this.#lacks(key);
    for (const [name, reason] of flawsIn(this.#wiring, this.#links)) this.#refuse(reason, "nodes", name);
    const cycle = wavesOf(this.#links);
    if (Array.isArray(cycle)) this.#refuse(["The step is in a cycle", "Use loop_back_to"], "nodes", cycle[0]!);

    const settings = (document.chain ?? {}) as Mapping;
    const chain: Mapping = {
      format_version: undefined,
      carl_version: `${CARL_RELEASE}+graphkeep.${RELEASE}`,
      ...this.#settings(layout.GRAPH_SETTING_KEYS, document),
      max_workers: document.max_concurrency ?? "auto",
      trace_name: document.name ?? null,
      ...this.#cursor.below(["chain"], () => this.#settings(layout.CHAIN_KEYS, settings)),
      steps: nodes.map(([name, node]) => this.#cursor.below(["nodes", name], () => this.#step(name, node))),
    };
    this.#cursor.below(["chain"], () => this.#addExtra(chain, settings.extra));
    chain.format_version = lowestFormat(chain);
    chain.chain_tools = withCarlFloats(chain.chain_tools);
    return chain;
  }

  #refuse(reason: Reason, ...below: Path): undefined {
    return this.#cursor.fail("unsavable", reason, ...below);
  }

  #lacks(key: string): void {
    this.#refuse([`Chain JSON has no ${key}`, "Remove it, or save as yaml or json"], key);
  }

  /** The dependencies as the author listed them, unless the edges have changed since. */
  #dependencies(node: NodeDocument, { plainDependencies, choosers }: StepLinks): number[] {
    const numberOf = (name: string): number => this.#links.get(name)!.number;
    const actual = plainDependencies.map(numberOf);
    const listed = node.listed_dependencies;
    if (!Array.isArray(listed)) return actual;
    const implied = new Set([...listed, ...choosers.map(numberOf)]);
    return implied.size === new Set(actual).size && actual.every((number) => implied.has(number)) ? listed : actual;
  }

  #step(name: string, node: NodeDocument): Mapping {
    const { type, stepType, inline, config, extension, nesting } = layout.LAYOUT_BY_TYPE.get(node.type)!;
    const links = this.#links.get(name)!;
    const { number } = links;
    if (name !== stepName(number)) {
      this.#cursor.warn(`Chain JSON numbers its steps, so this one loads as ${stepName(number)}`);
    }
    for (const key in node) {
      const isHeld = inline.has(layout.keyInChain(key)) || config.has(key) || extension.has(key);
      if (!isHeld && !COMMON_STEP_KEYS.has(key)) this.#lacks(key);
    }
    const defaults = cached(writtenDefaults, inline, () => ({
      ...{ number, title: "", dependencies: [], step_type: stepType },
      // Of a type that we do not know, we do not know the defaults either.
      ...this.#defaults(inline, (key) => type === chainUnsupportedNode && !CHAIN_STEP.fields.byFileKey.has(key)),
      ...config.size > 0 && { step_config: undefined },
    }));
    const step = this.#settings(inline, node, defaults);
    step.number = number;
    step.title = node.description ?? "";
    step.dependencies = this.#dependencies(node, links);
    // Release 0.1.0 kept some settings in `extra`, and a default must not take their place.
    const kept = valueAt(node.extra, ["step_config"]);
    const unkept = isMapping(kept) ? this.#defaults(config, (key) => OPTIONAL_KEYS.has(key) || key in kept) : undefined;
    if (config.size > 0) step.step_config = this.#settings(config, node, unkept);
    for (const [key, field] of extension) {
      if (!(key in node) || (field === nesting && !isPlaceholderMarker(node[key] as Mapping))) continue;
      ((step[layout.EXTENSION_KEY] ??= {}) as Mapping)[key] = this.#field(field, node);
      delete step[key];
    }
    this.#addExtra(step, node.extra);
    for (const [key, problem] of refusedByCarl(step)) this.#cursor.warn(`CARL will refuse this file: ${problem}`, key);
    return step;
  }

  #settings(
    keys: layout.Keys,
    given: Mapping,
    defaults = cached(writtenDefaults, keys, () => this.#defaults(keys, (key) => OPTIONAL_KEYS.has(key))),
  ): Mapping {
    const written = { ...defaults };
    keys.forEach((field, key) => {
      if (field.fileKey in given) written[key] = this.#field(field, given);
    });
    return written;
  }

  /** A key that is left out is `undefined`, which keeps its place for a value and is not printed. */
  #defaults(keys: layout.Keys, isLeftOut: (key: string) => boolean): Mapping {
    return Object.fromEntries(
      [...keys].map(([key, field]) => [key, field.required || isLeftOut(key) ? undefined : this.#field(field, {})]),
    );
  }

  #field(field: Field, given: Mapping): unknown {
    const value = field.fileKey in given ? given[field.fileKey] : storedDefault(field);
    if (value === null) return null;
    return this.#cursor.below([field.fileKey], () => mapSetting(field.shape, value, this.#cursor, this.#value));
  }

  readonly #value = (shape: Shape, value: unknown): unknown => {
    const { path } = this.#cursor;
    switch (shape.kind) {
      case "target":
        return this.#links.get(value as string)?.number ?? this.#refuse("Chain JSON can only name a step here");
      case "struct":
        if (!isMapping(value)) return value;
        // In CARL any key of an llm_config overrides the group's, even one that is null.
        return this.#settings(
          shape.fields.byFileKey,
          value,
          String(path.at(-1)).endsWith("llm_config") ? {} : undefined,
        );
      case "graph": {
        const { graphs } = this.#wiring.nodes.get(path[this.#wiring.path.length + 1] as string)!;
        const inner = graphs.find((graph) => isDeepEqual(graph.path, path))!;
        return new ChainWriter(this.#cursor, inner, this.#depth + 1).write(value as GraphDocument);
      }
      case "function": {
        const name = layout.attachName(path);
        const fix = `To run it, pass attach: { "${name}": ... }`;
        this.#cursor.warn(["Chain JSON holds no functions, so this is runtimeOnly", fix]);
        return { $runtime: name };
      }
    }
    if (shape.kind !== "schema" || !isStoredCode(value)) return toPlain(value, this.#cursor);
    return this.#refuse(["Chain JSON holds JSON Schema only", "Give one, as z.toJSONSchema(schema) does"]);
  };

  #addExtra(written: Mapping, extra: unknown): void {
    if (extra !== undefined) {
      this.#cursor.below(["extra"], () => this.#merge(written, toPlain(extra, this.#cursor) as Mapping));
    }
  }

  #merge(written: Mapping, extra: Mapping): void {
    for (const [key, value] of Object.entries(extra ?? {})) {
      const held = written[key];
      if (!Object.hasOwn(written, key) || held === undefined) setKey(written, key, value);
      else if (typeof held === "object" && held !== null && isMapping(value)) {
        // It may be a default, which all steps share.
        const copy = written[key] = Array.isArray(held) ? [...held] : { ...held };
        this.#cursor.below([key], () => this.#merge(copy as Mapping, value));
      } else this.#refuse([`This would overwrite the chain's own ${key}`, "Remove it"], key);
    }
  }
}
