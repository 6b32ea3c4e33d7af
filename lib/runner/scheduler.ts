/**
 * Decides what runs next. It does no input or output, reads no clock and never waits: the same inputs and
 * finished steps, in the same order, always give the same tasks. So that list is all the state that a run has
 * to keep, and giving it to a new scheduler continues the run anywhere. Another order of the same steps changes
 * the tasks' ids, and nothing else.
 *
 * @module
 */
import { frozen, NONE } from "../base/frozen.ts";
import { messageOf, refusal } from "../base/issues.ts";
import { ownValue } from "../base/mapping.ts";
import { END, type State } from "../base/types.ts";
import { ORDERING } from "../dialects/all.ts";
import { hasFlag } from "../graph/flags.ts";
import type { Snapshot } from "../graph/snapshot.ts";
import type { Failure, Run, Step } from "../graph/step.ts";
import type { WiredNode } from "../graph/wiring.ts";
import { MAX_ROUNDS } from "../nodes/flagged.ts";
import type { StepOrder } from "../nodes/ordered.ts";
import type { Arrival, Joining, Opening } from "./arrival.ts";
import { afterDenial, changeOf, lanesFor, waysOf } from "./departure.ts";
import { Growth, type StepLimits, wasAnswered } from "./growth.ts";
import { History, isUnfinished, nextTurn } from "./history.ts";
import { Joins } from "./joins.ts";
import { LegacyJoins } from "./joins_legacy.ts";
import { forkLane, type Lane, rootLane } from "./lanes.ts";
import { type Failed, type InLane, outcomeOf } from "./outcome.ts";
import type { Plan } from "./plan.ts";
import { type Task, TaskQueue } from "./queue.ts";
import { type Branch, extended, filtered, firstBranch, fold, foldFiltered, visitOf } from "./state/branch.ts";
import { exitOf } from "./topology.ts";

/** How many tasks may be made that cannot start, for being past the limit of steps. */
const MAX_SURPLUS_TASKS = 100_000;

type Extras = Partial<Pick<Task, "sees" | "merging" | "turn">>;

interface Due {
  readonly task: Task;
  readonly arrival: Arrival;
}

export interface SchedulerStart extends StepLimits {
  /** Frozen. */
  readonly inputs: State;
  /** The state that the inputs give. */
  readonly state: Snapshot;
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
  readonly #start: SchedulerStart;
  readonly #growth: Growth;
  readonly #joins: Joining | undefined;
  /** Set in place of the joins if the graph's dialect orders its steps. Each node then has one lane. */
  readonly #ordered: { readonly order: StepOrder<Branch>; readonly lanes: Map<string, Lane> } | undefined;
  readonly #root: Lane = rootLane();
  readonly #queue = new TaskQueue<Due>();
  readonly #unfinished: InLane<Step>[] = [];
  readonly #failures: Failed[] = [];
  /** By id, the steps of the run that this one goes on from. */
  readonly #earlier: Step[] = [];
  /** In a run that release 0.1.0 began, the nodes that have been due. */
  readonly #legacyVisits: Set<string> | undefined;
  /** How many lanes have a branch. */
  #branches: number;
  #halted = false;

  constructor(plan: Plan, start: SchedulerStart) {
    const { inputs, state, earlier } = this.#start = start;
    this.plan = plan;
    this.inputs = inputs;
    this.#growth = new Growth(plan, start);
    // Frozen in one call, so that steps which share an object still do.
    const steps = earlier ? frozen([...earlier.steps, ...earlier.unfinished]) : NONE;
    for (const step of steps) this.#earlier[step.id] = step;
    if (steps.some(({ legacy }) => legacy)) this.#legacyVisits = new Set();

    const branch = firstBranch(state);
    const order = this.#legacyVisits ? undefined : ORDERING?.orderOf<Branch>(plan.wiring.graph);
    const names = order ? [...plan.nodes.keys()] : plan.entries;
    const lanes = forkLane(this.#root, this.#branches = names.length, branch);
    if (order) this.#ordered = { order, lanes: new Map(names.map((name, index) => [name, lanes[index]!])) };
    else if (plan.graph.joins.size > 0) this.#joins = this.#newJoins();
    (order?.first ?? plan.entries).forEach((entry, index) => {
      this.#admit(entry, this.#newArrival(this.#ordered?.lanes.get(entry) ?? lanes[index]!, branch, 0, 0));
    });

    steps.forEach((step, index) => {
      try {
        if (step.next.length > 0) this.finish(step);
      } catch (error) {
        const problem = `This step of ${step.node} does not fit the graph, so the run cannot go on`;
        throw refusal("invalid_value", ["steps", index], `${problem}: ${messageOf(error)}`);
      }
    });
  }

  get initial(): State | undefined {
    return this.#start.carried?.initial;
  }

  #newJoins(): Joining {
    const { plan } = this;
    const open = (opening: Opening): void => this.#open(opening);
    const visits = this.#legacyVisits;
    if (!visits) return new Joins(plan.topology, open);
    const run = { graph: plan.graph, stepsOf: this.history.of };
    const joinSize = (node: string): number | undefined => ORDERING?.legacyJoinSize(node, run, !visits.has(node));
    return new LegacyJoins(plan, { open, joinSize, wasNext: (node) => this.#wasNext(node) });
  }

  #wasNext(node: string): boolean | undefined {
    const step = this.#earlier[this.#queue.nextId];
    return step?.legacy && step.node === node;
  }

  #newArrival(lane: Lane, branch: Branch, wave: number, unattended: number): Arrival {
    return {
      from: undefined,
      group: undefined,
      copy: undefined,
      isEmpty: false,
      lane,
      branch,
      sees: undefined,
      afterFailure: false,
      wave,
      unattended,
      turnSteps: 0,
      rounds: this.#joins?.start ?? NONE,
    };
  }

