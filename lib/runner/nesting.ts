/** Runs the nodes and graphs that one step holds, and keeps what that step must know of them. */
import { isDeepStrictEqual } from "node:util";
import { NONE } from "../base/frozen.ts";
import { ExplainedError, prefixed } from "../base/issues.ts";
import { appendTo } from "../base/mapping.ts";
import type { State } from "../base/types.ts";
import type { NestedOutcome, NestedRun } from "../graph/context.ts";
import { hasFlag } from "../graph/flags.ts";
import type { Graph } from "../graph/graph.ts";
import type { GraphNode } from "../graph/node.ts";
import type { Snapshot } from "../graph/snapshot.ts";
import type { Denial, Run, Step } from "../graph/step.ts";
import {
  combinedDenial,
  DenialError,
  fieldsShowingDenial,
  isDeniedByPerson,
  unroutedDenial,
} from "../nodes/approval/denial.ts";
import { Attempt, callsOf } from "./attempts.ts";
import { isUnfinished, nextTurn } from "./history.ts";
import type { Place, RunScope } from "./host.ts";
import { IDENTITY, type Records } from "./journal.ts";
import type { EventOrigin } from "./options.ts";
import type { Task } from "./queue.ts";
import type { Recorder } from "./recorder.ts";
import { Converted, convertValues } from "./state/schemas.ts";
import { convertInputs } from "./state/start.ts";
import { idPrefixWithin } from "./step_ids.ts";

/** The part of a task that a nested node has too. */
export type NestedTask = Pick<Task, "id" | "earlier" | "turn" | "cached" | "state">;

export type Within = Pick<Place, "frame" | "attempt">;

/** The step that holds the nested work. */
interface Holder {
  readonly scope: RunScope;
  readonly recorder: Recorder;
  readonly origin: EventOrigin;
  /** Whether the step goes on from a pause. */
  readonly wasPaused: boolean;
  /** Executes a nested node, and gives its step. */
  readonly execute: (node: GraphNode, task: NestedTask, isNarrowed: boolean, within: Within) => Promise<Step>;
}

export class Nesting {
  /** A no that nothing inside has routed. */
  denial: Denial | undefined;
  /** What nested nodes and graphs have written, which must not be converted again. */
  readonly converted: Converted = new Converted();
  /** The fields that nested nodes have changed. */
  readonly written: Set<string> = new Set();
  readonly #holder: Holder;
  /** By name, each nested node's turn in progress. */
  readonly #turns = new Map<string, Task["turn"]>();
  /** By name, the steps of each `cacheable` nested node. */
  readonly #cached = new Map<string, Step[]>();
  /** The nested nodes and graphs whose last attempt failed. To run one again is to retry it. */
  #failed: { readonly identity: unknown; readonly attempt: Attempt }[] = [];

  constructor(holder: Holder) {
    this.#holder = holder;
  }

  /** Call it before the holder is tried again. The no and the failures of an earlier attempt are not this one's. */
  restart(): void {
    this.denial = undefined;
    this.#failed = [];
  }

