/** What happens before and after a run's steps. Every driver of the scheduler shares it. */
import { deepClone, frozen } from "../base/frozen.ts";
import { byOption, issueOf, messageOf, refusal, refuseMisspelt, throwIfAny } from "../base/issues.ts";
import { asMapping, isDeepEqual, isRecord } from "../base/mapping.ts";
import { redact, restore } from "../base/secrets/redact.ts";
import { blotGuesses, scannerOf } from "../base/secrets/scanner.ts";
import type { State } from "../base/types.ts";
import { DIALECTS } from "../dialects/all.ts";
import { Component } from "../graph/component.ts";
import { Graph, graphOf, origins, partsOf, withOrigin } from "../graph/graph.ts";
import { GRAPH_FIELDS } from "../graph/graph_settings.ts";
import { buildNodeSettings, GraphNode } from "../graph/node.ts";
import { checkParts } from "../graph/rules.ts";
import type { Snapshot } from "../graph/snapshot.ts";
import type { Run, Step } from "../graph/step.ts";
import { modeProblem, Wiring } from "../graph/wiring.ts";
import { routeProblem } from "../nodes/approval/gate.ts";
import { Filler } from "../settings/fill.ts";
import { withId } from "./frame.ts";
import { LIMIT_NAMES } from "./limits.ts";
import type { ExecutionOptions, ResumeOptions, RunResult } from "./options.ts";
import { outlineGraph } from "./outline.ts";
import { Plan } from "./plan.ts";
import { openQuestions, withAnswers, withQuestionIds } from "./questions.ts";
import { Scheduler, type SchedulerStart } from "./scheduler.ts";
import { checkInputNames, initialOf } from "./state/start.ts";
import { fitToGraph } from "./versions/fit.ts";
import { checkState } from "./versions/replayed.ts";

/** A graph that is ready for any number of runs. */
export interface Program {
  /** The graph as it was given, placeholders and all. */
  readonly source: Graph;
  readonly plan: Plan;
  /** Every secret that the graph holds or the caller gave, by name. */
  readonly secrets: ReadonlyMap<string, string>;
}

/** Throws all that would stop a run: an unfilled placeholder, a value of the wrong type, a missing target. */
export function prepareProgram(source: Graph, options: ExecutionOptions): Program {
  if (!(source instanceof Graph)) throw refusal("invalid_value", [], "Expected a Graph to run");
  checkLimits(options);
  const filler = new Filler(options, [], filled);
  const graph = filledGraph(source, filler);
  throwIfAny(filler.issues);
  const { secrets } = filler;
  for (const [name, value] of Object.entries(options.secrets ?? {})) if (value) secrets.set(name, value);
  return { source, plan: new Plan(graph), secrets };
}

/** `timedOut` is here so that it is not taken for `timeout`. */
const GUARDED_OPTIONS = [...LIMIT_NAMES, "secrets", "timedOut"];

export function checkLimits(options: ExecutionOptions): void {
  refuseMisspelt(options, GUARDED_OPTIONS);
  for (const key of LIMIT_NAMES) {
    const value = options[key];
    const least = key === "maxModelCalls" || key === "maxTokens" ? 0 : 1;
    if (value === undefined || (typeof value === "number" && (key === "timeout" ? value > 0 : value >= least))) {
      continue;
    }
    throw refusal(
      "invalid_value",
      [key],
      key === "timeout" ? "Give seconds above 0" : `Give a number from ${least} up`,
    );
  }
}

export interface ProgramStart extends Omit<SchedulerStart, "state"> {
  /** The fields that a thread carries into a new run. */
  readonly remembered?: State | undefined;
  /** Set if `earlier` never came to a stop, so that its steps alone tell its state. */
  readonly trustsSteps?: boolean | undefined;
}

/** A scheduler at the start of a run, or where an earlier one left off. Throws if an input does not fit its field. */
export async function createScheduler(
  { plan, secrets }: Program,
  start: ProgramStart,
): Promise<Scheduler> {
  if (!isRecord(start.inputs)) {
    throw refusal("invalid_value", ["inputs"], "Give the inputs as an object of state fields");
  }
  checkInputNames(plan.rules, start.inputs);
  const { earlier } = start;
  const inputs = frozen(asMapping(start.inputs));
  let initial: State | undefined, state: Snapshot;
  try {
    initial = earlier || start.carried
      ? frozen((earlier ?? start.carried)!.initial)
      : await initialOf(plan.rules, inputs, start.remembered);
    state = plan.rules.initialState(initial ? { ...inputs, ...initial } : inputs);
  } catch (error) {
    throw refusal("invalid_value", ["inputs"], scannerOf(secrets).hide(messageOf(error)));
  }
  const { questionIds, upgrades } = (earlier ?? {}) as Partial<RunResult>;
  const carried = { ...initial && { initial }, ...questionIds && { questionIds }, ...upgrades && { upgrades } };
  const scheduler = new Scheduler(plan, { ...start, inputs, state, carried });
  if (earlier) checkState(earlier, scheduler, start.trustsSteps);
  return scheduler;
}

