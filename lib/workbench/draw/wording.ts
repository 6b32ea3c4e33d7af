/** What a picture says about a node, and about each route that leaves it. */
import { Cursor } from "../../base/cursor.ts";
import { Placeholder } from "../../base/secrets/placeholder.ts";
import { END } from "../../base/types.ts";
import { isUnknownType } from "../../codec/stand_ins.ts";
import { encodeValue } from "../../codec/value_encoder.ts";
import { DIALECTS } from "../../dialects/all.ts";
import { type Condition, conditionKind, type Edge, listOf } from "../../graph/edge.ts";
import type { Family } from "../../graph/traits.ts";
import type { WiredNode, Wiring } from "../../graph/wiring.ts";
import { findSettings } from "../../settings/find.ts";
import type { ToolBinding } from "../../settings/tool.ts";
import { unroutedVerdicts, verdictsOf } from "../verdicts.ts";

export function familyOf({ type: { family, fields } }: WiredNode): Family {
  return family ?? (fields.list.some(({ shape }) => shape.kind === "model") ? "model" : "data");
}

export function graphName({ graph: { name } }: Wiring): string {
  return typeof name === "string" ? name : "graph";
}

const TOOL_KINDS = ["tool", "tools"] as const;

/** The node's name, and under it the type and the settings that shape the flow. */
export function wordsFor(node: WiredNode): { name: string; caption: string } {
  const { name, type, loop, join, node: { given } } = node;
  const { title = name, kind = type.type, tool, repeats, alwaysJoins } = type.caption?.(node as WiredNode<never>) ?? {};
  const limits = [given.maxIterations, loop?.maxIterations, repeats].filter((value) => typeof value === "number");
  const bindings = findSettings(type.fields, given, TOOL_KINDS).filter(({ path }) => path.length === 1);
  const tools = isUnknownType(type)
    ? [given.tools].flat().filter((name) => typeof name === "string")
    : bindings.flatMap(({ value }) => value as ToolBinding).map(({ name }) => name);
  const width = parallelTargets(routesFrom(node)).size;
  const caption = [
    title !== name && name.replace("_", " "),
    kind,
    tools.length > 1 ? `${tools.length} tools` : tools[0] ?? (typeof tool === "string" && tool),
    limits.length > 0 && `at most ${Math.min(...limits)}×`,
    join && !alwaysJoins && "waits for all",
    width > 1 && `starts ${width} at once`,
    Array.isArray(given.flags) && given.flags.includes("requires_human") && "needs approval",
  ];
  return { name: title, caption: caption.filter(Boolean).join(" · ") };
}

/** One route that leaves a node. */
export interface DrawnRoute {
  readonly to: string;
  readonly label: string;
  /** Whether a run may leave the node without taking it. */
  readonly conditional: boolean;
}

/** The nodes that always start side by side. It is empty where there are fewer than two. */
export function parallelTargets(routes: readonly DrawnRoute[]): ReadonlySet<string> {
  const always = new Set(routes.filter(({ to, conditional }) => !conditional && to !== END).map(({ to }) => to));
  return always.size > 1 ? always : new Set();
}

/** In the order in which a run tries them. */
export function routesFrom(node: WiredNode): DrawnRoute[] {
  const { edges, exit, settings: { defaultNext }, routing: { choices, otherwise, keepsEdges } } = node;
  const ways = choices.map(({ to, label }) => ({ to, label, conditional: true }));
  const add = (targets: string | readonly string[], label: string, conditional: boolean): void => {
    for (const to of listOf(targets)) ways.push({ to, label, conditional });
  };
  const unrouted = unroutedVerdicts(node);
  let hasBranches = ways.length > 0;
  /** Adds the route that a run takes when no choice and no condition applies. */
  const addFallback = (targets: string | readonly string[], label = ""): void => {
    if (unrouted?.length === 0 || otherwise === "never") return;
    const byVerdict = unrouted && unrouted.length < verdictsOf(node)!.length;
    add(targets, label || (!hasBranches ? "" : byVerdict ? unrouted.join(", ") : "otherwise"), hasBranches);
  };
  const chosen = new Set(choices.map(({ to }) => to));
  for (const edge of edges) {
    const conditional = Boolean(edge.condition || edge.router);
    if (conditional || edge.parallel) { for (const to of listOf(edge.to)) add(to, labelOf(edge, to), conditional); }
    else if (keepsEdges) add(listOf(edge.to).filter((to) => !chosen.has(to)), "", false);
    else addFallback(edge.to, labelOf(edge));
    hasBranches ||= conditional && !edge.parallel;
  }
  if (!edges.some(({ condition, parallel }) => !condition && !parallel)) {
    const kinds = new Set(edges.map((edge) => edge.condition ? conditionKind(edge) : "always"));
    const isCovered = kinds.has("always") || (kinds.has("tool_called") && kinds.has("no_tool_call"));
    if (defaultNext !== null) addFallback(defaultNext);
    else if (otherwise === "end" && !isCovered) addFallback(END);
  }
  if (exit !== undefined) add(exit, "budget spent", true);
  return ways;
}

function labelOf(edge: Edge, to?: string): string {
  const { label, condition, router } = edge;
  // These labels were made by lowering or by loopUntil, and say less than the condition does.
  const isGenerated = conditionKind(edge) === "state" || label === "exit_loop" ||
    DIALECTS.some(({ generatedLabel }) => generatedLabel?.test(String(label)));
  const own = typeof label === "string" && !isGenerated && label;
  const when = !own && condition && conditionLabel(condition);
  // The target comes first, since a long label is clipped.
  const pick = router && `${to === END ? "end" : to} = ${own || callLabel(router, "router")}`;
  const isFork = condition && !router && (edge.parallel || listOf(edge.to).length > 1);
  return [pick || own, when, isFork && "in parallel"].filter(Boolean).join(", ");
}

function conditionLabel(condition: Condition): string {
  if (typeof condition === "function" || condition instanceof Placeholder) return callLabel(condition, "condition");
  switch (condition.kind) {
    case "output": {
      const [key, value] = [printed(condition.key || '""'), condition.value];
      return typeof value === "boolean" ? `${value ? "" : "not "}${key}` : `${key} = ${printed(value)}`;
    }
    case "state":
      return Object.entries(condition.fields)
        .map(([field, value]) => field === "verdict" ? printed(value) : `${field} = ${printed(value)}`).join(", ");
    case "confidence":
      return `confidence ≥ ${printed(condition.minConfidence)}`;
    default:
      return printed(condition.kind).replaceAll("_", " ");
  }
}

/** A value as a file holds it. */
function printed(value: unknown): string {
  return typeof value === "string" ? value : JSON.stringify(encodeValue(value, new Cursor()));
}

function callLabel(code: unknown, unnamed: string): string {
  return `${typeof code === "function" && code.name || unnamed}()`;
}
