/** One execution of a node: gives it its context, and turns what it does into a step. */
import { isThenable } from "../base/async.ts";
import { frozen, isFrozenError, NONE } from "../base/frozen.ts";
import {
  errorFields,
  explain,
  ExplainedError,
  type Explanation,
  explanationOf,
  messageOf,
  prefixed,
} from "../base/issues.ts";
import type { Awaitable, State } from "../base/types.ts";
import type { NestedOutcome, NestedRun, NodeContext, NodeOutcome } from "../graph/context.ts";
import type { Edge } from "../graph/edge.ts";
import { hasFlag } from "../graph/flags.ts";
import type { Graph } from "../graph/graph.ts";
import { type BaseSettings, type GraphNode, withGuardFailed } from "../graph/node.ts";
import type { Snapshot } from "../graph/snapshot.ts";
import type { FailureCode, Step, StepStatus } from "../graph/step.ts";
import { readApproval } from "../nodes/approval/answer.ts";
import { DenialError, denialIn, isDeniedByPerson, routeDenial } from "../nodes/approval/denial.ts";
import type { Tool } from "../settings/tool.ts";
import { snapshotOf } from "./agenda.ts";
import { isUnfinished, NO_TOKENS } from "./history.ts";
import type { Scope } from "./host.ts";
import type { Origin } from "./options.ts";
import { Recorder, since } from "./recorder.ts";

/** A step while it is being put together. */
export type Draft = { -readonly [K in keyof Step]: Step[K] };

const NO_TOOLS: ReadonlyMap<string, Tool> = new Map();

interface Circumstances {
  readonly wave: number;
  /** The step as it stood when it paused, was stopped or failed. */
  readonly earlier: Step | undefined;
  /** The node that this one is nested in. */
  readonly outer?: Origin;
}

export class Execution {
  readonly scope: Scope;
  readonly node: GraphNode;
  readonly #wave: number;
  readonly #outer: Origin | undefined;
  readonly #earlier: Step | undefined;
  readonly #start = performance.now();
  readonly #startedAt = Date.now();
  #recorder: Recorder | undefined;

