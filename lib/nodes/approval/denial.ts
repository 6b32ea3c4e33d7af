/** Where a no leads. A node says it in its outcome's `denial`, and its step keeps that. */
import { ExplainedError, type Explanation, type ReasonParts } from "../../base/issues.ts";
import { END } from "../../base/types.ts";
import type { NodeOutcome } from "../../graph/context.ts";
import { conditionKind, type Edge } from "../../graph/edge.ts";
import type { Graph } from "../../graph/graph.ts";
import { type BaseSettings, withGuardFailed } from "../../graph/node.ts";
import type { Denial, Step, TakenRoute } from "../../graph/step.ts";
import type { NodeTraits } from "../../graph/traits.ts";

/** A gate's own route for a no: `next`, or else `default_next` unless a yes goes there (`denial.blocks`). */
export function routeDenial(
  { defaultNext }: BaseSettings,
  denial: Denial,
  next: NodeOutcome["next"],
): Pick<NodeOutcome, "next" | "denial"> {
  if (next) return { next, denial: next === denial.blocks ? { by: denial.by } : denial };
  return { next: denial.blocks && defaultNext !== denial.blocks ? defaultNext : null, denial };
}

/**
 * Completes an outcome: a guard's no gets both its forms, and a person's no to this node gets its route. A `nested` no becomes the
 * node's own, unless the node has dealt with it by a `denial` or a route of its own.
 */
export function withDenialRouted(given: NodeOutcome, settings: BaseSettings, nested: Denial | undefined): NodeOutcome {
  const inherits = nested && given.denial === undefined && !given.next && !given.again && given.error === undefined;
  const outcome = withGuardFailed(inherits ? { ...given, denial: nested } : given);
  if (nested || !isDeniedByPerson(outcome) || outcome.error !== undefined) return outcome;
  return { ...outcome, ...routeDenial(settings, outcome.denial!, outcome.next) };
}

/** The no that several nested ones amount to. A person's comes first. */
export function combinedDenial(denials: readonly NodeOutcome["denial"][]): Denial | undefined {
  const first = denials.find((denial) => denial?.by === "person") ?? denials.find(Boolean);
  return first ? { by: first.by } : undefined;
}

/** The no on which a branch of a finished run ended, if one did. */
export function unroutedDenial(graph: Graph, steps: readonly Step[]): Denial | undefined {
  const denied = steps.filter(({ denial }) => denial);
  if (denied.length === 0) return undefined;
  const lastWaves = new Map(steps.toSorted((a, b) => a.wave - b.wave).map(({ node, wave }) => [node, wave]));
  function leadsOn({ to, edge }: TakenRoute, { wave }: Step): boolean {
    const { parallel, condition, router } = graph.edges[edge ?? -1] ?? {};
    if (to === END || (parallel && !condition && !router)) return false;
    // A retry that finds its budget spent may end the branch too.
    const exit = graph.loops.get(to)?.exitTo ?? graph.nodes.get(to)?.settings.transitions.error;
    return exit !== END || lastWaves.get(to)! > wave;
  }
  const unrouted = denied.filter((step) => !step.next.some((route) => leadsOn(route, step)));
  return combinedDenial(unrouted.map(({ denial }) => denial));
}

/** The state fields that tell a step's no from a yes: its output, and what the node that said it wrote. */
export function fieldsShowingDenial(step: Step, type?: NodeTraits): string[] {
  const within = type?.deniedWhen ? [] : [...step.nested ?? [], ...step.runs?.flatMap(({ steps }) => steps) ?? []];
  const sources = within.filter(({ denial }) => denial);
  const written = sources.length > 0
    ? sources.flatMap((inner) => fieldsShowingDenial(inner))
    : step.deltas.flatMap((delta) => Object.keys(delta));
  return [`${step.node}_output`, ...written];
}

/** Whether a step or an outcome holds a person's no, after which nothing may try again. */
export function isDeniedByPerson({ denial }: Pick<NodeOutcome, "denial">): boolean {
  return denial?.by === "person";
}

/** Fails a step with a no. `context.runGraph` throws it for a graph that failed on a person's. */
export class DenialError extends ExplainedError {
  readonly denial: Denial;

  constructor(reason: ReasonParts | Explanation, denial: Denial = { by: "person" }) {
    super(reason);
    this.denial = denial;
  }
}

/** Whether an edge's condition is one that only a failure or a no meets. */
export function isForFailure(edge: Edge): boolean {
  return /^(error|guard_failed|denied)$/.test(conditionKind(edge)!);
}
