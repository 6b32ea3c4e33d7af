import { z } from "zod";
import type { Reason } from "../base/issues.ts";
import type { Awaitable, State } from "../base/types.ts";
import { oneOrMany, slot } from "../settings/slot.ts";
import type { NodeResult } from "./context.ts";
import { setting } from "./setting.ts";

/** Decides from a node's result, and the state after it, whether an edge is taken. */
export type ConditionFunction<S = State> = (result: NodeResult, state: S) => unknown;

/** When an edge is taken. The built-in kinds are saved as plain data. */
export type Condition<S = State> =
  | { readonly kind: "tool_called" | "no_tool_call" | "error" | "guard_failed" | "denied" }
  | { readonly kind: "output"; readonly key?: string; readonly value?: unknown }
  | { readonly kind: "state"; readonly fields: Readonly<Record<string, string>> }
  | { readonly kind: "confidence"; readonly minConfidence?: number }
  | ConditionFunction<S>;

/** Gives the state that an edge's target sees. The branch keeps the rest. */
export type StateFilter<S = State> = (state: S) => Awaitable<Partial<S>>;

/** A router's choice: a target, alone or with a filter for it. */
export type Route<S = State, Target = string> = Target | { readonly to: Target; readonly filter?: StateFilter<S> };

/** Picks one or more of an edge's declared targets. */
export type Router<S = State, Target = string> = (
  state: S,
  result: NodeResult,
) => Awaitable<Route<S, Target> | readonly Route<S, Target>[]>;

/** Gives the state that a join sees from the states of the branches that reached it, in edge order. */
export type Merge<S = State> = (states: S[]) => Awaitable<Partial<S>>;

/** A route from one node to the next. Of a node's edges, the first whose condition holds is taken. */
export interface Edge<S = State> {
  /** The source node. */
  readonly from: string;
  /** The target. Several targets run side by side, unless a router picks among them. */
  readonly to: string | readonly string[];
  /** Shown in pictures. */
  readonly label: string;
  /** Higher priorities are tried first, and ties in the order added. */
  readonly priority: number;
  /** When the edge is taken. `null` means always. */
  readonly condition: Condition<S> | null;
  /** Picks among the targets. */
  readonly router: Router<S> | null;
  /** Takes the edge whenever its condition holds, beside the first match among the others. */
  readonly parallel: boolean;
  /** A join of mode `all` waits for the sources of one group. */
  readonly group: string;
  /** Changes what the target sees. */
  readonly filter: StateFilter<S> | null;
}

/** A budget for a node that runs in a loop. */
export interface Loop {
  /** How often the node may run. */
  readonly maxIterations: number;
  /** Where to go when the budget is spent. */
  readonly exitTo: string | null;
}

/** How a node takes the branches that reach it. */
export interface Join<S = State> {
  /** `any` runs the node for each arrival. `all` waits for every source in an edge group. */
  readonly mode: "any" | "all";
  /** Replaces the default merge, which folds each branch's changes once. */
  readonly merge: Merge<S> | null;
  /** A merge for each edge group that needs its own. */
  readonly groupMerges: Readonly<Record<string, Merge<S>>>;
}

/** The group of an edge that names none. */
export const DEFAULT_GROUP = "all";

/** An edge's targets, or a graph's entries, as a list. */
export function listOf(names: string | readonly string[]): readonly string[] {
  return typeof names === "string" ? [names] : names;
}

/** The kind of an edge's condition, if it is a built-in one. */
export function conditionKind({ condition }: { readonly condition?: unknown }): string | undefined {
  return (condition as { kind?: string } | null | undefined)?.kind;
}

/** The value that an edge's condition requires of the state field `verdict`, if any. */
export function requiredVerdict({ condition }: Edge): string | undefined {
  const verdict = typeof condition === "object" && condition?.kind === "state" ? condition.fields?.verdict : undefined;
  return typeof verdict === "string" ? verdict : undefined;
}

export function edgeName({ from, to }: Pick<Edge, "from" | "to">, maxTargets?: number): string {
  return `${from} -> ${summarizeTargets(to, maxTargets)}`;
}