  /** The next task to execute, if one is due. Each is given once. */
  take(): Task | undefined {
    if (this.#halted) return undefined;
    for (let due = this.#queue.take(); due; due = this.#queue.take()) {
      if (due.task.id < this.#growth.ceiling) return due.task;
      this.#failures.push({ value: this.#growth.failureAt(due.task.node), lane: undefined });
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
    const { lane, branch } = due.arrival;
    this.#queue.remove(due.task, !isUnfinished(step));
    if (isUnfinished(step)) return void this.#unfinished.push({ value: step, lane });
    this.history.add(step);
    const wired = this.plan.nodes.get(step.node)!;
    if (step.next.length === 0) {
      // The joins still count the task, so those after it wait for a resumed run.
      const { errorCode: code = "node", node, error: message = "", errorParts } = step;
      this.#failures.push({ value: { code, node, message, ...errorParts }, lane, step });
      this.#halted ||= this.plan.graph.settings.failFast || hasFlag(wired, "critical");
      return;
    }
    const change = changeOf(step, wired, due.arrival, this.#start.nested !== undefined);
    lane.branch = extended(branch, change, state ?? this.plan.rules.apply(branch.state, step), this.#branches === 1);
    // No further task could start, and a file's forks could make any number of them.
    if (this.#queue.nextId > Math.max(this.#growth.ceiling, this.#earlier.length) + MAX_SURPLUS_TASKS) return;
    const unattended = wasAnswered(step) ? 0 : due.arrival.unattended + 1;
    if (!this.#ordered) return this.#advance(due, step, unattended);
    for (const { node, wave, after } of this.#ordered.order.finish(step, lane.branch)) {
      const arrival = this.#newArrival(this.#ordered.lanes.get(node)!, fold(this.plan.rules, after), wave, unattended);
      this.#admit(node, arrival);
    }
  }

  /** Sends a branch along each route that its step took. */
  #advance({ task, arrival }: Due, step: Step, unattended: number): void {
    const { plan } = this;
    const { node, again } = step;
    const branch = arrival.lane.branch!;
    const isLegacy = this.#legacyVisits !== undefined;
    const ways = waysOf(plan, step, arrival, isLegacy);
    let { rounds } = arrival;
    try {
      const departure = { hasCopies: ways.some(({ copy }) => copy !== arrival.copy), isLone: this.#branches === 1 };
      if (this.#joins && !again) rounds = this.#joins.depart(node, arrival, step.next, departure);
    } catch (error) {
      return void this.#failures.push({
        value: { code: "routing", node, message: messageOf(error) },
        lane: arrival.lane,
      });
    }
    if (ways.length > 1) this.#growth.fork();
    let lanes = ways.length > 1 ? forkLane(arrival.lane, ways.length, branch) : undefined;
    if (lanes && !isLegacy) lanes = lanesFor(plan, node, ways, lanes);
    this.#branches += ways.length - 1;
    for (let index = 0; index < ways.length; index++) {
      const { to, from, group, copy, isEmpty, sees, followsDenial } = ways[index]!;
      const onward: Arrival = {
        from,
        group,
        copy,
        isEmpty,
        lane: lanes ? lanes[index]! : arrival.lane,
        branch: followsDenial ? afterDenial(branch, step) : branch,
        sees,
        afterFailure: step.status === "failed",
        wave: arrival.wave + 1,
        unattended,
        turnSteps: again ? arrival.turnSteps + 1 : 0,
        rounds,
      };
      if (!again) this.#arrive(to, onward);
      else {this.#admit(to, onward, {
          sees: task.sees && plan.rules.apply(task.sees, step),
          turn: nextTurn(task.turn, step),
        });}
    }
    this.#joins?.finish(step, arrival, rounds);
  }

  #arrive(node: string, arrival: Arrival, spent?: readonly string[]): void {
    if (node === END || this.#joins?.arrive(node, arrival)) return;
    this.#admit(node, arrival, arrival.sees && { sees: filtered(arrival.branch.state, arrival.sees) }, spent);
  }

  #open({ barrier: { node, group }, arrivals, wave }: Opening): void {
    const { rules, nodes } = this.plan;
    const join = nodes.get(node)!.join!;
    const { lane, from, rounds } = arrivals[0]!;
    let branch: Branch;
    let sees: Snapshot | undefined;
    try {
      branch = fold(rules, arrivals.map(({ branch }) => branch));
      sees = arrivals.some(({ sees }) => sees) ? foldFiltered(rules, arrivals) : undefined;
    } catch (error) {
      const message = `The branches could not be joined. ${messageOf(error)}`;
      return this.#block(arrivals[0]!, { code: "node", node, message });
    }
    const merge = ownValue(join.groupMerges, group) ?? join.merge;
    const states = merge &&
      arrivals.flatMap(({ branch, sees, isEmpty }) => isEmpty ? NONE : filtered(branch.state, sees));
    let [afterFailure, unattended] = [false, Infinity];
    for (const arrival of arrivals) {
      arrival.lane.branch = undefined;
      afterFailure ||= arrival.afterFailure;
      wave = Math.max(wave, arrival.wave);
      unattended = Math.min(unattended, arrival.unattended);
    }
    lane.branch = branch;
    this.#branches -= arrivals.length - 1;
    const joined = Object.assign(this.#newArrival(lane, branch, wave, unattended), { from, afterFailure, rounds });
    this.#admit(node, joined, { sees, merging: states ? { merge, states } : undefined });
  }

  /** Makes a task, unless the node's budget is spent. `spent` lists the spent nodes whose exits led here. */
  #admit(node: string, arrival: Arrival, extras?: Extras, spent: readonly string[] = NONE): void {
    const wired = this.plan.nodes.get(node)!;
    const visit = visitOf(arrival.branch, node);
    if (this.#isSpent(wired, visit?.count ?? 0, arrival)) return this.#leaveSpent(wired, arrival, extras, spent);
    const id = this.#queue.nextId;
    const earlier = this.#earlier[id];
    const task: Task = {
      id,
      node,
      wave: arrival.wave,
      state: arrival.branch.state,
      sees: extras?.sees,
      merging: extras?.merging,
      afterFailure: arrival.afterFailure,
      turn: extras?.turn,
      cached: visit?.steps ?? NONE,
      earlier: earlier?.next.length === 0 ? earlier : undefined,
    };
    if (!earlier) this.#growth.add(id, node, arrival);
    this.#legacyVisits?.add(node);
    this.#queue.add({ task, arrival }, wired.type.waitsForEarlier?.(wired.node, this.plan.graph) ?? false);
    this.#joins?.hold(node, arrival);
  }

  #isSpent({ name, budget, settings }: WiredNode, visits: number, { turnSteps }: Arrival): boolean {
    // Release 0.1.0 counted over the whole run, and had a default. Its steps show what came of that.
    const wasNext = this.#legacyVisits?.has(name) ? this.#wasNext(name) : undefined;
    if (wasNext !== undefined) return !wasNext;
    if (budget < Infinity) return visits >= budget;
    return turnSteps >= MAX_ROUNDS && settings.maxIterations === undefined && !this.#growth.isBounded;
  }

  #leaveSpent(wired: WiredNode, arrival: Arrival, extras: Extras | undefined, spent: readonly string[]): void {
    const { name: node, budget } = wired;
    const exit = exitOf(wired);
    if (exit !== undefined && !spent.includes(node) && !(extras?.turn && exit === END)) {
      const rounds = this.#joins?.depart(node, arrival, [{ to: exit }], { hasCopies: false, isLone: true }) ?? NONE;
      const onward = { ...arrival, from: node, group: undefined, sees: undefined, turnSteps: 0, rounds };
      return this.#arrive(exit, onward, [...spent, node]);
    }
    const problem = budget === Infinity && extras?.turn
      ? `The node still called tools after ${arrival.turnSteps} rounds`
      : `The node has run ${
        budget === 1 ? "once, which is" : budget < Infinity ? `${budget} times, which is` : "through"
      } its budget` +
        (extras?.turn ? ", and its tool results are unanswered" : "");
    const message = `${problem}. Raise max_iterations, or give it a way out with exit_to`;
    // The step keeps its id, so that those of other branches keep theirs once the budget is raised.
    if (!this.#legacyVisits) this.#queue.skip();
    this.#block(arrival, { code: "budget", node, message });
  }

  /** Fails a branch before its next step. The joins count it as unfinished, so those after it stay shut. */
  #block(arrival: Arrival, failure: Failure & { readonly node: string }): void {
    this.#failures.push({ value: failure, lane: arrival.lane });
    this.#joins?.hold(failure.node, arrival);
  }

  /** The run as it stands. Call it when no task is due or running, or with the reason why it was stopped. */
  outcome(stopped?: Failure): Run {
    const { plan, inputs, history } = this;
    return {
      ...outcomeOf({
        plan,
        inputs,
        history,
        root: this.#root,
        unfinished: this.#unfinished,
        failures: this.#failures,
        pending: this.#queue.pending(),
        isHalted: this.#halted,
        inFoldOrder: this.#start.nested !== undefined,
        stopped,
      }),
      ...this.#start.carried,
    };
  }
}