/** A run as callers get it: with its open questions, and without secrets. */
export function resultOf(
  program: Program,
  given: Run,
  facts: Pick<RunResult, "thread" | "startedAt" | "durationMs"> & { readonly id?: string },
): RunResult {
  const run = given.status === "done" ? given : withQuestionIds(given);
  const result: RunResult = withId({
    ...run,
    state: deepClone(run.state),
    questions: run.status === "done" ? [] : openQuestions(run),
    ...facts,
    ...run.status !== "done" && { outline: outlineGraph(program.source) },
  });
  const { value, names } = redact(result, scannerOf(program.secrets));
  return withSafeErrors(names ? { ...value, redacted: names } : value);
}

/** Errors get logged, so they lose whatever looks like a secret. Data loses it only on saving, as the caller needs it. */
export function withSafeErrors<R extends Run>(result: R): R {
  const { error, steps } = result;
  if (!error && !steps.some((step) => step.error)) return result;
  return { ...result, steps: steps.map(withSafeError), ...error && { error: blotGuesses(error) } };
}

export function withSafeError(step: Step): Step {
  const { error, errorParts } = step;
  return error === undefined ? step : { ...step, ...blotGuesses({ error, ...errorParts && { errorParts } }) };
}

/** A result with its secrets put back. */
export function runOf(program: Program, result: RunResult<unknown>, purpose: "resume" | "replay"): RunResult {
  if (!Array.isArray(result?.steps)) throw refusal("invalid_value", [], `Expected the result of a run to ${purpose}`);
  if (!result.summary) return unredact(program, result as RunResult, result.redacted);
  const problem = `A summary lacks what it takes to ${purpose} a run`;
  throw refusal("invalid_value", ["summary"], [problem, "Use the full result"]);
}

/** The run that a scheduler goes on from, with its secrets and the answers that came at `now` in place. */
export function prepareResume(
  program: Program,
  result: RunResult<unknown>,
  options: ResumeOptions,
  now: number = Date.now(),
): RunResult {
  const { outline, ...run } = runOf(program, result, "resume");
  if (!outline) throw refusal("invalid_value", ["status"], "The run is done, so there is nothing to resume");
  return withAnswers(fitToGraph(run, outline, program, options.upgrade === true ? now : undefined), options, now);
}

/** Undoes a redaction that took these secrets out. */
export function unredact<T>(program: Program, value: T, redacted: readonly string[] | undefined): T {
  if (!redacted) return value;
  throwIfAny(
    redacted.filter((name) => !program.secrets.has(name)).map((name) => {
      const fix = `Pass secrets: { ${JSON.stringify(name)}: ... }`;
      return issueOf("missing_value", ["secrets"], [`The run used the secret ${name}`, fix, byOption("secrets", name)]);
    }),
  );
  return restore(value, redacted.map((name) => [name, program.secrets.get(name)!]));
}

function filled(value: unknown, filler: Filler): unknown {
  if (value instanceof Graph) return filledGraph(value, filler);
  if (value instanceof GraphNode) {
    return new GraphNode(value.name, value.type, buildNodeSettings(filler, value.type, value.given));
  }
  const component = value as Component;
  const given = filler.given(component.type.fields, component.given);
  // An untouched component keeps its instance from run to run.
  return isDeepEqual(given, component.given) ? component : new Component(component.type, given);
}

/** A copy of the graph with every placeholder filled. */
function filledGraph(graph: Graph, filler: Filler): Graph {
  const known = filler.issues.length;
  const parts = filler.within(graph.nodes, () => filler.given(GRAPH_FIELDS, partsOf(graph)));
  checkParts(parts, filler);
  for (const { cannotRun } of DIALECTS) {
    for (const [path, reason] of cannotRun?.(graph) ?? []) filler.fail("unsupported", reason, ...path);
  }
  const unwired = modeProblem(graph);
  if (unwired) filler.fail("unrouted", unwired, "nodes");
  if ([...graph.nodes.values()].some(({ type }) => type.gate || type.checkRoutes)) {
    for (const node of new Wiring(graph).nodes.values()) {
      const problem = routeProblem(node);
      if (problem) filler.fail("unrouted", problem, ...node.path);
    }
  }
  return filler.issues.length === known ? withOrigin(graphOf(parts), origins.get(graph)) : graph;
}
