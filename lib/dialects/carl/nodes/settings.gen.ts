// Generated from the node declarations by `deno task generate`. Do not edit.
import type { Graph } from "../../../graph/graph.ts";
import type { ToolBinding } from "../../../settings/tool.ts";
import type { ModelChoice, Schema } from "../../../base/types.ts";
import type * as signatures from "./signatures.ts";

/** How a chain's step calls the model. */
export type LlmConfig = {
  /** The model to use in place of the run's. Default: `null`. */
  model: ModelChoice | null;
  /** The sampling temperature. Default: `null`. */
  temperature: number | null;
  /** The longest reply. Default: `null`. */
  maxTokens: number | null;
  /** The most seconds for the step. Default: `null`. */
  timeout: number | null;
  /** The output gets a warning once the step has used this many tokens. Default: `null`. */
  tokenBudgetWarning: number | null;
  /** Whether the model reviews its answer. Default: `"fast"`. */
  executionMode: "fast" | "self_critic";
  /** Who reviews. Only CARL runs any but llm. Default: `["llm"]`. */
  selfCriticEvaluators: string[];
  /** The most revisions. Default: `1`. */
  selfCriticMaxRevisions: number;
  /** What the reviewer should look for. Default: `""`. */
  selfCriticInstruction: string;
  /** Notes added to a rejection, under llm or *. Default: `{}`. */
  selfCriticDisapproveFeedback: Record<string, string>;
  /** Sends earlier steps as turns of a conversation. Default: `false`. */
  useMessageHistory: boolean;
};

/** How context queries pick lines of the input text. */
export type LineSearch = {
  /** Whether case matters. Default: `false`. */
  caseSensitive: boolean;
  /** Shorter words of a query are passed over. Default: `2`. */
  minWordLength: number;
  /** The most lines for one query. Default: `3`. */
  maxMatchesPerQuery: number;
};

/** What a reasoning chain has beside its steps. */
export type ChainSettings = {
  /** Model settings for every step. Default: `null`. */
  defaultLlmConfig: LlmConfig | null;
  /** Model settings for some steps. Default: `[]`. */
  stepGroups: {
    /** The group's label. */
    name: string;
    /** Its steps. */
    steps: string[];
    /** Their model settings. */
    llmConfig: LlmConfig;
  }[];
  /** How context queries search the input text. Default: `null`. */
  searchConfig: {
    /** How lines are found. Only CARL runs vector. Default: `"substring"`. */
    strategy: "substring" | "vector";
    /** Which lines match. Default: `null`. */
    substringConfig: LineSearch | null;
    /** Kept for chain JSON, with no effect. Default: `null`. */
    vectorConfig: unknown;
    /** Kept for chain JSON, with no effect. Default: `null`. */
    embeddingModel: string | null;
  } | null;
  /** Kept for chain JSON, with no effect. Default: `false`. */
  enableProgress: boolean;
  /** Kept for chain JSON, with no effect. Default: `null`. */
  sessionId: string | null;
  /** Kept for chain JSON, with no effect. Default: `50`. */
  maxInjections: number;
  /** Only CARL runs a chain that has this switched on. Default: `null`. */
  replanPolicy: unknown;
  /** Only CARL runs a chain that has this. Default: `null`. */
  memorySchema: unknown;
  /** Only CARL runs a chain that has this. Default: `[]`. */
  chainTools: (unknown)[];
  /** Keys that mean nothing to CARL or to Graphkeep, kept for chain JSON. Default: `{}`. */
  extra: Record<string, unknown>;
};

/** The settings of node type `chain.agent_handoff`, beside those that every node has. */
export type ChainAgentHandoffSettings = ChainStepSettings & {
  /** References to write to the chain's memory, under namespace.key or in input. Default: `{}`. */
  inputMapping: Record<string, string>;
  /** Where in this chain's memory to keep the result. Default: `""`. */
  outputMemoryKey: string;
  /** The namespace of output_memory_key. Default: `"handoff"`. */
  outputNamespace: string;
  /** Whether this step fails when the chain does. Default: `true`. */
  propagateFailure: boolean;
  /** Whether the chain may have tool steps. Default: `true`. */
  inheritTools: boolean;
  /** The most seconds for the chain. Default: `null`. */
  timeout: number | null;
  /** Whether its changes to the memory stay once it has succeeded. Default: `false`. */
  shareMemory: boolean;
  /** The chain to run. */
  subChain: Graph;
};

