/**
 * Decides what runs next. It does no input or output, reads no clock and never waits: the same inputs and
 * finished steps, in the same order, always give the same tasks. So that list is all the state that a run has
 * to keep, and giving it to a new scheduler continues the run anywhere.
 *
 * @module
 */
import { frozen, NONE } from "../base/frozen.ts";
import { byOption, explain, messageOf, type Reason, refusal } from "../base/issues.ts";
import { postOrder } from "../base/reach.ts";
import { END, type State } from "../base/types.ts";
import { hasFlag } from "../graph/flags.ts";
import type { Snapshot } from "../graph/snapshot.ts";
import type { Failure, FilteredState, Run, SkippedNode, Step } from "../graph/step.ts";
import type { WiredNode } from "../graph/wiring.ts";
import type { Turn } from "../nodes/flagged.ts";
import { Agenda, type Task } from "./agenda.ts";
import { calledTool, History, isUnfinished, totalUsage } from "./history.ts";
import { type Arriving, isBlockedBy, Joins, type Opening } from "./joins.ts";
import { exitOf, type Plan } from "./plan.ts";
import { type Branch, changed, extended, filtered, firstBranch, fold, foldFiltered } from "./state/branch.ts";
import { topologyOf } from "./topology.ts";

/** With no `maxSteps`, how many steps may repeat a node by way of a loop. */
const DEFAULT_LOOP_STEPS = 1000;

/** Where a branch stands. Lanes form a tree in edge order, which makes the final fold independent of timing. */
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
  /** The longest path of steps behind it. */
  readonly depth: number;
}

type Extras = Partial<Pick<Task, "sees" | "merging" | "turn">>;

interface Due {
  readonly task: Task;
  readonly arrival: Arrival;
  readonly overLimit: boolean;
}

export class Scheduler {
  /** The steps that have finished. */
  readonly history: History = new History();
  readonly inputs: State;
  readonly #plan: Plan;
  readonly #maxSteps: number | undefined;
  readonly #joins: Joins<Arrival> | undefined;
  readonly #root: Lane = { branch: undefined, forks: NONE };
  readonly #agenda = new Agenda<Due>();
  readonly #visits = new Map<WiredNode, number>();
  readonly #unfinished: Step[] = [];
  readonly #failures: Failure[] = [];
  /** The last steps of the nodes whose last word was a no. */
  readonly #denials = new Map<string, Step>();
  /** How many lanes have a branch. */
  #branches: number;
  #repeats = 0;
  #halted = false;

