/** What a picture shows, whatever it is drawn with: boxes, the arrows between them, and the path of a run. */
import { refusal, spellingHint } from "../../base/issues.ts";
import { appendTo, cached } from "../../base/mapping.ts";
import { END } from "../../base/types.ts";
import type { Run, Step, StepStatus } from "../../graph/step.ts";
import type { Family } from "../../graph/traits.ts";
import type { WiredNode, Wiring } from "../../graph/wiring.ts";
import { type DrawnRoute, familyOf, graphName, parallelTargets, routesFrom, wordsFor } from "./wording.ts";

/** A graph, or the nodes that one node holds. */
export interface Scene {
  readonly boxes: readonly Box[];
  readonly arrows: readonly Arrow[];
}

export interface Box {
  readonly family: Family | "start" | "end";
  readonly name: string;
  readonly caption: string;
  readonly description: string;
  readonly inner?: Scene | undefined;
  /** How often a run came here, and how its last visit ended. */
  visits: number;
  status?: StepStatus | undefined;
  /** The length of the longest path from the start, without loops. */
  depth: number;
}

/** One arrow stands for every route from one box to another. */
export interface Arrow {
  readonly from: Box;
  to: Box;
  readonly labels: string[];
  conditional: boolean;
  /** Whether it is one of several that are always taken side by side, or that the run took so. */
  parallel?: boolean;
  /** Whether it leads back to a box that came before, and so closes a loop. */
  back: boolean;
  /** How often a run took it. */
  taken: number;
}

export function isTerminal({ family }: Box): boolean {
  return family === "start" || family === "end";
}

export function sceneOf(wiring: Wiring, runs: readonly Run<unknown>[]): Scene {
  const steps = runs.flatMap((run) => [...run.steps, ...run.unfinished]);
  const [start, end] = [plainBox("start"), plainBox("end")];
  const arrows = new Arrows();
  start.visits = runs.length;
  if (wiring.isPool) {
    const inner = groupOf([...wiring.nodes.values()], steps);
    const pool = { ...plainBox("decision", graphName(wiring), "the model picks the order"), inner, ...visited(steps) };
    arrows.connect(start, pool).taken = runs.length;
    arrows.connect(pool, end).taken = steps.filter(({ status }) => status === "done").length;
    return arranged([start, pool], end, arrows);
  }

  const byNode = stepsByNode(steps);
  for (const name of byNode.keys()) {
    if (wiring.nodes.has(name)) continue;
    const problem = `The run has a step of ${name}, which the graph lacks`;
    const hint = spellingHint(name, wiring.nodes.keys());
    throw refusal("missing_target", ["result"], [problem, "Draw the graph that was run", hint]);
  }
  const boxes = new Map([[END, end]]);
  for (const node of wiring.nodes.values()) boxes.set(node.name, boxOf(node, byNode.get(node.name) ?? []));
  // A live graph may still name nodes that have not been added.
  const boxNamed = (name: string): Box => cached(boxes, name, () => plainBox("data", name, "missing"));
  const { entries } = wiring.graph;
  for (const entry of entries) {
    Object.assign(arrows.connect(start, boxNamed(entry)), { taken: runs.length, parallel: entries.length > 1 });
  }
  for (const node of wiring.nodes.values()) {
    const routes = routesFrom(node);
    const parallel = parallelTargets(routes);
    for (const route of routes) {
      arrows.connect(boxNamed(node.name), boxNamed(route.to), route).parallel = parallel.has(route.to);
    }
  }
  for (const { node, next, again } of steps) {
    // A node's own code may name any node, so a run can take a way that the graph does not declare.
    for (const { to } of again ? [] : next) {
      const arrow = arrows.connect(boxNamed(node), boxNamed(to));
      arrow.taken++;
      arrow.parallel ||= next.length > 1;
    }
  }
  // No step records a spent budget. It shows as more arrivals at a node than the node has steps.
  const arrivals = new Map<Box, number>();
  for (const { to, taken } of [...arrows.from.keys()].flatMap((box) => arrows.leaving(box))) {
    arrivals.set(to, (arrivals.get(to) ?? 0) + taken);
  }
  for (const [name, own] of byNode) {
    const [{ exit, budget, join }, box] = [wiring.nodes.get(name)!, boxNamed(name)];
    if (exit === undefined || own.length < budget || join) continue;
    arrows.connect(box, boxNamed(exit)).taken += Math.max(0, (arrivals.get(box) ?? 0) - box.visits);
  }
  boxes.delete(END);
  return arranged([...entries.length > 0 ? [start] : [], ...boxes.values()], end, arrows);
}

class Arrows {
  readonly from = new Map<Box, Map<Box, Arrow>>();

