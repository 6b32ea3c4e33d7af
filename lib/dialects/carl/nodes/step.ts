/** What every step of a chain has, and does around its own work: skipping, caching, metrics and looping. */
import { z } from "zod";
import { messageOf } from "../../../base/issues.ts";
import type { Mapping } from "../../../base/mapping.ts";
import type { Awaitable } from "../../../base/types.ts";
import type { NodeOutcome } from "../../../graph/context.ts";
import { type BrokenRule, defineNodeType, type NodeType } from "../../../graph/node.ts";
import { setting } from "../../../graph/setting.ts";
import type { Caption } from "../../../graph/traits.ts";
import type { Choice, WiredNode } from "../../../graph/wiring.ts";
import { asText } from "../../../model/messages.ts";
import { orNull } from "../../../nodes/settings.ts";
import { EXTRA, INERT } from "../settings.ts";
import { type ChainOutput, outputOf } from "./history.ts";
import { joinSize, layoutOf, onward, restarts, type Spot } from "./layout.ts";
import { truthy } from "./python.ts";
import { TYPE_PREFIX } from "./reference.ts";
import { Scope, type StepContext } from "./scope.ts";
import type { ChainStepSettings } from "./settings.gen.ts";
import type { CacheKey, ChainView, Metric } from "./signatures.ts";

export const CHAIN_STEP: NodeType<ChainStepSettings> = defineNodeType({
  type: "chain.step",
  settings: {
    loopBackTo: orNull(setting.target(), "Repeats the steps numbered from that one to this one"),
    loopConfig: orNull(
      z.object({
        conditionKey: z.string().default("").describe("A reference. The loop repeats while it is truthy, or empty"),
        maxIterations: z.int().min(1).default(10).describe("The most repeats after the first pass"),
        negateCondition: z.boolean().default(false).describe("Repeats until the condition holds"),
      }),
      "When the loop repeats",
    ),
    metrics: z.record(z.string(), setting.fn<Metric>("Metric")).default({}).describe("Functions that score the result"),
    cache: orNull(
      z.object({
        ttl: orNull(z.number().positive(), "The seconds for which a result is good"),
        keyFn: orNull(setting.fn<CacheKey>("CacheKey"), "Gives the key. Without it, the first result serves for all"),
      }),
      "Reuses the step's result when a loop comes back to it",
    ),
    checkpoint: z.boolean().default(false).describe(INERT),
    checkpointName: orNull(z.string(), INERT),
    replanEnabled: orNull(z.boolean(), INERT),
    frozen: z.boolean().default(false).describe(INERT),
    listedDependencies: orNull(z.array(z.int()), "How chain JSON lists the dependencies, where edges cannot tell"),
    extra: EXTRA,
  },
  // A loop has its own budget.
  defaults: { maxIterations: null },
  check: ({ loopBackTo, loopConfig }) =>
    loopBackTo !== null && loopConfig === null ? ["loopBackTo", "Add loop_config, even if it is empty"] : undefined,
  waitsForEarlier: (node, graph) => layoutOf(graph).readsBeyondDependencies(node),
  caption: stepCaption,
  routing: (node, { choices }) => ({ choices: labelled(node, choices) }),
  joinSize: (name, { graph, stepsOf }, isFirst) => joinSize(layoutOf(graph).at(name), stepsOf, isFirst),
});

/** Steps are named by number, so their titles say more. */
export function stepCaption({ type, node: { given: { description } } }: WiredNode<unknown>): Caption {
  const title = typeof description === "string" ? description : undefined;
  return { title, kind: type.type.replace(TYPE_PREFIX, ""), alwaysJoins: true };
}

/** Labels a step's own ways on. A branch is known by its condition. */
export function labelled({ settings }: WiredNode<Mapping>, choices: readonly Choice[]): Choice[] {
  return choices.map((choice) => {
    const [key, index] = choice.setting;
    const condition = key === "branches" && (settings.branches as Mapping[])[index as number]!.condition;
    const label = key === "loop_back_to" ? "loop" : key === "default_step" ? "otherwise" : condition;
    return typeof label === "string" ? { ...choice, label } : choice;
  });
}

export function referenceTo(what: string, otherwise = "$history[-1]"): z.ZodDefault<z.ZodString> {
  return z.string().default(otherwise).describe(`A reference to ${what}`);
}

export function referenceMap(description: string): z.ZodDefault<z.ZodType<Record<string, string>>> {
  return z.record(z.string(), z.string()).default({}).describe(description);
}

/** The rule that a setting's text breaks by not compiling. A placeholder is compiled once it is filled. */
export function unlessCompiles(key: string, text: unknown, compile: (text: string) => unknown): BrokenRule | undefined {
  try {
    if (typeof text === "string") compile(text);
    return undefined;
  } catch (error) {
    return [key, messageOf(error)];
  }
}

/** What a step's own work gives. */
export type Work = Pick<ChainOutput, "result" | "tag" | "data" | "tool" | "memory" | "asked" | "warning">;

export type Worker<Own> = (context: StepContext<Own>, scope: Scope) => Awaitable<Work>;

