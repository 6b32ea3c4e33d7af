/** Chain JSON to a native document. It moves keys and names steps; the native reader checks the values. */
import { Cursor } from "../../../base/cursor.ts";
import { hintFor, type Issue, nearest, type Path } from "../../../base/issues.ts";
import { isEmpty, isMapping, type Mapping, setKey } from "../../../base/mapping.ts";
import { END } from "../../../base/types.ts";
import { textOf } from "../../../codec/bare.ts";
import { FORMAT_VERSION } from "../../../codec/version.ts";
import type { Field, Shape } from "../../../settings/shape.ts";
import type { Lowered } from "../../dialect.ts";
import { DEFAULT_WORKERS } from "../builder.ts";
import { chainHumanInputNode } from "../nodes/data_steps.ts";
import { str } from "../nodes/python.ts";
import { stepName, stepNumberIn } from "../nodes/reference.ts";
import { type Numbered, wire } from "../wiring.ts";
import { mapSetting, toStored } from "./data.ts";
import { toSource } from "./source_paths.ts";
import { migrate } from "./version.ts";
import * as layout from "./layout.ts";

export function lowerChain(source: Mapping): Lowered {
  const lowering = new ChainLowering();
  return {
    document: lowering.chain(source, []),
    issues: lowering.issues,
    warnings: [...lowering.warnings, ...lowering.ignoredKeys()],
    toSource: (issue) => toSource(issue, source),
  };
}

/** The chain or step that is being read. */
interface Owner {
  /** Its ignored keys, nested as they are in the file. */
  extra: Mapping | undefined;
  /** The length of its path in the file. */
  readonly depth: number;
  /** Its path in the native document. */
  readonly native: Path;
}

const TOP_KEYS = ["steps", "format_version", "carl_version"];
const STEP_KEYS = ["number", "title", "step_type", "dependencies", "step_config", "config", layout.EXTENSION_KEY];
const LLM_KEYS = layout.LAYOUTS.get("llm")!.inline;
const TOP_SETTINGS = new Map([...layout.GRAPH_SETTING_KEYS, ...layout.CHAIN_KEYS]);
const TEXTS = new Set(["aim", "stage_action", "reasoning_questions", "example_reasoning"]);
/** What a query's `search_config` holds for vector search. */
const VECTOR_KEYS = new Set(["embedding_model", "index_type", "similarity_threshold", "max_results"]);
const MAX_LISTED = 12;

/** Whether a key is empty or false, and so asks for nothing. */
function isOff(value: unknown): boolean {
  return value === false || isEmpty(value);
}

class ChainLowering extends Cursor {
  /** Each ignored key, with where it first stands and the key that it may misspell. */
  readonly #ignored = new Map<string, { path: Path; near: string | undefined }>();

