/** A chain's dependencies as a graph's wiring, and back. */
import type { Cursor } from "../../base/cursor.ts";
import type { Reason } from "../../base/issues.ts";
import { isDeepEqual } from "../../base/mapping.ts";
import { postOrder } from "../../base/reach.ts";
import { type Edge, listOf } from "../../graph/edge.ts";
import type { Graph } from "../../graph/graph.ts";
import { EDGE_SHAPE } from "../../graph/graph_settings.ts";
import { type WiredNode, Wiring } from "../../graph/wiring.ts";
import type { ShapeOf } from "../../settings/shape.ts";
import { stepName, stepNumbers } from "./nodes/reference.ts";

/** A step, as far as wiring needs to know it. */
export interface Numbered {
  readonly number: number;
  readonly dependencies: readonly number[];
  /** A conditional's targets. They wait for it, whether or not they say so. */
  readonly branches: readonly number[];
  /** Its place in the list of steps. */
  readonly index: number;
}

/** The parts of a graph that stand for a chain's dependencies. */
export interface ChainParts {
  readonly entry: string[];
  /** One edge from each step to all its dependents, which fans out. */
  readonly edges: { readonly from: string; readonly to: string[] }[];
  /** The steps that wait for several others. */
  readonly joins: string[];
  /** By number, the dependencies that the edges would not give back as they were listed. */
  readonly listed: Map<number, readonly number[]>;
}

/** Reports duplicate numbers and missing dependencies under `steps`, and leaves them out. */
export function wire(steps: readonly Numbered[], cursor: Cursor): ChainParts {
  const byNumber = new Map<number, { step: Numbered; after: number[]; to: string[] }>();
  for (const step of steps) {
    const { number, index } = step;
    if (!byNumber.has(number)) byNumber.set(number, { step, after: [], to: [] });
    else cursor.fail("duplicate", [`Another step has number ${number}`, "Renumber one"], "steps", index, "number");
  }
  for (const { step, after } of byNumber.values()) {
    step.dependencies.forEach((number, at) => {
      if (byNumber.has(number)) after.push(number);
      else cursor.fail("missing_target", noStep(number), "steps", step.index, "dependencies", at);
    });
    for (const target of step.branches) byNumber.get(target)?.after.push(step.number);
  }
  const parts: ChainParts = { entry: [], edges: [], joins: [], listed: new Map() };
  const indexOf = (number: number): number => byNumber.get(number)!.step.index;
  for (const { step, after } of byNumber.values()) {
    const name = stepName(step.number);
    const sources = after.length > 1 ? [...new Set(after)].sort((a, b) => indexOf(a) - indexOf(b)) : after;
    for (const source of sources) byNumber.get(source)!.to.push(name);
    if (sources.length === 0) parts.entry.push(name);
    if (sources.length > 1) parts.joins.push(name);
    if (!isDeepEqual(sources, step.dependencies)) parts.listed.set(step.number, step.dependencies);
  }
  for (const { step, to } of byNumber.values()) {
    if (to.length > 0) parts.edges.push({ from: stepName(step.number), to });
  }
  return parts;
}

export function noStep(number: number): Reason {
  return [`No step has number ${number}`, "Name one that the chain has"];
}

/** A step's links to the others. */
export interface StepLinks {
  readonly number: number;
  /** The sources of its edges. */
  readonly dependencies: Set<string>;
  /** The sources of those that have no setting, in edge order. Only these can be dependencies in chain JSON. */
  readonly plainDependencies: string[];
  readonly dependents: string[];
  /** The conditionals that have a branch to it. */
  readonly choosers: string[];
}