export async function runStep<Own>(context: StepContext<Own>, work: Worker<Own>): Promise<NodeOutcome> {
  const { name, settings, graph } = context;
  const scope = new Scope(context);
  const spot = scope.layout.at(name);
  const type = graph.node(name).type.type.replace(TYPE_PREFIX, "");
  const about = { number: spot.number, title: settings.description || name, type };

  // A skipped step still reaches its dependents, so that each can tell whether another branch needs it.
  const skippedBy = conditionalsAgainst(context, scope, spot);
  if (skippedBy.length > 0) {
    const skip = `It is on a branch that ${skippedBy.join(" and ")} did not take`;
    const next = onward(context, spot, () => false) ?? spot.dependents;
    return { skip, output: { ...about, result: "", skippedBy }, next };
  }

  const key = settings.cache && asText(settings.cache.keyFn ? await settings.cache.keyFn(viewOf(context, scope)) : "");
  let output = key === null ? undefined : cachedOutput(context, key);
  if (!output) {
    output = { ...about, ...await work(context, scope), ...key !== null && { cached: { key, at: Date.now() } } };
    if (Object.keys(settings.metrics).length > 0) output = await measured(context, output);
  }
  const delta = { [name]: output.data ?? output.result };
  const repeat = nextRepeat(context, scope, output);
  if (repeat === undefined) {
    const takes = (dependent: string): boolean => {
      const { choosers, number } = scope.layout.at(dependent);
      return !choosers.includes(name) || output.data.next_step === number;
    };
    return { output, delta, next: onward(context, spot, takes) };
  }
  const loop = spot.loops.find(({ end }) => end === name);
  if (!loop) throw new Error("A loop goes back. Set loop_back_to to this step or an earlier one");
  return { output: { ...output, repeat }, delta, next: restarts(context, scope.layout, loop) };
}

/** A step is skipped when it is, or follows, an untaken branch, unless it also follows the taken one. */
function conditionalsAgainst({ name, stepsOf }: StepContext, { layout }: Scope, spot: Spot): string[] {
  const suspects = new Set<string>();
  let followsLiveStep = false;
  const earlier = new Set(spot.dependencies);
  for (const other of earlier) {
    const last = stepsOf(other).at(-1);
    // A step with no record is on a way out of a loop that no pass took.
    if (!last) { for (const next of layout.at(other).dependencies) earlier.add(next); }
    const against: string[] | undefined = last ? last.output?.skippedBy : layout.at(other).choosers;
    followsLiveStep ||= !against && spot.dependencies.has(other);
    for (const conditional of against ?? []) suspects.add(conditional);
  }
  if (!followsLiveStep) return [...suspects];
  return [...new Set([...suspects, ...spot.choosers])].filter((conditional) => {
    const choice = stepsOf(conditional).at(-1);
    const output = outputOf(choice);
    const mayFollow = (step: string): boolean => {
      const last = stepsOf(step).at(-1);
      return last !== undefined && last.wave > choice!.wave && !last.output?.skippedBy?.includes(conditional);
    };
    const taken = layout.names.get(output?.data.next_step);
    return output !== undefined && taken !== name && (taken === undefined || !layout.dependsOn(name, taken, mayFollow));
  });
}

/** Which repeat the step's loop is to start, if any. Its condition sees the step's own result. */
function nextRepeat(context: StepContext, scope: Scope, output: ChainOutput): number | undefined {
  const { loopBackTo, loopConfig } = context.settings;
  if (loopBackTo === null || loopConfig === null) return undefined;
  const repeat = (context.stepsOf(context.name).at(-1)?.output?.repeat ?? 0) + 1;
  if (repeat > loopConfig.maxIterations) return undefined;
  const holds = loopConfig.conditionKey === "" || truthy(scope.readAfter(output, loopConfig.conditionKey));
  return holds !== loopConfig.negateCondition ? repeat : undefined;
}

function viewOf({ inputs }: StepContext, { input, ledger }: Scope): ChainView {
  return { inputs, outerContext: input, history: ledger.history, memory: ledger.memory };
}

function cachedOutput({ name, settings, stepsOf }: StepContext, key: string): ChainOutput | undefined {
  const found = outputOf(stepsOf(name).findLast((step) => outputOf(step)?.cached?.key === key));
  if (!found || Date.now() - found.cached!.at > (settings.cache!.ttl ?? Infinity) * 1000) return undefined;
  const { repeat: _, ...output } = found;
  return output;
}

/** A metric that fails costs its score, not the step's result. */
async function measured({ settings }: StepContext, output: ChainOutput): Promise<ChainOutput> {
  const scores: [string, number][] = [];
  const warnings = output.warning ? [output.warning] : [];
  for (const [name, metric] of Object.entries(settings.metrics)) {
    try {
      scores.push([name, await metric(output.result, output)]);
    } catch (error) {
      warnings.push(`The metric ${name} failed: ${messageOf(error)}`);
    }
  }
  return { ...output, metrics: Object.fromEntries(scores), ...warnings.length > 0 && { warning: warnings.join(". ") } };
}
