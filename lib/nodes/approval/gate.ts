/** The wiring around a type that says yes or no: what stops a run from starting, and what `check` warns of. */
import type { ReasonParts } from "../../base/issues.ts";
import { snakeCase } from "../../base/mapping.ts";
import { END } from "../../base/types.ts";
import { conditionKind, type Edge, edgeName, listOf } from "../../graph/edge.ts";
import type { Gate, Warn } from "../../graph/traits.ts";
import type { WiredNode } from "../../graph/wiring.ts";
import { isForFailure } from "./denial.ts";

const PLAIN_WORDS = { yes: "a yes", no: "a no" };

/** Why a run must not start with the routes that leave this node, if it must not. */
export function routeProblem(node: WiredNode): ReasonParts | undefined {
  const { gate, checkRoutes } = node.type;
  const leadsBack = (target: string): boolean => node.wiring.leadsTo(target, node.name);
  const problem = checkRoutes?.(node.node, node.edges, leadsBack);
  return problem ? [problem] : gate && strayRoute(node, gate, leadsBack);
}

/**
 * Finds a route that only a no can take, although it looks meant for a yes. If a yes ends the branch, an edge from an
 * approval to a payment would pay on a denial. A route that leads back to a failed check is a retry, and is allowed.
 */
function strayRoute(node: WiredNode, gate: Gate, leadsBack: (target: string) => boolean): ReasonParts | undefined {
  const { settings, edges, type } = node;
  if (settings[gate.yes] !== END) return undefined;
  const open = edges.filter((edge) => !edge.parallel && !asksForNo(edge));
  const target = [settings.defaultNext ?? END, ...open.flatMap(({ to }) => listOf(to))]
    .find((to) => to !== END && to !== settings[gate.no] && (type.asksPerson || !leadsBack(to)));
  if (target === undefined) return undefined;
  const { words = PLAIN_WORDS } = gate;
  const [yes, no] = [snakeCase(gate.yes), snakeCase(gate.no)];
  const fate = settings[gate.no] === null ? `only ${words.no} would` : "nothing would";
  const subject = words.yes.replace(/^./, (first) => first.toUpperCase());
  return [
    `${subject} ends the branch, because ${yes} is ${END}, so ${fate} go on to ${target}`,
    `Name ${target} in ${yes} or ${no}, or set ${yes} to null to leave the choice to the edges`,
  ];
}

function asksForNo(edge: Edge): boolean {
  const { condition } = edge;
  return isForFailure(edge) ||
    (typeof condition === "object" && condition?.kind === "output" && condition.value === false);
}

/** Warns of edges that a gate's own settings leave unused, and of a no that leads nowhere. */
export function reviewGate(node: WiredNode, gate: Gate, warn: Warn): void {
  const { settings, edges } = node;
  const [onYes, onNo] = [settings[gate.yes], settings[gate.no]];
  edges.forEach((edge, place) => {
    // An edge that only repeats a setting does no harm.
    const isHarmless = edge.parallel || conditionKind(edge) === "error" || edge.to === onYes || edge.to === onNo;
    if (onYes === null || onNo === null || isHarmless) return;
    const [yes, no] = [snakeCase(gate.yes), snakeCase(gate.no)];
    const problem = `The edge ${edgeName(edge)} is never taken, because ${yes} and ${no} decide first`;
    warn("shadowed", node.pathOfEdge(place), [problem, "Name its target in one of them"]);
  });
  if (onNo !== null || edges.some((edge) => edge.router || (edge.condition && conditionKind(edge) !== "error"))) return;
  const fallback = settings.defaultNext ?? edges.find(({ condition }) => !condition)?.to;
  if (fallback !== undefined && onYes !== null && fallback !== onYes) return;
  const fix = `Set ${snakeCase(gate.no)}, to ${END} if the branch should end there`;
  warn("unrouted", node.path, [`Nothing routes ${(gate.words ?? PLAIN_WORDS).no}`, fix]);
}
