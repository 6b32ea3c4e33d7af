/** What a run's log holds, and how the run is rebuilt from it. */
import type { Mapping } from "../base/mapping.ts";
import type { Failure, Run, Step } from "../graph/step.ts";
import type { Frame, RunSnapshot } from "../runner/frame.ts";
import { totalUsage, usageOf } from "../runner/history.ts";
import { Journal, type RecordKind } from "../runner/journal.ts";

/** Written when a process takes the run up, and when the run stops. The entries between two of these are a leg. */
export interface Mark {
  readonly mark: "begin" | "end";
  /** The digest of the graph that the run is on. */
  readonly version: string;
  /** Without `steps`, this also leaves out `inputs` and `initial`. Only an end has `state`. */
  readonly run: Partial<RunSnapshot>;
  /** The steps that have led on, if they are not the ones in the log already. */
  readonly steps?: readonly Step[];
  /** The steps that failed and led nowhere, each with its place among all steps. Resuming replaces them. */
  readonly failed?: readonly (readonly [index: number, step: Step])[];
  /** The ids of those that failed since anyone asked for another try. */
  readonly settled?: readonly number[];
  /** The answers that the leg begins with, the one given as `answer` first. */
  readonly answers?: readonly (readonly [id: string, reply: Reply])[];
  /** The state fields that the run's thread takes over. */
  readonly carries?: readonly string[];
}

export type Reply = { readonly answer: unknown } | { readonly timedOut: true };

/** A place in a step or a nested graph that is under way. Those are numbered from 1 as they open, in each leg. */
interface Slot {
  readonly in: number;
  readonly kind: Frame["kind"];
  readonly slot: number;
}

export type Entry =
  & (
    | Mark
    | { readonly step: Step; readonly in?: number }
    | Slot & { readonly opens: Frame["head"] }
    | Slot & { readonly record: object }
  )
  & { readonly redacted?: readonly string[] };

const NOT_ENDED: Failure = { code: "aborted", message: "The run has not ended: it is running, or its process died" };

/** Whether a resumed run takes the step as it is. */
export function hasLedOn(step: Step): boolean {
  return step.next.length > 0;
}

/** Work that has begun. It starts from what the same work had done in an earlier leg. */
abstract class Draft<T> {
  /** A call that its node did not wait for may end after the node. It is no part of the step then. */
  readonly #closed = new Set<string>();

  protected abstract slots(kind: Frame["kind"]): unknown[];
  abstract build(): T;

  open({ kind, slot }: Slot, head: Frame["head"]): Draft<unknown> {
    const earlier = built(this.slots(kind)[slot]);
    const draft = kind === "runs"
      ? new RunDraft({ ...earlier as Run, ...head as Run })
      : new StepDraft(head as Step, earlier as Step);
    if (!this.#closed.has(kind + slot)) this.slots(kind)[slot] = draft;
    return draft;
  }

  put({ kind, slot }: Omit<Slot, "in">, record: object): void {
    this.#closed.add(kind + slot);
    this.slots(kind)[slot] = record;
  }
}

function built(item: unknown): unknown {
  return item instanceof Draft ? item.build() : item;
}

function allBuilt<T>(slots: readonly unknown[]): T[] {
  return slots.filter(Boolean).map(built) as T[];
}

class StepDraft extends Draft<Step> {
  readonly #head: Pick<Step, "id" | "node" | "wave" | "startedAt" | "durationMs" | "legacy" | "discarded">;
  readonly #lists: Record<RecordKind, unknown[]>;
  /** A paused step takes a nested graph's failure as it is, where a stopped one tries the graph again. */
  #isPaused: boolean;

  constructor({ id, node, wave, startedAt }: Step, earlier: Step | undefined) {
    super();
    const { unused, isRetry, discarded } = new Journal(earlier);
    const kept = isRetry ? undefined : earlier;
    this.#head = {
      id,
      node,
      wave,
      startedAt: kept?.startedAt ?? startedAt,
      durationMs: kept?.durationMs ?? 0,
      ...earlier?.legacy && { legacy: true },
      ...discarded && { discarded },
    };
    this.#isPaused = earlier?.status === "paused";
    const nested = unused.nested.map((step) => isRetry && step.status === "failed" ? new StepDraft(step, step) : step);
    this.#lists = { ...unused, nested };
  }

  protected slots(kind: Frame["kind"]): unknown[] {
    return this.#lists[kind as RecordKind];
  }

  override put(place: Omit<Slot, "in">, record: object): void {
    super.put(place, record);
    this.#isPaused ||= place.kind === "runs" && (record as Run).status === "failed";
  }

