/** Where each native setting stands in chain JSON. Reading, writing and placing issues all use this. */
import * as types from "../nodes/types.ts";
import type { Mapping } from "../../../base/mapping.ts";
import { textOf } from "../../../codec/bare.ts";
import { GRAPH_FIELDS } from "../../../graph/graph_settings.ts";
import type { NodeTypeInfo } from "../../../graph/node.ts";
import { type Field, type ShapeOf, shapeOf } from "../../../settings/shape.ts";
import { TYPE_PREFIX } from "../nodes/reference.ts";
import { CHAIN_STEP } from "../nodes/step.ts";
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
  return new Map(fields.map((field) => [field.fileKey, field]));
}

const COMMON = ["checkpoint", "checkpoint_name", "replan_enabled", "frozen", "loop_back_to", "loop_config"];
const FUNCTIONS = ["metrics", "cache"];
const NESTING = ["sub_chain", "agents"];
const CALLING = ["llm_config", "retry_max", "timeout"];

function layoutOf(type: NodeTypeInfo): StepLayout {
  const stepType = type.type.slice(TYPE_PREFIX.length);
  const named = (keys: string[]): Field[] => keys.flatMap((key) => type.fields.byFileKey.get(key) ?? []);
  const own = type.fields.list.filter(({ key }) => !CHAIN_STEP.fields.byKey.has(key));
  const inline = stepType === "llm" ? own : named(stepType === "structured_output" ? CALLING : NESTING);
  return {
    type,
    stepType,
    inline: keysOf([...named(COMMON), ...inline]),
    config: keysOf(own.filter((field) => !inline.includes(field))),
    extension: keysOf(named([...FUNCTIONS, ...NESTING])),
    nesting: named(NESTING)[0],
  };
}

/** By `step_type`. */
export const LAYOUTS: ReadonlyMap<string, StepLayout> = new Map(
  Object.values<NodeTypeInfo>(types).map(layoutOf).map((layout) => [layout.stepType, layout]),
);

/** A step's type as a file spells it. Python may write an enum's name, such as `StepType.LLM`. */
export function stepTypeOf(spelt: unknown): string {
  return (textOf(spelt ?? "llm") ?? "").toLowerCase().replace(/^steptype\./, "");
}

/** The key under which a step has its config. CARL also reads `config`. */
export function configKeyOf(step: Mapping): string {
  return (step.step_config ?? null) === null && (step.config ?? null) !== null ? "config" : "step_config";
}

/** CARL's other step types. */
export const REFUSED_TYPES: readonly string[] = (
  "agent agent_skill bash claude_code code codex command command_plan debate decision evaluation map mcp_resource " +
  "parallel_sampling planner selection shell_session terminate tool_discovery wait"
).split(" ");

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

/** CARL's settings that we do not support. Each has the value that turns it off, and the fix for any other value. */
export type Unsupported = ReadonlyMap<string, readonly [off: unknown, fix: string]>;

export const UNSUPPORTED_IN_CHAIN: Unsupported = new Map([
  ["memory_schema", [null, "Remove it"]],
  ["chain_tools", [[], "Run each chain with an agent_handoff step"]],
]);

export const UNSUPPORTED_IN_STEP: Unsupported = new Map([["triggered_by", [[], "Use dependencies"]]]);

export const UNSUPPORTED_IN_HUMAN_INPUT: Unsupported = new Map([
  ["sensitive", [false, "A result keeps every answer, so pass a secret() instead"]],
]);

/** CARL does not load chains nested deeper. */
export const MAX_NESTED = 8;

/** The name that `runtimeOnly()` would give a setting at this path of a native document. */
export function attachName(path: readonly (string | number)[]): string {
  return path.slice(1).join(".");
}