/** Lists only the first few, because an edge with very many targets may be named in very many messages. */
export function summarizeTargets(to: Edge["to"], maxTargets = 3): string {
  const names = Array.isArray(to) ? to : [to];
  return names.slice(0, maxTargets).join(", ") + (names.length > maxTargets ? ", ..." : "");
}

const CONDITION = z.union([
  z.object({
    kind: z.literal("output"),
    key: z.string().default("").describe("The key of the output to compare"),
    value: slot({ kind: "expected" }).default(true).describe("The value that it must equal"),
  }),
  z.object({
    kind: z.literal("state"),
    fields: z.record(z.string(), z.string()).describe("The word or number that each field must hold, in any case"),
  }),
  z.object({ kind: z.enum(["tool_called", "no_tool_call", "error", "guard_failed", "denied"]) }),
  z.object({
    kind: z.literal("confidence"),
    minConfidence: z.number().default(0).describe("The lowest confidence that passes"),
  }),
  setting.fn<ConditionFunction>("ConditionFunction"),
]);

export const EDGE: z.ZodType = z.object({
  from: setting.target().describe("The source node"),
  to: oneOrMany(z.array(setting.target()).min(1, "Name at least one target"))
    .describe("The target, or several to run side by side or for a router to pick from"),
  label: z.string().default("").describe("Shown in pictures"),
  priority: z.int().default(0).describe("Higher priorities are tried first"),
  condition: CONDITION.nullable().default(null).describe("When the edge is taken. Absent means always"),
  router: setting.fn<Router>("Router").nullable().default(null).describe("Picks among the targets"),
  parallel: z.boolean().default(false).describe("Takes the edge beside the first match among the others"),
  group: z.string().default(DEFAULT_GROUP).describe("A join of mode all waits for the sources of one group"),
  filter: setting.fn<StateFilter>("StateFilter").nullable().default(null).describe("Changes what the target sees"),
});

export const LOOP: z.ZodType = z.object({
  maxIterations: z.int().min(1).describe("How often the node may run"),
  exitTo: setting.target().nullable().default(null).describe("Where to go when the budget is spent"),
});

export const JOIN: z.ZodType = z.object({
  mode: z.enum(["any", "all"]).describe("Run for each arrival, or wait for every source in an edge group"),
  merge: setting.fn<Merge>("Merge").nullable().default(null).describe("Merges the branches' states"),
  groupMerges: z.record(z.string(), setting.fn<Merge>("Merge")).default({}).describe("A merge for each edge group"),
});

/** The keys of an edge that are the same in code and in files. */
type EdgeKeys = Pick<Edge, "from" | "to"> & Partial<Pick<Edge, "priority" | "parallel">> & {
  readonly condition?: unknown;
};

/** Finds the edges that come after one which always holds. It takes them one by one, as a graph is built or read. */
export class HiddenEdges {
  readonly #always = new Map<string, EdgeKeys>();

  /** Why this edge would never be taken, if an earlier one hides it. */
  add(edge: EdgeKeys): Reason | undefined {
    // After a failure the unconditional edges are skipped, so they hide no error edge.
    if (edge.parallel || conditionKind(edge) === "error") return undefined;
    const first = this.#always.get(edge.from);
    if (first === undefined) {
      if (!edge.condition) this.#always.set(edge.from, edge);
      return undefined;
    }
    const effect = edge.condition && !conditionKind(edge) ? "is tried only if the node fails" : "is never taken";
    const fix = edge.condition
      ? "Put this one before it"
      : "To run both, list both targets in one edge or mark this one parallel. To choose, give the first a condition";
    return [`The edge ${edgeName(edge)} ${effect}, because ${edgeName(first)} comes first and always holds`, fix];
  }

  /** As `add`, for edges in the order written. One with a priority is skipped, since its order is deliberate. */
  addUnranked(edge: EdgeKeys): Reason | undefined {
    return edge.priority ? undefined : this.add(edge);
  }
}
