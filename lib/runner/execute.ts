/** Executes one task: the join's merge, the node with its flags, and the routing after it. */
import { isThenable, since } from "../base/async.ts";
import { frozen, isFrozenError, NONE } from "../base/frozen.ts";
import { errorFields, explain, type Explanation, explanationOf, messageOf } from "../base/issues.ts";
import { isRecord } from "../base/mapping.ts";
import type { Awaitable, State } from "../base/types.ts";
import { isToolField, repeatedTurn, runFlagged } from "../dialects/all.ts";
import type { NodeContext, NodeOutcome } from "../graph/context.ts";
import type { Edge } from "../graph/edge.ts";
import { hasFlag } from "../graph/flags.ts";
import type { BaseSettings, GraphNode } from "../graph/node.ts";
import { deferState, Snapshot } from "../graph/snapshot.ts";
import type { FailureCode, Step, StepStatus } from "../graph/step.ts";
import { withInstructionsFilled, withToolResultsApart } from "../model/fields.ts";
import { askApproval, withRemark } from "../nodes/approval/answer.ts";
import { DenialError, isDeniedByPerson, withDenialRouted } from "../nodes/approval/denial.ts";
import type { FlaggedOutcome } from "../nodes/flagged.ts";
import type { Tool } from "../settings/tool.ts";
import { wrapped } from "./causes.ts";
import { Frame } from "./frame.ts";
import { isUnfinished, NO_TOKENS } from "./history.ts";
import type { Place, RunScope } from "./host.ts";
import { type NestedTask, Nesting, type Within } from "./nesting.ts";
import type { EventOrigin } from "./options.ts";
import type { Task } from "./queue.ts";
import { Recorder } from "./recorder.ts";
import { changedFields, routesAfter } from "./routing.ts";
import { convertValues } from "./state/schemas.ts";
import type { StateRules } from "./state/updates.ts";
import { idPrefixWithin } from "./step_ids.ts";
import { checkStep } from "./storable.ts";

export interface Executed {
  /** All that the scheduler needs, as plain data. */
  readonly step: Step;
  /** The branch's state after the step, so that a scheduler in the same process need not compute it again. */
  readonly state: Snapshot;
}

/** Never throws: a failure, a pause and a stop are all steps. */
export function executeTask(scope: RunScope, task: Task): Promise<Executed> {
  const execution = new Execution(scope, scope.plan.nodes.get(task.node)!.node, task);
  return execution.traced(() => executeAndRoute(execution, task));
}

async function executeAndRoute(execution: Execution, task: Task): Promise<Executed> {
  const { scope, node } = execution;
  const { rules } = scope.plan;
  let { state } = task;
  let chose: NodeOutcome = NO_OUTCOME;
  try {
    let visible = task.sees ?? state;
    const merged = task.merging && await mergedFields(task.merging, visible, rules, task.node);
    if (merged) visible = rules.replace(visible, merged);
    const isSkipped = task.afterFailure && hasFlag(node, "skip_on_error");
    const called = isSkipped ? SKIPPED : callWithFlags(execution, task, visible, task.sees !== undefined);
    const outcome = execution.record(isThenable(called) ? await called : called, visible);
    if (merged) execution.step.merged = merged;
    if (rules.hasSchemas) await execution.convert(merged ? rules.replace(state, merged) : state);
    const after = rules.apply(state, execution.step);
    if (scope.host.mustStore) checkStep(execution.step, after, rules);
    state = after;
    chose = outcome;
  } catch (error) {
    await execution.recordThrown(error);
  }

  try {
    execution.step.next = await routesAfter(scope, task, { step: execution.step, chose, state });
  } catch (error) {
    if (scope.stop.failure) await execution.recordThrown(error);
    else execution.fail("routing", explanationOf(execution.noted(error)));
  }
  return { step: execution.end(), state };
}

/** The runner handles the flags that decide whether a node runs, and a dialect those that change how it runs. */
function callWithFlags(
  execution: Execution,
  task: NestedTask,
  state: Snapshot,
  isNarrowed: boolean,
): Awaitable<FlaggedOutcome> {
  const { node } = execution;
  if (node.settings.flags.length === 0) return execution.call(state, isNarrowed);
  return runFlagged({
    node,
    state,
    turn: task.turn,
    steps: task.cached,
    async run(visible, notes = {}) {
      try {
        return await execution.call(visible.withAll(notes), isNarrowed || visible !== state) ?? {};
      } catch (error) {
        await execution.finishToolCalls();
        throw execution.noted(error);
      }
    },
    sleep: (milliseconds) => execution.recorder.sleep(milliseconds),
    askLightweightModel: (request) => execution.recorder.callModel(request, { lightweight: true }),
  });
}

