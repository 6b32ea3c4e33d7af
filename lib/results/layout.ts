/** The layout of stored results: which parts are our records, with snake_case keys, and which are users' data. */
import { isMapping } from "../base/mapping.ts";
import { DATA, type Layout, list, oneOf, optional, record, repeatable, usualList, value } from "./layout_kinds.ts";

const fields = value("a mapping", isMapping);
const text = value("text", (value) => typeof value === "string");
const number = value("a number", Number.isFinite);
const count = value("a whole number", (value) => Number.isSafeInteger(value) && value as number >= 0);
const flag = optional(oneOf(true, false));
const usage = record({ input: number, output: number });
const code = oneOf("node", "routing", "budget", "step_limit", "denied", "timeout", "aborted", "replay");

const TOOL_CALL = { id: text, name: text, args: DATA, providerData: DATA };
const QUESTION = {
  prompt: text,
  payload: DATA,
  timeout: optional(value("a number", (value) => value === null || typeof value === "number")),
};

const MODEL_CALL = record({
  request: record({
    messages: list(DATA),
    tools: optional(list(repeatable(record({ inputSchema: DATA })))),
    toolChoice: DATA,
    maxTokens: DATA,
  }),
  reply: optional(record({
    text,
    toolCalls: list(record(TOOL_CALL)),
    reasoning: optional(list(record({ providerData: DATA }))),
    usage,
    finishReason: text,
  })),
  error: optional(text),
  durationMs: number,
});

const RUN = {
  graph: text,
  status: oneOf("done", "paused", "failed"),
  error: optional(record({ code, node: optional(text), message: text })),
  inputs: fields,
  state: fields,
  steps: usualList(() => STEP),
  unfinished: usualList(() => STEP),
  skipped: usualList(record({ node: text, after: optional(text) })),
  usage,
};

export const STEP: Layout = record({
  id: count,
  node: text,
  wave: count,
  status: oneOf("done", "failed", "skipped", "paused", "stopped"),
  deltas: usualList(fields),
  next: usualList(
    record({ to: text, edge: optional(count), sees: optional(record({ keep: list(text), set: fields })) }),
  ),
  error: optional(text),
  errorCode: optional(code),
  errorParts: optional(record({})),
  denial: optional(record({ by: oneOf("person", "guard", "model"), blocks: optional(text) })),
  guardFailed: flag,
  again: flag,
  merged: optional(fields),
  cacheKey: DATA,
  chose: optional(record({})),
  startedAt: number,
  durationMs: number,
  usage,
  modelCalls: usualList(MODEL_CALL),
  toolCalls: usualList(record({ ...TOOL_CALL, error: optional(text), timedOut: flag, durationMs: number })),
  questions: optional(list(record({ ...QUESTION, timedOut: flag }))),
  nested: optional(list(() => STEP)),
  runs: optional(list(record(RUN))),
});

export const RESULT: Layout = record({
  ...RUN,
  questions: usualList(record({ id: text, node: text, path: list(text), ...QUESTION })),
  startedAt: number,
  durationMs: number,
  outline: optional(fields),
  redacted: optional(list(text)),
  pauseId: optional(text),
  summary: optional(oneOf(true)),
});

export const RUNTIME: Layout = value(
  "a mapping of texts",
  (value) => isMapping(value) && Object.values(value).every((item) => typeof item === "string"),
);