  connect(from: Box, to: Box, way?: DrawnRoute): Arrow {
    const leaving = cached(this.from, from, () => new Map<Box, Arrow>());
    const arrow = leaving.get(to) ?? { from, to, labels: [], conditional: true, back: false, taken: 0 };
    if (way) arrow.conditional &&= way.conditional;
    else if (!leaving.has(to)) arrow.conditional = from.family !== "start" && to.family !== "end";
    if (way?.label) arrow.labels.push(way.label);
    leaving.set(to, arrow);
    return arrow;
  }

  leaving(box: Box): Arrow[] {
    return [...this.from.get(box)?.values() ?? []];
  }
}

function plainBox(family: Box["family"], name: string = family, caption = ""): Box {
  return { family, name, caption, description: "", visits: 0, depth: 0 };
}

function stepsByNode(steps: readonly Step[]): Map<string, Step[]> {
  const byNode = new Map<string, Step[]>();
  for (const step of steps) appendTo(byNode, step.node, step);
  return byNode;
}

function boxOf(node: WiredNode, steps: readonly Step[]): Box {
  const { description, instructions } = node.node.given;
  return {
    family: familyOf(node),
    ...wordsFor(node),
    description: [description, instructions, node.type.summary].find((text) => typeof text === "string") ?? "",
    inner: graphsOf(node.graphs, steps.flatMap(({ runs = [] }) => runs)) ?? groupOf(node.nested, steps),
    ...visited(steps),
  };
}

/** Several graphs in one node each get a box, named by their keys. */
function graphsOf(graphs: readonly Wiring[], runs: readonly Run<unknown>[]): Scene | undefined {
  if (graphs.length <= 1) return graphs[0] && sceneOf(graphs[0], runs);
  const isRunOf = ({ graph, nodes }: Wiring, run: Run<unknown>): boolean =>
    run.graph === graph.name && run.steps.every(({ node }) => nodes.has(node));
  // A run records only its graph's name, so one that fits two graphs is shown in neither.
  const known = runs.filter((run) => graphs.filter((graph) => isRunOf(graph, run)).length === 1);
  const boxes = graphs.map((graph): Box => {
    const own = known.filter((run) => isRunOf(graph, run));
    return { ...plainBox("data", String(graph.path.at(-1)), "graph"), inner: sceneOf(graph, own), visits: own.length };
  });
  return { boxes, arrows: [] };
}

/** The rounds of a tool loop are one visit. */
function visited(steps: readonly Step[]): Pick<Box, "visits" | "status" | "depth"> {
  const visits = steps.filter(({ again, status }) => !again && status !== "skipped").length;
  return { visits: visits || Number(steps.some(({ again }) => again)), status: steps.at(-1)?.status, depth: 0 };
}

function groupOf(nodes: readonly WiredNode[], outer: readonly Step[]): Scene | undefined {
  if (nodes.length === 0) return undefined;
  const byNode = stepsByNode(outer.flatMap(({ nested = [] }) => nested));
  return { boxes: nodes.map((node) => boxOf(node, byNode.get(node.name) ?? [])), arrows: [] };
}

/** Finds the loops and the depths. A picture has several end boxes, so that no arrow goes far to reach one. */
function arranged(boxes: readonly Box[], end: Box, arrows: Arrows): Scene {
  const ends = new Map<number | Box, Box>();
  for (const box of inFlowOrder(boxes, arrows)) {
    const onward = arrows.leaving(box).filter(({ back }) => !back);
    for (const arrow of onward) {
      if (arrow.to === end) {
        // Nodes of one depth that lead nowhere else share an end box. Any other node has its own.
        const key = onward.length === 1 && box.depth > 0 ? box.depth : box;
        arrow.to = cached(ends, key, () => plainBox("end"));
        arrow.to.visits += arrow.taken;
      }
      arrow.to.depth = Math.max(arrow.to.depth, box.depth + 1);
    }
  }
  return { boxes: [...boxes, ...ends.values()], arrows: boxes.flatMap((box) => arrows.leaving(box)) };
}

/** Orders the boxes so that every arrow points onward, and marks those that cannot. */
function inFlowOrder(boxes: readonly Box[], arrows: Arrows): Box[] {
  const finished = new Set<Box>();
  const open = new Map<Box, Arrow[]>();
  for (const root of boxes) {
    const trail = finished.has(root) ? [] : [root];
    while (trail.length > 0) {
      const box = trail.at(-1)!;
      if (!open.has(box)) open.set(box, arrows.leaving(box).reverse());
      const arrow = open.get(box)!.pop();
      if (arrow === undefined) finished.add(trail.pop()!);
      else if (!open.has(arrow.to)) trail.push(arrow.to);
      else arrow.back = !finished.has(arrow.to);
    }
  }
  return [...finished].reverse();
}

/** Every scene of a picture, outermost first. */
export function scenesIn(scene: Scene): Scene[] {
  return [scene, ...scene.boxes.flatMap(({ inner }) => inner ? scenesIn(inner) : [])];
}
