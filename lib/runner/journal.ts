/** Recorded work, which resuming and replaying use instead of doing it again. */
import { isDeepStrictEqual } from "node:util";
import { formatPath, type Path } from "../base/issues.ts";
import { cached, type Mapping } from "../base/mapping.ts";
import type { ModelRequest } from "../graph/calls.ts";
import type { ToolCall } from "../graph/calls.ts";
import type { Failure, ModelCallRecord, QuestionRecord, Run, Step, ToolCallRecord } from "../graph/step.ts";
import { asText } from "../model/messages.ts";
import { asksAsVersion1 } from "../model/version_1.ts";
import { discardedOf, visitSteps } from "./history.ts";
import { isOpen } from "./questions.ts";

/** The kinds of work that a step records, by their keys in it. */
export interface Records {
  modelCalls: ModelCallRecord;
  toolCalls: ToolCallRecord;
  questions: QuestionRecord;
  nested: Step;
  runs: Run;
}

export type RecordKind = keyof Records;

export type RecordLists<Gap = never> = { readonly [Kind in RecordKind]: (Records[Kind] | Gap)[] };

export function emptyLists(): RecordLists {
  return { modelCalls: [], toolCalls: [], questions: [], nested: [], runs: [] };
}

/** What a record must share with new work to stand for it. So an answer counts only for the very same question. */
export const IDENTITY: { readonly [Kind in RecordKind]: (record: Partial<Records[Kind]>) => unknown } = {
  modelCalls: ({ request }) => request,
  toolCalls: ({ name, args }) => ({ name, args }),
  questions: ({ prompt, payload }) => ({ prompt, payload }),
  nested: ({ node }) => node,
  runs: ({ graph, inputs }) => ({ graph, inputs }),
};

/** After an upgrade, a nested graph that has begun may be given more fields, or fewer. */
export function hasSameSharedInputs(recorded: unknown, wanted: unknown): boolean {
  const [was, now] = [recorded, wanted] as [Run, Run];
  const isSame = (key: string): boolean => !(key in now.inputs) || isDeepStrictEqual(was.inputs[key], now.inputs[key]);
  return was.graph === now.graph && Object.keys(was.inputs).every(isSame);
}

type Calls = Pick<Step, "modelCalls" | "toolCalls" | "questions">;

/**
 * Of a failed step's calls: the tool calls that succeeded, with the replies and approvals that led to them. Any other
 * may be why it failed, and is made again.
 */
export function soundCalls({ modelCalls, toolCalls: all, questions = [] }: Calls): Required<Calls> {
  const toolCalls = all.filter(({ error, reused }) => error === undefined && !reused);
  const ledToOne = (id: unknown, name: unknown): boolean => toolCalls.some((it) => it.id === id && it.name === name);
  return {
    toolCalls,
    modelCalls: modelCalls.filter(({ reply, reused, version }) =>
      !reused && !version && reply?.toolCalls.some(({ id, name }) => ledToOne(id, name))
    ),
    questions: questions.filter((it) => !isOpen(it) && ledToOne(it.toolCallId, (it.payload as Mapping)?.tool)),
  };
}

/** Gives each record once. Records are found by content, since work that runs side by side has no fixed order. */
export class Journal {
  /** The records that have not been taken. */
  readonly unused: RecordLists;
  /** Whether the step had failed, so that its failed nested nodes are to run again. */
  readonly isRetry: boolean;
  /** The model calls of earlier attempts that are not among the records. */
  readonly discarded: Step["discarded"];
  readonly #resumes: boolean;
  /** What a failed step had asked. It is asked afresh. */
  readonly #askedInVain: readonly QuestionRecord[];

  /** Starts from what a step had done before it paused, was stopped or failed. */
  constructor(earlier?: Step) {
    this.#resumes = earlier !== undefined;
    this.unused = { ...emptyLists(), nested: [...earlier?.nested ?? []], runs: [...earlier?.runs ?? []] };
    // If only its routing failed, all its calls were sound.
    this.isRetry = earlier?.status === "failed" && earlier.errorCode !== "routing";
    this.#askedInVain = this.isRetry && earlier?.questions || [];
    if (!earlier) return;
    const kept = this.isRetry ? soundCalls(earlier) : earlier;
    this.addCalls(kept);
    // An open question keeps its id and its deadline.
    this.unused.questions.splice(0, Infinity, ...kept.questions ?? []);
    const modelCalls = this.isRetry ? earlier.modelCalls.filter((call) => !kept.modelCalls.includes(call)) : [];
    this.discarded = discardedOf({ modelCalls, ...earlier.discarded && { discarded: earlier.discarded } });
  }

  addCalls({ modelCalls, toolCalls, questions = [] }: Calls): void {
    for (const call of modelCalls) this.unused.modelCalls.push(call);
    for (const call of toolCalls) this.unused.toolCalls.push(call);
    for (const question of questions) if (!isOpen(question)) this.unused.questions.push(question);
  }

  get isEmpty(): boolean {
    return Object.values(this.unused).every(({ length }) => length === 0);
  }