/** The settings of node type `chain.conditional`, beside those that every node has. */
export type ChainConditionalSettings = ChainStepSettings & {
  /** The branches, in the order in which they are tried. */
  branches: {
    /** A short form such as contains:yes, or an expression over value. */
    condition: string;
    /** The branch's first step. */
    nextStep: string;
  }[];
  /** The branch to take when no condition holds. Default: `null`. */
  defaultStep: string | null;
  /** A reference to the value that conditions test. Default: `"$history[-1]"`. */
  conditionContextKey: string;
};

/** The settings of node type `chain.human_input`, beside those that every node has. */
export type ChainHumanInputSettings = ChainStepSettings & {
  /** The question. Default: `"Please provide input:"`. */
  prompt: string;
  /** Named references whose values are shown below the question. Default: `{}`. */
  promptInputMapping: Record<string, string>;
  /** The seconds to wait for the handler, after which the step fails. Default: `null`. */
  timeout: number | null;
  /** The fewest characters in the answer. Default: `0`. */
  minLength: number;
  /** The most characters in the answer. Default: `null`. */
  maxLength: number | null;
  /** Only CARL runs a chain that has this. Default: `false`. */
  sensitive: boolean;
  /** Where to keep the answer, in the namespace human_input. Default: `null`. */
  outputMemoryKey: string | null;
};

/** The settings of node type `chain.llm`, beside those that every node has. */
export type ChainLlmSettings = ChainStepSettings & {
  /** What the step is to achieve. */
  aim: string;
  /** What to do. Default: `""`. */
  stageAction: string;
  /** Questions to think through. Default: `""`. */
  reasoningQuestions: string;
  /** Each picks lines of the input to quote. Default: `[]`. */
  stepContextQueries: (string | {
    /** The words to look for. */
    query: string;
    /** How lines are found. Only CARL runs vector. Default: `null`. */
    searchStrategy: "substring" | "vector" | null;
    /** Which lines match, in place of the chain's setting. Default: `null`. */
    searchConfig: LineSearch | null;
  })[];
  /** An example to follow. Default: `""`. */
  exampleReasoning: string;
  /** Model settings for this step. Default: `null`. */
  llmConfig: LlmConfig | null;
  /** Attempts in all at each model call. Null leaves it to the run. Default: `null`. */
  retryMax: number | null;
  /** The most seconds for the step. Default: `null`. */
  timeout: number | null;
};

/** The settings of node type `chain.mcp`, beside those that every node has. */
export type ChainMcpSettings = ChainStepSettings & {
  /** The server. */
  server: {
    /** The server's label. */
    serverName: string;
    /** How to reach it. Default: `"stdio"`. */
    transport: "stdio" | "http" | "sse";
    /** For stdio: the program to start. Default: `null`. */
    command: string | null;
    /** The program's arguments. Default: `[]`. */
    args: string[];
    /** For http and sse: the address. Default: `null`. */
    url: string | null;
    /** HTTP headers. A credential must be a secret(). Default: `{}`. */
    headers: Record<string, string>;
  };
  /** The server's tool to call. */
  toolName: string;
  /** Arguments, as they stand. Default: `{}`. */
  arguments: Record<string, unknown>;
  /** A reference for each further argument. Default: `{}`. */
  argumentMapping: Record<string, string>;
  /** The most seconds to connect and call. Default: `60`. */
  timeout: number;
  /** Caps timeout. In chain JSON it is the timeout on the step itself. Default: `null`. */
  stepTimeout: number | null;
};