  /** Throws if an input has the wrong type. */
  constructor(plan: Plan, inputs: State, maxSteps?: number) {
    this.#plan = plan;
    this.inputs = frozen(inputs);
    this.#maxSteps = maxSteps ?? plan.graph.settings.maxSteps ?? undefined;
    this.#joins = plan.graph.joins.size > 0 ? new Joins(topologyOf(plan)) : undefined;
    const branch = firstBranch(plan.rules.start(this.inputs));
    const start = { from: undefined, group: undefined, copy: NONE, branch, sees: undefined, afterFailure: false };
    this.#branches = plan.entries.length;
    this.#root.forks = plan.entries.map(() => ({ branch, forks: NONE }));
    plan.entries.forEach((entry, index) => this.#arrive(entry, { ...start, lane: this.#root.forks[index]!, depth: 0 }));
  }

  /** Catches up with an earlier run. Gives what its unfinished and failed tasks had done, by task id. */
  restore(run: Pick<Run, "steps" | "unfinished">): Map<number, Step> {
    const earlier = new Map<number, Step>();
    // Frozen together, they go on sharing what they share.
    frozen([...run.steps, ...run.unfinished]).forEach((step, index) => {
      try {
        if (step.next.length > 0) this.finish(step);
        else earlier.set(step.id, step);
      } catch (error) {
        const message = `This step of ${step.node} does not fit the graph, so the run cannot go on: ${
          messageOf(error)
        }`;
        throw refusal("invalid_value", ["steps", index], message);
      }
    });
    return earlier;
  }

  /** The next task to execute, if one is due. Each is given once. */
  take(): Task | undefined {
    if (this.#halted) return undefined;
    for (let due = this.#agenda.take(); due; due = this.#agenda.take()) {
      if (!due.overLimit) return due.task;
      const reason: Reason = this.#maxSteps === undefined
        ? [`The run went round its loops for ${DEFAULT_LOOP_STEPS} steps`, "Check the way out, or set maxSteps"]
        : [`The run took its ${this.#maxSteps} steps and was not done`, "Raise maxSteps", byOption("maxSteps")];
      this.#failures.push({ code: "step_limit", node: due.task.node, ...explain(reason) });
    }
  }

  /** The task with this id, if it has become due and has no step yet. */
  due(id: number): Task | undefined {
    return this.#agenda.get(id)?.task;
  }

  /** Takes a task's step. `state` is the branch's state after it, if the caller has that already. */
  finish(step: Step, state?: Snapshot): void {
    const due = this.#agenda.get(step.id);
    if (due?.task.node !== step.node) throw new Error(`Step ${step.id}, of ${step.node}, is not one that was due`);
    this.#agenda.remove(due.task, !isUnfinished(step));
    if (isUnfinished(step)) return void this.#unfinished.push(step);
    this.history.add(step);
    if (step.next.length === 0) {
      // The task stays counted, so that the joins after it wait for a resumed run.
      this.#failures.push({
        code: step.errorCode ?? "node",
        node: step.node,
        message: step.error ?? "",
        ...step.errorParts,
      });
      this.#halted ||= this.#plan.graph.settings.failFast ||
        hasFlag(this.#plan.places.get(step.node)!.node, "critical");
      return;
    }
    const { branch } = due.arrival;
    state ??= changed(this.#plan.rules, branch.state, step);
    // The only branch has none to be folded with, so what led to its state need not be kept.
    this.#goOn(due, step, this.#branches === 1 ? { state, last: branch.last } : extended(branch, step, state));
    if (!this.#joins) return;
    if (step.denial?.blocks && step.denial.blocks !== END) this.#denials.set(step.node, step);
    else this.#denials.delete(step.node);
    this.#joins.count(step.node, -1);
    this.#joins.release((opening) => {
      if (![...this.#denials.values()].some((no) => isBlockedBy(this.#plan, opening, no))) this.#open(opening);
    });
  }

  #goOn({ task, arrival }: Due, step: Step, branch: Branch): void {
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
        group: edge === undefined ? undefined : this.#plan.graph.edges[edge]!.group,
        copy: inCopies ? [...arrival.copy, index] : arrival.copy,
        lane: forks ? forks[index]! : arrival.lane,
        branch,
        sees,
        afterFailure: step.status === "failed",
        depth: arrival.depth + 1,
      };
      if (!step.again) this.#arrive(to, onward);
      else {
        const sees = task.sees && changed(this.#plan.rules, task.sees, step);
        this.#admit(to, onward, { sees, turn: nextTurn(task.turn, step) });
      }
    }
  }

  #arrive(node: string, arrival: Arrival, spent?: readonly string[]): void {
    if (node === END) return;
    const opening = this.#joins?.arrive(node, arrival, this.#joinSize(node));
    if (opening === "held") return;
    if (opening) return this.#open(opening);
    this.#admit(node, arrival, arrival.sees && { sees: filtered(arrival.branch.state, arrival.sees) }, spent);
  }

