/** Turns a leg's pages, and then its result, into the events that an embedded run gives. */
import type { Step } from "../graph/step.ts";
import type { RunEvent, RunResult } from "../runner/options.ts";
import { idPrefixWithin } from "../runner/step_ids.ts";
import { Entries, type Page } from "./protocol.ts";

export class RunEvents {
  readonly #runId: string;
  readonly #emit: (event: RunEvent) => void;
  readonly #entries = new Entries();
  readonly #ended = new Set<number>();
  readonly #started = new Set<number>();

  constructor(runId: string, emit: (event: RunEvent) => void) {
    this.#runId = runId;
    this.#emit = emit;
  }

  show({ entries, starting, ids = [] }: Page): void {
    for (const text of entries) {
      const { step, deferred } = this.#entries.read(text);
      if (step && !deferred) this.#end(step);
    }
    for (const [index, id] of ids.entries()) {
      const node = starting[index]!;
      this.#started.add(id);
      this.#emit({ type: "node_start", node, path: [node], runId: this.#runId, stepId: `${id}` });
    }
  }

  /** Shows the steps that no page has, but for those that earlier legs finished. */
  finish({ steps, unfinished }: RunResult, restored: number): void {
    for (const step of [...steps.slice(restored), ...unfinished]) if (!this.#ended.has(step.id)) this.#end(step);
  }

  #end(step: Step): void {
    this.#ended.add(step.id);
    this.#tell(step, [], "", this.#started.delete(step.id));
  }

  #tell(step: Step, outer: readonly string[], idPrefix: string, hasStarted = false): void {
    const [path, stepId] = [[...outer, step.node], idPrefix + step.id];
    const origin = { node: step.node, path, runId: this.#runId, stepId };
    if (!hasStarted) this.#emit({ type: "node_start", ...origin });
    for (const [callIndex, call] of step.modelCalls.entries()) {
      this.#emit({ type: "model_call", ...origin, callIndex, request: call.request });
      this.#emit({ type: "model_result", ...origin, callIndex, call });
    }
    for (const record of step.toolCalls) {
      const { result: _result, error: _error, durationMs: _duration, ...call } = record;
      this.#emit({ type: "tool_call", ...origin, call });
      this.#emit({ type: "tool_result", ...origin, call: record });
    }
    for (const inner of step.nested ?? []) this.#tell(inner, path, idPrefixWithin(stepId));
    for (const [index, { steps, unfinished }] of (step.runs ?? []).entries()) {
      for (const inner of [...steps, ...unfinished]) this.#tell(inner, path, idPrefixWithin(stepId, index));
    }
    this.#emit({ type: "node_end", ...origin, step });
  }
}
