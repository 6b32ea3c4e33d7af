/**
 * Decides what runs next. It does no input or output, reads no clock and never waits: the same inputs and
 * finished steps, in the same order, always give the same tasks. So that list is all the state that a run has
 * to keep, and giving it to a new scheduler continues the run anywhere.
 *
 * @module
 */
import { frozen, NONE } from "../base/frozen.ts";
import { byOption, explain, messageOf, type Reason, refusal } from "../base/issues.ts";
import { ownValue } from "../base/mapping.ts";
import { postOrder } from "../base/reach.ts";
import { END, type State } from "../base/types.ts";
import { hasFlag } from "../graph/flags.ts";
import type { Snapshot } from "../graph/snapshot.ts";
import type { Failure, FilteredState, Run, SkippedNode, Step } from "../graph/step.ts";
import type { WiredNode } from "../graph/wiring.ts";
import type { Turn } from "../nodes/flagged.ts";
import { calledTool, History, isUnfinished, totalUsage } from "./history.ts";
import { type Arriving, Joins, type Opening } from "./joins.ts";
import type { Plan } from "./plan.ts";
import { type Task, TaskQueue } from "./queue.ts";
import { type Branch, extended, filtered, firstBranch, fold, foldFiltered } from "./state/branch.ts";

/** With no `maxSteps`, how many steps may repeat a node by way of a loop. */
const DEFAULT_LOOP_STEPS = 1000;

/** Holds a branch, or the lanes that it forked into. The final fold goes by this tree, and so not by timing. */
interface Lane {
  branch: Branch | undefined;
  forks: readonly Lane[];
}

/** A branch on its way to a node. */
interface Arrival extends Arriving {
  readonly lane: Lane;
  readonly branch: Branch;
  readonly sees: FilteredState | undefined;
  readonly afterFailure: boolean;
  /** The length of the longest path of steps that led here. */
  readonly depth: number;
}

type Extras = Partial<Pick<Task, "sees" | "merging" | "turn">>;

interface Due {
  readonly task: Task;
  readonly arrival: Arrival;
  readonly overLimit: boolean;
}

export interface SchedulerStart {
  /** Frozen. */
  readonly inputs: State;
  /** The state that the inputs give. */
  readonly state: Snapshot;
  readonly maxSteps?: number | undefined;
  /** The run to go on from. */
  readonly earlier?: Run | undefined;
  /** Parts of the run that its steps do not give. */
  readonly carried?: Partial<Run> | undefined;
}

export class Scheduler {
  /** The steps that have finished. */
  readonly history: History = new History();
  readonly plan: Plan;
  readonly inputs: State;
  readonly #carried: SchedulerStart["carried"];
  readonly #maxSteps: number | undefined;
  readonly #joins: Joins<Arrival> | undefined;
  readonly #root: Lane = { branch: undefined, forks: NONE };
  readonly #queue = new TaskQueue<Due>();
  readonly #visits = new Map<WiredNode, number>();
  readonly #unfinished: Step[] = [];
  readonly #failures: Failure[] = [];
  /** By id, the steps of an earlier run that paused, were stopped or failed. */
  readonly #earlier = new Map<number, Step>();
  /** How many lanes have a branch. */
  #branches: number;
  #repeats = 0;
  #halted = false;

