/** Context scopes: how much of the conversation a prompt node sends. None of this calls a model. */
import { z } from "zod";
import type { ToolCall } from "../../../graph/calls.ts";
import { setting } from "../../../graph/setting.ts";
import type { Message } from "../../../graph/state.ts";
import { asText, callKey, callsIn, type Exchange, exchangesIn, messageText, shorten } from "../../../model/messages.ts";
import { withShorthand } from "../../../settings/slot.ts";
import type { PromptSettings } from "./settings.gen.ts";
import type { CountTokens } from "./signatures.ts";

type Compaction = NonNullable<PromptSettings["compaction"]>;

const compactionFields = z.object({
  enabled: z.boolean().default(true).describe("Whether scope auto may switch to the ledger"),
  afterToolResults: z.int().min(1).default(6).describe("How many tool results make scope auto switch to the ledger"),
  maxTokens: z.int().min(1).nullable().default(null).describe("The size of transcript to stay within"),
  keepResultChars: z.int().min(0).default(2000).describe("How much of each older tool result the ledger keeps"),
  historyMessages: z.int().min(0).default(6).describe("How many earlier turns the ledger mentions"),
  historyChars: z.int().min(0).default(400).describe("How much of each earlier turn the ledger keeps"),
  countTokens: setting.fn<CountTokens>("CountTokens").nullable().default(null)
    .describe("Counts tokens. Without it, four characters are one token"),
  reuseResults: z.union([z.boolean(), z.array(z.string())]).default(false)
    .describe("Answers a repeated call from the ledger: for every tool, or for those named, with * as a wildcard"),
  maxResultChars: z.int().min(1).nullable().default(null).describe("Where each new tool result is cut, in any scope"),
});

export const COMPACTION: z.ZodType<Compaction> = withShorthand<z.output<typeof compactionFields>, boolean | number>(
  compactionFields,
  (short) => {
    if (typeof short === "boolean") return { enabled: short };
    return typeof short === "number" ? { afterToolResults: short } : undefined;
  },
);

const DEFAULTS = compactionFields.parse({});

/** What a node sends, and the calls that it need not make again. */
interface Compacted {
  readonly messages: readonly Message[];
  /** The earlier result that answers this call, under `reuse_results`. */
  readonly earlier?: (call: ToolCall) => Exchange | undefined;
}

const MAX_ARGUMENT_CHARS = 200;

export function compact(all: readonly Message[], settings: PromptSettings): Compacted {
  const { contextScope: scope, autoLedgerAfter } = settings;
  const compaction = settings.compaction ?? { ...DEFAULTS, afterToolResults: autoLedgerAfter };
  if (scope === "full") return { messages: all };
  if (scope === "scoped") return { messages: [...head(all, compaction), ...all.slice(loopStart(all))] };
  const isLong = (): boolean =>
    exchangesIn(all).length >= compaction.afterToolResults || excessTokens(all, compaction) > 0;
  if (scope === "auto" && !(compaction.enabled && isLong())) return { messages: all };
  return {
    messages: ledger(all, compaction),
    earlier(call) {
      const { reuseResults: reuse } = compaction;
      if (!(Array.isArray(reuse) ? reuse.some((pattern) => matchesWildcard(pattern, call.name)) : reuse)) {
        return undefined;
      }
      const key = callKey(call);
      const found = exchangesIn(all).findLast((exchange) => callKey(exchange.call) === key);
      return found && !found.failed ? { ...found, call } : undefined;
    },
  };
}

/** The system messages, a note on the other turns, and the question. */
function head(all: readonly Message[], { historyMessages, historyChars }: Compaction): Message[] {
  const asked = all.findLastIndex(({ role }) => role === "user");
  const turns = all.filter((message, index) =>
    index !== asked && message.role !== "system" && messageText(message) !== "" && callsIn(message).length === 0
  );
  const lines = turns.slice(Math.max(0, turns.length - historyMessages))
    .map((message) => `${message.role}: ${oneLine(messageText(message), historyChars)}`);
  return [
    ...all.filter(({ role }) => role === "system"),
    ...note("Other turns of this conversation, shortened:", lines),
    ...(asked < 0 ? [] : [all[asked]!]),
  ];
}

/** Where the unbroken run of tool calls and results at the end begins. */
function loopStart(all: readonly Message[]): number {
  return all.findLastIndex((message) => message.role !== "tool" && callsIn(message).length === 0) + 1;
}

/** The head, the latest tool exchange in full, and one line for each older distinct call. */
function ledger(all: readonly Message[], compaction: Compaction): Message[] {
  const start = all.findLastIndex((message) => callsIn(message).length > 0);
  const current = start > all.findLastIndex(({ role }) => role === "user");
  const latest = current ? [all[start]!, ...all.slice(start + 1).filter(({ role }) => role === "tool")] : [];
  const older = new Map<string, Exchange>();
  for (const exchange of exchangesIn(current ? all.slice(0, start) : all)) {
    const key = callKey(exchange.call);
    older.delete(key);
    older.set(key, exchange);
  }
  for (const { call } of exchangesIn(latest)) older.delete(callKey(call));

  const entries = [...older.values()];
  const lines = entries.map(({ call, text, failed }) =>
    `${describeCall(call)} ${failed ? "failed" : "gave"}: ${oneLine(text, compaction.keepResultChars)}`
  );
  const kept = [...head(all, compaction), ...latest];
  const whole = (): Message[] => [...kept, ...note("Earlier tool calls, oldest first:", lines)];
  let over = excessTokens(whole(), compaction);
  for (let index = 0; over > 0 && index < lines.length; index++) {
    const pointer = `${describeCall(entries[index]!.call)}: result left out`;
    const saved = tokensIn(lines[index]!, compaction) - tokensIn(pointer, compaction);
    if (saved <= 0) continue;
    lines[index] = pointer;
    over -= saved;
  }
  return whole();
}

function note(title: string, lines: readonly string[]): Message[] {
  return lines.length === 0 ? [] : [{ role: "user", content: [title, ...lines].join("\n- ") }];
}

/** The exchange with at most `most` characters of its result. One that holds files is sent whole. */
export function cutResult({ call, failed, output, text }: Exchange, most: number | null): Exchange {
  const isKept = most === null || output?.type === "content" || text.length <= most;
  return { call, failed, output: isKept ? output : undefined, text: shorten(text, most ?? Infinity) };
}

/** A call as one short line. */
export function describeCall({ name, args }: Pick<ToolCall, "name" | "args">): string {
  return `${name}(${oneLine(asText(args), MAX_ARGUMENT_CHARS)})`;
}

function oneLine(text: string, most: number): string {
  return shorten(text, most).replace(/\s+/g, " ");
}

function tokensIn(text: string, { countTokens }: Compaction): number {
  return countTokens ? countTokens(text) : Math.ceil(text.length / 4);
}

/** How many tokens past `max_tokens` these messages are. */
function excessTokens(messages: readonly Message[], compaction: Compaction): number {
  if (compaction.maxTokens === null) return 0;
  return messages.reduce((sum, { content }) => sum + tokensIn(asText(content), compaction), -compaction.maxTokens);
}

/** `*` stands for any run of characters. */
function matchesWildcard(pattern: string, name: string): boolean {
  const [first, ...rest] = pattern.split("*") as [string, ...string[]];
  const last = rest.pop();
  if (last === undefined || !name.startsWith(first)) return name === pattern;
  let at = first.length;
  for (const piece of rest) {
    at = name.indexOf(piece, at);
    if (at < 0) return false;
    at += piece.length;
  }
  return name.slice(at).endsWith(last);
}
