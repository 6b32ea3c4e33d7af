/** A canonical native document to chain JSON, as CARL writes it: stamped, and with every field. It runs no code. */
import { Cursor } from "../../../base/cursor.ts";
import { type Issue, throwIfAny } from "../../../base/issues.ts";
import { isMapping, type Mapping, setKey } from "../../../base/mapping.ts";
import type { Catalog } from "../../../codec/catalog.ts";
import type { GraphDocument, NodeDocument } from "../../../codec/document.ts";
import { Linker } from "../../../codec/linker.ts";
import { isPlaceholderMarker, isStoredCode } from "../../../codec/markers.ts";
import { storedDefault } from "../../../codec/saver.ts";
import { RELEASE } from "../../../codec/version.ts";
import { Wiring } from "../../../graph/wiring.ts";
import type { Field, Shape } from "../../../settings/shape.ts";
import { stepName } from "../nodes/reference.ts";
import { flawsIn, linksOf, type StepLinks, wavesOf } from "../wiring.ts";
import { toPlain } from "./data.ts";
import { CARL_RELEASE, CHAIN_FORMAT } from "./version.ts";
import * as layout from "./layout.ts";

/** Throws all that chain JSON cannot hold. The warnings name what became `runtimeOnly()`, and renamed steps. */
export function writeChain(document: GraphDocument, catalog: Catalog): { text: string; warnings: readonly Issue[] } {
  const writer = new Writer(catalog);
  const chain = writer.chain(document);
  throwIfAny(writer.issues);
  return { text: `${printChain(chain)}\n`, warnings: writer.warnings };
}

function printChain(chain: unknown): string {
  try {
    return JSON.stringify(chain, null, 2);
  } catch {
    // JSON has long integers, but JSON.stringify does not.
    const mark = crypto.randomUUID();
    const text = JSON.stringify(chain, (_, value) => typeof value === "bigint" ? mark + value : value, 2);
    return text.replace(new RegExp(`"${mark}(-?\\d+)"`, "g"), "$1");
  }
}

const DOCUMENT_KEYS = new Set([
  ...["version", "written_by", "code", "mode", "chain", "entry", "nodes", "edges", "joins"],
  ...[...layout.GRAPH_KEYS.values()].map(({ fileKey }) => fileKey),
]);
const NODE_KEYS = new Set(["type", "description", "listed_dependencies", "extra"]);

function offValues(unsupported: layout.Unsupported): Mapping {
  return Object.fromEntries([...unsupported].map(([key, [off]]) => [key, off]));
}

class Writer extends Cursor {
  /** Those of the chain that is being written. */
  #links: ReadonlyMap<string, StepLinks> = new Map();
  #nesting = 0;
  readonly #sketcher: Linker;

  constructor(catalog: Catalog) {
    super();
    this.#sketcher = new Linker(catalog);
  }

