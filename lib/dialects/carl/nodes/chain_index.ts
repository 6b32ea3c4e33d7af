/** A chain's wiring, indexed for its steps. Worked out once for each prepared graph, in linear time. */
import { cached } from "../../../base/mapping.ts";
import { postOrder, stronglyConnected } from "../../../base/reach.ts";
import type { NodeContext } from "../../../graph/context.ts";
import type { Graph } from "../../../graph/graph.ts";
import type { GraphNode } from "../../../graph/node.ts";
import type { Step } from "../../../graph/step.ts";
import { isPlainChain, linksOf, type StepLinks } from "../wiring.ts";
import { parseReference } from "./reference.ts";
import { ANY_SLOT, memorySlot, memorySlotChangedBy, referencesOf } from "./uses.ts";

/** The steps that run again when `end` loops back. */
export interface StepLoop {
  readonly end: string;
  readonly body: Set<string>;
  /** The body's steps that depend on no other in it. */
  starts: readonly string[];
}

export interface IndexedStep extends StepLinks {
  /** The loops that it is in, smallest first. */
  readonly loops: StepLoop[];
}

// Past this, a step just waits for the earlier waves. That is always correct, and keeps the search linear.
const MAX_ANCESTORS_SEARCHED = 64;

const indexes = new WeakMap<Graph, ChainIndex>();

export function indexChain(graph: Graph): ChainIndex {
  return cached(indexes, graph, (graph) => new ChainIndex(graph));
}

export class ChainIndex {
  readonly steps: Map<string, IndexedStep> = new Map();
  readonly names: Map<number, string> = new Map();
  /** The places in memory that some step changes. */
  readonly changedSlots: Set<string> = new Set();
  /** Smallest first. */
  readonly loops: StepLoop[] = [];
  /**
   * Set if the chain has loops, and their passes can be kept apart: each step's place in an order in which it follows
   * its dependencies, and the end of a loop follows its body.
   */
  readonly places: ReadonlyMap<string, number> | undefined;
  /** The steps that may run while a loop repeats some of those before them. */
  readonly #besideLoops = new Set<string>();

