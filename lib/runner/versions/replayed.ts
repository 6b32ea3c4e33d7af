/** A run goes on from its inputs and steps alone, so those must give the state that it had. */
import { isDeepStrictEqual } from "node:util";
import { frozen } from "../../base/frozen.ts";
import { refusal } from "../../base/issues.ts";
import { isBlottedCopy } from "../../base/secrets/scanner.ts";
import type { State } from "../../base/types.ts";
import type { Run } from "../../graph/step.ts";
import { asData } from "../../model/json.ts";
import { updateOf } from "../../nodes/nested.ts";
import type { Plan } from "../plan.ts";
import { Scheduler } from "../scheduler.ts";
import { mapOpenRuns, type RunPlace } from "./walk.ts";

/** A scheduler that has been given the run's finished steps. Throws if they do not fit. */
export function replayed(plan: Plan, earlier: Run): Scheduler {
  const inputs = frozen(earlier.inputs);
  const state = plan.rules.initialState({ ...inputs, ...frozen(earlier.initial) });
  return new Scheduler(plan, { inputs, state, earlier });
}

/** JSON turns dates into text, a database may sort keys, and saving blots out secrets. */
export function isSameValue(was: unknown, now: unknown): boolean {
  return isDeepStrictEqual(was, now) || isBlottedCopy(was, now) || isBlottedCopy(asData([was]), asData([now]));
}

/**
 * Throws if the state was edited, or an update function gives another value this time. `trustsSteps` says that the run
 * never came to a stop, and so has no state to compare with.
 */
export function checkState(run: Run, scheduler: Scheduler, trustsSteps = false): void {
  mapOpenRuns(run, { plan: scheduler.plan, path: [] }, (each, place) => {
    const isTop = place.path.length === 0;
    // Release 0.1.0 built some fields by other rules.
    const hasState = !trustsSteps && ![...each.steps, ...each.unfinished].some(({ legacy }) => legacy);
    const { graph } = place.plan;
    const updated = Object.keys(graph.settings.state).filter((name) => updateOf(graph, name) === "reducer");
    if (updated.length === 0 && !(isTop && hasState)) return each;
    const rebuilt = (isTop ? scheduler : replayed(place.plan, each)).outcome().state;
    const isKnown = hasState && updated.every((name) => Object.hasOwn(each.state, name));
    checkUpdates(updated, isKnown ? each.state : replayed(place.plan, each).outcome().state, rebuilt, place);
    if (isTop && hasState) checkUnedited(each.state, rebuilt);
    return each;
  });
}

function checkUpdates(names: readonly string[], was: State, now: State, { path }: RunPlace): void {
  const name = names.find((name) => !isSameValue(was[name], now[name]));
  if (name === undefined) return;
  throw refusal("invalid_value", [...path, "state", name], [
    `The update function of ${name} gives another value when the run's steps are replayed, or the field was edited`,
    "Make ids and read clocks in a node, so that the function depends on its arguments alone. Then pass upgrade: true",
  ]);
}

function checkUnedited(was: State, now: State): void {
  for (const name in { ...now, ...was }) {
    if (isSameValue(was[name], now[name])) continue;
    throw refusal("invalid_value", ["state", name], [
      "This field was edited, and a run goes on from its steps alone",
      "Resume the result as it was, and pass the change in an answer",
    ]);
  }
}