  chain(document: GraphDocument): Mapping | undefined {
    const { nodes = {} } = document;
    const strangers = Object.entries(nodes).filter(([, node]) => !layoutOf(node));
    for (const [name, { type }] of strangers) {
      this.fail(
        "unsavable",
        [`A ${type} node is no step of a chain`, "Save this graph as yaml or json"],
        "nodes",
        name,
      );
    }
    if (strangers.length > 0) return undefined;
    if (Object.keys(nodes).length === 0) return this.fail("unsavable", "A chain needs at least one step", "nodes");
    if (this.#nesting > layout.MAX_NESTED) {
      return this.fail("limit", [`CARL loads chains nested up to ${layout.MAX_NESTED} deep`, "Flatten it"]);
    }
    for (const key in document) if (!DOCUMENT_KEYS.has(key)) this.#lacks(key);
    const wiring = new Wiring(this.#sketcher.graph(document));
    const links = linksOf(wiring.graph);
    for (const [name, reason] of flawsIn(wiring, links)) this.fail("unsavable", reason, "nodes", name);
    const cycle = wavesOf(links);
    if (Array.isArray(cycle)) {
      this.fail("unsavable", ["The step is in a cycle", "Use loop_back_to"], "nodes", cycle[0]!);
    }

    const outer = this.#links;
    this.#links = links;
    this.#nesting++;
    const settings = (document.chain ?? {}) as Mapping;
    const chain: Mapping = {
      format_version: CHAIN_FORMAT,
      carl_version: `${CARL_RELEASE}+graphkeep.${RELEASE}`,
      ...this.#settings(layout.GRAPH_KEYS, document),
      max_workers: document.max_concurrency ?? "auto",
      trace_name: document.name ?? null,
      ...this.below(["chain"], () => this.#settings(layout.CHAIN_KEYS, settings)),
      ...offValues(layout.UNSUPPORTED_IN_CHAIN),
    };
    chain.steps = Object.entries(nodes).map(([name, node]) =>
      this.below(["nodes", name], () => this.#step(name, node))
    );
    this.below(["chain"], () => this.#addExtra(chain, settings.extra));
    this.#links = outer;
    this.#nesting--;
    return chain;
  }

  #lacks(key: string): void {
    this.fail("unsavable", [`Chain JSON has no ${key}`, "Remove it, or save as yaml or json"], key);
  }

  /** As they were listed, if that still says what the edges do. */
  #dependencies(node: NodeDocument, { plainDependencies, choosers }: StepLinks): number[] {
    const numberOf = (name: string): number => this.#links.get(name)!.number;
    const actual = plainDependencies.map(numberOf);
    const listed = node.listed_dependencies;
    if (!Array.isArray(listed)) return actual;
    const said = new Set([...listed, ...choosers.map(numberOf)]);
    return said.size === new Set(actual).size && actual.every((number) => said.has(number)) ? listed : actual;
  }

  #step(name: string, node: NodeDocument): Mapping {
    const { stepType, inline, config, ours, nesting } = layoutOf(node)!;
    const links = this.#links.get(name)!;
    const { number } = links;
    if (name !== stepName(number)) this.warn(`Chain JSON numbers its steps, so this one loads as ${stepName(number)}`);
    for (const key in node) {
      if (!NODE_KEYS.has(key) && !inline.has(key) && !config.has(key) && !ours.has(key)) this.#lacks(key);
    }
    const step: Mapping = {
      number,
      title: node.description ?? "",
      dependencies: this.#dependencies(node, links),
      ...offValues(layout.UNSUPPORTED_IN_STEP),
      step_type: stepType,
      ...this.#settings(inline, node),
    };
    if (config.size > 0) {
      const off = stepType === "human_input" ? offValues(layout.UNSUPPORTED_IN_HUMAN_INPUT) : {};
      step.step_config = { ...this.#settings(config, node), ...off };
    }
    for (const [key, field] of ours) {
      if (!(key in node) || (field === nesting && !isPlaceholderMarker(node[key] as Mapping))) continue;
      ((step[layout.OURS] ??= {}) as Mapping)[key] = this.#field(field, node);
      delete step[key];
    }
    this.#addExtra(step, node.extra);
    return step;
  }

  #settings(keys: layout.Keys, given: Mapping): Mapping {
    const written: Mapping = {};
    for (const [key, field] of keys) written[key] = this.#field(field, given);
    return written;
  }

  #field(field: Field, given: Mapping): unknown {
    const value = field.fileKey in given ? given[field.fileKey] : storedDefault(field);
    const { shape } = field;
    const isPlain = typeof value !== "object" && shape.kind !== "target" && shape.kind !== "schema" &&
      shape.kind !== "function";
    return value === null || isPlain ? value : this.below([field.fileKey], () => this.#value(shape, value));
  }

  #value(shape: Shape, value: unknown): unknown {
    if (isMapping(value) && isPlaceholderMarker(value)) return value;
    switch (shape.kind) {
      case "target":
        return this.#links.get(value as string)?.number ??
          this.fail("unsavable", "Chain JSON can only name a step here");
      case "list":
        return this.mapParts(value, (item) => this.#value(shape.item, item));
      case "record":
        if (shape.value.kind !== "graph" && shape.value.kind !== "function") return toPlain(value, this);
        return this.mapParts(value, (item) => this.#value(shape.value, item));
      case "struct":
        return this.#settings(shape.fields.byFileKey, value as Mapping);
      case "union":
        return isMapping(value) ? this.#value(shape.options.find(({ kind }) => kind === "struct")!, value) : value;
      case "graph":
        return this.chain(value as Mapping);
      case "function": {
        const name = layout.attachName(this.path);
        this.warn([
          "Chain JSON holds no functions, so this is runtimeOnly",
          `To run it, pass attach: { "${name}": ... }`,
        ]);
        return { $runtime: name };
      }
      case "schema":
        if (!isStoredCode(value)) return toPlain(value, this);
        return this.fail("unsavable", [
          "Chain JSON holds JSON Schema only",
          "Give one, as z.toJSONSchema(schema) does",
        ]);
      default:
        return toPlain(value, this);
    }
  }

  #addExtra(written: Mapping, extra: unknown): void {
    if (extra !== undefined) this.below(["extra"], () => this.#merge(written, toPlain(extra, this) as Mapping));
  }

  #merge(written: Mapping, extra: Mapping): void {
    for (const [key, value] of Object.entries(extra ?? {})) {
      const held = written[key];
      if (!Object.hasOwn(written, key)) setKey(written, key, value);
      else if (typeof held === "object" && held !== null && isMapping(value)) {
        this.below([key], () => this.#merge(held as Mapping, value));
      } else this.fail("unsavable", [`This would overwrite the chain's own ${key}`, "Remove it"], key);
    }
  }
}

const BY_TYPE = new Map([...layout.LAYOUTS.values()].map((step) => [step.type.type, step]));

/** Chain JSON can name only its own step types, so one that extends them has no layout. */
function layoutOf({ type }: NodeDocument): layout.StepLayout | undefined {
  return BY_TYPE.get(type);
}
