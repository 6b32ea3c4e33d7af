/** Turns a leg's pages, and then its result, into the events that an embedded run gives. */
import type { Step } from "../graph/step.ts";
import { Repeats } from "../results/repeats.ts";
import { stepsWithin } from "../runner/history.ts";
import type { RunEvent, RunResult } from "../runner/options.ts";
import { decode, type Entry, type Page } from "./protocol.ts";

export class RunEvents {
  readonly #emit: (event: RunEvent) => void;
  readonly #repeats = new Repeats();
  readonly #ended = new Set<number>();
  /** The nodes that have started and not ended. */
  readonly #running: string[] = [];

  constructor(emit: (event: RunEvent) => void) {
    this.#emit = emit;
  }

  show({ entries, starting }: Page): void {
    for (const { step, known = 0 } of entries.map(decode<Entry>)) {
      if (step) this.#end(this.#repeats.unpack([step], known)[0]!);
    }
    for (const node of starting) {
      this.#running.push(node);
      this.#emit({ type: "node_start", node, path: [node] });
    }
  }

  /** Shows the steps that no page has, but for those that earlier legs finished. */
  finish({ steps, unfinished }: RunResult, restored: number): void {
    for (const step of [...steps.slice(restored), ...unfinished]) if (!this.#ended.has(step.id)) this.#end(step);
  }

  #end(step: Step): void {
    this.#ended.add(step.id);
    const at = this.#running.indexOf(step.node);
    if (at >= 0) this.#running.splice(at, 1);
    this.#tell(step, [step.node], at >= 0);
  }

  #tell(step: Step, path: readonly string[], hasStarted = false): void {
    const origin = { node: step.node, path };
    if (!hasStarted) this.#emit({ type: "node_start", ...origin });
    for (const record of step.toolCalls) {
      const { result: _result, error: _error, durationMs: _duration, ...call } = record;
      this.#emit({ type: "tool_call", ...origin, call });
      this.#emit({ type: "tool_result", ...origin, call: record });
    }
    for (const inner of stepsWithin(step)) this.#tell(inner, [...path, inner.node]);
    this.#emit({ type: "node_end", ...origin, step });
  }
}
