/** Executes one task: the join's merge, the node with its flags, and the routing after it. */
import { isThenable, since } from "../base/async.ts";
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
import { isMapping } from "../base/mapping.ts";
import type { Awaitable, State } from "../base/types.ts";
import { repeatedTurn, runFlagged } from "../dialects/all.ts";
import type { NestedOutcome, NestedRun, NodeContext, NodeOutcome } from "../graph/context.ts";
import type { Edge } from "../graph/edge.ts";
import { hasFlag } from "../graph/flags.ts";
import type { Graph } from "../graph/graph.ts";
import type { BaseSettings, GraphNode } from "../graph/node.ts";
import { deferState, Snapshot } from "../graph/snapshot.ts";
import type { Denial, FailureCode, Run, Step, StepStatus } from "../graph/step.ts";
import { withInstructionsFilled } from "../model/fields.ts";
import { askApproval, withRemark } from "../nodes/approval/answer.ts";
import {
  combinedDenial,
  DenialError,
  fieldsShowingDenial,
  isDeniedByPerson,
  unroutedDenial,
  withDenialRouted,
} from "../nodes/approval/denial.ts";
import type { FlaggedOutcome } from "../nodes/flagged.ts";
import type { Tool } from "../settings/tool.ts";
import { isUnfinished, NO_TOKENS } from "./history.ts";
import type { RunScope } from "./host.ts";
import type { Origin } from "./options.ts";
import type { Task } from "./queue.ts";
import { Recorder } from "./recorder.ts";
import { changedFields, routesAfter } from "./routing.ts";
import { Converted, convertValues } from "./state/schemas.ts";
import { convertInputs } from "./state/start.ts";
import type { StateRules } from "./state/updates.ts";

export interface Executed {
  /** All that the scheduler needs, as plain data. */
  readonly step: Step;
  /** The branch's state after the step, so that a scheduler in the same process need not compute it again. */
  readonly state: Snapshot;
}

/** Never throws: a failure, a pause and a stop are all steps. */
export async function executeTask(scope: RunScope, task: Task): Promise<Executed> {
  const { nodes, rules } = scope.plan;
  const { node } = nodes.get(task.node)!;
  const execution = new Execution(scope, node, task);
  let { state } = task;
  let chose: NodeOutcome = NO_OUTCOME;
  try {
    let visible = task.sees ?? state;
    const merged = task.merging && await mergedFields(task.merging, visible, rules, task.node);
    if (merged) visible = rules.replace(visible, merged);
    const called = node.settings.flags.length > 0
      ? callWithFlags(execution, task, visible)
      : execution.call(visible, task.sees !== undefined);
    const outcome = execution.record(isThenable(called) ? await called : called, visible);
    if (merged) execution.step.merged = merged;
    if (rules.hasSchemas) await execution.convert(merged ? rules.replace(state, merged) : state);
    state = rules.apply(state, execution.step);
    chose = outcome;
  } catch (error) {
    await execution.recordThrown(error);
  }

  try {
    execution.step.next = await routesAfter(scope, task, { step: execution.step, chose, state });
  } catch (error) {
    if (scope.stop.failure) await execution.recordThrown(error);
    else execution.fail("routing", explanationOf(error));
  }
  return { step: execution.end(), state };
}

/** The runner handles the flags that decide whether a node runs, and a dialect those that change how it runs. */
function callWithFlags(execution: Execution, task: Task, state: Snapshot): Awaitable<FlaggedOutcome> {
  const { node } = execution;
  if (task.afterFailure && hasFlag(node, "skip_on_error")) return { skip: "The step before it failed" };
  return runFlagged({
    node,
    state,
    turn: task.turn,
    steps: task.cached,
    run: async (visible, notes = {}) => await execution.call(visible.withAll(notes), visible !== task.state) ?? {},
    sleep: (milliseconds) => execution.recorder.sleep(milliseconds),
    askLightweightModel: (request) => execution.recorder.callModel(request, { lightweight: true }),
  });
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
    if (!isMapping(fields)) throw new TypeError("it must return an object of state fields");
    rules.checkSpelling(folded, fields, node);
    return await convertValues(rules.declared, changedFields(fields, folded));
  } catch (cause) {
    throw new Error(`The join's merge function failed: ${messageOf(cause)}`, { cause });
  }
}

const NO_OUTCOME: NodeOutcome = {};
const NO_TOOLS: ReadonlyMap<string, Tool> = new Map();

/** A wider state is copied only if the node reads it, or steps that each add a field would take quadratic time. */
const MAX_EAGER_FIELDS = 128;

