/** Goes through a run and the nested runs that will go on with it, each with the graph that it will go on in. */
import type { Path } from "../../base/issues.ts";
import type { Run, Step } from "../../graph/step.ts";
import { type WiredNode, Wiring } from "../../graph/wiring.ts";
import { isUnfinished } from "../history.ts";
import { Plan } from "../plan.ts";

export interface RunPlace {
  readonly plan: Plan;
  /** Where the graph is in the outline. */
  readonly path: Path;
}

/** `onLost` is told of a nested run whose graph its node no longer holds. */
export function mapOpenRuns<R extends Run>(
  run: R,
  place: RunPlace,
  change: (run: Run, place: RunPlace) => Run,
  onLost?: (run: Run, path: Path) => void,
): R {
  const { plan, path } = place;
  let wiring: Wiring | undefined;
  function within(step: Step, node: WiredNode | undefined, held = node?.nested ?? []): Step {
    if (!node) return step;
    const nested = step.nested?.map((inner) => {
      // The second branch of one name runs as `name_2`.
      const named = (name: string): WiredNode | undefined => held.find((it) => it.name === name);
      const goesOn = isUnfinished(inner) || inner.status === "failed";
      return goesOn ? within(inner, named(inner.node) ?? named(inner.node.replace(/_\d+$/, ""))) : inner;
    });
    const runs = step.runs?.map((inner) => {
      const graphs = node.graphs.filter(({ graph }) => graph.name === inner.graph);
      if (graphs.length === 0 && node.graphs.length > 0) onLost?.(inner, node.path);
      if (graphs.length !== 1 || inner.status === "done") return inner;
      return mapOpenRuns(inner, { plan: new Plan(graphs[0]!.graph), path: graphs[0]!.path }, change, onLost);
    });
    return { ...step, ...nested && { nested }, ...runs && { runs } };
  }
  function each(step: Step): Step {
    if (step.next.length > 0 || (!step.nested && !step.runs)) return step;
    const { nodes, isPool } = wiring ??= new Wiring(plan.graph, path);
    return isPool ? within(step, plan.nodes.get(step.node), [...nodes.values()]) : within(step, nodes.get(step.node));
  }
  return change({ ...run, steps: run.steps.map(each), unfinished: run.unfinished.map(each) }, place) as R;
}
