/** What a picture says about a node, and about each way on from it. */
import type { Path } from "../../base/issues.ts";
import { isMapping, type Mapping } from "../../base/mapping.ts";
import { END } from "../../base/types.ts";
import { splitReference } from "../../codec/references.ts";
import { approvalIn } from "../../dialects/stargraph/nodes/interrupt.ts";
import { listOf } from "../../graph/edge.ts";
import type { FlowEdge, FlowNode, Target } from "../flow.ts";
import { gateOf, unroutedVerdicts, verdictAt, verdictsOf } from "../verdicts.ts";

/** Nodes of one family share a colour. */
export type Family = "model" | "decision" | "person" | "tool" | "data";

const FAMILIES: readonly (readonly [Family, RegExp])[] = [
  ["person", /^(human|interrupt|human_input)$/],
  ["decision", /^(router|validate|guard|judge|classify|conditional|supervisor|autonomous)$/],
  ["tool", /^(tool|tool_call|mcp|code_action|code)$/],
  ["model", /^(prompt|llm|structured_output)$/],
];

export function familyOf(node: FlowNode): Family {
  for (let type = node.type; type; type = type.parent) {
    const name = type.type.slice(type.type.lastIndexOf(".") + 1);
    const family = FAMILIES.find(([, names]) => names.test(name));
    if (family) return family[0];
  }
  return node.fields.byKey.has("modelOverride") ? "model" : "data";
}

/** A chain's steps are named by number, so their titles say more. */
export function titleOf({ name, given: { type, description } }: FlowNode): string {
  return String(type).startsWith("chain.") && typeof description === "string" ? description : name;
}

/** The type, and the settings that shape the flow. */
export function captionOf(node: FlowNode): string {
  const { given, loop, join } = node;
  const budgets = [given.max_iterations, loop?.max_iterations, node.setting("max_loop_iterations")];
  const budget = Math.min(...budgets.filter((value) => typeof value === "number"));
  const tools = [given.tools ?? given.tool ?? given.tool_name ?? []].flat().filter((name) => typeof name === "string");
  return [
    titleOf(node) !== node.name && node.name.replace("_", " "),
    String(given.type).replace(/^(std|chain)\./, ""),
    tools.length > 1 ? `${tools.length} tools` : tools[0],
    budget < Infinity && `at most ${budget}×`,
    join?.mode === "all" && !String(given.type).startsWith("chain.") && "waits for all",
    [given.flags].flat().includes("requires_human") && "needs approval",
  ].filter(Boolean).join(" · ");
}

/** One way on from a node. */
export interface Way {
  readonly to: string;
  readonly label: string;
  /** Whether a run may leave the node without taking it. */
  readonly conditional: boolean;
}

/** In the order in which a run tries them. */
export function waysFrom(node: FlowNode): Way[] {
  const ways = choicesOf(node);
  const add = (targets: string | readonly string[], label: string, conditional: boolean): void => {
    for (const to of listOf(targets)) ways.push({ to, label, conditional });
  };
  const unrouted = unroutedVerdicts(node);
  let decides = ways.length > 0;
  const addRest = (targets: string | readonly string[], label = ""): void => {
    if (unrouted?.length === 0 || routesEveryAnswer(node)) return;
    const byVerdict = unrouted && unrouted.length < verdictsOf(node)!.length;
    add(targets, label || (!decides ? "" : byVerdict ? unrouted.join(", ") : "otherwise"), decides);
  };
  // A conditional step also has an edge to each of its branches, and to the steps that follow in any case.
  const branches = node.is("chain.conditional") ? new Set(ways.map(({ to }) => to)) : undefined;
  for (const edge of node.edges) {
    const conditional = Boolean(edge.condition || edge.router);
    if (conditional || edge.parallel) add(edge.to, labelOf(edge), conditional);
    else if (branches) add(listOf(edge.to).filter((to) => !branches.has(to)), "", false);
    else addRest(edge.to, labelOf(edge));
    decides ||= conditional && !edge.parallel;
  }
  const next = node.setting("default_next");
  if (!node.edges.some(({ condition, parallel }) => !condition && !parallel)) {
    if (typeof next === "string") addRest(next);
    else if (!alwaysChooses(node)) addRest(END);
  }
  const exit = exitOf(node);
  if (exit !== undefined) add(exit, "budget spent", true);
  return ways;
}

