/** After a failure or a no, a branch goes on only by a route that takes it into account. */
import { isDeepStrictEqual } from "node:util";
import { END, type State } from "../base/types.ts";
import type { NodeResult } from "../graph/context.ts";
import { type Condition, type ConditionFunction, type Edge, listOf } from "../graph/edge.ts";
import { hasFlag } from "../graph/flags.ts";
import type { Step } from "../graph/step.ts";
import type { WiredNode } from "../graph/wiring.ts";
import { fieldsShowingDenial } from "../nodes/approval/denial.ts";
import { watch } from "../nodes/approval/watch.ts";

/** A user's condition or router. */
type Decider = (result: NodeResult, state: State) => unknown;

export class Setback {
  /** Whether a condition or router that was tried has taken it into account. Later edges are then its `else`. */
  #isHeeded = false;
  readonly #node: WiredNode;
  readonly #result: NodeResult;
  readonly #fields: readonly string[];
  readonly #isNested: boolean;

  constructor(node: WiredNode, step: Step, result: NodeResult) {
    this.#node = node;
    this.#result = result;
    this.#isNested = step.nested?.some(({ denial }) => denial) ?? false;
    this.#fields = step.denial ? fieldsShowingDenial(step, node.type) : [];
  }

  allowsEdge({ condition, router }: Edge, targets: Edge["to"]): boolean {
    return listOf(targets).every((to) => this.allows(to, condition !== null || router !== null));
  }

  /** Whether a route may lead there. One without a condition never leads where a yes goes. */
  allows(to: string, isConditional = false): boolean {
    const { error, denial } = this.#result;
    if (to === denial?.blocks && to !== END) return this.#isHeeded && isConditional;
    if (this.#isHeeded) return true;
    const { name, wiring } = this.#node;
    if (error !== undefined) return !denial && to !== END && hasFlag(wiring.nodes.get(to)!, "skip_on_error");
    if (to === END) return true;
    // A nested gate's yes ends the branch by default, which must not leave this node's routes to its no.
    if (denial!.blocks === END && this.#isNested) return denial!.by !== "person" && wiring.leadsTo(to, name);
    return Boolean(denial!.blocks);
  }

  /** Notes that a built-in condition was tried. */
  tried(condition: Exclude<Condition, ConditionFunction>, holds: boolean): void {
    const { kind } = condition;
    if (kind === "error" || kind === "denied" || kind === "guard_failed") this.#isHeeded ||= holds;
    else if (this.#result.error !== undefined) return;
    else if (kind === "output") this.#isHeeded ||= holds || condition.key !== "timed_out";
    else if (kind === "state") this.#isHeeded ||= this.#fields.some((name) => Object.hasOwn(condition.fields, name));
  }

  /**
   * Calls a condition or router. It heeds a no if it looks at anything that shows it. It heeds a failure only if it
   * answers otherwise without it, since a function that logs the error has read it too. `meaning` gives the part
   * of an answer to compare.
   */
  async ask(decide: Decider, state: State, meaning: (answer: unknown) => unknown): Promise<unknown> {
    const result = this.#result;
    if (result.error === undefined) {
      const [shown, fields] = [watch(result, ["output", "denial", "guardFailed"]), watch(state, this.#fields)];
      const answer = await decide(shown.view, fields.view);
      this.#isHeeded ||= shown.wasRead() || fields.wasRead();
      return answer;
    }
    const shown = watch(result, result.denial ? ["error", "denial"] : ["error"]);
    const answer = await decide(shown.view, state);
    if (this.#isHeeded || !shown.wasRead()) return answer;
    try {
      const otherwise = await decide({ ...result, error: undefined, denial: undefined }, state);
      this.#isHeeded = !isDeepStrictEqual(meaning(answer), meaning(otherwise));
    } catch {
      // Without the error it went on to the output, which a failed step lacks.
      this.#isHeeded = true;
    }
    return answer;
  }
}
