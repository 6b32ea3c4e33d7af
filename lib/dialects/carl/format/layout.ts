/** Where each native setting stands in chain JSON. Reading, writing and placing issues all use this. */
import * as types from "../nodes/types.ts";
import type { Mapping } from "../../../base/mapping.ts";
import { textOf } from "../../../codec/bare.ts";
import { GRAPH_FIELDS } from "../../../graph/graph_settings.ts";
import type { NodeTypeInfo } from "../../../graph/node.ts";
import { type Field, type ShapeOf, shapeOf } from "../../../settings/shape.ts";
import { TYPE_PREFIX } from "../nodes/reference.ts";
import { CHAIN_STEP } from "../nodes/step.ts";
import { UNSUPPORTED_TYPES } from "../nodes/unsupported.ts";
import { CHAIN_SETTINGS } from "../settings.ts";

/** Settings by their keys in one mapping of chain JSON, in the order in which they are written. */
export type Keys = ReadonlyMap<string, Field>;

/** The key of a step under which we write what CARL leaves out. CARL ignores it. */
export const EXTENSION_KEY = "graphkeep";

export interface StepLayout {
  readonly type: NodeTypeInfo;
  readonly stepType: string;
  /** On the step itself. */
  readonly inline: Keys;
  /** Under `step_config`. */
  readonly config: Keys;
  /** Under {@linkcode EXTENSION_KEY}: functions, and nested chains that are `runtimeOnly()`. */
  readonly extension: Keys;
  /** The setting that holds nested chains, if the type has one. */
  readonly nesting: Field | undefined;
}

function keysOf(fields: readonly Field[]): Map<string, Field> {
  return new Map(fields.map((field) => [keyInChain(field.fileKey), field]));
}

/** A tool's step may have a `timeout` of its own beside that of its config. */
export function keyInChain(fileKey: string): string {
  return fileKey === "step_timeout" ? "timeout" : fileKey;
}

const COMMON = [
  "triggered_by",
  "checkpoint",
  "checkpoint_name",
  "replan_enabled",
  "frozen",
  "loop_back_to",
  "loop_config",
];
const FUNCTIONS = ["metrics", "cache"];
const NESTING = ["sub_chain", "agents"];
const CALLING = ["llm_config", "retry_max", "timeout"];

function layoutOf(type: NodeTypeInfo): StepLayout {
  const stepType = type.type.slice(TYPE_PREFIX.length);
  const named = (keys: string[]): Field[] => keys.flatMap((key) => type.fields.byFileKey.get(key) ?? []);
  const own = type.fields.list.filter(({ key }) => !CHAIN_STEP.fields.byKey.has(key));
  const isFlat = type === types.chainLlmNode || type === types.chainUnsupportedNode;
  const inline = isFlat ? own : named(stepType === "structured_output" ? CALLING : [...NESTING, "step_timeout"]);
  return {
    type,
    stepType,
    inline: keysOf([...named(COMMON), ...inline]),
    config: keysOf(own.filter((field) => !inline.includes(field))),
    extension: keysOf(named([...FUNCTIONS, ...NESTING])),
    nesting: named(NESTING)[0],
  };
}

/** By the name of the node type. */
export const LAYOUT_BY_TYPE: ReadonlyMap<string, StepLayout> = new Map(
  Object.values<NodeTypeInfo>(types).map((type) => [type.type, layoutOf(type)]),
);

/** By `step_type`. Those that we cannot run share one, in which `step_type` and `step_config` are settings. */
export const LAYOUTS: ReadonlyMap<string, StepLayout> = new Map(
  [...LAYOUT_BY_TYPE.values()].flatMap((layout) => {
    const names = layout.type === types.chainUnsupportedNode ? UNSUPPORTED_TYPES : [layout.stepType];
    return names.map((name) => [name, layout] as const);
  }),
);

/** A step's type as a file spells it. Python may write an enum's name, such as `StepType.LLM`. */
export function stepTypeOf(spelt: unknown): string {
  return (textOf(spelt ?? "llm") ?? "").toLowerCase().replace(/^steptype\./, "");
}

/** The key under which a step has its config. CARL also reads `config`. */
export function configKeyOf(step: Mapping): string {
  return (step.step_config ?? null) === null && (step.config ?? null) !== null ? "config" : "step_config";
}

/** Top-level keys that are settings of every graph. */
export const GRAPH_SETTING_KEYS: Keys = new Map(
  Object.entries({
    max_workers: "max_concurrency",
    timeout: "timeout",
    fail_fast: "fail_fast",
    metadata: "metadata",
    trace_name: "name",
  }).map(([key, native]) => [key, GRAPH_FIELDS.byFileKey.get(native)!]),
);

/** Top-level keys that are in the graph's `chain` setting. */
export const CHAIN_KEYS: Keys = keysOf(
  (shapeOf(CHAIN_SETTINGS) as ShapeOf<"struct">).fields.list.filter(({ key }) => key !== "extra"),
);

/** CARL does not load chains nested deeper. */
export const MAX_NESTED = 8;

/** The name that `runtimeOnly()` would give a setting at this path of a native document. */
export function attachName(path: readonly (string | number)[]): string {
  return path.slice(1).join(".");
}