/** The settings of node type `chain.memory`, beside those that every node has. */
export type ChainMemorySettings = ChainStepSettings & {
  /** What to do. */
  operation: "read" | "write" | "append" | "delete" | "list";
  /** The key in the namespace. */
  memoryKey: string;
  /** A reference to the value to write or append, or plain text. Default: `null`. */
  valueSource: string | null;
  /** What to read for a missing key, or write with no value_source. Default: `null`. */
  defaultValue: unknown;
  /** The part of the memory. Default: `"default"`. */
  namespace: string;
};

/** The settings of node type `chain.structured_output`, beside those that every node has. */
export type ChainStructuredOutputSettings = ChainStepSettings & {
  /** A reference to what the model is shown. Default: `"$history[-1]"`. */
  inputSource: string;
  /** Named references to show in place of input_source. Default: `{}`. */
  inputMapping: Record<string, string>;
  /** The shape of the result. */
  outputSchema: Schema;
  /** What the model is told that it is making. Default: `"StructuredOutput"`. */
  schemaName: string;
  /** What to do. Empty means the title. Default: `""`. */
  instruction: string;
  /** Kept for chain JSON, with no effect. Default: `true`. */
  strictJson: boolean;
  /** Whether the reply must fit the schema. It must always be JSON. Default: `true`. */
  validateOutput: boolean;
  /** How often to ask again after a reply that does not fit. Default: `1`. */
  repairRetries: number;
  /** Model settings for this step. Default: `null`. */
  llmConfig: LlmConfig | null;
  /** Attempts in all at each model call. Null leaves it to the run. Default: `null`. */
  retryMax: number | null;
  /** The most seconds for the step. Default: `null`. */
  timeout: number | null;
};

/** The settings of node type `chain.supervisor`, beside those that every node has. */
export type ChainSupervisorSettings = ChainStepSettings & {
  /** What the model is asked, with {task} and {agents} filled in. */
  routingPrompt: string;
  /** A reference to the task. Default: `"$outer_context"`. */
  taskSource: string;
  /** The agent for a reply that names no single one. Default: `null`. */
  fallbackAgent: string | null;
  /** Whether a name inside a longer word counts, failing others. Default: `false`. */
  allowSubstringMatch: boolean;
  /** A reply that names several agents gets the fallback and a warning. If false, it gets the first. Default: `true`. */
  warnOnAmbiguousRoute: boolean;
  /** References to write to the chain's memory, under namespace.key or in input. Default: `{}`. */
  inputMapping: Record<string, string>;
  /** Where in this chain's memory to keep the result. Default: `""`. */
  outputMemoryKey: string;
  /** The namespace of output_memory_key. Default: `"supervisor"`. */
  outputNamespace: string;
  /** Whether this step fails when the chain does. Default: `true`. */
  propagateFailure: boolean;
  /** Whether the chain may have tool steps. Default: `true`. */
  inheritTools: boolean;
  /** The most seconds for the chain. Default: `null`. */
  timeout: number | null;
  /** Model settings for the choice. Default: `null`. */
  llmConfig: LlmConfig | null;
  /** The chains, by name. */
  agents: Record<string, Graph>;
};

/** The settings of node type `chain.tool`, beside those that every node has. */
export type ChainToolSettings = ChainStepSettings & {
  /** The tool to call. */
  toolName: ToolBinding;
  /** Kept for chain JSON, with no effect. Default: `""`. */
  toolDescription: string;
  /** The types of the arguments. Default: `[]`. */
  parameters: {
    /** The argument's name. */
    name: string;
    /** What to convert it to: string, int, float, bool, list or dict. Default: `"string"`. */
    type: string;
    /** Kept for chain JSON, with no effect. Default: `""`. */
    description: string;
    /** Whether the step fails without a value for it. Default: `true`. */
    required: boolean;
    /** Its value when it has no other. Default: `null`. */
    default: unknown;
  }[];
  /** A reference for each argument. Default: `{}`. */
  inputMapping: Record<string, string>;
  /** Kept for chain JSON, with no effect. Default: `"result"`. */
  outputKey: string;
  /** The most seconds for one call. Default: `30`. */
  timeout: number;
  /** Caps timeout. In chain JSON it is the timeout on the step itself. Default: `null`. */
  stepTimeout: number | null;
  /** Kept for chain JSON, with no effect. Default: `true`. */
  retryOnError: boolean;
  /** What to do when the call fails. Default: `null`. */
  errorRecovery: {
    /** Further attempts after a failure that is no timeout. Default: `0`. */
    retryMax: number;
    /** The seconds between attempts. Default: `0`. */
    retryDelay: number;
    /** The tool to call instead after a timeout. Default: `null`. */
    onTimeout: ToolBinding | null;
    /** The tool to call instead when the attempts are spent. Default: `null`. */
    onException: ToolBinding | null;
  } | null;
  /** A tool is called only if its tags property has one of these. Default: `null`. */
  allowedToolTags: string[] | null;
};

