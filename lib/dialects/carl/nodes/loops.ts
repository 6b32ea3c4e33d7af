/** Where a step in a loop leads. Such a step waits for the earlier waves, so timing changes none of this. */
import type { NodeContext } from "../../../graph/context.ts";
import type { Step } from "../../../graph/step.ts";
import type { Layout, Spot, StepLoop } from "./layout.ts";

type Moment = Pick<NodeContext<unknown>, "name" | "wave" | "stepsOf">;

function isRepeat(step: Step): boolean {
  return step.output?.repeat !== undefined;
}

function leadsTo({ next }: Step, name: string): boolean {
  return next.some(({ to }) => to === name);
}

/** The steps that begin a repeat. One that is still waiting for its first turn needs no second start. */
export function restarts({ wave, stepsOf }: Moment, layout: Layout, { starts }: StepLoop): string[] {
  const hasLed = (from: string, to: string): boolean =>
    stepsOf(from).some((step) => step.wave < wave && leadsTo(step, to));
  return starts.filter((start) => [...layout.at(start).dependencies].every((from) => hasLed(from, start)));
}

/**
 * The dependents that a step leads to, or `undefined` for all. One outside the step's loop is led to once, on the
 * first pass that `takes` it. Until then it is left waiting, since a later pass may still choose its branch.
 */
export function onward(
  { name, wave, stepsOf }: Moment,
  { loops, dependents }: Spot,
  takes: (dependent: string) => boolean,
): string[] | undefined {
  if (loops.length === 0) return undefined;
  const due = dependents.filter((dependent) => {
    const left = loops.filter(({ body }) => !body.has(dependent));
    if (left.length === 0) return true;
    if (!takes(dependent) && left.some(({ end }) => end !== name)) return false;
    // A loop that holds both starts the count afresh with each of its passes.
    const passBegan = loops.filter(({ body }) => body.has(dependent))
      .map(({ end }) => stepsOf(end).findLast((step) => step.wave < wave && isRepeat(step))?.wave ?? -1)
      .reduce((latest, began) => Math.max(latest, began), -1);
    return !stepsOf(name).some((step) => step.wave > passBegan && leadsTo(step, dependent));
  });
  return due.length < dependents.length ? due : undefined;
}

/** How many branches a step in a loop waits for: on a repeat, only those that repeat with it, or the loop's end. */
export function joinSize(
  { loops, dependencies }: Spot,
  stepsOf: Moment["stepsOf"],
  isFirst: boolean,
): number | undefined {
  if (loops.length === 0) return undefined;
  if (isFirst) return dependencies.size;
  const began = ({ end }: StepLoop): number => stepsOf(end).findLast(isRepeat)?.wave ?? -1;
  const { body } = loops.reduce((latest, loop) => began(loop) > began(latest) ? loop : latest);
  return [...dependencies].filter((name) => body.has(name)).length || 1;
}
