/** What an attempt that failed had done well, so that the next one does not do it again. */
import { isDeepStrictEqual } from "node:util";
import type { ModelCallRecord, Step, ToolCallRecord } from "../graph/step.ts";
import { NO_TOKENS, stepsWithin, visitSteps } from "./history.ts";
import { IDENTITY, type Records } from "./journal.ts";

export type CallKind = "modelCalls" | "toolCalls";
type CallRecord = ModelCallRecord | ToolCallRecord;

/** A call, with the path of the node that made it. */
export interface Call<Kind extends CallKind = CallKind> {
  readonly kind: Kind;
  readonly path: readonly string[];
  readonly record: Partial<Records[Kind]>;
}

/** A tool call that succeeded, or a reply that asked for tools. Asked again, a model might word such a call anew. */
function isWorthKeeping({ kind, record }: Call): boolean {
  return kind === "toolCalls"
    ? record.error === undefined
    : Boolean((record as ModelCallRecord).reply?.toolCalls.length);
}

function isSame<Kind extends CallKind>(a: Call<Kind>, b: Call<Kind>): boolean {
  const identityOf = IDENTITY[a.kind];
  return a.kind === b.kind && isDeepStrictEqual(a.path, b.path) &&
    isDeepStrictEqual(identityOf(a.record), identityOf(b.record));
}

/** The calls that some steps made, at any depth. `within` is the path of the node that holds the steps. */
export function callsOf(steps: readonly Step[], within: readonly string[]): Call[] {
  const calls: Call[] = [];
  visitSteps(steps, (step, path) => {
    for (const kind of ["modelCalls", "toolCalls"] as const) {
      for (const record of step[kind]) calls.push({ kind, path, record });
    }
  }, within);
  return calls.filter(isWorthKeeping);
}

/** One attempt at a node or a nested graph. It covers all that is nested in that too. */
export class Attempt {
  readonly #outer: Attempt | undefined;
  /** What earlier attempts made, and this one has not come to. Each stands for one call. */
  #spare: Call[];
  #made: Call[] = [];
  /** Whether this attempt, or one around it, has the calls of a resumed step. */
  #isResumed: boolean;

  constructor(outer: Attempt | undefined, spare: Call[] = []) {
    this.#outer = outer;
    this.#spare = spare;
    this.#isResumed = outer !== undefined && outer.#isResumed;
  }

  /**
   * For a failed step that is resumed. It starts from its first attempt at each nested node, and the later ones may have
   * got further.
   */
  resume(failed: Step, path: readonly string[]): void {
    if (this.#isResumed) return;
    this.#isResumed = true;
    this.#spare = callsOf(stepsWithin(failed), path).filter(({ record }) => !record.reused);
  }

  /** What the next attempt need not do. */
  get calls(): Call[] {
    return [...this.#made, ...this.#spare];
  }

  /** Makes this the next attempt. */
  restart(): void {
    [this.#spare, this.#made] = [this.calls, []];
  }

  /** The next record of this call that an earlier attempt has left. */
  find<Kind extends CallKind>(call: Call<Kind>): Records[Kind] | undefined {
    return this.#spare[this.#indexOf(call)]?.record as Records[Kind] ?? this.#outer?.find(call);
  }

  /** The record to give in place of making a call, if an earlier attempt made it. */
  reuse<Kind extends CallKind>(call: Call<Kind>): Records[Kind] | undefined {
    const earlier = this.#claim(call)?.record as CallRecord | undefined;
    if (!earlier) return undefined;
    const reply = "reply" in earlier && { reply: { ...earlier.reply!, usage: NO_TOKENS } };
    return { ...earlier, ...call.record, ...reply, durationMs: 0, reused: true } as Records[Kind];
  }

  /** Takes a call that was made just now, or that a resumed step has from its own records. */
  add(call: Call): void {
    if (!isWorthKeeping(call) || this.#claim(call) || call.record.reused) return;
    this.#note(call);
  }

  #note(call: Call): void {
    this.#made.push(call);
    if (this.#outer) this.#outer.#note(call);
  }

  #claim(call: Call): Call | undefined {
    const index = this.#indexOf(call);
    const found = index >= 0 ? this.#spare.splice(index, 1)[0] : this.#outer && this.#outer.#claim(call);
    if (found) this.#made.push(found);
    return found;
  }

  #indexOf(call: Call): number {
    const index = this.#spare.findIndex((spare) => isSame(spare, call));
    if (index < 0 || call.kind === "toolCalls") return index;
    // A reply that led to no success may be why the attempt failed.
    const { toolCalls } = (this.#spare[index]!.record as ModelCallRecord).reply!;
    return toolCalls.some((record) => this.find({ kind: "toolCalls", path: call.path, record })) ? index : -1;
  }
}