/** Executes a nested node. It has no join and no routes. */
async function executeNested(execution: Execution, task: NestedTask, isNarrowed: boolean): Promise<Step> {
  const { rules } = execution.scope.plan;
  try {
    execution.record(await callWithFlags(execution, task, task.state, isNarrowed), task.state);
    if (rules.hasSchemas) await execution.convert(task.state);
    // A change that does not fit its field is this node's failure.
    const after = rules.apply(task.state, execution.step);
    if (execution.scope.host.mustStore) checkStep(execution.step, after, rules);
  } catch (error) {
    await execution.recordThrown(error);
  }
  return execution.end();
}

/** The fields in which the merge function's result differs from the default fold. */
async function mergedFields(
  { merge, states }: NonNullable<Task["merging"]>,
  folded: Snapshot,
  rules: StateRules,
  node: string,
): Promise<State> {
  try {
    const fields = await merge(states.map((state) => state.toObject()));
    if (!isRecord(fields)) throw new TypeError("it must return an object of state fields");
    rules.checkSpelling(folded, fields, node);
    return await convertValues(rules.declared, changedFields(fields, folded));
  } catch (cause) {
    throw wrapped("The join's merge function failed", cause);
  }
}

const NO_OUTCOME: NodeOutcome = {};
const SKIPPED: NodeOutcome = { skip: "The step before it failed" };
const NO_TOOLS: ReadonlyMap<string, Tool> = new Map();

/** A wider state is copied only if the node reads it, or steps that each add a field would take quadratic time. */
const MAX_EAGER_FIELDS = 128;

type Start = Pick<Task, "id" | "wave" | "earlier" | "turn">;

/** One execution of a node, at the top of a graph or nested. It gives the node its context, and builds its step. */
class Execution {
  readonly scope: RunScope;
  readonly node: GraphNode;
  /** Set by `record` or `recordThrown`. */
  step!: { -readonly [Key in keyof Step]: Step[Key] };
  readonly #start: Start;
  /** Set if this node is nested in another. */
  readonly #outer: Place | undefined;
  readonly #edges: readonly Edge[];
  readonly #clock = performance.now();
  readonly #startedAt = Date.now();
  #needsApproval: boolean;
  #hasRun = false;
  #recorder: Recorder | undefined;
  #nesting: Nesting | undefined;

