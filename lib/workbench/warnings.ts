/** Wiring that loads and runs, but most likely not as its author meant. */
import { Cursor } from "../base/cursor.ts";
import { hintFor, type Issue, issueOf, type Reason } from "../base/issues.ts";
import type { Mapping } from "../base/mapping.ts";
import { postOrder } from "../base/reach.ts";
import { END } from "../base/types.ts";
import { normalizeWords } from "../base/words.ts";
import { isUnknownType } from "../codec/stand_ins.ts";
import { encodeValue } from "../codec/value_encoder.ts";
import { DIALECTS } from "../dialects/all.ts";
import { conditionKind, type Edge, edgeName, HiddenEdges, requiredVerdict, summarizeTargets } from "../graph/edge.ts";
import type { Warn } from "../graph/traits.ts";
import { ERROR_NODE, modeProblem, type WiredNode, type Wiring } from "../graph/wiring.ts";
import { reviewGate, routeProblem } from "../nodes/approval/gate.ts";
import { unroutedVerdicts, verdictsOf } from "./verdicts.ts";

/** How the graph as a whole is routed. */
interface RoutingStyle {
  /** Whether an edge with no condition and no label comes from the order of the nodes, and not from a choice. */
  readonly fallsThrough: boolean;
  /** Whether any edge of the graph asks for a verdict. */
  readonly routesVerdicts: boolean;
}

export function wiringWarnings(wiring: Wiring, fallsThrough = false): Issue[] {
  const warnings: Issue[] = [];
  reviewGraph(wiring, fallsThrough, (code, path, reason) => warnings.push(issueOf(code, path, reason)));
  return warnings;
}

function reviewGraph(wiring: Wiring, fallsThrough: boolean, warn: Warn): void {
  checkReachable(wiring, warn);
  const routesVerdicts = wiring.graph.edges.some(requiredVerdict);
  const reviewNode = (node: WiredNode): void => {
    node.type.review?.(node as WiredNode<never>, warn);
    for (const { review } of DIALECTS) review?.(node, warn);
    node.nested.forEach(reviewNode);
    for (const inner of node.graphs) reviewGraph(inner, false, warn);
  };
  for (const node of wiring.nodes.values()) {
    if (node.edges.length > 1) checkHiddenEdges(node, warn);
    checkDefaultNext(node, warn);
    const problem = routeProblem(node);
    if (problem) warn("unrouted", node.path, [`The graph cannot run. ${problem[0]}`, problem[1]]);
    else if (node.type.gate) reviewGate(node, node.type.gate, warn);
    checkBudget(node, warn);
    checkVerdicts(node, { fallsThrough, routesVerdicts }, warn);
    reviewNode(node);
  }
}

function checkReachable(wiring: Wiring, warn: Warn): void {
  const { nodes, graph: { entries }, path } = wiring;
  // Reading the file has warned of a missing mode.
  if (wiring.isPool || modeProblem(wiring.graph)) return;
  if (entries.length === 0) {
    const [first] = nodes.keys();
    if (first === undefined) warn("unreachable", path, ["The graph has no nodes, so it cannot run", "Add one"]);
    else warn("unreachable", [...path, "nodes"], ["The graph has no entry, so it cannot run", `Add entry: ${first}`]);
    return;
  }
  const links = new Map<string, string[]>();
  for (const node of nodes.values()) links.set(node.name, addPossibleTargets(node, node.successors));
  const reached = new Set<string>();
  postOrder([...entries, ERROR_NODE], links, reached);
  for (const [name, node] of nodes) {
    if (!reached.has(name)) {
      warn("unreachable", node.path, [`No route leads from the entry to ${name}`, "Add one, or remove the node"]);
    }
  }
}

/** Any text in the settings of a type that was not registered may name a node. */
function addPossibleTargets({ type, node, nested }: WiredNode, targets: string[]): string[] {
  const add = (value: unknown): unknown =>
    typeof value === "string" ? targets.push(value) : Object.values(value ?? {}).forEach(add);
  if (isUnknownType(type)) add(node.given);
  for (const inner of nested) addPossibleTargets(inner, targets);
  return targets;
}

