/** Wiring that loads and runs, but most likely not as its author meant. */
import { formatPath, hintFor, type Issue, type IssueCode, issueOf, type Path, type Reason } from "../base/issues.ts";
import type { Mapping } from "../base/mapping.ts";
import { reachedFrom, reachTest } from "../base/reach.ts";
import { END } from "../base/types.ts";
import { foldWords } from "../base/verdict.ts";
import { edgeName, someTargets } from "../graph/hidden_edges.ts";
import { ERROR_NODE } from "../graph/targets.ts";
import { strayRoute } from "../nodes/approval/gate.ts";
import { knownFields, misspeltFields } from "./fields.ts";
import { entriesOf, type Flow, type FlowEdge, type FlowNode, isPool, namedTargets } from "./flow.ts";
import { gateOf, unroutedVerdicts, verdictAt, verdictsOf } from "./verdicts.ts";

type Warn = (code: IssueCode, path: Path, reason: Reason) => void;

interface Habits {
  /** Whether an edge with no condition and no label comes from the order of the nodes, and not from a choice. */
  readonly fallsThrough: boolean;
  /** Whether any edge of the graph asks for a verdict. */
  readonly routesVerdicts: boolean;
}

export function wiringWarnings(flow: Flow, fallsThrough: boolean): Issue[] {
  const warnings: Issue[] = [];
  checkFlow(flow, fallsThrough, (code, path, reason) => warnings.push(issueOf(code, path, reason)));
  return warnings;
}

function checkFlow(flow: Flow, fallsThrough: boolean, warn: Warn): void {
  checkReach(flow, warn);
  const fields = knownFields(flow);
  const declared = new Set(entriesOf(flow.document.state).map(([name]) => name));
  const routesVerdicts = [...flow.nodes.values()].some(({ edges }) => edges.some(verdictAt));
  const checkInside = (node: FlowNode): void => {
    checkGuards(node, fields, warn);
    for (const { code, path, message } of fields ? misspeltFields(node, declared, fields) : []) {
      warn(code, path, message);
    }
    node.nested.forEach(checkInside);
    for (const inner of node.graphs) checkFlow(inner, false, warn);
  };
  const leadsTo = reachTest(flow.nodes, (name) => successors(flow.nodes.get(name)));
  for (const node of flow.nodes.values()) {
    const edgePath = (edge: FlowEdge): Path => [...flow.path, "edges", edge.index];
    checkShadows(node, edgePath, warn);
    checkGate(node, (from) => leadsTo(from, node.name), edgePath, warn);
    checkBudget(node, [...flow.path, "loops", node.name], warn);
    checkVerdicts(node, edgePath, { fallsThrough, routesVerdicts }, warn);
    checkInside(node);
  }
}

function successors(node: FlowNode | undefined): string[] {
  if (!node) return [];
  return [
    ...node.edges.flatMap(({ to }) => to),
    node.loop?.exit_to ?? END,
    ...namedTargets(node),
    ...possibleTargets(node),
  ];
}

function checkReach(flow: Flow, warn: Warn): void {
  const { nodes, entries, path } = flow;
  if (isPool(flow)) return;
  if (entries.length === 0) {
    const first = nodes.keys().next().value;
    if (first === undefined) warn("unreachable", path, ["The graph has no nodes, so it cannot run", "Add one"]);
    else warn("unreachable", [...path, "nodes"], ["The graph has no entry, so it cannot run", `Add entry: ${first}`]);
    return;
  }
  const reached = new Set(reachedFrom([...entries, ERROR_NODE], (name) => successors(nodes.get(name))));
  for (const node of nodes.values()) {
    if (reached.has(node.name)) continue;
    warn("unreachable", node.path, [`No route leads from the entry to ${node.name}`, "Add one, or remove the node"]);
  }
}

/** Any text in the settings of a type that was not registered may name a node. */
function possibleTargets(node: FlowNode): string[] {
  const textsIn = (value: unknown): string[] =>
    typeof value === "string" ? [value] : Object.values(value ?? {}).flatMap(textsIn);
  return [...node.type ? [] : textsIn(node.given), ...node.nested.flatMap(possibleTargets)];
}

function checkShadows(node: FlowNode, edgePath: (edge: FlowEdge) => Path, warn: Warn): void {
  const byCondition = new Map<string, FlowEdge>();
  let always: FlowEdge | undefined;
  let leastConfident: FlowEdge | undefined;
  const confidenceOf = (edge: FlowEdge): number => Number(edge.condition?.min_confidence ?? 0);
  for (const edge of node.edges) {
    if (edge.parallel) continue;
    const kind = edge.condition?.kind;
    const key = JSON.stringify(edge.condition ?? null);
    // A node that failed passes over the edges that do not ask about failure.
    const earlier = byCondition.get(key) ?? (kind === "error" ? undefined : always) ??
      (kind === "confidence" && leastConfident && confidenceOf(leastConfident) <= confidenceOf(edge)
        ? leastConfident
        : undefined);
    if (earlier) {
      const fix = earlier.condition && byCondition.has(key)
        ? "Change a condition, or list both targets in one edge to run both"
        : edge.condition
        ? "Put this one before it"
        : "Give the first a condition, or list both targets in one edge to run both";
      const fate = edge.condition?.ref && !earlier.condition ? "is tried only if the node fails" : "is never taken";
      const reason: Reason = [
        `The edge ${edgeName(edge)} ${fate}, because ${edgeName(earlier)} comes first and ` +
        (earlier.condition ? "holds whenever it does" : "always holds"),
        fix,
      ];
      warn("shadowed", edgePath(edge), reason);
      continue;
    }
    byCondition.set(key, edge);
    if (!edge.condition) always = edge;
    if (kind === "confidence") leastConfident = edge;
  }
  // A gate's no goes to default_next before any edge, as does a router's unclear reply.
  const next = node.given.default_next;
  if (
    always && typeof next === "string" && next !== always.to && !gateOf(node) && !node.is("router")
  ) {
    const reason: Reason = [
      `This is never used, because the edge ${edgeName(always)} always holds`,
      "Remove one of them",
    ];
    warn("shadowed", [...node.path, "default_next"], reason);
  }
}

