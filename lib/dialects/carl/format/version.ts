/** Chain JSON's formats, and the steps between them. */
import type { Cursor } from "../../../base/cursor.ts";
import { isMapping, type Mapping } from "../../../base/mapping.ts";
import { textOf } from "../../../codec/bare.ts";
import { checkVersion } from "../../../codec/version.ts";
import { configKeyOf, stepTypeOf } from "./layout.ts";

export const CHAIN_FORMAT = 15;

/** The release of CARL whose format that is. */
export const CARL_RELEASE = "0.5.2";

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
