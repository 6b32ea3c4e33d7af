/** The layout of saved results: which parts are our own records, with snake_case keys, and which are users' data. */
import { z } from "zod";
import { once } from "../base/async.ts";
import { Cursor } from "../base/cursor.ts";
import { throwIfAny } from "../base/issues.ts";
import { cached, isMapping, type Mapping, setKey, snakeCase } from "../base/mapping.ts";
import { DAMAGED, PackedCursor } from "../codec/packed/format.ts";
import { Packer } from "../codec/packed/packer.ts";
import { Unpacker } from "../codec/packed/unpacker.ts";
import { decodeValue } from "../codec/value_decoder.ts";
import { keyOrderOf, withKeyOrder } from "./key_order.ts";

export const RESULT_VERSION = 2;

/** Results grow larger than graphs. This is near the longest string that the engine can hold. */
export const MAX_RESULT_BYTES: number = 500 * 1024 * 1024;
/** More than a file has room for, unless a few bytes stand for the same steps over and over. */
const MAX_STEPS = 2_000_000;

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
  // In version 1, an item may also be a reference to earlier ones.
  const tools = z.array(z.object({ inputSchema: data }).catch({})).optional();

  const modelCall = z.object({
    version: z.literal(1).optional(),
    request: z.object({
      messages: z.custom(Array.isArray, "Expected a list"),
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
    reused: flag,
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
    discarded: z.object({ modelCalls: count, usage }).optional(),
    modelCalls: list(modelCall),
    toolCalls: list(
      z.object({
        ...toolCall,
        modelOutput: fields.optional(),
        error: text.optional(),
        timedOut: flag,
        reused: flag,
        durationMs: number,
      }),
    ),
    questions: z.array(z.object({ ...question, id: text.optional(), timedOut: flag, lateAnswer: data })).optional(),
    nested: z.array(z.lazy(() => step)).optional(),
    runs: z.array(run).optional(),
  });
  const result = run.extend({
    id: text.optional(),
    thread: text.optional(),
    questions: list(z.object({ id: text, node: text, path: z.array(text), ...question })),
    startedAt: number,
    durationMs: number,
    outline: fields.optional(),
    upgrades: z.array(z.object({ at: number, after: count, changes: z.array(text) })).optional(),
    redacted: z.array(text).optional(),
    pauseId: text.optional(),
    summary: z.literal(true).optional(),
  });
  return { result, step };
});

type Part = "result" | "step";

/** What a file holds for a part, with its table. Throws with the path of each value that cannot be saved exactly. */
export function encodePart(part: Part, given: unknown, isWhole: (key: string) => boolean = () => false): Mapping {
  const respelt = convert(part, given, true) as Mapping;
  const whole = { keys: Object.keys(respelt).filter(isWhole), maxBytes: MAX_RESULT_BYTES };
  const { value, shared } = new Packer({ isOpen: false }).pack(respelt, { path: [part], whole });
  return { [part]: value, ...shared.length > 0 && { shared } };
}

/** The document with a record of the order of its keys. It must have its final form. */
export function withKeyRecord(document: Mapping): Mapping {
  // Nothing goes on from a summary or a lone step.
  if (!isMapping(document.result) || document.result.summary) return document;
  return { ...document, key_order: keyOrderOf([document.result, document.shared]) };
}

/** Reads and checks a part of a document. Version 1 had no table, and took the keys of its markers for plain data. */
export function decodePart<T>(part: Part, document: Mapping, version: number): T {
  const cursor = new Cursor([part]);
  let [stored, shared] = [document[part], document.shared];
  // We write these two first, and no order of sorting does.
  if (typeof document.key_order === "string" && Object.keys(document).slice(0, 2).join() !== "graphkeep,version") {
    [stored, shared] = withKeyOrder([stored, shared], document.key_order);
  }
  const value = version === 1 ? decodeValue(stored, cursor) : new Unpacker().unpack(stored, shared, [part]);
  throwIfAny(cursor.issues);
  return convert(part, value, false) as T;
}

function convert(part: Part, value: unknown, toFile: boolean): unknown {
  const cursor = new PackedCursor([part]);
  const converted = converterOf(layouts()[part])(value, { cursor, toFile, steps: 0 });
  throwIfAny(cursor.issues);
  return converted;
}

interface Conversion {
  readonly cursor: Cursor;
  readonly toFile: boolean;
  /** How many steps have been converted. */
  steps: number;
}

type Converter = (value: unknown, conversion: Conversion) => unknown;

/** What is not one of our records or lists stays as it is. */
function checked(value: unknown, schema: z.core.$ZodType, { cursor, toFile }: Conversion): unknown {
  if (toFile || z.validate(schema, value)) return value;
  return cursor.fail("invalid_value", `${z.safeParse(schema, value).error!.issues[0]!.message}. ${DAMAGED}`);
}

const converters = new WeakMap<z.core.$ZodType, Converter>();

/** Gives a function that respells the keys of our records, and checks what is read. */
function converterOf(schema: z.core.$ZodType): Converter {
  return cached(converters, schema, (): Converter => {
    const { def } = (schema as z.core.$ZodTypes)._zod;
    const inner = "innerType" in def ? (def.innerType as z.core.$ZodTypes)._zod.def : def;
    if (inner.type === "lazy") {
      return (value, conversion) => {
        if (++conversion.steps > MAX_STEPS) conversion.cursor.stop(["There are too many steps", "Save a shorter run"]);
        return converterOf(inner.getter())(value, conversion);
      };
    }
    if (inner.type === "object") return recordConverter(schema, inner.shape);
    if (inner.type === "array") {
      const convert = converterOf(inner.element);
      return (value, conversion) => {
        if (!Array.isArray(value)) return checked(value, schema, conversion);
        return value.map((item, index) => conversion.cursor.below([index], () => convert(item, conversion)));
      };
    }
    const compiled = z.compile(schema as z.ZodType);
    return (value, conversion) => checked(value, compiled, conversion);
  });
}

function recordConverter(schema: z.core.$ZodType, shape: z.core.$ZodShape): Converter {
  const fields = Object.entries(shape).map(([inCode, schema]) => {
    return { inCode, inFile: snakeCase(inCode), convert: converterOf(schema), type: schema._zod.def.type };
  });
  const byName = new Map(fields.flatMap((field) => [[field.inCode, field], [field.inFile, field]]));
  const needed = fields.filter(({ type }) => type !== "optional");
  return (value, conversion) => {
    const { cursor, toFile } = conversion;
    if (!isMapping(value)) return checked(value, schema, conversion);
    cursor.checkDepth();
    const record: Mapping = {};
    for (const name in value) {
      const field = byName.get(name);
      if (toFile && field?.type === "default" && (value[name] as unknown[] | undefined)?.length === 0) continue;
      cursor.path.push(field?.inFile ?? name);
      if (field) record[toFile ? field.inFile : field.inCode] = field.convert(value[name], conversion);
      else setKey(record, name, value[name]);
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