/** Each step's links. The runner, the review and the writer of chain JSON all use these. */
export function linksOf({ nodes, edges }: Graph): Map<string, StepLinks> {
  const links = new Map<string, StepLinks>();
  for (const [name, number] of stepNumbers(nodes.keys())) {
    links.set(name, { number, dependencies: new Set(), plainDependencies: [], dependents: [], choosers: [] });
  }
  for (const edge of edges) {
    const source = links.get(edge.from);
    const isPlain = changedSetting(edge) === undefined;
    for (const name of source ? listOf(edge.to) : []) {
      const target = links.get(name);
      if (!target) continue;
      source!.dependents.push(name);
      target.dependencies.add(edge.from);
      if (isPlain) target.plainDependencies.push(edge.from);
    }
  }
  for (const { name, settings: { branches, defaultStep } } of nodes.values()) {
    if (!Array.isArray(branches)) continue;
    for (const target of new Set([...branches.map((it) => it?.nextStep), defaultStep])) {
      links.get(target)?.choosers.push(name);
    }
  }
  return links;
}

const EDGE_SETTINGS = (EDGE_SHAPE as ShapeOf<"struct">).fields.list.filter(({ required }) => !required);

/** The first setting of an edge that is not its default. */
function changedSetting(edge: Edge): string | undefined {
  return EDGE_SETTINGS.find(({ key, declaredDefault }) => edge[key as keyof Edge] !== declaredDefault)?.fileKey;
}

/** Each way in which a graph's wiring is not that of a chain, with the step to blame. */
export function* flawsIn({ graph, nodes }: Wiring, links: ReadonlyMap<string, StepLinks>): Generator<[string, Reason]> {
  const entries = new Set(graph.entries);
  for (const { name, edges, join } of nodes.values()) {
    let hasPlainEdge = false;
    for (const setting of edges.map(changedSetting)) {
      if (setting) yield [name, `Its edge has a ${setting}, and a chain's dependency cannot`];
      else if (hasPlainEdge) yield [name, ["It has two edges, and only the first is taken", "List all targets in one"]];
      hasPlainEdge ||= !setting;
    }
    const { length } = links.get(name)!.plainDependencies;
    if (length === 0 && !entries.has(name)) yield [name, ["It depends on no step", "Add it to entry"]];
    if (length > 0 && entries.has(name)) yield [name, ["It has dependencies", "Take it out of entry"]];
    if (graph.joins.has(name) ? !join || join.merge || Object.keys(join.groupMerges).length > 0 : length > 1) {
      yield [name, ["A step runs once, after all its dependencies", "Give it a join with mode: all and nothing else"]];
    }
  }
}

/** Whether nothing but dependencies, conditionals and loops decides which of a graph's nodes run. */
export function isPlainChain(graph: Graph, links: ReadonlyMap<string, StepLinks>): boolean {
  const wiring = new Wiring(graph);
  const isPlainStep = ({ type, budget, settings: { defaultNext, transitions, flags } }: WiredNode): boolean =>
    type.fields.byKey.has("loopBackTo") && budget === Infinity && defaultNext === null &&
    Object.keys(transitions).length === 0 && !flags.includes("skip_on_error");
  return [...wiring.nodes.values()].every(isPlainStep) && flawsIn(wiring, links).next().done === true &&
    !Array.isArray(wavesOf(links));
}

/**
 * The wave in which each step first runs, which is the length of its longest line of dependencies. If the steps form a
 * cycle, returns that instead, from a step round to itself.
 */
export function wavesOf(links: ReadonlyMap<string, StepLinks>): Map<string, number> | string[] {
  const dependencies = new Map([...links].map(([name, { plainDependencies }]) => [name, plainDependencies]));
  const waves = new Map<string, number>();
  for (const name of postOrder([...links.keys()], dependencies)) {
    const wave = dependencies.get(name)!.reduce((wave, earlier) => Math.max(wave, (waves.get(earlier) ?? NaN) + 1), 0);
    if (Number.isNaN(wave)) {
      // A dependency comes later in post-order only in a cycle, so following such dependencies goes round one.
      const trail = new Set<string>();
      let next = name;
      while (!trail.has(next = dependencies.get(next)!.find((earlier) => !waves.has(earlier))!)) trail.add(next);
      return [next, ...[...trail].slice([...trail].indexOf(next)).reverse()];
    }
    waves.set(name, wave);
  }
  return waves;
}