  /** One warning for the whole file. */
  ignoredKeys(): Issue[] {
    const keys = [...this.#ignored].sort(([, a], [, b]) => Number(!a.near) - Number(!b.near));
    if (keys.length === 0) return [];
    const names = keys.slice(0, MAX_LISTED).map(([key, { near }]) => near ? `${key} (did you mean ${near}?)` : key);
    if (keys.length > MAX_LISTED) names.push("...");
    const message = `These keys are kept, and have no effect here or in CARL: ${names.join(", ")}`;
    return [{ code: "ignored", path: keys[0]![1].path, message }];
  }

  chain(given: Mapping, native: Path): Mapping | undefined {
    const source = migrate(given, this);
    const owner: Owner = { extra: undefined, depth: this.path.length, native };
    const read = this.#settings(source, TOP_SETTINGS, owner, TOP_KEYS);
    const document: Mapping = { mode: "static", max_concurrency: DEFAULT_WORKERS };
    const chain: Mapping = {};
    for (const [key, { fileKey }] of TOP_SETTINGS) {
      if (fileKey in read) (layout.GRAPH_SETTING_KEYS.has(key) ? document : chain)[fileKey] = read[fileKey];
    }
    if (/^auto$/i.test(textOf(document.max_concurrency) ?? "")) document.max_concurrency = null;
    if (owner.extra) chain.extra = toStored(owner.extra, this);

    if (!Array.isArray(source.steps) || source.steps.length === 0) {
      return this.fail("invalid_value", "Expected a list of at least one step", "steps");
    }
    const nodes: Record<string, Mapping> = {};
    const steps: Numbered[] = [];
    const lowerStep = (step: unknown, index: string | number): void => {
      if (!isMapping(step)) return this.fail("invalid_value", "Expected a step, as a mapping");
      if (step.number === undefined) return this.fail("missing_key", "Add number: the step's number");
      const number = this.#number(step.number, "number");
      if (number === undefined) return;
      const name = stepName(number);
      const node = this.#step(step, [...native, "nodes", name]);
      nodes[name] ??= node;
      const branches = targetsIn(node).flatMap((target) => stepNumberIn(target) ?? []);
      steps.push({ number, dependencies: this.#dependencies(step), branches, index: index as number });
    };
    this.below(["steps"], () => this.mapChildren(source.steps, lowerStep));

    const { entry, edges, joins, listed } = wire(steps, this);
    for (const [number, list] of listed) nodes[stepName(number)]!.listed_dependencies = list;
    const all = { mode: "all" };
    return {
      version: FORMAT_VERSION,
      ...source.carl_version ? { written_by: "carl" } : {},
      ...document,
      chain,
      entry,
      nodes,
      edges,
      joins: Object.fromEntries(joins.map((name) => [name, all])),
    };
  }

  #number(value: unknown, ...below: Path): number | undefined {
    const number = stepNumberIn(stepName(textOf(value) ?? ""));
    if (number !== undefined) return number;
    return this.fail("invalid_value", "Expected a step's number", ...below);
  }

  #dependencies({ dependencies }: Mapping): number[] {
    if (dependencies === undefined || dependencies === null) return [];
    if (!Array.isArray(dependencies)) {
      return this.fail("invalid_value", "Expected a list of step numbers, such as [1]", "dependencies") ?? [];
    }
    return dependencies.flatMap((value, index) => this.#number(value, "dependencies", index) ?? []);
  }

  #step(step: Mapping, native: Path): Mapping {
    if (step.title === undefined || step.title === null) this.fail("missing_key", "Add title: text");
    const stepType = layout.stepTypeOf(step.step_type);
    const stepLayout = layout.LAYOUTS.get(stepType);
    if (!stepLayout) {
      this.fail("unknown_type", [`Unknown step type ${stepType}`, hintFor(stepType, layout.LAYOUTS)], "step_type");
      // Any type with no required setting lets the steps around this one still be checked.
      return { type: chainHumanInputNode.type };
    }
    const owner: Owner = { extra: undefined, depth: this.path.length, native };
    const node = this.#settings(step, stepLayout.inline, owner, STEP_KEYS, stepLayout);
    const isKeptWhole = stepLayout.inline.has("step_config");
    if (isKeptWhole) node.step_type = stepType;
    if (node.loop_back_to !== undefined) node.loop_config ??= {};
    const configKey = layout.configKeyOf(step);
    for (const key of ["step_config", "config", layout.EXTENSION_KEY]) {
      const part = step[key];
      if (isOff(part)) continue;
      if (key !== configKey && key !== layout.EXTENSION_KEY) this.#ignore(key, part, owner, []);
      else if (!isMapping(part)) this.fail("invalid_value", "Expected a mapping", key);
      else if (isKeptWhole && key === configKey) node.step_config ??= this.below([key], () => toStored(part, this));
      else {
        const keys = key === configKey ? stepLayout.config : stepLayout.extension;
        Object.assign(node, this.below([key], () => this.#settings(part, keys, owner)));
      }
    }
    const nesting = stepLayout.nesting?.fileKey;
    if (nesting && isOff(node[nesting])) {
      const name = layout.attachName([...native, nesting]);
      this.warn([`The file does not hold this step's ${nesting}`, `To run it, pass attach: { "${name}": ... }`]);
      node[nesting] = { $runtime: name };
    }
    if (owner.extra) node.extra = toStored(owner.extra, this);
    node.type = stepLayout.type.type;
    node.description = step.title;
    return node;
  }

  /** Converts the known keys of one mapping, and keeps the rest. `handled` keys are the caller's. */
  #settings(
    source: Mapping,
    keys: layout.Keys,
    owner: Owner,
    handled: readonly string[] = [],
    step?: layout.StepLayout,
  ): Mapping {
    const read: Mapping = {};
    for (const key in source) {
      const value = source[key];
      const field = keys.get(key);
      if (field) {
        if (value !== null && value !== undefined) read[field.fileKey] = this.#field(field, key, value, owner);
      } else if (handled.includes(key)) continue;
      // The legacy shape gives every step the fields of an llm step, left empty.
      else if (step && isOff(value) && (LLM_KEYS.has(key) || step.extension.has(key))) continue;
      else if (step?.config.has(key)) this.fail("unknown_key", `Move ${key} into step_config`, key);
      else this.#ignore(key, value, owner, [...keys.keys(), ...handled]);
    }
    return read;
  }

  #field({ shape }: Field, key: string, value: unknown, owner: Owner): unknown {
    // CARL's typed loader makes a bulleted text of a list.
    if (Array.isArray(value) && TEXTS.has(key)) return value.map((item) => `- ${textOf(item) ?? str(item)}`).join("\n");
    const convert = (shape: Shape, value: unknown): unknown => this.#value(shape, value, owner);
    return this.below([key], () => mapSetting(shape, value, this, convert));
  }

  #value(shape: Shape, value: unknown, owner: Owner): unknown {
    if (shape.kind === "target") {
      const number = this.#number(value);
      return number === undefined ? END : stepName(number);
    }
    if (shape.kind !== "struct" && shape.kind !== "graph") return toStored(value, this);
    if (!isMapping(value)) return value;
    if (shape.kind === "struct") return this.#settings(value, shape.fields.byFileKey, owner);
    if (isOmittedChain(value)) return undefined;
    this.checkDepth();
    return this.chain(value, [...owner.native, ...this.path.slice(owner.depth)]) ?? { mode: "static" };
  }

