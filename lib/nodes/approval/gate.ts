/** The types that say yes or no, and the wiring that would send only their no where a yes was meant to go. */
import type { Mapping } from "../../base/mapping.ts";
import { END } from "../../base/types.ts";
import { listOf } from "../../graph/edge.ts";
import type { NodeTypeInfo } from "../../graph/node.ts";

/** A type that says yes or no, with the settings that route each as files spell them. */
export interface Gate {
  readonly yes: string;
  readonly no: string;
  /** Its yes, in words. */
  readonly consent: string;
  /** Its no, in words. */
  readonly refusal: string;
}

export const GATES: Readonly<Record<"validate" | "guard" | "human", Gate>> = {
  validate: { yes: "on_pass", no: "on_fail", consent: "A passing answer", refusal: "a failing answer" },
  guard: { yes: "on_pass", no: "on_fail", consent: "A passed check", refusal: "a failed check" },
  human: { yes: "on_approve", no: "on_deny", consent: "An approval", refusal: "a denial" },
};

/** The keys of an edge that are the same in code and in files. */
interface Route {
  readonly to: string | readonly string[];
  readonly condition?: unknown;
  readonly parallel?: boolean;
}

/**
 * A yes ends the branch by default, as in Promptise's files. So an edge from an approval to a payment would pay on a
 * denial alone. Says so, if a gate has such a route. One that brings a failed check round again is a retry.
 */
export function strayRoute(
  gate: Gate,
  setting: (key: string) => unknown,
  edges: readonly Route[],
  leadsBack: (target: string) => boolean,
): string | undefined {
  if (setting(gate.yes) !== END) return undefined;
  const onNo = setting(gate.no);
  const open = edges.filter((edge) => !edge.parallel && !asksForNo(edge.condition as Mapping | undefined));
  const target = [setting("default_next") ?? END, ...open.flatMap(({ to }) => listOf(to))]
    .find((to) => to !== END && to !== onNo && !(gate !== GATES.human && leadsBack(to as string)));
  if (target === undefined) return undefined;
  const { yes, no } = gate;
  const fate = onNo === null ? `only ${gate.refusal} would` : "nothing would";
  return `${gate.consent} ends the branch, because ${yes} is ${END}, so ${fate} go on to ${target}. ` +
    `Name ${target} in ${yes} or ${no}, or set ${yes} to null to leave the choice to the edges`;
}

function asksForNo(condition: Mapping | undefined): boolean {
  return condition?.kind === "error" || condition?.kind === "guard_failed" ||
    (condition?.kind === "output" && condition.value === false);
}

/** A gate's `checkRoutes`. */
export function routesOf(gate: Gate): NonNullable<NodeTypeInfo["checkRoutes"]> {
  return ({ type, settings }, edges, leadsBack) =>
    strayRoute(gate, (key) => settings[type.fields.byFileKey.get(key)!.key], edges, leadsBack);
}
