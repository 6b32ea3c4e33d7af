/** After a failure or a no, a branch goes on only by a route that takes it into account. */
import { isDeepStrictEqual } from "node:util";
import { END, type State } from "../base/types.ts";
import type { NodeResult } from "../graph/context.ts";
import type { Condition, ConditionFunction } from "../graph/edge.ts";
import { hasFlag } from "../graph/flags.ts";
import type { Step } from "../graph/step.ts";
import type { WiredNode } from "../graph/wiring.ts";
import { fieldsShowingDenial } from "../nodes/approval/denial.ts";
import { watch } from "../nodes/approval/watch.ts";

/** A user's condition or router. Its answers can be compared by `meaning`. */
type Decider = (result: NodeResult, state: State) => unknown;

export class Setback {
  /** Whether a condition or router that was tried has taken it into account. Later edges are then its `else`. */
  #isHeeded = false;
  readonly #node: WiredNode;
  readonly #result: NodeResult;
  readonly #fields: readonly string[];

  constructor(node: WiredNode, step: Step, result: NodeResult) {
    this.#node = node;
    this.#result = result;
    this.#fields = step.denial ? fieldsShowingDenial(step, node.type) : [];
  }

  /** Whether a route may lead there. One without a condition never leads where a yes goes. */
  allows(to: string, isConditional = false): boolean {
    const { error, denial } = this.#result;
    if (to === denial?.blocks && to !== END) return this.#isHeeded && isConditional;
    if (this.#isHeeded) return true;
    if (error !== undefined) return to !== END && hasFlag(this.#node.wiring.nodes.get(to)!, "skip_on_error");
    return to === END || Boolean(denial!.blocks);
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
   * answers otherwise without it, since a function that logs the error has read it too.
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
