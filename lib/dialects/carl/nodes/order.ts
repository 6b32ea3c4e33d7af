/**
 * When the steps of a chain with loops are due. A step waits for its dependencies, and the end of a loop for its whole
 * body, so passes never overlap. Each step is then due after a fixed set of others, whichever of them finishes last.
 *
 * @module
 */
import { appendTo } from "../../../base/mapping.ts";
import type { Graph } from "../../../graph/graph.ts";
import type { Step } from "../../../graph/step.ts";
import type { DueStep, Ordering, StepOrder } from "../../../nodes/ordered.ts";
import { type ChainIndex, indexChain, joinSize, type StepLoop } from "./chain_index.ts";

export const CHAIN_ORDERING: Ordering = {
  orderOf<Branch>(graph: Graph) {
    const hasLoop = [...graph.nodes.values()].some(({ settings }) => typeof settings.loopBackTo === "string");
    return hasLoop && indexChain(graph).places ? new LoopOrder<Branch>(indexChain(graph)) : undefined;
  },
  legacyJoinSize: (name, { graph, stepsOf }, isFirst) => joinSize(indexChain(graph).at(name), stepsOf, isFirst),
};

/** A step that is not yet due in this pass. */
interface Waiting<Branch> {
  /** The steps that it still waits for. */
  readonly awaited: Set<string>;
  /** By step, the branches that have come. */
  readonly after: Map<string, Branch>;
  wave: number;
  /** Whether any route has led to it. If none has by the end of its wait, it does not run. */
  isReached: boolean;
}

/** A step that is over for this pass, whether or not it ran. */
interface Settled<Branch> {
  readonly name: string;
  readonly branch: Branch;
  /** The wave of the steps that follow it. */
  readonly wave: number;
  readonly routes: ReadonlySet<string>;
}

class LoopOrder<Branch> implements StepOrder<Branch> {
  readonly #chain: ChainIndex;
  readonly #waiting = new Map<string, Waiting<Branch>>();
  /** By the end of a loop, the ways out of its body that no pass has taken yet. */
  readonly #untaken = new Map<string, (readonly [from: string, to: string])[]>();
  readonly #loops: ReadonlyMap<string, StepLoop>;

  constructor(chain: ChainIndex) {
    this.#chain = chain;
    this.#loops = new Map(chain.loops.map((loop) => [loop.end, loop]));
    for (const [name, { dependencies }] of chain.steps) {
      const awaited = this.#awaitedBy(name);
      this.#waiting.set(name, { awaited, after: new Map(), wave: 0, isReached: dependencies.size === 0 });
    }
  }

  get first(): string[] {
    return [...this.#waiting].filter(([, { awaited }]) => awaited.size === 0).map(([name]) => name);
  }

  #awaitedBy(name: string): Set<string> {
    const awaited = new Set([...this.#chain.at(name).dependencies, ...this.#loops.get(name)?.body ?? []]);
    awaited.delete(name);
    return awaited;
  }

  finish(step: Step, branch: Branch): DueStep<Branch>[] {
    const { node: name, wave, next, output, denial } = step;
    // Nothing that follows a no may run.
    if (denial) return [];
    if (step.again) return [{ node: name, wave: wave + 1, after: [branch] }];
    if (output?.repeat !== undefined) return this.#repeat(this.#loops.get(name)!, branch, wave + 1);
    const due: DueStep<Branch>[] = [];
    const settled: Settled<Branch>[] = [{ name, branch, wave: wave + 1, routes: new Set(next.map(({ to }) => to)) }];
    for (const from of settled) {
      for (const [source, to] of this.#waysFrom(from)) {
        const waiting = this.#waiting.get(to)!;
        if (!waiting.awaited.delete(source)) continue;
        waiting.after.set(source, from.branch);
        waiting.wave = Math.max(waiting.wave, from.wave);
        waiting.isReached ||= source === from.name && from.routes.has(to);
        if (waiting.awaited.size > 0) continue;
        const after = [...waiting.after].sort(([a], [b]) => this.#placeOf(a) - this.#placeOf(b)).map(([, it]) => it);
        if (waiting.isReached) due.push({ node: to, wave: waiting.wave, after });
        else settled.push({ name: to, branch: after.at(-1)!, wave: waiting.wave, routes: new Set() });
      }
    }
    return due;
  }

  /** The waits that end with this step. A dependent outside its loop that it did not lead to waits for later passes. */
  *#waysFrom({ name, routes }: Settled<Branch>): Generator<readonly [from: string, to: string]> {
    const { dependents, loops } = this.#chain.at(name);
    for (const to of dependents) {
      const ends = routes.has(to) ? [] : loops.filter(({ body }) => !body.has(to)).map(({ end }) => end);
      const later = ends.filter((end) => this.#placeOf(end) < this.#placeOf(to))
        .reduce((a, b) => this.#placeOf(b) > this.#placeOf(a) ? b : a, name);
      if (later === name) yield [name, to];
      else appendTo(this.#untaken, later, [name, to] as const);
    }
    for (const { end } of loops) if (end !== name && !this.#chain.at(end).dependencies.has(name)) yield [name, end];
    yield* this.#untaken.get(name) ?? [];
    this.#untaken.delete(name);
  }

  #repeat({ body }: StepLoop, branch: Branch, wave: number): DueStep<Branch>[] {
    const due: DueStep<Branch>[] = [];
    for (const name of body) {
      const awaited = new Set([...this.#awaitedBy(name)].filter((other) => body.has(other)));
      const isReached = this.#waiting.get(name)!.isReached;
      this.#waiting.set(name, { awaited, after: new Map(), wave, isReached });
      if (awaited.size === 0) due.push({ node: name, wave, after: [branch] });
    }
    return due;
  }

  #placeOf(name: string): number {
    return this.#chain.places!.get(name)!;
  }
}
