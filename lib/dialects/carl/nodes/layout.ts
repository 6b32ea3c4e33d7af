/** A chain's wiring, indexed for its steps. Worked out once for each prepared graph, in linear time. */
import { END } from "../../../base/types.ts";
import { listOf } from "../../../graph/edge.ts";
import type { Graph } from "../../../graph/graph.ts";
import type { GraphNode } from "../../../graph/node.ts";
import { numbersOf, parseReference } from "./reference.ts";
import { referencesOf, slotChangedBy, slotOf } from "./uses.ts";

/** The steps that run again when `end` loops back. */
export interface StepLoop {
  readonly end: string;
  readonly body: ReadonlySet<string>;
  /** The body's steps that depend on no other in it. */
  readonly starts: readonly string[];
}

export interface Spot {
  readonly number: number;
  readonly dependencies: Set<string>;
  readonly dependents: string[];
  /** The conditionals that have a branch to it. */
  readonly choosers: string[];
  /** The loops that it is in, smallest first. */
  readonly loops: StepLoop[];
}

/** The steps that a conditional's settings name. */
function branchTargets({ branches, defaultStep }: Readonly<Record<string, unknown>>): string[] {
  const named = Array.isArray(branches) ? [...branches.map(({ nextStep }) => nextStep), defaultStep] : [];
  return [...new Set(named.filter((name) => typeof name === "string"))];
}

// Past this, waiting for the earlier waves is as right as searching on, and cheaper.
const MOST_ANCESTORS_SEARCHED = 64;

const layouts = new WeakMap<Graph, Layout>();

export function layoutOf(graph: Graph): Layout {
  if (!layouts.has(graph)) layouts.set(graph, new Layout(graph));
  return layouts.get(graph)!;
}

export class Layout {
  readonly spots: Map<string, Spot> = new Map();
  readonly names: Map<number, string> = new Map();
  /** The places in memory that some step changes. */
  readonly changedSlots: Set<string> = new Set();
  /** The steps that are in a loop, or follow one. */
  readonly #nearLoops = new Set<string>();

  constructor({ nodes, edges }: Graph) {
    for (const [name, number] of numbersOf(nodes.keys())) {
      this.spots.set(name, { number, dependencies: new Set(), dependents: [], choosers: [], loops: [] });
      this.names.set(number, name);
    }
    for (const { from, to } of edges) {
      for (const target of listOf(to).filter((target) => target !== END)) {
        this.at(from).dependents.push(target);
        this.at(target).dependencies.add(from);
      }
    }
    const loops: StepLoop[] = [];
    for (const { name, settings } of nodes.values()) {
      const slot = slotChangedBy((key) => settings[key]);
      if (slot) this.changedSlots.add(slot);
      for (const target of branchTargets(settings)) this.spots.get(target)?.choosers.push(name);
      if (this.spots.has(settings.loopBackTo as string)) loops.push(this.#loop(settings.loopBackTo as string, name));
    }
    for (const loop of loops.sort((a, b) => a.body.size - b.body.size)) {
      for (const name of loop.body) {
        this.at(name).loops.push(loop);
        this.#nearLoops.add(name);
      }
    }
    for (const name of this.#nearLoops) for (const next of this.at(name).dependents) this.#nearLoops.add(next);
  }

  at(name: string): Spot {
    const spot = this.spots.get(name);
    if (!spot) throw new Error("A chain's step cannot run inside another node. Put it in a graph of its own");
    return spot;
  }

  #loop(start: string, end: string): StepLoop {
    const [low, high] = [this.at(start).number, this.at(end).number];
    const numbers = high - low < this.names.size
      ? Array.from({ length: high - low + 1 }, (_, index) => low + index)
      : [...this.names.keys()].filter((number) => number >= low && number <= high);
    const body = new Set(numbers.flatMap((number) => this.names.get(number) ?? []));
    const starts = [...body].filter((name) => ![...this.at(name).dependencies].some((other) => body.has(other)));
    return { end, body, starts };
  }

  /** Whether a step depends on another, however far back. The search goes only through steps that `passes` allows. */
  dependsOn(name: string, ancestor: string, passes: (step: string) => boolean): boolean {
    const reached = new Set([name]);
    for (const step of reached) {
      const { dependencies } = this.at(step);
      if (dependencies.has(ancestor)) return true;
      for (const earlier of dependencies) if (passes(earlier)) reached.add(earlier);
    }
    return false;
  }

  /** Whether what a step reads could still change once its dependencies are done. */
  readsBeyondDependencies({ name, settings }: GraphNode): boolean {
    if (this.#nearLoops.has(name) || (settings.cache as { keyFn?: unknown } | null)?.keyFn) return true;
    return referencesOf((key) => settings[key], "conditionKey").some(([text]) => {
      const reference = parseReference(text);
      if (reference.kind === "memory") return this.changedSlots.has(slotOf(reference.namespace, reference.key));
      if (reference.kind !== "step") return reference.kind === "history";
      const source = this.names.get(reference.number);
      let searched = 0;
      return source !== undefined && !this.dependsOn(name, source, () => ++searched < MOST_ANCESTORS_SEARCHED);
    });
  }
}