  /** Keeps a key that has no effect in its owner's `extra`, and notes it for the warning. */
  #ignore(key: string, value: unknown, owner: Owner, known: readonly string[]): void {
    let holder = owner.extra ??= {};
    for (const part of this.path.slice(owner.depth)) {
      const inner = part === "config" ? "step_config" : String(part);
      if (!Object.hasOwn(holder, inner)) setKey(holder, inner, {});
      holder = holder[inner] as Mapping;
    }
    setKey(holder, key, value);
    if (this.#ignored.has(key) || (this.path.at(-1) === "search_config" && VECTOR_KEYS.has(key))) return;
    this.#ignored.set(key, { path: [...this.path, key], near: meantBy(key, known) });
  }
}

/** Other tools' names for a step's keys, which are too different to be found as misspellings. */
const SYNONYMS = new Map([
  ...["depends_on", "dependsOn", "deps", "after", "needs"].map((key) => [key, "dependencies"] as const),
  ["type", "step_type"],
]);

function meantBy(key: string, known: readonly string[]): string | undefined {
  return known.find((name) => name === SYNONYMS.get(key)) ?? nearest(key, known);
}

/** What CARL puts in place of a nested chain that an older file did not hold. */
function isOmittedChain({ steps }: Mapping): boolean {
  return Array.isArray(steps) && steps.length === 1 && Object.values(steps[0] ?? {}).includes("__placeholder__");
}

/** The steps that a conditional names, before its settings are checked. */
function targetsIn({ branches, default_step }: Mapping): string[] {
  const named = Array.isArray(branches) ? [...branches.map((branch) => branch?.next_step), default_step] : [];
  return named.filter((name) => typeof name === "string");
}
