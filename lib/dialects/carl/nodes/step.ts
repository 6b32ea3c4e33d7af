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
import { CARL_ONLY, EXTRA, INERT } from "../settings.ts";
import { dependentsToRun, indexChain, type IndexedStep, lastBefore, loopStarts } from "./chain_index.ts";
import { type ChainOutput, outputOf } from "./history.ts";
import { truthy } from "./python.ts";
import { TYPE_PREFIX } from "./reference.ts";
import { type StepContext, StepScope } from "./scope.ts";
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
    triggeredBy: z.array(z.string()).default([]).describe(CARL_ONLY),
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
  derivesData: true,
  waitsForEarlier: (node, graph) => indexChain(graph).readsBeyondDependencies(node),
  caption: stepCaption,
  routing: (node, { choices }) => ({ choices: labelChoices(node, choices) }),
});

/** Steps are named by number, so their titles say more. */
export function stepCaption({ type, node: { given: { description } } }: WiredNode<unknown>): Caption {
  const title = typeof description === "string" ? description : undefined;
  return { title, kind: type.type.replace(TYPE_PREFIX, ""), alwaysJoins: true };
}

/** Labels the routes that a step picks by itself. A branch's label is its condition. */
export function labelChoices({ settings }: WiredNode<Mapping>, choices: readonly Choice[]): Choice[] {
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

/** Why a setting's text does not compile, if it does not. A placeholder is checked once it is filled. */
export function compileProblem(key: string, text: unknown, compile: (text: string) => unknown): BrokenRule | undefined {
  try {
    if (typeof text === "string") compile(text);
    return undefined;
  } catch (error) {
    return [key, messageOf(error)];
  }
}

/** What a step's own work gives. */
export type StepResult = Pick<
  ChainOutput,
  "result" | "tag" | "entry" | "data" | "tool" | "files" | "memory" | "shared" | "asked" | "warning"
>;

type StepWork<Own> = (context: StepContext<Own>, scope: StepScope) => Awaitable<StepResult>;

export async function runStep<Own>(context: StepContext<Own>, work: StepWork<Own>): Promise<NodeOutcome> {
  const { name, settings, graph } = context;
  const scope = new StepScope(context);
  const links = scope.chain.at(name);
  const type = graph.node(name).type.type.replace(TYPE_PREFIX, "");
  const about = { number: links.number, title: settings.description || name, type };

  // A skipped step still reaches its dependents, so that each can tell whether another branch needs it.
  const skippedBy = skippingConditionals(context, scope, links);
  if (skippedBy.length > 0) {
    const skip = `It is on a branch that ${skippedBy.join(" and ")} did not take`;
    const next = dependentsToRun(context, links, () => false) ?? links.dependents;
    return { skip, output: { ...about, result: "", skippedBy }, next };
  }

  const key = settings.cache && asText(settings.cache.keyFn ? await settings.cache.keyFn(viewOf(context, scope)) : "");
  let output = key === null ? undefined : cachedOutput(context, key);
  if (!output) {
    output = { ...about, ...await work(context, scope), ...key !== null && { cached: { key, at: Date.now() } } };
    if (Object.keys(settings.metrics).length > 0) output = await withMetrics(context, output);
  }
  const delta = { [name]: output.data ?? output.result };
  const repeat = nextRepeat(context, scope, output);
  if (repeat === undefined) {
    const takes = (dependent: string): boolean => {
      const { choosers, number } = scope.chain.at(dependent);
      return !choosers.includes(name) || output.data.next_step === number;
    };
    return { output, delta, next: dependentsToRun(context, links, takes) };
  }
  const loop = links.loops.find(({ end }) => end === name);
  if (!loop) throw new Error("A loop goes back. Set loop_back_to to this step or an earlier one");
  return { output: { ...output, repeat }, delta, next: loopStarts(context, scope.chain, loop) };
}

/** The conditionals that skip this step: it is on an untaken branch of each, and not on the taken one. */
function skippingConditionals(context: StepContext, { chain }: StepScope, links: IndexedStep): string[] {
  const { name } = context;
  const suspects = new Set<string>();
  let followsLiveStep = false;
  const earlier = new Set(links.dependencies);
  for (const other of earlier) {
    const last = lastBefore(context, other);
    // A step that never ran is on a branch out of a loop that no pass took, so look at the steps before it.
    if (!last) { for (const next of chain.at(other).dependencies) earlier.add(next); }
    const against: string[] | undefined = last ? last.output?.skippedBy : chain.at(other).choosers;
    followsLiveStep ||= !against && links.dependencies.has(other);
    for (const conditional of against ?? []) suspects.add(conditional);
  }
  if (!followsLiveStep) return [...suspects];
  return [...new Set([...suspects, ...links.choosers])].filter((conditional) => {
    const choice = lastBefore(context, conditional);
    const output = outputOf(choice);
    const mayFollow = (step: string): boolean => {
      const last = lastBefore(context, step);
      return last !== undefined && last.wave > choice!.wave && !last.output?.skippedBy?.includes(conditional);
    };
    const taken = chain.names.get(output?.data.next_step);
    return output !== undefined && taken !== name && (taken === undefined || !chain.dependsOn(name, taken, mayFollow));
  });
}

/** Which repeat the step's loop is to start, if any. Its condition sees the step's own result. */
function nextRepeat(context: StepContext, scope: StepScope, output: ChainOutput): number | undefined {
  const { loopBackTo, loopConfig } = context.settings;
  if (loopBackTo === null || loopConfig === null) return undefined;
  const repeat = (lastBefore(context, context.name)?.output?.repeat ?? 0) + 1;
  if (repeat > loopConfig.maxIterations) return undefined;
  const { conditionKey, negateCondition } = loopConfig;
  return conditionKey === "" || truthy(scope.readAfter(output, conditionKey)) !== negateCondition ? repeat : undefined;
}

function viewOf({ inputs }: StepContext, { input, history }: StepScope): ChainView {
  return { inputs, outerContext: input, history: history.entries, memory: history.memory };
}

function cachedOutput({ name, wave, settings, stepsOf }: StepContext, key: string): ChainOutput | undefined {
  const found = outputOf(stepsOf(name).findLast((step) => step.wave < wave && outputOf(step)?.cached?.key === key));
  if (!found || Date.now() - found.cached!.at > (settings.cache!.ttl ?? Infinity) * 1000) return undefined;
  const { repeat: _, ...output } = found;
  return output;
}

/** A metric that fails costs its score, not the step's result. */
async function withMetrics({ settings }: StepContext, output: ChainOutput): Promise<ChainOutput> {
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