  constructor(plan: Plan, { inputs, state, maxSteps, earlier, carried }: SchedulerStart) {
    this.plan = plan;
    this.inputs = inputs;
    this.#carried = carried;
    this.#maxSteps = maxSteps ?? plan.graph.settings.maxSteps ?? undefined;
    this.#joins = plan.graph.joins.size > 0 ? new Joins(plan) : undefined;
    // Frozen in one call, so that steps which share an object still do.
    const steps = earlier ? frozen([...earlier.steps, ...earlier.unfinished]) : NONE;
    for (const step of steps) if (step.next.length === 0) this.#earlier.set(step.id, step);

    const branch = firstBranch(state);
    const start = { from: undefined, group: undefined, copy: NONE, branch, sees: undefined, afterFailure: false };
    this.#branches = plan.entries.length;
    this.#root.forks = plan.entries.map(() => ({ branch, forks: NONE }));
    plan.entries.forEach((entry, index) => this.#arrive(entry, { ...start, lane: this.#root.forks[index]!, depth: 0 }));

    steps.forEach((step, index) => {
      try {
        if (step.next.length > 0) this.finish(step);
      } catch (error) {
        const problem = `This step of ${step.node} does not fit the graph, so the run cannot go on`;
        throw refusal("invalid_value", ["steps", index], `${problem}: ${messageOf(error)}`);
      }
    });
  }

  /** The next task to execute, if one is due. Each is given once. */
  take(): Task | undefined {
    if (this.#halted) return undefined;
    for (let due = this.#queue.take(); due; due = this.#queue.take()) {
      if (!due.overLimit) return due.task;
      const reason: Reason = this.#maxSteps === undefined
        ? [`The run went round its loops for ${DEFAULT_LOOP_STEPS} steps`, "Check the way out, or set maxSteps"]
        : [`The run took its ${this.#maxSteps} steps and was not done`, "Raise maxSteps", byOption("maxSteps")];
      this.#failures.push({ code: "step_limit", node: due.task.node, ...explain(reason) });
    }
    return undefined;
  }

  /** The task with this id, if it has become due and has no step yet. */
  due(id: number): Task | undefined {
    return this.#queue.get(id)?.task;
  }

  /** Takes a task's step. `state` is the branch's state after it, if the caller has that already. */
  finish(step: Step, state?: Snapshot): void {
    const due = this.#queue.get(step.id);
    if (due?.task.node !== step.node) throw new Error(`Step ${step.id}, of ${step.node}, is not one that was due`);
    this.#queue.remove(due.task, !isUnfinished(step));
    if (isUnfinished(step)) return void this.#unfinished.push(step);
    this.history.add(step);
    if (step.next.length === 0) {
      // The joins still count the task, so those after it wait for a resumed run.
      const { errorCode: code = "node", node, error: message = "", errorParts } = step;
      this.#failures.push({ code, node, message, ...errorParts });
      this.#halted ||= this.plan.graph.settings.failFast || hasFlag(this.plan.nodes.get(node)!, "critical");
      return;
    }
    const { branch } = due.arrival;
    state ??= this.plan.rules.apply(branch.state, step);
    // A lone branch has nothing to be folded with, so its changes need not be kept.
    this.#advance(due, step, this.#branches === 1 ? { state, head: branch.head } : extended(branch, step, state));
    this.#joins?.finish(step, (opening) => this.#open(opening));
  }

  /** Sends a branch along each route that its step took. */
  #advance({ task, arrival }: Due, step: Step, branch: Branch): void {
    const { rules, graph } = this.plan;
    const { next } = step;
    const forks = next.length > 1 ? next.map((): Lane => ({ branch, forks: NONE })) : undefined;
    arrival.lane.branch = forks ? undefined : branch;
    if (forks) arrival.lane.forks = forks;
    this.#branches += next.length - 1;
    const inCopies = forks !== undefined && new Set(next.map(({ to }) => to)).size < next.length;
    for (let index = 0; index < next.length; index++) {
      const { to, edge, sees } = next[index]!;
      const onward: Arrival = {
        from: step.node,
        group: edge === undefined ? undefined : graph.edges[edge]!.group,
        copy: inCopies ? [...arrival.copy, index] : arrival.copy,
        lane: forks ? forks[index]! : arrival.lane,
        branch,
        sees,
        afterFailure: step.status === "failed",
        depth: arrival.depth + 1,
      };
      if (!step.again) this.#arrive(to, onward);
      else this.#admit(to, onward, { sees: task.sees && rules.apply(task.sees, step), turn: nextTurn(task, step) });
    }
  }

  #arrive(node: string, arrival: Arrival, spent?: readonly string[]): void {
    if (node === END) return;
    const opening = this.#joins?.arrive(node, arrival, this.#joinSize(node));
    if (opening === "waiting") return;
    if (opening) return this.#open(opening);
    this.#admit(node, arrival, arrival.sees && { sees: filtered(arrival.branch.state, arrival.sees) }, spent);
  }

  #joinSize(name: string): number | undefined {
    const wired = this.plan.nodes.get(name)!;
    const run = { graph: this.plan.graph, stepsOf: this.history.of };
    return wired.join ? wired.type.joinSize?.(name, run, !this.#visits.has(wired)) : undefined;
  }

