/** CARL's results and run records, full or summary, as results of ours. What has no field here is kept as data. */
import { z } from "zod";
import { Cursor } from "../../../base/cursor.ts";
import { throwIfAny } from "../../../base/issues.ts";
import { isMapping, type Mapping } from "../../../base/mapping.ts";
import { decodeValue } from "../../../codec/value_decoder.ts";
import type { TokenUse } from "../../../graph/calls.ts";
import type { Run, Step } from "../../../graph/step.ts";
import { type ChainOutput, formatEntry, type MemoryChange } from "../nodes/history.ts";
import { stepName } from "../nodes/reference.ts";
import { toStored } from "./data.ts";
import { stepTypeOf } from "./layout.ts";

const USAGE = z.looseObject({ prompt: z.number().nullish(), completion: z.number().nullish() }).nullish();
const TIMESTAMP = z.union([
  z.number(),
  z.string().refine((text) => !Number.isNaN(timestampOf(text)), "Expected an ISO date"),
]);

const STEP = z.looseObject({
  step_number: z.int(),
  step_title: z.string(),
  step_type: z.string().nullish(),
  success: z.boolean(),
  skipped: z.boolean().nullish(),
  result: z.string().nullish(),
  result_data: z.unknown().optional(),
  error_message: z.string().nullish(),
  execution_time: z.number().nullish(),
  started_at: TIMESTAMP.nullish(),
  token_usage: USAGE,
  metrics: z.record(z.string(), z.number()).nullish(),
  profiling: z.looseObject({ batch_index: z.int().min(0).max(1_000_000).nullish() }).nullish(),
  updated_history: z.array(z.string()).nullish(),
});

type SourceStep = z.output<typeof STEP>;

const RESULT = z.looseObject({
  success: z.boolean(),
  step_results: z.array(STEP),
  history: z.array(z.string()).nullish(),
  context_metadata: z.looseObject({
    loop_iteration_history: z.record(z.string(), z.array(z.looseObject({ results: z.array(STEP) }))).optional(),
  }).nullish(),
  total_execution_time: z.number().nullish(),
  token_usage: USAGE,
});

const RECORD = z.looseObject({
  chain_id: z.string().nullish(),
  input: z.looseObject({ context_metadata: z.record(z.string(), z.unknown()).nullish() }).nullish(),
  result: RESULT,
  started_at: TIMESTAMP.nullish(),
});

const SUMMARY_CHARS = 1000;

function parseWith<T>(source: Mapping, schema: z.ZodType<T>): T {
  const cursor = new Cursor();
  const { data, error } = schema.safeParse(decodeValue(toStored(source, cursor), cursor));
  for (const { message, path } of error?.issues ?? []) cursor.fail("invalid_value", message, ...path as string[]);
  throwIfAny(cursor.issues);
  return data!;
}

export function readStep(source: Mapping): Step {
  const step = parseWith(source, STEP);
  return stepOf(step, { id: 0, wave: batchOf(step) });
}

export function readRun(source: Mapping): Run & Pick<Step, "startedAt" | "durationMs"> {
  const whole: z.output<typeof RECORD> = "step_results" in source
    ? { result: parseWith(source, RESULT) }
    : parseWith(source, RECORD);
  const { chain_id, input, result, started_at, ...record } = whole;
  const { success, step_results: _, total_execution_time, token_usage, ...rest } = result;
  const { context_metadata, ...inputs } = input ?? {};
  // A record that was made from the context after the run holds the memory at the end.
  const steps = stepsOf(result, context_metadata?.step_results !== undefined);
  const failed = steps.find(({ status }) => status === "failed");
  const message = failed?.error ?? "The run did not succeed";
  return {
    graph: chain_id ?? "graph",
    status: success ? "done" : "failed",
    ...!success && { error: { code: "node", ...failed && { node: failed.node }, message } },
    inputs: { ...context_metadata, ...inputs },
    state: {
      ...Object.fromEntries(steps.flatMap(({ deltas }) => Object.entries(deltas[0] ?? {}))),
      carl: { ...record, ...rest },
    },
    steps,
    unfinished: [],
    skipped: [],
    usage: usageOf(token_usage),
    startedAt: timestampOf(started_at) || steps[0]?.startedAt || 0,
    durationMs: (total_execution_time ?? 0) * 1000,
  };
}

function batchOf({ profiling }: SourceStep): number {
  return profiling?.batch_index ?? 0;
}