  build(): Step {
    const lists = Object.entries(this.#lists).map(([kind, slots]) => [kind, allBuilt(slots)] as const);
    const work: Partial<Step> = Object.fromEntries(lists.filter(([, records]) => records.length > 0));
    const { modelCalls = [], toolCalls = [] } = work;
    const usage = usageOf({ ...this.#head, ...work });
    const status = this.#isPaused ? "paused" : "stopped";
    return { ...this.#head, status, deltas: [], next: [], usage, ...work, modelCalls, toolCalls };
  }
}

class RunDraft extends Draft<Run> {
  /** The steps that have led on. */
  readonly steps: Step[];
  /** The ids of the steps that have failed in this leg. */
  readonly failed: Set<number> = new Set();
  readonly #head: Partial<Run>;
  /** By id, every other step that has begun. */
  readonly #open: unknown[] = [];

  /** `steps` is added to. */
  constructor(head: Partial<Run>, steps: Step[] = head.steps?.filter(hasLedOn) ?? []) {
    super();
    this.#head = head;
    this.steps = steps;
    for (const step of [...head.steps ?? [], ...head.unfinished ?? []]) if (!hasLedOn(step)) this.#open[step.id] = step;
  }

  protected slots(): unknown[] {
    return this.#open;
  }

  finish(step: Step): void {
    this.put({ kind: "steps", slot: step.id }, step);
    if (!hasLedOn(step)) return void this.failed.add(step.id);
    this.#open[step.id] = undefined;
    this.steps.push(step);
  }

  build(): Run {
    const open = allBuilt<Step>(this.#open);
    const steps = [...this.steps, ...open.filter(({ status }) => status === "failed")];
    const unfinished = open.filter(({ status }) => status !== "failed");
    const usage = totalUsage([...steps, ...unfinished]);
    return {
      ...this.#head as Run,
      status: "failed",
      error: NOT_ENDED,
      state: {},
      steps,
      unfinished,
      skipped: [],
      usage,
    };
  }
}

/** A run as its log leaves it. */
export interface Rebuilt {
  /** If it has not ended, its `state` is empty. */
  readonly run: RunSnapshot;
  readonly version: string;
  readonly hasEnded: boolean;
  /** The ids of the failed steps that going on is not to try again. */
  readonly settled: readonly number[];
  /** Every answer that a caller has given, by question. */
  readonly replies: ReadonlyMap<string, Reply>;
  /** The question that was last answered, and whether the run has stopped since. */
  readonly lastAnswer: { readonly id: string; readonly isPending: boolean } | undefined;
}

/** The first entry must be a mark with `steps`. */
export function rebuild(entries: readonly Entry[]): Rebuilt {
  let last!: Mark;
  let start: Mapping = {};
  let root!: RunDraft;
  let drafts: Draft<unknown>[] = [];
  const replies = new Map<string, Reply>();
  let lastAnswer: Rebuilt["lastAnswer"];
  for (const entry of entries) {
    if ("step" in entry) (drafts[entry.in ?? 0] as RunDraft).finish(entry.step);
    else if ("record" in entry) drafts[entry.in]!.put(entry, entry.record);
    else if ("opens" in entry) drafts.push(drafts[entry.in]!.open(entry, entry.opens));
    else {
      const { run, steps, failed = [], answers = [] } = last = entry;
      if (steps) start = { inputs: run.inputs, ...run.initial && { initial: run.initial } };
      root = new RunDraft({ ...start, ...run, steps: failed.map(([, step]) => step) }, steps ? [...steps] : root.steps);
      drafts = [root];
      for (const [id, reply] of answers) replies.set(id, reply);
      if (answers[0]) lastAnswer = { id: answers[0][0], isPending: true };
      else if (entry.mark === "end") lastAnswer &&= { ...lastAnswer, isPending: false };
    }
  }
  const hasEnded = last.mark === "end";
  for (const [index, step] of hasEnded ? last.failed ?? [] : []) root.steps.splice(index, 0, step);
  const run = (hasEnded ? { ...start, ...last.run, steps: root.steps } : root.build()) as RunSnapshot;
  const settled = [...new Set([...last.settled ?? [], ...root.failed])];
  return { run, version: last.version, hasEnded, settled, replies, lastAnswer };
}

/** The mark for a run. It is `whole` if the log does not have the run's steps already. */
export function markOf(mark: Mark["mark"], version: string, snapshot: RunSnapshot, isWhole: boolean): Mark {
  const { steps, inputs, initial, state, questions: _, outline: __, redacted: ___, ...rest } = snapshot as
    & RunSnapshot
    & Mapping;
  const failed: [number, Step][] = [];
  steps.forEach((step, index) => hasLedOn(step) || failed.push([index, step]));
  return {
    mark,
    version,
    run: { ...rest, ...isWhole && { inputs, ...initial && { initial } }, ...mark === "end" && { state } },
    ...isWhole && { steps: steps.filter(hasLedOn) },
    ...failed.length > 0 && { failed },
  };
}
