/** The layout of stored results: which parts are our records, with snake_case keys, and which are users' data. */
import { z } from "zod";
import { isMapping, type Mapping, setKey, snakeCase } from "../graph/mapping.ts";

const data = z.unknown().optional();
const fields = z.custom(isMapping, "Expected a mapping");
const text = z.string();
const count = z.int().min(0);
const flag = z.boolean().optional();
const usage = z.looseObject({ input: z.number(), output: z.number() });
const code = z.enum(["node", "routing", "budget", "step_limit", "denied", "timeout", "aborted", "replay"]);

/** A list that files leave out when it is empty. */
function list(item: z.ZodType): z.ZodType {
  return z.array(item).default([]);
}

const TOOL_CALL = { id: text, name: text, args: data, providerData: data };
const QUESTION = { prompt: text, payload: data, timeout: z.number().nullish() };

const MODEL_CALL = z.looseObject({
  request: z.looseObject({
    messages: z.array(z.unknown()),
    tools: z.array(z.looseObject({ inputSchema: data })).optional(),
    toolChoice: data,
    maxTokens: data,
  }),
  reply: z.looseObject({
    text,
    toolCalls: z.array(z.looseObject(TOOL_CALL)),
    reasoning: z.array(z.looseObject({ providerData: data })).optional(),
    usage,
    finishReason: text,
  }).optional(),
  error: text.optional(),
  durationMs: z.number(),
});

export const STEP: z.ZodType = z.looseObject({
  id: count,
  node: text,
  wave: count,
  status: z.enum(["done", "failed", "skipped", "paused", "stopped"]),
  deltas: list(fields),
  next: list(z.looseObject({
    to: text,
    edge: count.optional(),
    sees: z.looseObject({ keep: z.array(text), set: fields }).optional(),
  })),
  error: text.optional(),
  errorCode: code.optional(),
  guardFailed: flag,
  again: flag,
  merged: fields.optional(),
  cacheKey: data,
  startedAt: z.number(),
  durationMs: z.number(),
  usage,
  modelCalls: list(MODEL_CALL),
  toolCalls: list(z.looseObject({ ...TOOL_CALL, error: text.optional(), durationMs: z.number() })),
  questions: z.array(z.looseObject({ ...QUESTION, timedOut: flag })).optional(),
  get nested() {
    return z.array(STEP).optional();
  },
  get runs() {
    return z.array(z.looseObject(RUN)).optional();
  },
});

const RUN = {
  graph: text,
  status: z.enum(["done", "paused", "failed"]),
  error: z.looseObject({ code, node: text.optional(), message: text }).optional(),
  inputs: fields,
  state: fields,
  steps: list(STEP),
  unfinished: list(STEP),
  skipped: list(z.looseObject({ node: text, after: text.optional() })),
  usage,
};

export const RESULT: z.ZodType = z.looseObject({
  ...RUN,
  questions: list(z.looseObject({ id: text, node: text, path: z.array(text), ...QUESTION })),
  startedAt: z.number(),
  durationMs: z.number(),
  outline: fields.optional(),
  redacted: z.array(text).optional(),
  pauseId: text.optional(),
  summary: z.literal(true).optional(),
});

type Key = { readonly inCode: string; readonly inFile: string; readonly layout: z.ZodType };
const keysByLayout = new WeakMap<z.ZodObject, Map<string, Key>>();

/** Each key of a record, under both of its spellings. */
function keysOf(record: z.ZodObject): Map<string, Key> {
  if (!keysByLayout.has(record)) {
    const keys = Object.entries(record.shape).map(([inCode, layout]) => ({
      inCode,
      inFile: snakeCase(inCode),
      layout,
    }));
    keysByLayout.set(record, new Map(keys.flatMap((key) => [[key.inCode, key], [key.inFile, key]])));
  }
  return keysByLayout.get(record)!;
}

/** Gives our records' keys their spelling in code or in files, and leaves users' data as it is. */
export function respell(layout: z.ZodType, value: unknown, spelling: "inCode" | "inFile"): unknown {
  if (typeof value !== "object" || value === null) return value;
  const { def } = (layout as z.core.$ZodType as z.core.$ZodTypes)._zod;
  if (def.type === "optional" || def.type === "default") return respell(def.innerType as z.ZodType, value, spelling);
  if (def.type === "array" && Array.isArray(value)) {
    return value.map((item) => respell(def.element as z.ZodType, item, spelling));
  }
  if (def.type !== "object" || !isMapping(value)) return value;
  const keys = keysOf(layout as z.ZodObject);
  const record: Mapping = {};
  for (const name in value) {
    const key = keys.get(name);
    const item = value[name];
    if (!key) setKey(record, name, item);
    else if (spelling === "inCode" || key.layout.type !== "default" || (item as unknown[]).length > 0) {
      record[key[spelling]] = respell(key.layout, item, spelling);
    }
  }
  return record;
}