/** Warns of edges that are never taken because of an earlier one. */
function checkHiddenEdges(node: WiredNode, warn: Warn): void {
  const hidden = new HiddenEdges();
  const byCondition = new Map<unknown, Edge>();
  let leastConfident: Edge | undefined;
  const confidenceOf = ({ condition }: Edge): number => Number((condition as Mapping | null)?.minConfidence);
  node.edges.forEach((edge, index) => {
    if (edge.parallel) return;
    const { condition } = edge;
    const key = typeof condition === "function" ? condition : JSON.stringify(encodeValue(condition, new Cursor()));
    const same = byCondition.get(key);
    const earlier = same ??
      (leastConfident && confidenceOf(leastConfident) <= confidenceOf(edge) ? leastConfident : undefined);
    const reason: Reason | undefined = !earlier ? hidden.add(edge) : [
      `The edge ${edgeName(edge)} is never taken, because ${edgeName(earlier)} comes first and holds whenever it does`,
      same ? "Change a condition, or list both targets in one edge to run both" : "Put this one before it",
    ];
    if (reason) return warn("shadowed", node.pathOfEdge(index), reason);
    if (condition) byCondition.set(key, edge);
    if (conditionKind(edge) === "confidence") leastConfident = edge;
  });
}

function checkDefaultNext(node: WiredNode, warn: Warn): void {
  const next = node.node.given.defaultNext as string | undefined;
  const always = next && node.edges.find(({ condition, parallel }) => !condition && !parallel);
  // A gate that says no goes to default_next before it tries any edge.
  if (!always || next === always.to || node.type.gate || node.routing.otherwise === "default_next") return;
  const problem = `This is never used, because the edge ${edgeName(always)} always holds`;
  warn("shadowed", [...node.path, "default_next"], [problem, "Remove one of them"]);
}

function checkBudget({ name, settings: { maxIterations: own }, loop, wiring }: WiredNode, warn: Warn): void {
  if (typeof own !== "number" || typeof loop?.maxIterations !== "number" || own >= loop.maxIterations) return;
  const problem = `The loop ends after ${own} rounds, the max_iterations of ${name}`;
  warn("shadowed", [...wiring.path, "loops", name], [problem, "Raise that too"]);
}

function checkVerdicts(node: WiredNode, style: RoutingStyle, warn: Warn): void {
  const { name, edges } = node;
  const verdicts = verdictsOf(node);
  if (!verdicts) return;
  const known = new Set(verdicts.map(normalizeWords));
  edges.map(requiredVerdict).forEach((verdict, index) => {
    if (verdict === undefined || known.has(normalizeWords(verdict))) return;
    const problem = `${name} never gives the verdict ${verdict}`;
    warn("shadowed", node.pathOfEdge(index), [problem, hintFor(verdict, verdicts)]);
  });
  const unrouted = unroutedVerdicts(node) ?? [];
  const last = edges.find(({ condition }) => !condition);
  const fallback = last?.to ?? node.settings.defaultNext;
  const isChosen = fallback !== null && !(style.fallsThrough && !last?.label);
  const ends = fallback === null || fallback === END;
  const first = edges.findIndex((edge) => requiredVerdict(edge) !== undefined);
  // With no route of its own, a verdict may be the graph's product, or be routed after a later node.
  const isIgnored = node.type.mustRouteVerdict && !ends && !style.routesVerdicts;
  if (unrouted.length === 0 || isChosen || (first < 0 && !isIgnored)) return;
  const fate = ends ? "the branch ends there" : `the run falls through to ${summarizeTargets(fallback)}`;
  const problem = `Nothing routes the verdict ${unrouted.join(" or ")} of ${name}, so ${fate}`;
  warn("unrouted", first < 0 ? node.path : node.pathOfEdge(first), [problem, "Add a route"]);
}
