/** Where a piece of work stands in its run. A store writes by it, and idempotency keys come from it. */
import { createHash } from "node:crypto";
import { cached } from "../base/mapping.ts";
import type { Awaitable } from "../base/types.ts";
import type { Run, Step } from "../graph/step.ts";
import { asText, sortedText } from "../model/json.ts";
import { IDENTITY, type Journal, type RecordKind, type Records } from "./journal.ts";
import type { RunResult } from "./options.ts";
import type { Task } from "./queue.ts";
import type { Stop } from "./stop.ts";

/** A graph's run, one of its steps, or a call, question, nested node or nested graph of a step. */
export class Frame {
  readonly parent: Frame | undefined;
  /** The parent's list that the work's record goes in. */
  readonly kind: RecordKind | "steps";
  /** Its place in that list: a step's id, or else its place after the records that the step went on from. */
  readonly slot: number;
  /** For a step or a nested graph: what is known of it at its start. */
  head: Partial<Step> | Partial<Run> | undefined;
  /** Work that failed passes its key on to the next try. */
  hasFailed = false;
  /** What tells the work from its siblings, whatever order they start in. */
  readonly #identity: unknown;
  #key: string | undefined;
  /** The children that have no key yet. Keys are made on demand, since most work never calls a tool. */
  #unkeyed: Frame[] | undefined;
  /** The children that hold each identity's keys. */
  #keyed: Map<string, Frame[]> | undefined;

  constructor(identity: unknown, place?: { parent: Frame; kind: Frame["kind"]; slot: number }) {
    this.#identity = identity;
    this.parent = place?.parent;
    this.kind = place?.kind ?? "runs";
    this.slot = place?.slot ?? 0;
    if (place && this.#needsCounting) (place.parent.#unkeyed ??= []).push(this);
  }

  /** A step's id is its own already, and no tool is called inside a model call or a question. */
  get #needsCounting(): boolean {
    return this.kind === "toolCalls" || this.kind === "nested" || this.kind === "runs";
  }

  /** Stays the same when the same work of the same run is done again, in any process. */
  get key(): string {
    if (this.#key === undefined && this.parent && this.#needsCounting) this.parent.#keyChildren();
    return this.#key ??= digestOf([this.parent?.key, this.kind, this.#identity]);
  }

  /** For another attempt at this work, whose calls get the keys of the last one's. */
  restart(): void {
    if (this.#unkeyed) this.#keyChildren();
    this.#keyed = undefined;
  }

  #keyChildren(): void {
    for (const child of this.#unkeyed!.splice(0)) {
      const identity = digestOf([this.key, child.kind, child.#identity]);
      const holders = cached(this.#keyed ??= new Map<string, Frame[]>(), identity, (): Frame[] => []);
      const free = holders.findIndex(({ hasFailed }) => hasFailed);
      const count = free < 0 ? holders.length : free;
      holders[count] = child;
      child.#key = count === 0 ? identity : digestOf([identity, count]);
    }
  }
}

/** Gives the work of one step its frames. */
export class StepFrames {
  readonly #frame: Frame;
  /** The records that the step goes on from. They hold the first slots of their lists. */
  readonly #slots = new Map<object, number>();

  /** Nothing may have been taken from the journal yet. */
  constructor(frame: Frame, { unused }: Journal) {
    this.#frame = frame;
    for (const records of Object.values(unused)) records.forEach((record, slot) => this.#slots.set(record, slot));
  }

  /** `index` counts the work of this kind that the step has begun. */
  begin<Kind extends RecordKind>(
    kind: Kind,
    work: Partial<Records[Kind]>,
    earlier: object | undefined,
    index: number,
  ): Frame {
    const slot = (earlier && this.#slots.get(earlier)) ?? this.#slots.size + index;
    return new Frame(IDENTITY[kind](work), { parent: this.#frame, kind, slot });
  }

  restart(): void {
    this.#frame.restart();
  }

  /** Whether the step had this very record before. */
  has(record: object): boolean {
    return this.#slots.has(record);
  }
}

/** 32 hexadecimal digits. */
export function digestOf(value: unknown): string {
  return createHash("sha256").update(asText(value)).digest("hex").slice(0, 32);
}

/** Names a run that was saved without an id. Every copy of it comes to the same one. */
export function withId<R extends Run & { readonly id?: string; readonly startedAt: number }>(
  run: R,
): R & { id: string } {
  return { ...run, id: run.id ?? digestOf([run.graph, run.startedAt, sortedText(run.inputs)]) };
}

/** A run at its start or at a stop, with its secrets still in it. */
export type RunSnapshot = Run & Pick<RunResult, "id" | "thread" | "startedAt" | "durationMs">;

/** Where a run writes its finished work. Each write is kept by the time that it returns or resolves, in order. */
export interface RunLog {
  /** Takes what to stop if a write fails. */
  attach(stop: Stop): void;
  /** Writes a finished step of this run. Gives the step, or a failed one if it cannot be stored. */
  writeStep(run: Frame, step: Step): Awaitable<Step>;
  /** Writes the record of a finished call, question, nested node or nested graph. */
  writeRecord(frame: Frame, record: object): Awaitable<void>;
  /** Whether the task had failed before the run's process was killed, and so is not to be tried again yet. */
  hasFailed(run: Frame, task: Task): boolean;
  end(run: RunSnapshot): Promise<void>;
}