function stepsOf({ step_results, history, context_metadata }: z.output<typeof RESULT>, isMemoryFinal: boolean): Step[] {
  const hasWaves = step_results.every(({ skipped, profiling }) =>
    skipped || typeof profiling?.batch_index === "number"
  );
  // The list has only the last pass of each loop.
  const earlier = Object.values(context_metadata?.loop_iteration_history ?? {}).flat()
    .flatMap(({ results }) => results).filter(({ skipped }) => hasWaves && !skipped);
  let batch = 0;
  const all = [...step_results, ...earlier]
    .map((step, index) => ({ step, wave: !hasWaves ? index : step.skipped ? batch : batch = batchOf(step) }))
    .sort((a, b) => a.wave - b.wave);
  // Earlier passes have no history of their own, so entries come from the run's, which may start before the run.
  const done = all.filter(({ step }) => step.success && !step.skipped)
    .sort((a, b) => a.wave - b.wave || a.step.step_number - b.step.step_number);
  const entries = new Map(done.map(({ step }, index) => [step, history?.at(index - done.length)]));
  const isWhole = done.length <= (history?.length ?? 0);
  return all.map(({ step, wave }, id) =>
    stepOf(step, { id, wave, isMemoryFinal, entry: isWhole && earlier.length > 0 ? entries.get(step) : undefined })
  );
}

interface StepPlace extends Pick<Step, "id" | "wave"> {
  /** Its entry in the history, if that is known from elsewhere. */
  readonly entry?: string | undefined;
  /** Whether the run's input memory has every change already. */
  readonly isMemoryFinal?: boolean;
}

function stepOf(source: SourceStep, { id, wave, entry: known, isMemoryFinal }: StepPlace): Step {
  const { step_number: number, step_title: title, step_type, success, skipped, result, result_data: data, ...more } =
    source;
  const { error_message, execution_time, started_at, token_usage, metrics, ...carl } = more;
  const [node, type] = [stepName(number), stepTypeOf(step_type)];
  const entry = success && !skipped ? known ?? carl.updated_history?.at(-1) : undefined;
  const header = entry?.split("\n", 1)[0] ?? "";
  const tagAt = header.indexOf(`. ${title} [`);
  const memory = type === "memory" && !isMemoryFinal ? changeIn(data, result ?? "") : undefined;
  const output: ChainOutput & { carl: Mapping } = {
    number,
    title,
    type,
    ...tagAt >= 0 && { tag: header.slice(tagAt + title.length + 4, -1) },
    result: result ?? "",
    ...data !== null && data !== undefined && { data },
    ...memory && { memory },
    ...metrics && Object.keys(metrics).length > 0 && { metrics },
    ...carl._truncated === true && [...result ?? ""].length >= SUMMARY_CHARS &&
      { warning: `CARL's summary keeps only the first ${SUMMARY_CHARS} characters of a result` },
    carl,
  };
  const status = skipped ? "skipped" : success ? "done" : "failed";
  return {
    id,
    node,
    wave,
    status,
    output: entry === undefined || entry === formatEntry(output) ? output : { ...output, entry },
    deltas: status === "done" ? [{ [node]: data ?? output.result }] : [],
    next: [],
    ...status === "failed" && { error: error_message || "The step failed", errorCode: "node" },
    ...status === "skipped" && { skip: error_message || "CARL skipped it" },
    startedAt: timestampOf(started_at),
    durationMs: (execution_time ?? 0) * 1000,
    usage: usageOf(token_usage),
    modelCalls: [],
    toolCalls: [],
  };
}

function changeIn(data: unknown, result: string): MemoryChange | undefined {
  // A read gives a mapping as JSON, whatever keys it has.
  if (result.startsWith("{")) return undefined;
  if (!isMapping(data) || typeof data.key !== "string" || typeof data.namespace !== "string") return undefined;
  const place = { namespace: data.namespace, key: data.key };
  if ("value" in data) return { operation: "write", ...place, value: data.value };
  if ("appended" in data) return { operation: "append", ...place, value: data.appended };
  return "existed" in data ? { operation: "delete", ...place } : undefined;
}

function usageOf(usage: z.output<typeof USAGE>): TokenUse {
  return { input: usage?.prompt ?? 0, output: usage?.completion ?? 0 };
}

/** Seconds since 1970, or an ISO date, which is in UTC unless it has a zone. */
function timestampOf(time: number | string | null | undefined): number {
  if (typeof time !== "string") return (time ?? 0) * 1000;
  return Date.parse(/\d:\d\d(:[\d.]+)?$/.test(time) && !/[+-]\d\d:\d\d$/.test(time) ? `${time}Z` : time);
}
