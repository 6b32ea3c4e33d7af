/** What CARL can run and we cannot. A chain that has it is read and written whole, and refused when it is run. */
import { z } from "zod";
import type { Path, Reason } from "../../../base/issues.ts";
import { isEmpty, isMapping, type Mapping } from "../../../base/mapping.ts";
import { credentialIn } from "../../../base/secrets/server.ts";
import type { Graph } from "../../../graph/graph.ts";
import { defineNodeType, extendsType, type NodeType } from "../../../graph/node.ts";
import { valueAt } from "./python.ts";
import type { ChainUnsupportedSettings } from "./settings.gen.ts";
import { CHAIN_STEP, stepCaption } from "./step.ts";

export const UNSUPPORTED_TYPES = [
  "agent",
  "agent_skill",
  "bash",
  "claude_code",
  "code",
  "codex",
  "command",
  "command_plan",
  "debate",
  "decision",
  "evaluation",
  "map",
  "mcp_resource",
  "parallel_sampling",
  "planner",
  "selection",
  "shell_session",
  "terminate",
  "tool_discovery",
  "wait",
] as const;

const AS_WRITTEN = z.unknown().default(null).describe("As chain JSON has it");

/** A step of any type that only CARL runs. */
export const chainUnsupportedNode: NodeType<ChainUnsupportedSettings, "stepType"> = defineNodeType({
  type: "chain.unsupported",
  summary: "Holds a step that only CARL can run",
  extends: CHAIN_STEP,
  settings: {
    stepType: z.enum(UNSUPPORTED_TYPES).describe("Its type in CARL"),
    stepConfig: z.record(z.string(), z.unknown()).default({}).describe("Its settings, as chain JSON has them"),
    llmConfig: AS_WRITTEN,
    retryMax: AS_WRITTEN,
    timeout: AS_WRITTEN,
    baseStep: AS_WRITTEN,
  },
  check({ stepConfig: { server } }, { filled }) {
    const problem = !filled && isMapping(server) ? credentialIn(server, server.env) : undefined;
    return problem && ["stepConfig", ...problem];
  },
  caption: (node) => ({ ...stepCaption(node), kind: node.settings.stepType }),
});

type Finding = readonly [Path, Reason];

function onlyInCarl(what: string, fix: string, ...path: Path): Finding {
  return [path, [`Graphkeep cannot run ${what}`, `Run the chain in CARL, or ${fix}`]];
}

/** Each step and setting of a graph that stops it from running here. Nested chains are not searched. */
export function* unsupportedIn({ nodes, settings: { chain } }: Graph): Generator<Finding> {
  if (isMapping(chain)) yield* inChain(chain);
  for (const { name, type, given } of nodes.values()) {
    if (!extendsType(type, CHAIN_STEP)) continue;
    const at = ["nodes", name];
    if (extendsType(type, chainUnsupportedNode)) {
      yield onlyInCarl(`a step of type ${given.stepType}`, "use another type", ...at, "step_type");
      continue;
    }
    if (given.triggeredBy) yield onlyInCarl("a step with triggered_by", "use dependencies", ...at, "triggered_by");
    if (given.sensitive) {
      yield onlyInCarl("a sensitive question, as a result keeps every answer", "pass a secret()", ...at, "sensitive");
    }
    if (given.llmConfig) yield* inLlmConfig(given.llmConfig, ...at, "llm_config");
    for (const [index, query] of listed(given.stepContextQueries).entries()) {
      if (valueAt(query, ["searchStrategy"]) !== "vector") continue;
      yield onlyInCarl("vector search", "use substring", ...at, "step_context_queries", index, "search_strategy");
    }
  }
}

/** A value that should be a list, and may be a mistake or a placeholder. */
function listed(value: unknown): unknown[] {
  return Array.isArray(value) ? value : [];
}

function* inChain(chain: Mapping): Generator<Finding> {
  const { replanPolicy, chainTools, memorySchema, searchConfig, defaultLlmConfig, stepGroups } = chain;
  if (!isEmpty(replanPolicy) && replanPolicy !== false && valueAt(replanPolicy, ["enabled"]) !== false) {
    yield onlyInCarl("a chain with a replan_policy", "set enabled to false", "chain", "replan_policy");
  }
  if (!isEmpty(chainTools)) {
    yield onlyInCarl("a chain with chain_tools", "run each with an agent_handoff step", "chain", "chain_tools");
  }
  if (!isEmpty(memorySchema)) yield onlyInCarl("a chain with a memory_schema", "remove it", "chain", "memory_schema");
  if (valueAt(searchConfig, ["strategy"]) === "vector") {
    yield onlyInCarl("vector search", "use substring", "chain", "search_config", "strategy");
  }
  yield* inLlmConfig(defaultLlmConfig, "chain", "default_llm_config");
  for (const [index, group] of listed(stepGroups).entries()) {
    yield* inLlmConfig(valueAt(group, ["llmConfig"]), "chain", "step_groups", index, "llm_config");
  }
}

function* inLlmConfig(config: unknown, ...path: Path): Generator<Finding> {
  for (const [index, name] of listed(valueAt(config, ["selfCriticEvaluators"])).entries()) {
    if (name !== "llm") yield onlyInCarl(`the evaluator ${name}`, "use llm", ...path, "self_critic_evaluators", index);
  }
}