  /**
   * Whether this call needed approval when the step last came to it, as far as the records tell. `wasMade` says that
   * another attempt has made it, which leaves nothing to ask.
   */
  neededApproval(call: ToolCall, wasMade = false): boolean | undefined {
    const { name: tool, args, id } = call;
    // Version 1 did not record which call a question was for.
    const isAbout = ({ payload, toolCallId = id }: QuestionRecord): boolean =>
      toolCallId === id && isDeepStrictEqual(payload, { tool, args });
    if (this.unused.questions.some(isAbout)) return true;
    const isSame = (made: ToolCall) => isDeepStrictEqual(IDENTITY.toolCalls(made), IDENTITY.toolCalls(call));
    if (wasMade || this.unused.toolCalls.some(isSame)) return false;
    if (this.#askedInVain.some(isAbout)) return true;
    const asked = [...this.unused.questions, ...this.#askedInVain];
    return asked.some((it) => it.toolCallId === id && (it.payload as Mapping).tool === tool) || undefined;
  }

  /** The record that `take` would give. */
  find<Kind extends RecordKind>(kind: Kind, work: Partial<Records[Kind]>): Records[Kind] | undefined {
    const records: Records[Kind][] = this.unused[kind];
    return records.find((record) => isDeepStrictEqual(IDENTITY[kind](record), IDENTITY[kind](work)));
  }

  take<Kind extends RecordKind>(
    kind: Kind,
    work: Partial<Records[Kind]>,
    matches: (recorded: unknown, wanted: unknown) => boolean = isDeepStrictEqual,
  ): Records[Kind] | undefined {
    const records: Records[Kind][] = this.unused[kind];
    let index = records.findIndex((record) => matches(IDENTITY[kind](record), IDENTITY[kind](work)));
    if (index < 0 && kind === "modelCalls") index = this.#findVersion1((work as Partial<ModelCallRecord>).request!);
    return index < 0 ? undefined : records.splice(index, 1)[0];
  }

  /** A step that resumes is known to be of the same graph, so it makes its calls again in order, however worded. */
  #findVersion1(now: ModelRequest): number {
    return this.unused.modelCalls.findIndex(({ version, request }) =>
      version === 1 && (this.#resumes || asksAsVersion1(request, now))
    );
  }

  /** Says where new work differs from the next record. `hide` takes secrets out before any text is cut. */
  mismatch<Kind extends keyof typeof CALL_NAMES>(
    kind: Kind,
    work: Partial<Records[Kind]>,
    hide: (text: string) => string = String,
  ): string {
    const [next]: Records[Kind][] = this.unused[kind];
    if (!next) return `The recording has no further ${CALL_NAMES[kind]} for this node. Record the run again`;
    const [path, ...values] = firstDifference(IDENTITY[kind](next), IDENTITY[kind](work), []);
    const [was, now] = excerpts(values.map((value) => hide(value === undefined ? "absent" : asText(value))));
    return `The ${CALL_NAMES[kind]} differs from the recording at ${formatPath(path)}: it was ${was} and is now ` +
      `${now}. If the change is meant, record the run again`;
  }
}

const CALL_NAMES = { modelCalls: "model request", toolCalls: "tool call", questions: "question" };

function firstDifference(was: unknown, now: unknown, path: Path): [Path, unknown, unknown] {
  if (typeof was === "object" && typeof now === "object" && was && now) {
    for (const key of new Set([...Object.keys(was), ...Object.keys(now)])) {
      const [a, b] = [(was as Mapping)[key], (now as Mapping)[key]];
      if (!isDeepStrictEqual(a, b)) return firstDifference(a, b, [...path, Array.isArray(was) ? Number(key) : key]);
    }
  }
  return [path, was, now];
}

const EXCERPT_CHARS = 60;

/** The part of each of two texts around their first difference, quoted. */
function excerpts([a = "", b = ""]: readonly string[]): string[] {
  let same = 0;
  while (same < a.length && a[same] === b[same]) same++;
  const [start, end] = [Math.max(0, same - EXCERPT_CHARS / 2), same + EXCERPT_CHARS];
  return [a, b].map((text) => JSON.stringify((start ? "..." : "") + text.slice(start, end) + (text[end] ? "..." : "")));
}

/** The calls of a whole run, for a replay. */
export class Replay {
  readonly #journals = new Map<string, Journal>();

  constructor(run: Run<unknown>) {
    visitSteps([...run.steps, ...run.unfinished], (step, path) => this.journalOf(path).addCalls(step));
  }

  journalOf(path: readonly string[]): Journal {
    return cached(this.#journals, JSON.stringify(path), () => new Journal());
  }

  /** The failure of a run that has ended without making every recorded call. */
  unusedCall(): Failure | undefined {
    const [key] = [...this.#journals].find(([, journal]) => !journal.isEmpty) ?? [];
    if (key === undefined) return undefined;
    const node = (JSON.parse(key) as string[]).at(-1)!;
    return { code: "replay", node, message: `The recording has a call of ${node} that this run did not make` };
  }
}
