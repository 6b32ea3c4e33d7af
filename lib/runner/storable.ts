/** A run that may pause, or has a store, holds only what can be stored. Anything else is refused when it is made. */
import { explain, ExplainedError, formatPath, type ReasonParts } from "../base/issues.ts";
import { cached } from "../base/mapping.ts";
import { storageIssue } from "../codec/packed/encoder.ts";
import { hasFlag } from "../graph/flags.ts";
import type { Snapshot } from "../graph/snapshot.ts";
import type { Run, Step } from "../graph/step.ts";
import { everyNode, type WiredNode } from "../graph/wiring.ts";
import { findSettings } from "../settings/find.ts";
import type { Tool, ToolBinding } from "../settings/tool.ts";
import { stepsWithin } from "./history.ts";
import type { Plan } from "./plan.ts";
import type { StateRules } from "./state/updates.ts";

const FIX = "A run that may pause or has a store holds plain data. Give that, and pass live objects in context";

/** `name` says what the frozen value is. */
export function storageProblem(value: unknown, name: string): ReasonParts | undefined {
  const issue = value === undefined ? undefined : storageIssue(value, name);
  return issue && [`${formatPath(issue.path.slice(0, 8))}: ${issue.problem}`, FIX];
}

export function checkStorable(value: unknown, name: string): void {
  const problem = storageProblem(value, name);
  if (problem) throw new ExplainedError(problem);
}

/** Throws unless all that a step has made can be stored. `state` is the branch's after it. */
export function checkStep({ deltas, merged, output }: Step, state: Snapshot, { declared }: StateRules): void {
  checkStorable(merged, "state");
  for (const delta of deltas) {
    checkStorable(delta, "state");
    for (const name in delta) if (typeof declared[name]?.update === "function") checkStorable(state.get(name), name);
  }
  checkStorable(output, "output");
}

const asking = new WeakMap<object, boolean>();

function mentionsAsk(code: unknown): boolean {
  return typeof code === "function" &&
    cached(asking, code, () => /\bask\b/.test(Function.prototype.toString.call(code)));
}

function needsApproval(tool: Tool | undefined): boolean {
  return Boolean((tool as { needsApproval?: unknown } | undefined)?.needsApproval);
}

function mayAsk(node: WiredNode): boolean {
  const { type, settings } = node;
  if (type.asksPerson || hasFlag(node, "requires_human") || mentionsAsk(type.run) || mentionsAsk(settings.run)) {
    return true;
  }
  return findSettings(type.fields, settings, ["tool", "tools"])
    .some(({ value }) => ([value].flat() as ToolBinding[]).some(({ tool }) => needsApproval(tool)));
}

/** Whether a question can be seen coming. One that a node's code asks through a helper cannot. */
export function mayPause({ wiring }: Plan, tools: ReadonlyMap<string, Tool>): boolean {
  return [...tools.values()].some(needsApproval) || [...everyNode(wiring.nodes.values())].some(mayAsk);
}

/** For a pause that was not seen coming. The run fails in the name of the first step that cannot be stored. */
export function failedIfUnstorable(run: Run): Run {
  const problemIn = (step: Step): ReasonParts | undefined => {
    const { nested: _, runs: __, ...own } = step;
    return storageProblem(own, "step") ?? stepsWithin(step).map(problemIn).find(Boolean);
  };
  const step = [...run.steps, ...run.unfinished].find(problemIn);
  const problem = storageProblem(run.inputs, "inputs") ?? (step && problemIn(step));
  if (!problem) return run;
  return { ...run, status: "failed", error: { code: "node", ...step && { node: step.node }, ...explain(problem) } };
}