  /** Does some nested work as an attempt that follows any which failed. */
  async #attempt<Kind extends "nested" | "runs">(
    kind: Kind,
    work: Partial<Records[Kind]>,
    finished: readonly Step[],
    perform: (attempt: Attempt) => Promise<Records[Kind]>,
  ): Promise<Records[Kind]> {
    const { recorder: { attempt: outer }, origin: { path } } = this.#holder;
    const identity = IDENTITY[kind](work);
    const index = this.#failed.findIndex((failed) => isDeepStrictEqual(failed.identity, identity));
    const attempt = new Attempt(outer, index < 0 ? [] : this.#failed.splice(index, 1)[0]!.attempt.calls);
    for (const call of callsOf(finished, path)) attempt.add(call);
    const record = await perform(attempt);
    if (record.status === "failed") this.#failed.push({ identity, attempt });
    return record;
  }

  /** `own` is the state that the holder sees, from which `state` may differ. */
  async runNode(node: GraphNode, state: Snapshot, own: Snapshot, isNarrowed: boolean): Promise<NestedOutcome> {
    const { recorder, scope: { plan: { rules } }, execute } = this.#holder;
    const { name } = node;
    if (rules.hasSchemas) state = await this.#withOverridesConverted(state, own);
    const turn = this.#turns.get(name);
    const step = await recorder.record("nested", { node: name }, (earlier, id, frame) => {
      const isFinal = earlier && !isUnfinished(earlier) && !(earlier.status === "failed" && recorder.journal.isRetry);
      const task = { id, earlier, turn, cached: this.#cached.get(name) ?? NONE, state };
      return this.#attempt(
        "nested",
        { node: name },
        isFinal ? [earlier] : NONE,
        async (attempt) => isFinal ? earlier : await execute(node, task, isNarrowed, { frame, attempt }),
      );
    }, isPaused);

    const { output, deltas: delta, chose, again, denial, guardFailed, error, errorParts, skip } = step;
    this.#turns.set(name, again ? nextTurn(turn, step) : undefined);
    if (hasFlag(node, "cacheable")) appendTo(this.#cached, name, step);
    if (error === undefined || isDeniedByPerson(step)) this.denial = combinedDenial([this.denial, denial]);
    for (const changes of delta) {
      for (const key in changes) this.written.add(key);
      if (rules.hasSchemas) this.converted.add(rules.declared, changes);
    }
    const no = { denial, guardFailed, denialFields: denial && fieldsShowingDenial(step, node.type) };
    return {
      output,
      delta,
      ...chose,
      again,
      ...no,
      error,
      errorParts,
      skip,
      state: rules.apply(state, step).toObject(),
    };
  }

  /** Converts the fields that the holder has set for a nested node. */
  async #withOverridesConverted(given: Snapshot, own: Snapshot): Promise<Snapshot> {
    const { declared } = this.#holder.scope.plan.rules;
    const isSet = (key: string) => declared[key]!.update === "overwrite" && given.raw(key) !== own.raw(key);
    const overrides = given.pick(Object.keys(declared).filter(isSet)).toObject();
    return given.withAll(await convertValues(declared, overrides, { known: this.converted, isLenient: true }));
  }

  async runGraph(graph: Graph, inputs: State, own: Snapshot, maxSteps: number | undefined): Promise<NestedRun> {
    const { recorder, scope, origin: { path, stepId }, wasPaused } = this.#holder;
    const { rules } = scope.plan;
    const fields = graph.settings.state;
    const work = { graph: graph.name, inputs };
    const { state, steps, error } = await recorder.record("runs", work, (earlier, index, frame) => {
      // If the node went on from a failed run and then paused, it had handled that failure.
      const isFinal = earlier?.status === "done" || (earlier?.status === "failed" && wasPaused);
      const finished = earlier?.steps.filter(({ next }) => isFinal || next.length > 0) ?? NONE;
      return this.#attempt("runs", work, finished, async (attempt) => {
        if (isFinal) return earlier;
        const known = rules.hasSchemas ? new Converted().add(rules.declared, own.toObject()) : undefined;
        const initial = earlier ? earlier.initial : await convertInputs(fields, inputs, known);
        frame.head = { ...work, ...initial && { initial } };
        const place = { path, idPrefix: idPrefixWithin(stepId, index), frame, attempt };
        return await scope.runNested(
          graph,
          { inputs, maxSteps, earlier, ...initial && { carried: { initial } } },
          place,
        );
      });
    }, isPaused);

    if (error) {
      const { code, node, ...cause } = error;
      const explanation = prefixed(`The graph ${graph.name} failed${node ? ` at ${node}` : ""}: `, cause);
      if (code !== "denied") throw new ExplainedError(explanation);
      this.denial = { by: "person" };
      throw new DenialError(explanation);
    }
    const denial = unroutedDenial(graph, steps);
    this.denial = combinedDenial([this.denial, denial]);
    if (rules.hasSchemas) this.converted.add(fields, state);
    return { state: { ...state }, steps, denial };
  }
}

function isPaused({ status }: Step | Run): boolean {
  return status === "paused";
}