function checkBudget(node: FlowNode, path: Path, warn: Warn): void {
  const [own, loop] = [node.setting("max_iterations"), node.loop?.max_iterations];
  if (typeof own !== "number" || typeof loop !== "number" || own >= loop) return;
  warn("shadowed", path, [`The loop ends after ${own} rounds, the max_iterations of ${node.name}`, "Raise that too"]);
}

function checkGate(
  node: FlowNode,
  leadsBack: (from: string) => boolean,
  edgePath: (edge: FlowEdge) => Path,
  warn: Warn,
): void {
  const gate = gateOf(node);
  if (!gate) return;
  const stray = strayRoute(gate, (key) => node.setting(key), node.edges, leadsBack);
  if (stray) return warn("unrouted", node.path, `The graph cannot run. ${stray}`);
  const { yes, no } = gate;
  const [onYes, onNo] = [node.setting(yes), node.setting(no)];
  if (onYes !== null && onNo !== null) {
    for (const edge of node.edges) {
      // One that only repeats a setting does no harm.
      if (
        edge.parallel || edge.condition?.kind === "error" || edge.to === onYes || edge.to === onNo
      ) continue;
      const reason: Reason = [
        `The edge ${edgeName(edge)} is never taken, because ${yes} and ${no} decide first`,
        "Name its target in one of them",
      ];
      warn("shadowed", edgePath(edge), reason);
    }
  }
  if (onNo !== null) return;
  const plain = node.edges.find(({ condition, router }) => !condition && !router);
  const fallback = node.setting("default_next") as string | null ?? plain?.to;
  const decides = node.edges.some(({ condition, router }) => (condition && condition.kind !== "error") || router);
  if (!decides && (fallback === undefined || onYes === null || fallback === onYes)) {
    const reason: Reason = [`Nothing routes ${gate.refusal}`, `Set ${no}, to ${END} if the branch should end there`];
    warn("unrouted", node.path, reason);
  }
}

function checkVerdicts(node: FlowNode, edgePath: (edge: FlowEdge) => Path, habits: Habits, warn: Warn): void {
  if (node.is("router") && entriesOf(node.setting("routes")).length === 0) {
    warn("unrouted", node.path, ["The router has nothing to choose from", "Add routes"]);
  }
  const verdicts = verdictsOf(node);
  if (!verdicts) return;
  const known = new Set(verdicts.map(foldWords));
  for (const edge of node.edges) {
    const verdict = verdictAt(edge);
    if (verdict === undefined || known.has(foldWords(verdict))) continue;
    warn("shadowed", edgePath(edge), [`${node.name} never gives the verdict ${verdict}`, hintFor(verdict, verdicts)]);
  }
  const unrouted = unroutedVerdicts(node) ?? [];
  const last = node.edges.find(({ condition }) => !condition);
  const fallback = last?.to ?? node.setting("default_next") as string | null;
  const isChosen = fallback !== null && !(habits.fallsThrough && last?.label === undefined);
  const ends = fallback === null || fallback === END;
  const first = node.edges.find((edge) => verdictAt(edge) !== undefined);
  // With no route of its own, a verdict may be the graph's product, or be routed after a later node.
  const isIgnored = node.is("std.judge") && !ends && !habits.routesVerdicts;
  if (unrouted.length === 0 || isChosen || !(first || isIgnored)) return;
  const fate = ends ? "the branch ends there" : `the run falls through to ${someTargets(fallback)}`;
  const reason: Reason = [
    `Nothing routes the verdict ${unrouted.join(" or ")} of ${node.name}, so ${fate}`,
    "Add a route",
  ];
  warn("unrouted", first ? edgePath(first) : node.path, reason);
}

function checkGuards(node: FlowNode, fields: ReadonlySet<string> | undefined, warn: Warn): void {
  const guards = node.setting("guards");
  const hasGuards = !Array.isArray(guards) || guards.length > 0;
  if (node.is("guard")) {
    if (!hasGuards) {
      warn("idle_guard", node.path, ["The node has no guards, so everything passes", "Add guards"]);
    }
    const key = node.setting("target_key");
    if (typeof key === "string" && fields?.has(key) === false) {
      const reason: Reason = [`No state field or output_key is named ${key}`, "Declare it, or correct the name"];
      warn("idle_guard", [...node.path, "target_key"], [reason[0], reason[1], hintFor(key, fields)]);
    }
  }
  if (!node.is("prompt")) return;
  const asksToValidate = (given: Mapping): boolean => [given.flags].flat().includes("validate_output");
  const hasSchema = node.setting("output_schema") !== null;
  if (asksToValidate(node.given) && !hasSchema && !node.is("validate")) {
    const reason: Reason = ["validate_output has no schema to check against", "Add output_schema, or remove the flag"];
    warn("idle_guard", [...node.path, "flags"], reason);
  }
  if (hasGuards || (hasSchema && asksToValidate({ flags: node.setting("flags") }))) return;
  for (const edge of node.edges.filter(({ condition }) => condition?.kind === "guard_failed")) {
    const reason: Reason = [
      `The edge ${edgeName(edge)} waits for a failed check, but ${formatPath([node.name])} has none`,
      "Add guards, or output_schema with the validate_output flag",
    ];
    warn("idle_guard", [...node.path.slice(0, -2), "edges", edge.index], reason);
  }
}
