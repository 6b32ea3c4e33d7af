/** The layout of saved results: which parts are our own records, with snake_case keys, and which are users' data. */
import { z } from "zod";
import { once } from "../base/async.ts";
import { Cursor } from "../base/cursor.ts";
import { throwIfAny } from "../base/issues.ts";
import { cached, isMapping, type Mapping, setKey, snakeCase } from "../base/mapping.ts";
import { markerOf } from "../codec/markers.ts";
import { decodeValue } from "../codec/value_decoder.ts";
import { ValueEncoder } from "../codec/value_encoder.ts";

export const RESULT_VERSION = 2;

/** Results grow larger than graphs. This is near the longest string that the engine can hold. */
export const MAX_RESULT_BYTES: number = 500 * 1024 * 1024;
const MAX_VALUES = 50_000_000;
const DAMAGED = "The file is damaged or was edited";

/** What a document holds, as its `graphkeep` key says. */
export type DocumentKind = "result" | "step" | "run_record";

/** An object is one of our records. Any other schema, and any key that is not listed, holds data. */
const layouts = once(() => {
  const [text, number, count, data] = [z.string(), z.number(), z.int().min(0), z.unknown().optional()];
  const flag = z.boolean().optional();
  const fields = z.custom(isMapping, "Expected a mapping");
  // Files leave these lists out when they are empty.
  const list = (item: z.ZodType): z.ZodType => z.array(item).default([]);
  const tokens = number.optional();
  const usage = z.object({ input: number, output: number, cached: tokens, cacheWrite: tokens, reasoning: tokens });
  const code = z.enum(["node", "routing", "budget", "step_limit", "denied", "timeout", "aborted", "replay"]);
  // Only version 1 has `providerData` and `reasoning`.
  const toolCall = { id: text, name: text, args: data, providerData: data };
  const question = {
    prompt: text,
    timeout: number.or(z.literal(Infinity)).nullish(),
    deadline: number.optional(),
    toolCallId: text.optional(),
  };
  // An item of a packed list may also be a reference to earlier ones.
  const tools = z.array(z.object({ inputSchema: data }).catch({})).optional();

  const modelCall = z.object({
    version: z.literal(1).optional(),
    request: z.object({
      messages: z.array(data),
      tools,
      toolChoice: data,
      maxTokens: data,
      topP: data,
      stopSequences: data,
      providerOptions: data,
    }),
    reply: z.object({
      text,
      toolCalls: z.array(z.object(toolCall)),
      turn: z.array(fields).optional(),
      reasoning: z.array(z.object({ providerData: data })).optional(),
      usage,
      finishReason: text,
    }).optional(),
    error: text.optional(),
    durationMs: number,
  });
  const run = z.object({
    graph: text,
    status: z.enum(["done", "paused", "failed"]),
    error: z.object({ code, node: text.optional(), message: text }).optional(),
    inputs: fields,
    initial: fields.optional(),
    questionIds: z.array(text).optional(),
    state: fields,
    steps: list(z.lazy(() => step)),
    unfinished: list(z.lazy(() => step)),
    skipped: list(z.object({ node: text, after: text.optional() })),
    usage,
  });
  const sees = z.object({ keep: z.array(text), set: fields }).optional();
  const step: z.ZodType = z.object({
    id: count,
    node: text,
    wave: count,
    status: z.enum(["done", "failed", "skipped", "paused", "stopped"]),
    deltas: list(fields),
    next: list(z.object({ to: text, edge: count.optional(), sees, empty: flag })),
    error: text.optional(),
    errorCode: code.optional(),
    errorParts: fields.optional(),
    denial: z.object({ by: z.enum(["person", "guard", "model"]), blocks: text.optional() }).optional(),
    guardFailed: flag,
    again: flag,
    legacy: flag,
    merged: fields.optional(),
    cacheKey: data,
    chose: fields.optional(),
    startedAt: number,
    durationMs: number,
    usage,
    modelCalls: list(modelCall),
    toolCalls: list(
      z.object({
        ...toolCall,
        modelOutput: fields.optional(),
        error: text.optional(),
        timedOut: flag,
        durationMs: number,
      }),
    ),
    questions: z.array(z.object({ ...question, id: text.optional(), timedOut: flag, lateAnswer: data })).optional(),
    nested: z.array(z.lazy(() => step)).optional(),
    runs: z.array(run).optional(),
  });
  const result = run.extend({
    questions: list(z.object({ id: text, node: text, path: z.array(text), ...question })),
    startedAt: number,
    durationMs: number,
    outline: fields.optional(),
    redacted: z.array(text).optional(),
    pauseId: text.optional(),
    summary: z.literal(true).optional(),
  });
  return { result, step, runtime: z.record(text, text) };
});