  constructor(scope: RunScope, node: GraphNode, start: Start, outer?: Place) {
    this.scope = scope;
    this.node = node;
    this.#start = start;
    this.#outer = outer;
    this.#edges = outer ? NONE : scope.plan.nodes.get(node.name)!.edges;
    this.#needsApproval = !start.turn && hasFlag(node, "requires_human");
    scope.host.emit?.({ type: "node_start", ...this.#origin });
  }

  /** Made on first use, since most steps call nothing. */
  get recorder(): Recorder {
    if (this.#recorder) return this.#recorder;
    const [{ id, wave, earlier }, node] = [this.#start, this.node.name];
    const frame = this.#outer?.frame ?? new Frame([id, node], { parent: this.scope.frame, kind: "steps", slot: id });
    frame.head = { id, node, wave, startedAt: this.#startedAt };
    return this.#recorder = new Recorder(this.scope, this.#origin, earlier, frame, (this.#outer ?? this.scope).attempt);
  }

  get #nested(): Nesting {
    const { scope, recorder } = this;
    const [{ wave, earlier }, origin] = [this.#start, this.#origin];
    const place = { path: origin.path, idPrefix: idPrefixWithin(origin.stepId) };
    const execute = (node: GraphNode, task: NestedTask, isNarrowed: boolean, within: Within): Promise<Step> => {
      const nested = new Execution(scope, node, { ...task, wave }, { ...place, ...within });
      return nested.traced(() => executeNested(nested, task, isNarrowed));
    };
    return this.#nesting ??= new Nesting({ scope, recorder, origin, wasPaused: earlier?.status === "paused", execute });
  }

  get #origin(): EventOrigin {
    const [{ path, idPrefix }, { name }] = [this.#outer ?? this.scope, this.node];
    return { node: name, path: [...path, name], runId: this.scope.host.runId, stepId: idPrefix + this.#start.id };
  }

  /** `work` ends this execution. */
  traced<T>(work: () => Promise<T>): Promise<T> {
    return this.scope.host.tracing?.step(this.#origin, this.node, work, () => this.step) ?? work();
  }

  /** Keeps what was thrown, in case the run fails for it. */
  noted(thrown: unknown): unknown {
    this.scope.host.causes.note(this.#origin.path, thrown);
    return thrown;
  }

  finishToolCalls(): Promise<void> | undefined {
    return this.#recorder?.finishToolCalls();
  }

  /** Calls the node's `run` once. `isNarrowed` says that a filter or a flag hides some of the branch's state. */
  call(state: Snapshot, isNarrowed: boolean): Awaitable<NodeOutcome> {
    if (this.#needsApproval) return this.#callIfApproved(state, isNarrowed);
    const { run, type } = this.node.type;
    if (!run) throw new TypeError(`The node type ${type} has no behaviour. Give defineNodeType a run function`);
    if (this.#hasRun) {
      this.#recorder?.restart();
      this.#nesting?.restart();
    }
    this.#hasRun = true;
    const outcome = run(this.#context(state, isNarrowed) as NodeContext<never>);
    return this.scope.stop.isExternal && isThenable(outcome) ? this.scope.stop.race(outcome) : outcome;
  }

  async #callIfApproved(state: Snapshot, isNarrowed: boolean): Promise<NodeOutcome> {
    const { name, description } = this.node;
    const opening = `Run ${name}? (`;
    // A new description is no change, so it must not cost the answer.
    const asked = this.scope.host.isUpgraded ? undefined : this.#start.earlier?.questions?.[0]?.prompt;
    const prompt = asked?.startsWith(opening) && asked.endsWith(")") ? asked : `${opening}${description})`;
    const { approved, remark } = await askApproval(this.recorder, { prompt });
    if (!approved) {
      const error = withRemark("The node needs a person's approval, and was not given it", remark);
      return { error, denial: { by: "person" } };
    }
    this.#needsApproval = false;
    return await this.call(state, isNarrowed);
  }

  #context(state: Snapshot, isNarrowed: boolean): NodeContext<BaseSettings> {
    const { scope, node } = this;
    const { host, plan, history } = scope;
    const isWide = state.size > MAX_EAGER_FIELDS;
    const context: NodeContext<BaseSettings> = {
      name: node.name,
      settings: node.settings,
      state: isWide ? {} : state.toObject(),
      // The inputs must not show what the state hides.
      inputs: isNarrowed ? state.pick(Object.keys(scope.inputs)).toObject() : scope.inputs,
      graph: plan.graph,
      file: plan.file,
      edges: this.#edges,
      wave: this.#start.wave,
      signal: scope.stop.signal,
      context: host.options.context,
      tools: host.tools,
      injectedTools: hasFlag(node, "inject_tools") ? host.injectedTools(plan.graph) : NO_TOOLS,
      steps: history.steps,
      stepsOf: history.of,
      service: host.service,
      callModel: (request, options) =>
        this.recorder.callModel(
          withToolResultsApart(request, context.settings, (field) => isToolField(plan.graph, field)),
          {
            ...options,
            lightweight: hasFlag(node, "lightweight"),
          },
        ),
      callTool: (tool, call, options) => this.recorder.callTool(tool, call, options?.caller ?? context, options),
      needsApproval: (tool, call, options) => this.recorder.needsApproval(tool, call, options?.caller ?? context),
      ask: (question) => this.recorder.ask(question),
      runNode: (nested, given) => this.#nested.runNode(nested, given ? Snapshot.of(given) : state, state, isNarrowed),
      runGraph: (graph, inputs = {}, options) => this.#nested.runGraph(graph, frozen(inputs), state, options?.maxSteps),
      apply: (given, delta) => {
        const before = Snapshot.of(given);
        return plan.rules.apply(before, { deltas: plan.rules.recordDeltas(before, [delta].flat()) }).toObject();
      },
      sleep: (milliseconds) => this.recorder.sleep(milliseconds),
      emitToken: (text) => {
        const tokens = this.recorder.tokens();
        tokens?.write(text);
        tokens?.end();
      },
    };
    if (isWide) deferState(context, state);
    if (node.settings.instructions) {
      Object.assign(context, { settings: withInstructionsFilled(node.settings, context) });
    }
    return context;
  }

  /**
   * Builds the step for an outcome, without routes, and gives the outcome completed.
   * Throws if the step was paused or stopped, or a delta is malformed.
   */
  record(given: NodeOutcome | undefined, state: Snapshot): NodeOutcome {
    this.#recorder?.throwIfInterrupted();
    if (this.#start.earlier && given?.error === undefined) this.#checkAnswerWasUsed(this.#start.earlier);
    const outcome: FlaggedOutcome = withDenialRouted(given ?? {}, this.node.settings, this.#nesting?.denial);
    const { delta, output, next, prefers, error, skip, denial, cacheKey } = outcome;
    const { rules } = this.scope.plan;
    if (this.node.type.derivesData && !this.#recorder) this.scope.limits.countDerived(delta);
    const step = this.#startStep(error !== undefined ? "failed" : skip === undefined ? "done" : "skipped");
    // A function node's output is its delta, so one copy serves as both.
    const copy = delta === output && isRecord(delta) ? rules.freezeDelta(state, delta) : undefined;
    if (delta !== undefined) step.deltas = this.#recordDeltas(state, Array.isArray(delta) ? delta : [delta], copy);
    if (output !== undefined) step.output = copy ?? frozen(output);
    if (denial) step.denial = frozen({ by: denial.by, ...denial.blocks && { blocks: denial.blocks } });
    if (error !== undefined) {
      this.fail(isDeniedByPerson(step) ? "denied" : "node", { ...outcome.errorParts, message: messageOf(error) });
    } else if (skip !== undefined) step.skip = skip;
    else if (outcome.again) step.again = true;
    if (outcome.guardFailed) step.guardFailed = true;
    if ((next || prefers) && (this.#outer || hasFlag(this.node, "cacheable"))) {
      step.chose = frozen(next ? { next } : { prefers: prefers! });
    }
    if (cacheKey) step.cacheKey = cacheKey;
    return outcome;
  }

  #checkAnswerWasUsed(earlier: Step): void {
    if (!isUnfinished(earlier) || this.#recorder?.records.questions.length) return;
    if (!earlier.questions?.some(({ answer }) => answer !== undefined)) return;
    throw new Error("The node did not ask its question again, so the answer had no effect. Ask it whenever it resumes");
  }

  #recordDeltas(state: Snapshot, given: readonly State[], first: State | undefined): State[] {
    const { rules } = this.scope.plan;
    const deltas = rules.recordDeltas(state, given, first);
    if (rules.spelling) {
      // The changes of a nested node were checked under its own name.
      for (const delta of deltas) rules.checkSpelling(state, delta, this.node.name, this.#nesting?.written);
    }
    const turn = repeatedTurn(state, deltas);
    return turn ? [...deltas, frozen({ messages: [turn] })] : deltas;
  }

  /** Puts the step's deltas through their fields' schemas. Throws if one breaks a schema. */
  async convert(state: Snapshot): Promise<void> {
    this.step.deltas = await this.scope.plan.rules.convert(state, this.step.deltas, this.#nesting?.converted);
  }

  /** Builds the step for something thrown. It is a failure, unless the step was paused or stopped. */
  async recordThrown(error: unknown): Promise<void> {
    if (this.#recorder?.isPaused || this.#recorder?.meter.wasRefused || this.scope.stop.failure) {
      await this.recorder.settle();
      return void this.#startStep(this.scope.stop.failure || this.recorder.meter.wasRefused ? "stopped" : "paused");
    }
    this.noted(error);
    await this.finishToolCalls();
    const step = this.#startStep("failed");
    if (error instanceof DenialError) step.denial = error.denial;
    const fix = isFrozenError(error) && "The state is frozen: change a copy, and return it";
    this.fail(
      isDeniedByPerson(step) ? "denied" : "node",
      fix ? explain([messageOf(error), fix]) : explanationOf(error),
    );
  }

  fail(errorCode: FailureCode, explanation: Explanation): void {
    const fields = errorFields(explanation.message ? explanation : { message: "The node failed" });
    Object.assign(this.step, { status: "failed", ...fields, errorCode });
  }

  #startStep(status: StepStatus): Execution["step"] {
    const { id, wave, earlier } = this.#start;
    const resumed = earlier && isUnfinished(earlier) ? earlier : undefined;
    this.step = {
      id,
      node: this.node.name,
      wave,
      status,
      deltas: NONE,
      next: NONE,
      startedAt: resumed?.startedAt ?? this.#startedAt,
      durationMs: since(this.#clock - (resumed?.durationMs ?? 0)),
      usage: NO_TOKENS,
      modelCalls: NONE,
      toolCalls: NONE,
    };
    if (earlier?.legacy) this.step.legacy = true;
    return this.#recorder || earlier ? Object.assign(this.step, this.recorder.work(status)) : this.step;
  }

  end(): Step {
    this.scope.host.emit?.({ type: "node_end", ...this.#origin, step: this.step });
    return this.step;
  }
}