  constructor(scope: Scope, node: GraphNode, { wave, earlier, outer }: Circumstances) {
    this.scope = scope;
    this.node = node;
    this.#earlier = earlier;
    this.#wave = wave;
    this.#outer = outer;
    scope.host.emit?.({ type: "node_start", ...this.#origin() });
  }

  /** Most steps call nothing, and never need one. */
  get recorder(): Recorder {
    return this.#recorder ??= new Recorder(this.scope, this.#origin(), this.#earlier);
  }

  /** Whether the step is to end unfinished, whatever its node returns. */
  get isInterrupted(): boolean {
    return this.#recorder?.paused || this.scope.stop.failure !== undefined;
  }

  #origin(): Origin {
    return { node: this.node.name, path: [...(this.#outer ?? this.scope).path, this.node.name] };
  }

  /** Calls the node's `run` once. `narrowed` says that the state is less than the branch's own. */
  call(state: Snapshot, narrowed: boolean): Awaitable<NodeOutcome> {
    const { run, type } = this.node.type;
    if (!run) throw new TypeError(`The node type ${type} has no behaviour. Give defineNodeType a run function`);
    const outcome = run(this.#context(state, narrowed) as NodeContext<never>);
    return this.scope.stop.isArmed && isThenable(outcome) ? this.scope.stop.race(outcome) : outcome;
  }

  /** Asks a person whether the node may run. Gives the failure that stands for a no. */
  async unlessApproved(): Promise<NodeOutcome | undefined> {
    const { name, description } = this.node;
    const answer = await this.recorder.track(() => this.recorder.ask({ prompt: `Run ${name}? (${description})` }));
    if (readApproval(answer) === true) return undefined;
    return { error: "The node needs a person's approval, and was not given it", denial: { by: "person" } };
  }

  /** The outcome with its no, if it has one, in full: with the route that follows from it. */
  settled(given: NodeOutcome | undefined): NodeOutcome {
    if (!given?.denial && !given?.guardFailed) return given ?? {};
    const outcome = withGuardFailed(given);
    if (!isDeniedByPerson(outcome) || outcome.error !== undefined) return outcome;
    return {
      ...outcome,
      ...routeDenial({ settings: this.node.settings, edges: this.#edges }, outcome.denial!, outcome.next),
    };
  }

  get #edges(): readonly Edge[] {
    return this.#outer ? NONE : this.scope.plan.places.get(this.node.name)!.edges;
  }

  async sleep(milliseconds: number): Promise<void> {
    // With recorded work still ahead, this wait has been waited.
    if (this.scope.host.replay || !this.recorder.journal.isEmpty) return;
    await this.recorder.track(() => this.scope.stop.sleep(milliseconds));
  }

  #context(state: Snapshot, narrowed: boolean): NodeContext<BaseSettings> {
    const { scope, node } = this;
    const { host, plan, history } = scope;
    return {
      name: node.name,
      settings: node.settings,
      state: state.view(),
      inputs: narrowed ? visibleInputs(scope.inputs, state) : scope.inputs,
      graph: plan.graph,
      file: plan.file,
      edges: this.#edges,
      wave: this.#wave,
      signal: scope.stop.signal,
      tools: host.tools,
      injectedTools: hasFlag(node, "inject_tools") ? host.injectedTools(plan.graph) : NO_TOOLS,
      steps: history.steps,
      stepsOf: history.of,
      service: host.service,
      callModel: (request, options) =>
        this.recorder.track(() =>
          this.recorder.callModel(request, { ...options, lightweight: hasFlag(node, "lightweight") })
        ),
      callTool: (tool, call, options) => this.recorder.track(() => this.recorder.callTool(tool, call, options)),
      ask: (question) => this.recorder.track(() => this.recorder.ask(question)),
      runNode: (nested, given) =>
        this.recorder.track(() => this.#runNode(nested, given ? snapshotOf(given) : state, narrowed)),
      runGraph: (graph, inputs = {}, options) =>
        this.recorder.track(() => this.#runGraph(graph, frozen(inputs), options?.maxSteps)),
      apply: (given, delta) => {
        const before = snapshotOf(given);
        return plan.rules.applyAll(before, plan.rules.recordedAll(before, [delta].flat())).view();
      },
      sleep: (milliseconds) => this.sleep(milliseconds),
      emitToken: (text) => {
        const tokens = this.recorder.tokens();
        tokens?.write(text);
        tokens?.end();
      },
    };
  }

  async #runNode(node: GraphNode, state: Snapshot, narrowed: boolean): Promise<NestedOutcome> {
    const { recorder, scope } = this;
    const id = recorder.nested.push(undefined) - 1;
    const earlier = recorder.journal.step(node.name);
    let step = earlier;
    let after: Snapshot | undefined;
    if (!step || isUnfinished(step) || (step.status === "failed" && recorder.journal.retries)) {
      const inner = new Execution(scope, node, { wave: this.#wave, earlier, outer: recorder.origin });
      let draft: Draft;
      try {
        const isNextRound = () => recorder.nested.findLast((before) => before?.node === node.name)?.again;
        const asks = hasFlag(node, "requires_human") && !isNextRound();
        const outcome = inner.settled(asks && await inner.unlessApproved() || await inner.call(state, narrowed));
        draft = inner.drafted(id, outcome, state);
        keepChoice(draft, outcome);
        after = scope.plan.rules.applyAll(state, draft.deltas);
      } catch (error) {
        draft = await inner.failed(id, error);
      }
      step = inner.close(draft);
    }
    recorder.nested[id] = step;
    scope.stop.signal.throwIfAborted();
    if (step.status === "paused") recorder.pause();
    const { output, deltas: delta, again, denial, guardFailed, error, errorParts, skip } = step;
    after ??= scope.plan.rules.applyAll(state, delta);

    return { output, delta, ...step.chose, again, denial, guardFailed, error, errorParts, skip, state: after.view() };
  }

  async #runGraph(graph: Graph, inputs: State, maxSteps: number | undefined): Promise<NestedRun> {
    const { recorder, scope } = this;
    const slot = recorder.runs.push(undefined) - 1;
    const earlier = recorder.journal.run(graph.name, inputs);
    const stands = earlier?.status === "done" || (earlier?.status === "failed" && this.#earlier?.status === "paused");
    const run = stands
      ? earlier
      : await scope.runNested(graph, { inputs, path: recorder.origin.path, maxSteps, earlier });
    recorder.runs[slot] = run;
    scope.stop.signal.throwIfAborted();
    if (run.status === "paused") recorder.pause();
    if (!run.error) return { state: { ...run.state }, steps: run.steps };
    const { code, node, ...cause } = run.error;
    const explanation = prefixed(`The graph ${graph.name} failed${node ? ` at ${node}` : ""}: `, cause);
    throw new (code === "denied" ? DenialError : ExplainedError)(explanation);
  }

  /** The step for an outcome, as yet without routes. Throws if the step was interrupted or the delta is malformed. */
  drafted(id: number, outcome: NodeOutcome, state: Snapshot): Draft {
    this.#recorder?.checkWhole();
    const { delta, output, error, skip, denial } = outcome;
    const { rules } = this.scope.plan;
    const draft = this.#draft(id, error !== undefined ? "failed" : skip !== undefined ? "skipped" : "done");
    let recorded: State | undefined;
    if (Array.isArray(delta)) draft.deltas = rules.recordedAll(state, delta);
    else if (delta !== undefined) {
      recorded = rules.recorded(state, delta);
      draft.deltas = [rules.changesIn(state, delta, recorded)];
    }
    if (output !== undefined) draft.output = output === delta && recorded ? recorded : frozen(output);
    if (denial) draft.denial = frozen({ by: denial.by, ...denial.blocks && { blocks: denial.blocks } });
    if (error !== undefined) {
      markFailed(draft, isDeniedByPerson(draft) ? "denied" : "node", {
        ...outcome.errorParts,
        message: messageOf(error),
      });
    } else if (skip !== undefined) draft.skip = skip;
    else if (outcome.again) draft.again = true;
    if (outcome.guardFailed) draft.guardFailed = true;
    return draft;
  }

  /** The step for something thrown: a failure, unless the step was paused or stopped. */
  async failed(id: number, error: unknown): Promise<Draft> {
    if (this.isInterrupted) {
      await this.recorder.settle();
      return this.#draft(id, this.scope.stop.failure ? "stopped" : "paused");
    }
    const explanation = isFrozenError(error)
      ? explain([messageOf(error), "The state is frozen: change a copy, and return it"])
      : explanationOf(error);
    const denial = denialIn(error);
    return markFailed(
      { ...this.#draft(id, "failed"), ...denial && { denial } },
      denial ? "denied" : "node",
      explanation,
    );
  }

  #draft(id: number, status: StepStatus): Draft {
    const draft: Draft = {
      id,
      node: this.node.name,
      wave: this.#wave,
      status,
      deltas: NONE,
      next: NONE,
      startedAt: this.#earlier && isUnfinished(this.#earlier) ? this.#earlier.startedAt : this.#startedAt,
      durationMs: 0,
      usage: NO_TOKENS,
      modelCalls: NONE,
      toolCalls: NONE,
    };
    return this.#recorder ? Object.assign(draft, this.#recorder.work(isUnfinished(draft))) : draft;
  }

  close(draft: Draft): Step {
    draft.durationMs = since(
      this.#start - (this.#earlier && isUnfinished(this.#earlier) ? this.#earlier.durationMs : 0),
    );
    this.scope.host.emit?.({ type: "node_end", ...this.#origin(), step: draft });
    return draft;
  }
}

export function keepChoice(draft: Draft, { next }: NodeOutcome): void {
  if (next) draft.chose = frozen({ next });
}

export function markFailed(draft: Draft, code: FailureCode, explanation: Explanation): Draft {
  delete draft.again;
  return Object.assign(draft, {
    status: "failed",
    ...errorFields(explanation.message ? explanation : { message: "The node failed" }),
    errorCode: code,
  });
}

/** The inputs as a narrowed state shows them, so that they cannot carry what it hides. */
function visibleInputs(inputs: State, state: Snapshot): State {
  return state.pick(Object.keys(inputs)).toObject();
}