/** `turn` is truthy from the second round of a turn on. */
type Start = Pick<Task, "id" | "wave" | "earlier"> & { readonly turn: unknown };

/** One execution of a node, at the top of a graph or nested. It gives the node its context, and builds its step. */
class Execution {
  readonly scope: RunScope;
  readonly node: GraphNode;
  /** Set by `record` or `recordThrown`. */
  step!: { -readonly [Key in keyof Step]: Step[Key] };
  readonly #start: Start;
  /** The path of the node that this one is nested in. */
  readonly #outer: readonly string[] | undefined;
  readonly #edges: readonly Edge[];
  readonly #clock = performance.now();
  readonly #startedAt = Date.now();
  #needsApproval: boolean;
  #recorder: Recorder | undefined;
  /** The no of something that this attempt ran, which nothing there routed. */
  #nestedDenial: Denial | undefined;
  /** What nested nodes and graphs have written, which must not be converted again. */
  #converted: Converted | undefined;

  constructor(scope: RunScope, node: GraphNode, start: Start, outer?: readonly string[]) {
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
    return this.#recorder ??= new Recorder(this.scope, this.#origin, this.#start.earlier);
  }

  get #origin(): Origin {
    return { node: this.node.name, path: [...this.#outer ?? this.scope.path, this.node.name] };
  }

  /** Calls the node's `run` once. `isNarrowed` says that a filter or a flag hides some of the branch's state. */
  call(state: Snapshot, isNarrowed: boolean): Awaitable<NodeOutcome> {
    if (this.#needsApproval) return this.#callIfApproved(state, isNarrowed);
    const { run, type } = this.node.type;
    if (!run) throw new TypeError(`The node type ${type} has no behaviour. Give defineNodeType a run function`);
    this.#nestedDenial = undefined;
    const outcome = run(this.#context(state, isNarrowed) as NodeContext<never>);
    return this.scope.stop.isExternal && isThenable(outcome) ? this.scope.stop.race(outcome) : outcome;
  }

  async #callIfApproved(state: Snapshot, isNarrowed: boolean): Promise<NodeOutcome> {
    const { name, description } = this.node;
    const { approved, remark } = await askApproval(this.recorder, { prompt: `Run ${name}? (${description})` });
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
      tools: host.tools,
      injectedTools: hasFlag(node, "inject_tools") ? host.injectedTools(plan.graph) : NO_TOOLS,
      steps: history.steps,
      stepsOf: history.of,
      service: host.service,
      callModel: (request, options) =>
        this.recorder.callModel(request, { ...options, lightweight: hasFlag(node, "lightweight") }),
      callTool: (tool, call, options) => this.recorder.callTool(tool, call, options),
      needsApproval: (tool, call) => this.recorder.needsApproval(tool, call),
      ask: (question) => this.recorder.ask(question),
      runNode: (nested, given) => this.#runNode(nested, given ? Snapshot.of(given) : state, state, isNarrowed),
      runGraph: (graph, inputs = {}, options) => this.#runGraph(graph, frozen(inputs), state, options?.maxSteps),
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

  async #runNode(node: GraphNode, state: Snapshot, own: Snapshot, isNarrowed: boolean): Promise<NestedOutcome> {
    const { recorder, scope } = this;
    const { rules } = scope.plan;
    if (rules.hasSchemas) state = await this.#withOverridesConverted(state, own);
    let after: Snapshot | undefined;
    const step = await recorder.record("nested", { node: node.name }, async (earlier, id) => {
      if (earlier && !isUnfinished(earlier) && !(earlier.status === "failed" && recorder.journal.isRetry)) {
        return earlier;
      }
      const turn = hasFlag(node, "requires_human") &&
        recorder.records.nested.findLast((before) => before?.node === node.name)?.again;
      const inner = new Execution(scope, node, { id, wave: this.#start.wave, earlier, turn }, this.#origin.path);
      try {
        inner.record(await inner.call(state, isNarrowed), state);
        if (rules.hasSchemas) await inner.convert(state);
        after = rules.apply(state, inner.step);
      } catch (error) {
        await inner.recordThrown(error);
      }
      return inner.end();
    }, isPaused);
    after ??= rules.apply(state, step);
    const { output, deltas: delta, chose, again, denial, guardFailed, error, errorParts, skip } = step;
    if (error === undefined || isDeniedByPerson(step)) this.#noteDenial(denial);
    for (const changes of rules.hasSchemas ? delta : NONE) this.#known.add(rules.declared, changes);
    const no = { denial, guardFailed, denialFields: denial && fieldsShowingDenial(step, node.type) };
    return { output, delta, ...chose, again, ...no, error, errorParts, skip, state: after.toObject() };
  }

  get #known(): Converted {
    return this.#converted ??= new Converted();
  }

  #noteDenial(denial: Denial | undefined): void {
    this.#nestedDenial = combinedDenial([this.#nestedDenial, denial]);
  }

  /** Converts the fields that a node has set for a nested one. */
  async #withOverridesConverted(given: Snapshot, own: Snapshot): Promise<Snapshot> {
    const { declared } = this.scope.plan.rules;
    const isSet = (key: string) => declared[key]!.update === "overwrite" && given.raw(key) !== own.raw(key);
    const overrides = given.pick(Object.keys(declared).filter(isSet)).toObject();
    return given.withAll(await convertValues(declared, overrides, { known: this.#known, isLenient: true }));
  }

  async #runGraph(graph: Graph, inputs: State, own: Snapshot, maxSteps: number | undefined): Promise<NestedRun> {
    const { rules } = this.scope.plan;
    const fields = graph.settings.state;
    const { state, steps, error } = await this.recorder.record(
      "runs",
      { graph: graph.name, inputs },
      async (earlier) => {
        // If the node went on from a failed run and then paused, it had handled that failure.
        const isFinal = earlier?.status === "done" ||
          (earlier?.status === "failed" && this.#start.earlier?.status === "paused");
        if (isFinal) return earlier;
        const known = rules.hasSchemas ? new Converted().add(rules.declared, own.toObject()) : undefined;
        const initial = earlier ? earlier.initial : await convertInputs(fields, inputs, known);
        const start = { inputs, maxSteps, earlier, ...initial && { carried: { initial } } };
        return await this.scope.runNested(graph, start, this.#origin.path);
      },
      isPaused,
    );
    const denial = error?.code === "denied"
      ? { by: "person" } as const
      : error
      ? undefined
      : unroutedDenial(graph, steps);
    this.#noteDenial(denial);
    if (rules.hasSchemas) this.#known.add(fields, state);
    if (!error) return { state: { ...state }, steps, denial };
    const { code, node, ...cause } = error;
    const explanation = prefixed(`The graph ${graph.name} failed${node ? ` at ${node}` : ""}: `, cause);
    throw new (code === "denied" ? DenialError : ExplainedError)(explanation);
  }

  /**
   * Builds the step for an outcome, without routes, and gives the outcome completed.
   * Throws if the step was paused or stopped, or a delta is malformed.
   */
  record(given: NodeOutcome | undefined, state: Snapshot): NodeOutcome {
    this.#recorder?.throwIfInterrupted();
    if (this.#start.earlier && given?.error === undefined) this.#checkAnswerWasUsed(this.#start.earlier);
    const outcome: FlaggedOutcome = withDenialRouted(given ?? {}, this.node.settings, this.#nestedDenial);
    const { delta, output, next, prefers, error, skip, denial, cacheKey } = outcome;
    const { rules } = this.scope.plan;
    const step = this.#startStep(skip === undefined ? "done" : "skipped");
    // A function node's output is its delta, so one copy serves as both.
    const copy = delta === output && isMapping(delta) ? rules.freezeDelta(state, delta) : undefined;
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
      const nested = this.#recorder &&
        new Set(this.#recorder.records.nested.flatMap((step) => step?.deltas.flatMap(Object.keys)));
      for (const delta of deltas) rules.checkSpelling(state, delta, this.node.name, nested);
    }
    const turn = repeatedTurn(state, deltas);
    return turn ? [...deltas, frozen({ messages: [turn] })] : deltas;
  }

  /** Puts the step's deltas through their fields' schemas. Throws if one breaks a schema. */
  async convert(state: Snapshot): Promise<void> {
    this.step.deltas = await this.scope.plan.rules.convert(state, this.step.deltas, this.#converted);
  }

  /** Builds the step for something thrown. It is a failure, unless the step was paused or stopped. */
  async recordThrown(error: unknown): Promise<void> {
    if (this.#recorder?.isPaused || this.scope.stop.failure) {
      await this.recorder.settle();
      return void this.#startStep(this.scope.stop.failure ? "stopped" : "paused");
    }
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
    return this.#recorder ? Object.assign(this.step, this.#recorder.work(isUnfinished(this.step))) : this.step;
  }

  end(): Step {
    this.scope.host.emit?.({ type: "node_end", ...this.#origin, step: this.step });
    return this.step;
  }
}

function isPaused({ status }: Step | Run): boolean {
  return status === "paused";
}