  #joinSize(name: string): number | undefined {
    const place = this.#plan.places.get(name)!;
    const run = { graph: this.#plan.graph, stepsOf: this.history.of };
    return place.join ? place.node.type.joinSize?.(name, run, !this.#visits.has(place)) : undefined;
  }

  #open({ node, group, arrivals }: Opening<Arrival>): void {
    const { rules, places } = this.#plan;
    const { merge, groupMerges } = places.get(node)!.join!;
    let branch: Branch;
    let sees: Snapshot | undefined;
    try {
      branch = fold(rules, arrivals.map(({ branch }) => branch));
      sees = arrivals.some(({ sees }) => sees) ? foldFiltered(rules, arrivals) : undefined;
    } catch (error) {
      return this.#block({ code: "node", node, message: `The branches could not be joined. ${messageOf(error)}` });
    }
    const merging = merge || Object.hasOwn(groupMerges, group)
      ? { group, states: arrivals.map(({ branch, sees }) => sees ? filtered(branch.state, sees) : branch.state) }
      : undefined;
    for (const { lane } of arrivals) lane.branch = undefined;
    const { lane, from } = arrivals[0]!;
    lane.branch = branch;
    this.#branches -= arrivals.length - 1;
    const afterFailure = arrivals.some(({ afterFailure }) => afterFailure);
    const depth = arrivals.reduce((deepest, { depth }) => Math.max(deepest, depth), 0);
    this.#admit(node, { from, group, copy: NONE, lane, branch, sees: undefined, afterFailure, depth }, {
      sees,
      merging,
    });
  }

  /** Makes a task, unless the node's budget is spent. `spent` lists the nodes whose exits led here. */
  #admit(node: string, arrival: Arrival, extras?: Extras, spent: readonly string[] = NONE): void {
    const place = this.#plan.places.get(node)!;
    const visits = this.#visits.get(place) ?? 0;
    if (visits >= place.budget) {
      const exit = exitOf(place);
      if (exit !== undefined && !spent.includes(node) && !(extras?.turn && exit === END)) {
        return this.#arrive(exit, { ...arrival, from: node, group: undefined, sees: undefined }, [
          ...spent,
          node,
        ]);
      }
      const message = `The node has run ${visits === 1 ? "once" : `${visits} times`}, which is its budget` +
        (extras?.turn ? ", and its tool results are unanswered" : "") +
        ". Raise max_iterations, or give it a way out with exit_to";
      return this.#block({ code: "budget", node, message });
    }
    this.#visits.set(place, visits + 1);
    const id = this.#agenda.nextId;
    const task: Task = {
      id,
      node,
      wave: arrival.depth,
      state: arrival.branch.state,
      sees: extras?.sees,
      merging: extras?.merging,
      afterFailure: arrival.afterFailure,
      turn: extras?.turn,
    };
    const overLimit = this.#maxSteps === undefined
      ? visits > 0 && this.#loopsTooLong(node, arrival)
      : id >= this.#maxSteps;
    this.#agenda.add(
      { task, arrival, overLimit },
      place.node.type.waitsForEarlier?.(place.node, this.#plan.graph) ?? false,
    );
    this.#joins?.count(node, 1);
  }

  /** A path longer than the graph has nodes has been round a loop, even one that only outputs make. */
  #loopsTooLong(node: string, { depth }: Arrival): boolean {
    const inLoop = depth >= this.#plan.places.size || topologyOf(this.#plan).regions.get(node)!.isLoop;
    return inLoop && ++this.#repeats > DEFAULT_LOOP_STEPS;
  }

  #block(failure: Failure & { readonly node: string }): void {
    this.#failures.push(failure);
    this.#joins?.count(failure.node, 1);
  }

  /** The run as it stands. Call it when no task is due or running, or with the reason why it was stopped. */
  outcome(stopped?: Failure): Run {
    const unfinished = this.#unfinished.toSorted((a, b) => a.id - b.id);
    const cut = unfinished.find(({ status }) => status === "stopped")?.node ?? this.#agenda.all()[0]?.task.node;
    let error = stopped && cut !== undefined ? { node: cut, ...stopped } : this.#failures[0];
    const branches = branchesOf(this.#root);
    let { state } = branches[0]!;
    try {
      state = fold(this.#plan.rules, branches).state;
    } catch (cause) {
      error ??= { code: "node", message: `The branches' last states could not be folded. ${messageOf(cause)}` };
    }
    const status = error ? "failed" : unfinished.length > 0 ? "paused" : "done";
    const { steps } = this.history;
    return {
      graph: this.#plan.graph.name,
      status,
      ...error && { error },
      inputs: this.inputs,
      state: state.toObject(),
      steps,
      unfinished,
      skipped: this.#skipped(status, unfinished),
      usage: totalUsage([...steps, ...unfinished]),
    };
  }

  #skipped(status: Run["status"], unfinished: readonly Step[]): SkippedNode[] {
    const ran = new Set(unfinished.map(({ node }) => node));
    const idle = [...this.#plan.places.keys()].filter((node) => !ran.has(node) && this.history.of(node).length === 0);
    if (status === "done" || idle.length === 0) return idle.map((node) => ({ node }));
    const { targets } = topologyOf(this.#plan);
    const seen = new Set<string>();
    const after = new Map<string, string>();
    for (const { node } of this.#failures) {
      for (const name of postOrder([node!], targets, seen)) after.set(name, node!);
    }
    const waiting = [...ran, ...this.#agenda.all().map(({ task }) => task.node)];
    const stillToRun = new Set(postOrder(waiting, targets, seen));
    return idle.flatMap((node) => {
      const blocker = after.get(node) ?? (this.#halted && stillToRun.has(node) ? this.#failures[0]!.node : undefined);
      if (blocker === node || (blocker === undefined && stillToRun.has(node))) return [];
      return [blocker === undefined ? { node } : { node, after: blocker }];
    });
  }
}

function nextTurn(turn: Turn | undefined, step: Step): Turn {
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