/** The settings of node type `chain.transform`, beside those that every node has. */
export type ChainTransformSettings = ChainStepSettings & {
  /** What to do. */
  transformType: "extract" | "format" | "aggregate" | "filter" | "map";
  /** A reference to the value. Default: `"$history[-1]"`. */
  inputKey: string;
  /** For format: a template with {input}. Default: `null`. */
  outputFormat: string | null;
  /** For extract and filter: a regular expression, in Python's syntax. Default: `null`. */
  expression: string | null;
  /** For map: a template with {item}. Default: `null`. */
  mapTemplate: string | null;
};

/** The settings of node type `chain.unsupported`, beside those that every node has. */
export type ChainUnsupportedSettings = ChainStepSettings & {
  /** Its type in CARL. */
  stepType:
    | "agent"
    | "agent_skill"
    | "bash"
    | "claude_code"
    | "code"
    | "codex"
    | "command"
    | "command_plan"
    | "debate"
    | "decision"
    | "evaluation"
    | "map"
    | "mcp_resource"
    | "parallel_sampling"
    | "planner"
    | "selection"
    | "shell_session"
    | "terminate"
    | "tool_discovery"
    | "wait";
  /** Its settings, as chain JSON has them. Default: `{}`. */
  stepConfig: Record<string, unknown>;
  /** As chain JSON has it. Default: `null`. */
  llmConfig: unknown;
  /** As chain JSON has it. Default: `null`. */
  retryMax: unknown;
  /** As chain JSON has it. Default: `null`. */
  timeout: unknown;
  /** As chain JSON has it. Default: `null`. */
  baseStep: unknown;
};

/** The settings of node type `chain.step`, beside those that every node has. */
export type ChainStepSettings = {
  /** Repeats the steps numbered from that one to this one. Default: `null`. */
  loopBackTo: string | null;
  /** When the loop repeats. Default: `null`. */
  loopConfig: {
    /** A reference. The loop repeats while it is truthy, or empty. Default: `""`. */
    conditionKey: string;
    /** The most repeats after the first pass. Default: `10`. */
    maxIterations: number;
    /** Repeats until the condition holds. Default: `false`. */
    negateCondition: boolean;
  } | null;
  /** Functions that score the result. Default: `{}`. */
  metrics: Record<string, signatures.Metric>;
  /** Reuses the step's result when a loop comes back to it. Default: `null`. */
  cache: {
    /** The seconds for which a result is good. Default: `null`. */
    ttl: number | null;
    /** Gives the key. Without it, the first result serves for all. Default: `null`. */
    keyFn: signatures.CacheKey | null;
  } | null;
  /** Only CARL runs a chain that has this. Default: `[]`. */
  triggeredBy: string[];
  /** Kept for chain JSON, with no effect. Default: `false`. */
  checkpoint: boolean;
  /** Kept for chain JSON, with no effect. Default: `null`. */
  checkpointName: string | null;
  /** Kept for chain JSON, with no effect. Default: `null`. */
  replanEnabled: boolean | null;
  /** Kept for chain JSON, with no effect. Default: `false`. */
  frozen: boolean;
  /** How chain JSON lists the dependencies, where edges cannot tell. Default: `null`. */
  listedDependencies: number[] | null;
  /** Keys that mean nothing to CARL or to Graphkeep, kept for chain JSON. Default: `{}`. */
  extra: Record<string, unknown>;
};
