/** Chain JSON's formats, and the steps between them. */
import type { Cursor } from "../../../base/cursor.ts";
import { isEmpty, isMapping, type Mapping } from "../../../base/mapping.ts";
import { textOf } from "../../../codec/bare.ts";
import { checkVersion } from "../../../codec/version.ts";
import { configKeyOf, stepTypeOf } from "./layout.ts";

export const CHAIN_FORMAT = 15;

/** The release of CARL that has the newest format. */
export const CARL_RELEASE = "0.5.2";

/** The format that brought each step type. Any other is in format 1. */
const TYPE_FORMATS = new Map(Object.entries({
  bash: 2,
  command: 2,
  shell_session: 2,
  command_plan: 3,
  agent: 4,
  wait: 5,
  human_input: 6,
  code: 7,
  map: 8,
  claude_code: 10,
  codex: 10,
  selection: 10,
  planner: 13,
  decision: 14,
  terminate: 15,
}));

/** Keys that an older CARL would ignore, each with a format whose readers know it, and the value that asks nothing. */
type NewerKeys = Readonly<Record<string, readonly [format: number, off?: unknown]>>;

const CHAIN_KEYS: NewerKeys = {
  chain_tools: [9],
  fail_fast: [12, false],
  max_injections: [12, 50],
  memory_schema: [12],
  step_groups: [12],
};

const STEP_KEYS: NewerKeys = { sub_chain: [11], agents: [11], base_step: [11] };

/** These came after format 9 with no format of their own. The mappings are among the last additions before 0.5.2. */
const CONFIG_KEYS: Readonly<Record<string, NewerKeys>> = {
  agent_handoff: { share_memory: [10, false] },
  supervisor: { allow_substring_match: [10, false], warn_on_ambiguous_route: [10, true] },
  structured_output: { validate_output: [10, true], repair_retries: [10, 1], input_mapping: [14] },
  human_input: { prompt_input_mapping: [14] },
};

/** The lowest format that holds a written chain, so that as many releases of CARL as can run it also load it. */
export function lowestFormat(chain: Mapping): number {
  let lowest = 1;
  function consider(holder: unknown, keys: NewerKeys = {}): void {
    for (const key in keys) {
      const [[format, off], value] = [keys[key]!, (holder as Mapping)[key]];
      if (format > lowest && value !== off && !isEmpty(value)) lowest = format;
    }
  }
  consider(chain, CHAIN_KEYS);
  for (const step of chain.steps as Mapping[]) {
    lowest = Math.max(lowest, TYPE_FORMATS.get(step.step_type as string) ?? 1);
    consider(step, STEP_KEYS);
    consider(step.step_config, CONFIG_KEYS[step.step_type as string]);
    for (const inner of step.agents ? Object.values(step.agents) : [step.sub_chain]) {
      lowest = Math.max(lowest, inner?.format_version ?? 1);
    }
  }
  return lowest;
}

/** The step to each format from the one before. The others only added step types. None changes its input. */
const MIGRATIONS: Readonly<Record<number, (chain: Mapping, cursor: Cursor) => Mapping>> = {
  1: ({ version: _, ...chain }) => chain,
  6: (chain, cursor) => ({
    ...chain,
    steps: Array.isArray(chain.steps) ? chain.steps.map((step, at) => withoutFallback(step, at, cursor)) : chain.steps,
  }),
  9: (chain) => ({ chain_tools: [], ...chain }),
  12: (chain) => ({ fail_fast: false, ...chain }),
};

function withoutFallback(step: unknown, index: number, cursor: Cursor): unknown {
  if (!isMapping(step) || stepTypeOf(step.step_type) !== "human_input") return step;
  const key = configKeyOf(step);
  if (!isMapping(step[key]) || !("fallback_value" in step[key])) return step;
  const { fallback_value: _, ...config } = step[key];
  const warning = "Format 6 dropped fallback_value, so this step fails if no answer comes";
  cursor.warn(warning, "steps", index, key, "fallback_value");
  return { ...step, [key]: config };
}

/** Migrates a chain to format `to` from the one before. */
export function migrateOnce(chain: Mapping, to: number, cursor: Cursor): Mapping {
  return { ...MIGRATIONS[to]?.(chain, cursor) ?? chain, format_version: to };
}

/** Migrates a chain to the newest format. A newer one throws, since nothing else in it can be judged. */
export function migrate(chain: Mapping, cursor: Cursor): Mapping {
  const stated = textOf(chain.format_version ?? 0) ?? "";
  const range = { oldest: 0, newest: CHAIN_FORMAT, key: "format_version" };
  const from = checkVersion(/^\d+(\.0*)?$/.test(stated) ? Number(stated) : stated, range, cursor);
  for (let to = from + 1; to <= CHAIN_FORMAT; to++) chain = migrateOnce(chain, to, cursor);
  return chain;
}