type Part = "result" | "step" | "runtime";

/** Gives what a file holds for a part. Throws with the path of each value that cannot be saved exactly. */
export function encodePart(part: Part, value: unknown): unknown {
  const cursor = new Cursor([part]);
  const encoder = new ValueEncoder(cursor, { maxValues: MAX_VALUES, fix: "Have the node or tool give plain data" });
  const encoded = converterOf(layouts()[part])(value, { cursor, toFile: true, data: (item) => encoder.encode(item) });
  throwIfAny(cursor.issues);
  return encoded;
}

/** Reads and checks a part of a document. */
export function decodePart<T>(part: Part, document: Mapping): T {
  const cursor = new Cursor([part]);
  function data(stored: unknown, schema?: z.core.$ZodType): unknown {
    const value = decodeValue(stored, cursor);
    if (!schema || z.validate(schema, value)) return value;
    return cursor.fail("invalid_value", `${z.safeParse(schema, value).error!.issues[0]!.message}. ${DAMAGED}`);
  }
  const value = converterOf(layouts()[part])(document[part], { cursor, toFile: false, data });
  throwIfAny(cursor.issues);
  return value as T;
}

interface Conversion {
  readonly cursor: Cursor;
  readonly toFile: boolean;
  /** Converts what is not one of our records or lists. */
  readonly data: (value: unknown, schema?: z.core.$ZodType) => unknown;
}

type Converter = (value: unknown, conversion: Conversion) => unknown;

const converters = new WeakMap<z.core.$ZodType, Converter>();

/** Gives a function that respells the keys of our records, and passes all else through `data`. */
function converterOf(schema: z.core.$ZodType): Converter {
  return cached(converters, schema, (): Converter => {
    const { def } = (schema as z.core.$ZodTypes)._zod;
    const inner = "innerType" in def ? (def.innerType as z.core.$ZodTypes)._zod.def : def;
    if (inner.type === "lazy") return (value, conversion) => converterOf(inner.getter())(value, conversion);
    if (inner.type === "object") return recordConverter(schema, inner.shape);
    if (inner.type === "array") {
      const convert = converterOf(inner.element);
      return (value, conversion) => {
        if (!Array.isArray(value)) return conversion.data(value, schema);
        return value.map((item, index) => conversion.cursor.below([index], () => convert(item, conversion)));
      };
    }
    const compiled = z.compile(schema as z.ZodType);
    return (value, { data }) => data(value, compiled);
  });
}

function recordConverter(schema: z.core.$ZodType, shape: z.core.$ZodShape): Converter {
  const fields = Object.entries(shape).map(([inCode, schema]) => {
    return { inCode, inFile: snakeCase(inCode), convert: converterOf(schema), type: schema._zod.def.type };
  });
  const byName = new Map(fields.flatMap((field) => [[field.inCode, field], [field.inFile, field]]));
  const needed = fields.filter(({ type }) => type !== "optional");
  return (value, conversion) => {
    const { cursor, toFile, data } = conversion;
    if (!isMapping(value) || markerOf(value)) return data(value, schema);
    cursor.checkDepth();
    const record: Mapping = {};
    for (const name in value) {
      const field = byName.get(name);
      if (toFile && field?.type === "default" && (value[name] as unknown[] | undefined)?.length === 0) continue;
      cursor.path.push(field?.inFile ?? name);
      if (field) record[toFile ? field.inFile : field.inCode] = field.convert(value[name], conversion);
      else setKey(record, name, data(value[name]));
      cursor.path.pop();
    }
    if (toFile) return record;
    for (const { inCode, inFile, type } of needed) {
      if (inCode in record) continue;
      if (type === "default") record[inCode] = [];
      else cursor.fail("missing_key", `This key is missing. ${DAMAGED}`, inFile);
    }
    return record;
  };
}
