/** The steps that run another chain. */
import { z } from "zod";
import { hintFor, messageOf, nearest } from "../../../base/issues.ts";
import { isMapping } from "../../../base/mapping.ts";
import type { Graph } from "../../../graph/graph.ts";
import { defineNodeType, extendsType, type GraphNode, type NodeType } from "../../../graph/node.ts";
import { setting } from "../../../graph/setting.ts";
import { everyNode, Wiring } from "../../../graph/wiring.ts";
import { askModel } from "../../../model/ask.ts";
import { asText } from "../../../model/messages.ts";
import { DenialError } from "../../../nodes/approval/denial.ts";
import { runNestedGraph } from "../../../nodes/nested.ts";
import { orNull } from "../../../nodes/settings.ts";
import { fillTemplate, splitTemplate } from "../../../nodes/template.ts";
import { LLM_CONFIG } from "../settings.ts";
import { indexChain } from "./chain_index.ts";
import { chooseAgent } from "./agent_choice.ts";
import { ChainHistory, changesOf, type MemoryChange } from "./history.ts";
import { withModel } from "./model_steps.ts";
import { INPUT_NAMESPACE, memoryPlace } from "./reference.ts";
import type { StepContext, StepScope } from "./scope.ts";
import type { ChainAgentHandoffSettings, ChainSupervisorSettings } from "./settings.gen.ts";
import { CHAIN_STEP, referenceMap, referenceTo, runStep, type StepResult } from "./step.ts";
import { chainToolNode } from "./tool_steps.ts";

function nesting(namespace: string) {
  return {
    inputMapping: referenceMap("References to write to the chain's memory, under namespace.key or in input"),
    outputMemoryKey: z.string().default("").describe("Where in this chain's memory to keep the result"),
    outputNamespace: z.string().default(namespace).describe("The namespace of output_memory_key"),
    propagateFailure: z.boolean().default(true).describe("Whether this step fails when the chain does"),
    inheritTools: z.boolean().default(true).describe("Whether the chain may have tool steps"),
    timeout: orNull(z.number().positive(), "The most seconds for the chain"),
  };
}

/** The nested chain starts from a copy of the whole memory. */
function waitsForEarlier(node: GraphNode, graph: Graph): boolean {
  const chain = indexChain(graph);
  return chain.changedSlots.size > 0 || chain.readsBeyondDependencies(node);
}

/** A chain's step that runs another chain, on a copy of the memory and with a history of its own. */
export const chainAgentHandoffNode: NodeType<ChainAgentHandoffSettings, "subChain"> = defineNodeType({
  type: "chain.agent_handoff",
  summary: "Runs another chain, and gives its final output",
  extends: CHAIN_STEP,
  settings: {
    ...nesting("handoff"),
    shareMemory: z.boolean().default(false).describe("Whether its changes to the memory stay once it has succeeded"),
    subChain: setting.graph().describe("The chain to run"),
  },
  waitsForEarlier,
  run: (context) =>
    runStep(context, async (context, scope) => ({
      ...await runNestedChain(context, scope, context.settings.subChain, {}),
      tag: "HANDOFF",
    })),
});

/** A chain's step in which the model picks one of several chains to run. */
export const chainSupervisorNode: NodeType<ChainSupervisorSettings, "routingPrompt" | "agents"> = defineNodeType({
  type: "chain.supervisor",
  summary: "Has the model pick one of several chains, and runs it",
  extends: CHAIN_STEP,
  settings: {
    routingPrompt: z.string().min(1).describe("What the model is asked, with {task} and {agents} filled in"),
    taskSource: referenceTo("the task", "$outer_context"),
    fallbackAgent: orNull(z.string(), "The agent for a reply that names no single one"),
    allowSubstringMatch: z.boolean().default(false).describe(
      "Whether a name inside a longer word counts, failing others",
    ),
    warnOnAmbiguousRoute: z.boolean().default(true).describe(
      "A reply that names several agents gets the fallback and a warning. If false, it gets the first",
    ),
    ...nesting("supervisor"),
    llmConfig: orNull(LLM_CONFIG, "Model settings for the choice"),
    agents: z.record(z.string(), setting.graph()).describe("The chains, by name"),
  },
  check({ agents, fallbackAgent }) {
    if (!isMapping(agents)) return undefined;
    if (Object.keys(agents).length === 0) return ["agents", "Give the supervisor at least one agent"];
    if (typeof fallbackAgent !== "string" || Object.hasOwn(agents, fallbackAgent)) return undefined;
    return ["fallbackAgent", `No agent is named ${fallbackAgent}`, hintFor(fallbackAgent, Object.keys(agents))];
  },
  review({ settings: { routingPrompt }, path }, warn) {
    for (const [slot, name] of String(routingPrompt).matchAll(/\{(\w+)\}/g)) {
      const near = nearest(name!, ["task", "agents"]);
      if (near === undefined || near === name) continue;
      warn("unknown_key", [...path, "routing_prompt"], [`Nothing fills ${slot}`, { hint: `did you mean {${near}}?` }]);
    }
  },
  waitsForEarlier,
  family: "decision",
  run: (context) => runStep(context, supervise),
});

