/** A chain's dependencies as a graph's wiring, and back. */
import type { Cursor } from "../../base/cursor.ts";
import type { Reason } from "../../base/issues.ts";
import { isMapping, type Mapping, sameData } from "../../base/mapping.ts";
import { END } from "../../base/types.ts";
import { stepName } from "./nodes/reference.ts";

/** A step's place in a chain. */
export interface Numbered {
  readonly number: number;
  readonly dependencies: readonly number[];
  /** A conditional's targets. They wait for it, whether or not they say so. */
  readonly branches: readonly number[];
  /** Its place in the list of steps. */
  readonly index: number;
}

export interface Wiring {
  readonly entry: string[];
  /** One edge from each step to all its dependents, which fans out. */
  readonly edges: { readonly from: string; readonly to: string[] }[];
  /** The steps that wait for several others. */
  readonly joins: string[];
  /** By number, the dependencies that the edges would not give back as they were listed. */
  readonly listed: Map<number, readonly number[]>;
}

/** Reports duplicate numbers and missing dependencies under `steps`, and leaves them out. */
export function wire(steps: readonly Numbered[], cursor: Cursor): Wiring {
  const spots = new Map<number, { step: Numbered; after: number[]; to: string[] }>();
  for (const step of steps) {
    const { number, index } = step;
    if (!spots.has(number)) spots.set(number, { step, after: [], to: [] });
    else cursor.fail("duplicate", [`Another step has number ${number}`, "Renumber one"], "steps", index, "number");
  }
  for (const { step, after } of spots.values()) {
    step.dependencies.forEach((number, at) => {
      if (spots.has(number)) after.push(number);
      else cursor.fail("missing_target", noStep(number), "steps", step.index, "dependencies", at);
    });
    for (const target of step.branches) spots.get(target)?.after.push(step.number);
  }
  const wiring: Wiring = { entry: [], edges: [], joins: [], listed: new Map() };
  const indexOf = (number: number): number => spots.get(number)!.step.index;
  for (const { step, after } of spots.values()) {
    const name = stepName(step.number);
    const sources = after.length > 1 ? [...new Set(after)].sort((a, b) => indexOf(a) - indexOf(b)) : after;
    for (const source of sources) spots.get(source)!.to.push(name);
    if (sources.length === 0) wiring.entry.push(name);
    if (sources.length > 1) wiring.joins.push(name);
    if (!sameData(sources, step.dependencies)) wiring.listed.set(step.number, step.dependencies);
  }
  for (const { step, to } of spots.values()) if (to.length > 0) wiring.edges.push({ from: stepName(step.number), to });
  return wiring;
}

export function noStep(number: number): Reason {
  return [`No step has number ${number}`, "Name one that the chain has"];
}

/** A way in which a document's wiring is not that of a chain. */
export type OnFlaw = (node: string, reason: Reason) => void;

/** Each node's dependencies in a native document, in edge order. Parts that failed their checks are passed over. */
export function dependenciesIn(document: Mapping, onFlaw: OnFlaw): Map<string, string[]> {
  const dependencies = new Map<string, string[]>();
  for (const name of Object.keys(document.nodes ?? {})) dependencies.set(name, []);
  const sources = new Set<string>();
  for (const edge of Array.isArray(document.edges) ? document.edges : []) {
    if (!isMapping(edge) || !dependencies.has(edge.from as string)) continue;
    const from = edge.from as string;
    const setting = Object.keys(edge).find((key) => key !== "from" && key !== "to");
    if (setting !== undefined) onFlaw(from, `Its edge has a ${setting}, and a chain's dependency cannot`);
    else if (sources.has(from)) {
      onFlaw(from, ["It has two edges, and only the first is taken", "List all targets in one"]);
    }
    if (setting !== undefined || edge.to === undefined) continue;
    sources.add(from);
    for (const to of [edge.to as string[]].flat()) if (to !== END) dependencies.get(to)?.push(from);
  }
  const entries = new Set([document.entry].flat());
  const joins = (document.joins ?? {}) as Mapping;
  for (const [name, { length }] of dependencies) {
    if (entries.has(name) !== (length === 0)) {
      onFlaw(
        name,
        length === 0 ? ["It depends on no step", "Add it to entry"] : ["It has dependencies", "Take it out of entry"],
      );
    }
    if (Object.hasOwn(joins, name) ? !sameData(joins[name], { mode: "all" }) : length > 1) {
      onFlaw(name, ["A step runs once, after all its dependencies", "Give it a join with mode: all and nothing else"]);
    }
  }
  return dependencies;
}

/** The wave in which each step first runs, or else a cycle, from a step round to itself. */
export function wavesOf(dependencies: ReadonlyMap<string, readonly string[]>): Map<string, number> | string[] {
  const waves = new Map<string, number>();
  const OPEN = -1;
  for (const start of dependencies.keys()) {
    if (waves.has(start)) continue;
    waves.set(start, OPEN);
    const stack = [{ name: start, next: 0, wave: 0 }];
    for (let top = stack.at(0); top; top = stack.at(-1)) {
      const name = dependencies.get(top.name)![top.next];
      const wave = name === undefined ? undefined : waves.get(name);
      if (name === undefined) waves.set(top.name, stack.pop()!.wave);
      else if (wave === OPEN) {
        return [name, ...stack.slice(stack.findIndex((it) => it.name === name)).map((it) => it.name).reverse()];
      } else if (wave === undefined) {
        waves.set(name, OPEN);
        stack.push({ name, next: 0, wave: 0 });
      } else {
        top.wave = Math.max(top.wave, wave + 1);
        top.next++;
      }
    }
  }
  return waves;
}

/** The steps that a conditional names, in a native document. */
export function targetsIn({ branches, default_step }: Mapping): string[] {
  const named = Array.isArray(branches) ? [...branches.map((branch) => branch?.next_step), default_step] : [];
  return named.filter((name) => typeof name === "string");
}