  #open({ node, group, arrivals }: Opening<Arrival>): void {
    const { rules, nodes } = this.plan;
    const join = nodes.get(node)!.join!;
    let branch: Branch;
    let sees: Snapshot | undefined;
    try {
      branch = fold(rules, arrivals.map(({ branch }) => branch));
      sees = arrivals.some(({ sees }) => sees) ? foldFiltered(rules, arrivals) : undefined;
    } catch (error) {
      return this.#block({ code: "node", node, message: `The branches could not be joined. ${messageOf(error)}` });
    }
    const merge = ownValue(join.groupMerges, group) ?? join.merge;
    const merging = merge
      ? { merge, states: arrivals.map(({ branch, sees }) => filtered(branch.state, sees)) }
      : undefined;
    for (const { lane } of arrivals) lane.branch = undefined;
    const { lane, from } = arrivals[0]!;
    lane.branch = branch;
    this.#branches -= arrivals.length - 1;
    const afterFailure = arrivals.some(({ afterFailure }) => afterFailure);
    const depth = arrivals.reduce((deepest, { depth }) => Math.max(deepest, depth), 0);
    const joined = { from, group, copy: NONE, lane, branch, sees: undefined, afterFailure, depth };
    this.#admit(node, joined, { sees, merging });
  }

  /** Makes a task, unless the node's budget is spent. `spent` lists the spent nodes whose exits led here. */
  #admit(node: string, arrival: Arrival, extras?: Extras, spent: readonly string[] = NONE): void {
    const wired = this.plan.nodes.get(node)!;
    const visits = this.#visits.get(wired) ?? 0;
    if (visits >= wired.budget) {
      const exit = this.plan.exitOf(wired);
      if (exit !== undefined && !spent.includes(node) && !(extras?.turn && exit === END)) {
        return this.#arrive(exit, { ...arrival, from: node, group: undefined, sees: undefined }, [...spent, node]);
      }
      const message = `The node has run ${visits === 1 ? "once" : `${visits} times`}, which is its budget` +
        (extras?.turn ? ", and its tool results are unanswered" : "") +
        ". Raise max_iterations, or give it a way out with exit_to";
      return this.#block({ code: "budget", node, message });
    }
    this.#visits.set(wired, visits + 1);
    const id = this.#queue.nextId;
    const task: Task = {
      id,
      node,
      wave: arrival.depth,
      state: arrival.branch.state,
      sees: extras?.sees,
      merging: extras?.merging,
      afterFailure: arrival.afterFailure,
      turn: extras?.turn,
      earlier: this.#earlier.get(id),
    };
    const overLimit = this.#maxSteps === undefined
      ? visits > 0 && this.#loopsTooLong(node, arrival)
      : id >= this.#maxSteps;
    this.#queue.add({ task, arrival, overLimit }, wired.type.waitsForEarlier?.(wired.node, this.plan.graph) ?? false);
    this.#joins?.count(node, 1);
  }

  /** An output can route in a loop that the wiring lacks. That shows as a path with more steps than there are nodes. */
  #loopsTooLong(node: string, { depth }: Arrival): boolean {
    const inLoop = depth >= this.plan.nodes.size || this.plan.topology.regions.get(node)!.isLoop;
    return inLoop && ++this.#repeats > DEFAULT_LOOP_STEPS;
  }

  /** Fails a branch before its next step. The joins count it as unfinished, so those after it stay shut. */
  #block(failure: Failure & { readonly node: string }): void {
    this.#failures.push(failure);
    this.#joins?.count(failure.node, 1);
  }

  /** The run as it stands. Call it when no task is due or running, or with the reason why it was stopped. */
  outcome(stopped?: Failure): Run {
    const unfinished = this.#unfinished.toSorted((a, b) => a.id - b.id);
    const pending = this.#queue.pending();
    const cut = unfinished.find(({ status }) => status === "stopped")?.node ?? pending[0]?.node;
    let error = stopped && cut !== undefined ? { node: cut, ...stopped } : this.#failures[0];
    const branches = branchesOf(this.#root);
    let { state } = branches[0]!;
    try {
      state = fold(this.plan.rules, branches).state;
    } catch (cause) {
      error ??= { code: "node", message: `The branches' last states could not be folded. ${messageOf(cause)}` };
    }
    const status = error ? "failed" : unfinished.length > 0 ? "paused" : "done";
    const { steps } = this.history;
    return {
      graph: this.plan.graph.name,
      status,
      ...error && { error },
      inputs: this.inputs,
      ...this.#carried,
      state: { ...state.toObject() },
      steps,
      // A task that a resumed run never reached keeps the work that it had done.
      unfinished: [...unfinished, ...pending.flatMap(({ earlier }) => earlier ?? [])],
      skipped: this.#skipped(status, unfinished),
      usage: totalUsage([...steps, ...unfinished]),
    };
  }

  /** The nodes that never ran, less those that a resumed run may still reach. */
  #skipped(status: Run["status"], unfinished: readonly Step[]): SkippedNode[] {
    const ran = new Set(unfinished.map(({ node }) => node));
    const idle = [...this.plan.nodes.keys()].filter((node) => !ran.has(node) && this.history.of(node).length === 0);
    if (status === "done" || idle.length === 0) return idle.map((node) => ({ node }));
    const { targets } = this.plan.topology;
    const seen = new Set<string>();
    const after = new Map<string, string>();
    for (const { node } of this.#failures) {
      for (const name of postOrder([node!], targets, seen)) after.set(name, node!);
    }
    const waiting = [...ran, ...this.#queue.pending().map(({ node }) => node)];
    const stillToRun = new Set(postOrder(waiting, targets, seen));
    return idle.flatMap((node) => {
      const blocker = after.get(node) ?? (this.#halted && stillToRun.has(node) ? this.#failures[0]!.node : undefined);
      if (blocker === node || (blocker === undefined && stillToRun.has(node))) return [];
      return [blocker === undefined ? { node } : { node, after: blocker }];
    });
  }
}

function nextTurn({ turn }: Task, step: Step): Turn {
  const added = step.deltas.reduce((count, { messages = NONE }) => count + [messages].flat().length, 0);
  return { toolCalled: turn?.toolCalled || calledTool(step), messages: (turn?.messages ?? 0) + added };
}

function branchesOf(root: Lane): Branch[] {
  const branches: Branch[] = [];
  const stack = [root];
  for (let lane = stack.pop(); lane; lane = stack.pop()) {
    if (lane.branch) branches.push(lane.branch);
    for (let index = lane.forks.length - 1; index >= 0; index--) stack.push(lane.forks[index]!);
  }
  return branches;
}