  constructor(graph: Graph) {
    for (const [name, links] of linksOf(graph)) {
      this.steps.set(name, Object.assign(links, { loops: [] }));
      this.names.set(links.number, name);
    }
    const { loops } = this;
    for (const { name, settings } of graph.nodes.values()) {
      const slot = memorySlotChangedBy(settings);
      if (slot) this.changedSlots.add(slot);
      if (this.steps.has(settings.loopBackTo as string)) loops.push(this.#loop(settings.loopBackTo as string, name));
    }
    if (loops.length === 0) return;
    this.places = isPlainChain(graph, this.steps) ? this.#placeSteps() : undefined;
    for (const loop of loops.sort((a, b) => a.body.size - b.body.size)) {
      const { body } = loop;
      loop.starts = [...body].filter((name) => ![...this.at(name).dependencies].some((other) => body.has(other)));
      for (const name of body) this.at(name).loops.push(loop);
    }
    for (const [name, { loops, dependents }] of this.steps) {
      for (const next of loops.length > 0 ? dependents : []) {
        const isApart = ({ body, end }: StepLoop): boolean => body.has(next) || this.#surelyDependsOn(next, end);
        if (!loops.every(isApart)) this.#besideLoops.add(next);
      }
      if (loops.length > 0 && !this.places) this.#besideLoops.add(name);
    }
    for (const name of this.#besideLoops) for (const next of this.at(name).dependents) this.#besideLoops.add(next);
  }

  /** A step that itself waits for a loop's end cannot be part of its passes, and is taken out of the body. */
  #placeSteps(): Map<string, number> | undefined {
    const ends = new Map(this.loops.map((loop) => [loop.end, loop.body]));
    const awaited = (): Map<string, string[]> =>
      new Map([...this.steps].map(([name, { dependencies }]) => [name, [...dependencies, ...ends.get(name) ?? []]]));
    const before = awaited();
    const cycles = stronglyConnected(postOrder([...before.keys()], before).reverse(), before)
      .filter(({ length }) => length > 1);
    const cycleOf = new Map(cycles.flatMap((cycle) => cycle.map((name) => [name, cycle])));
    const late = this.loops.flatMap(({ end, body }) =>
      [...cycleOf.has(end) ? body : []].filter((name) => name !== end && cycleOf.get(name) === cycleOf.get(end))
        .filter((name) => !this.#surelyDependsOn(end, name)).map((name) => ({ body, name }))
    );
    // Of two loops that share steps, one must wait for the other.
    if (late.some(({ name }) => ends.has(name))) return undefined;
    for (const { body, name } of late) body.delete(name);
    const first = [...ends.keys()].sort((a, b) => this.at(a).number - this.at(b).number);
    return new Map(postOrder([...first, ...this.steps.keys()], awaited()).map((name, place) => [name, place]));
  }

  at(name: string): IndexedStep {
    const links = this.steps.get(name);
    if (!links) throw new Error("A chain's step cannot run inside another node. Put it in a graph of its own");
    return links;
  }

  #loop(start: string, end: string): StepLoop {
    const [low, high] = [this.at(start).number, this.at(end).number];
    // Step numbers may be sparse, so go through the range or the steps, whichever is shorter.
    const numbers = high - low < this.names.size
      ? Array.from({ length: high - low + 1 }, (_, index) => low + index)
      : [...this.names.keys()].filter((number) => number >= low && number <= high);
    const body = new Set(numbers.flatMap((number) => this.names.get(number) ?? []));
    return { end, body, starts: [] };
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

  #surelyDependsOn(name: string, ancestor: string): boolean {
    let searched = 0;
    return this.dependsOn(name, ancestor, () => ++searched < MAX_ANCESTORS_SEARCHED);
  }

  /** Whether some step may change this place in memory. */
  mayChange(namespace: string, key: string): boolean {
    return this.changedSlots.has(ANY_SLOT) || this.changedSlots.has(memorySlot(namespace, key));
  }

  /** Whether what a step reads could still change once its dependencies are done. */
  readsBeyondDependencies({ name, settings }: GraphNode): boolean {
    if (this.#besideLoops.has(name) || (settings.cache as { keyFn?: unknown } | null)?.keyFn) return true;
    return referencesOf(settings).some(([text]) => {
      const reference = parseReference(text);
      if (reference.kind === "memory") return this.mayChange(reference.namespace, reference.key);
      if (reference.kind !== "step") return reference.kind === "history";
      const source = this.names.get(reference.number);
      return source !== undefined && !this.#surelyDependsOn(name, source);
    });
  }
}

type StepPosition = Pick<NodeContext<unknown>, "name" | "wave" | "stepsOf">;

/** A step's latest run before this wave. Later ones may or may not have finished by now. */
export function lastBefore({ wave, stepsOf }: StepPosition, name: string): Step | undefined {
  return stepsOf(name).findLast((step) => step.wave < wave);
}

function isRepeat(step: Step): boolean {
  return step.output?.repeat !== undefined;
}

function leadsTo({ next }: Step, name: string): boolean {
  return next.some(({ to }) => to === name);
}

/** The steps to run when a loop repeats. One that has not yet run is left out: its dependencies will start it. */
export function loopStarts({ wave, stepsOf }: StepPosition, chain: ChainIndex, { starts }: StepLoop): string[] {
  const hasLed = (from: string, to: string): boolean =>
    stepsOf(from).some((step) => step.wave < wave && leadsTo(step, to));
  return starts.filter((start) => [...chain.at(start).dependencies].every((from) => hasLed(from, start)));
}

/**
 * The dependents that a step goes on to, or `undefined` for all. A dependent outside the step's loop is reached only
 * once, on the first pass that `takes` it. Until then it waits, since a later pass may still choose its branch.
 */
export function dependentsToRun(
  { name, wave, stepsOf }: StepPosition,
  { loops, dependents }: IndexedStep,
  takes: (dependent: string) => boolean,
): string[] | undefined {
  if (loops.length === 0) return undefined;
  const due = dependents.filter((dependent) => {
    const left = loops.filter(({ body }) => !body.has(dependent));
    if (left.length === 0) return true;
    if (!takes(dependent) && left.some(({ end }) => end !== name)) return false;
    // If an outer loop holds both steps, the dependent is reached once in each of its passes.
    const passBegan = loops.filter(({ body }) => body.has(dependent))
      .map(({ end }) => stepsOf(end).findLast((step) => step.wave < wave && isRepeat(step))?.wave ?? -1)
      .reduce((latest, began) => Math.max(latest, began), -1);
    return !stepsOf(name).some((step) => step.wave > passBegan && step.wave < wave && leadsTo(step, dependent));
  });
  return due.length < dependents.length ? due : undefined;
}

/** How many branches release 0.1.0 waited for at a step in a loop. On a repeat: those from the loop, or its end. */
export function joinSize(
  { loops, dependencies }: IndexedStep,
  stepsOf: StepPosition["stepsOf"],
  isFirst: boolean,
): number | undefined {
  if (loops.length === 0) return undefined;
  if (isFirst) return dependencies.size;
  const began = ({ end }: StepLoop): number => stepsOf(end).findLast(isRepeat)?.wave ?? -1;
  const { body } = loops.reduce((latest, loop) => began(loop) > began(latest) ? loop : latest);
  return [...dependencies].filter((name) => body.has(name)).length || 1;
}