/** A gate that routes both answers has none left, nor has an approval that routes a yes, its verdicts and a denial. */
function routesEveryAnswer(node: FlowNode): boolean {
  const gate = gateOf(node);
  if (gate) return [gate.yes, gate.no, "on_timeout"].every((key) => node.setting(key) !== null);
  if (!node.is("std.interrupt") || node.setting("expects") !== "approval") return false;
  const routed = node.edges.flatMap((edge) => verdictAt(edge) ?? []);
  const tests = (key: string): boolean => node.edges.some(({ condition }) => condition?.key === key);
  return tests("denied") && (node.setting("on_timeout") === "fail" || tests("timed_out")) && routed.some(approvalIn) &&
    [node.setting("verdicts")].flat().every((verdict) => routed.includes(verdict as string));
}

/** Where a run goes when the node's budget is spent. */
export function exitOf(node: FlowNode): string | undefined {
  return node.loop?.exit_to ?? node.targets.find(isBudgetExit)?.to;
}

function isBudgetExit({ setting }: Target): boolean {
  return setting[0] === "transitions" && setting[1] === "error";
}

/** The routes that the node picks by itself. A retry passes on those of the node that it wraps. */
function choicesOf(node: FlowNode): Way[] {
  const own = node.targets.filter((target) => target.setting[0] !== "default_next" && !isBudgetExit(target));
  return [
    ...own.map(({ to, setting }) => ({ to, label: choiceAt(node, setting), conditional: true })),
    ...node.is("retry") ? node.nested.flatMap(choicesOf) : [],
  ];
}

const SETTING_LABELS = new Map([["loop_back_to", "loop"], ["default_step", "otherwise"]]);

/** A route is known by its key, or by the condition beside it in a list of branches. */
function choiceAt({ given }: FlowNode, setting: Path): string {
  const key = String(setting.findLast((key) => typeof key === "string"));
  if (setting.length === 1) return SETTING_LABELS.get(key) ?? key.replace(/^on_/, "");
  const [list, index] = setting;
  const branch = typeof index === "number" ? (given[list!] as Mapping[] | undefined)?.[index] : undefined;
  return typeof branch?.condition === "string" ? branch.condition : key;
}

/** Whether the declared ways cover every outcome, so that the branch never just ends. */
function alwaysChooses(node: FlowNode): boolean {
  const gate = gateOf(node);
  const kinds = new Set(node.edges.map(({ condition }) => condition ? condition.kind : "always"));
  if (kinds.has("always") || (kinds.has("tool_called") && kinds.has("no_tool_call"))) return true;
  if (gate) return node.setting(gate.yes) !== null && (node.setting(gate.no) !== null || kinds.has("guard_failed"));
  if (node.is("retry")) return node.nested.some(alwaysChooses);
  // A prompt with two transitions or more is asked until it names one.
  return choicesOf(node).length >= (node.is("router") ? 1 : node.is("prompt") ? 2 : Infinity);
}

function labelOf({ label, condition, router }: FlowEdge): string {
  // These labels were made by lowering or by loopUntil, and say less than the condition does.
  const isGenerated = condition?.kind === "state" || /^r-/.test(String(label)) || label === "exit_loop";
  if (typeof label === "string" && !isGenerated) return label;
  return [condition && conditionOf(condition), router && callOf(router, "router")].filter(Boolean).join(", ");
}

function conditionOf(condition: Mapping): string {
  switch (condition.kind) {
    case undefined:
      return callOf(condition.ref, "condition");
    case "output": {
      const { key = '""', value = true } = condition;
      return typeof value === "boolean" ? `${value ? "" : "not "}${shown(key)}` : `${shown(key)} = ${shown(value)}`;
    }
    case "state":
      return Object.entries(condition.fields ?? {})
        .map(([field, value]) => field === "verdict" ? shown(value) : `${field} = ${shown(value)}`).join(", ");
    case "confidence":
      return `confidence ≥ ${shown(condition.min_confidence ?? 0)}`;
    default:
      return shown(condition.kind).replaceAll("_", " ");
  }
}

function shown(value: unknown): string {
  return typeof value === "string" ? value : JSON.stringify(value);
}

/** A function by its export, or by the name that its saved code gives. */
function callOf(stored: unknown, unnamed: string): string {
  const code = isMapping(stored) && isMapping(stored.$code) ? stored.$code : {};
  const name = typeof stored === "string"
    ? splitReference(stored)?.[1]
    : code.name ?? /^(?:async )?function (\w+)/.exec(String(code.source))?.[1];
  return `${typeof name === "string" && name !== "" ? name : unnamed}()`;
}