async function supervise(context: StepContext<ChainSupervisorSettings>, scope: StepScope): Promise<StepResult> {
  const { routingPrompt, taskSource, agents } = context.settings;
  const names = Object.keys(agents);
  const task = asText(scope.read(taskSource) ?? "");
  const template = splitTemplate(routingPrompt, { slot: /\{(task|agents)\}/y });
  const content = fillTemplate(template, ({ field }) => field === "task" ? task : names.join(", "));
  // The step's own timeout is for the chain that it picks.
  const { name, graph, callModel } = context;
  const routing = { name, graph, steps: context.steps, callModel, settings: { ...context.settings, timeout: null } };
  const { text, warning } = await withModel(
    routing,
    (caller, call) => askModel(caller, { ...call, messages: [{ role: "user", content }] }),
  );
  const choice = chooseAgent(text, names, context.settings);
  const agent = choice.data.agent_selected;
  const work = await runNestedChain(context, scope, agents[agent]!, { task, supervisor_agent: agent });
  const warnings = [warning, choice.warning, work.warning].filter(Boolean).join(". ");
  const data = { ...choice.data, ...work.data };
  return { ...work, ...warnings && { warning: warnings }, data, tag: `SUPERVISOR: ${agent}` };
}

type Nesting = Omit<ChainAgentHandoffSettings, "subChain" | "shareMemory"> & { readonly shareMemory?: boolean };

async function runNestedChain(
  context: StepContext<Nesting>,
  scope: StepScope,
  chain: Graph,
  seeds: object,
): Promise<StepResult> {
  const { inputMapping, outputMemoryKey: key, outputNamespace: namespace, ...settings } = context.settings;
  for (const { name, type } of settings.inheritTools ? [] : everyNode(new Wiring(chain).nodes.values())) {
    if (extendsType(type, chainToolNode)) {
      throw new Error(`inherit_tools is false, so the nested ${name} has no tool to call`);
    }
  }
  const inherited = scope.chain.changedSlots.size > 0 ? { memory: scope.history.memory } : context.inputs;
  const seeded = new ChainHistory(inherited);
  const handed = Object.entries({ ...seeds, ...scope.readAll(inputMapping) })
    .map(([place, value]): MemoryChange => ({ operation: "write", ...memoryPlace(place, INPUT_NAMESPACE), value }));
  for (const change of handed) seeded.change(change);
  const inputs = { ...context.inputs, memory: seeded.memory };
  try {
    const { steps, denial } = await runNestedGraph(context, chain, { inputs, timeout: settings.timeout });
    // A step has no route for a no, and those that depend on it must not run.
    if (denial) throw new DenialError([`The chain ${chain.name} ended on a no`], denial);
    const { outputs } = new ChainHistory({}).advance(steps, Infinity);
    const value = outputs.at(-1)?.result.trim() ?? asText(steps.at(-1)?.output ?? "");
    const work = {
      result: value,
      data: { sub_chain_success: true, steps_executed: steps.length },
      ...settings.shareMemory && { shared: [...handed, ...outputs.flatMap(changesOf)] },
    };
    return key ? { ...work, memory: { operation: "write", namespace, key, value } } : work;
  } catch (error) {
    context.signal.throwIfAborted();
    if (settings.propagateFailure || error instanceof DenialError) throw error;
    return { result: "", data: { sub_chain_success: false }, warning: messageOf(error) };
  }
}
