// Generated from the node declarations by `deno task generate`. Do not edit.
import type { Component } from "../graph/component.ts";
import type { Graph } from "../graph/graph.ts";
import type { GraphNode } from "../graph/node.ts";
import type { WithShorthand } from "../settings/slot.ts";
import type { ToolBinding } from "../settings/tool.ts";
import type { ModelChoice, Schema } from "../base/types.ts";
import type * as signatures from "./signatures.ts";

/** The settings of a `autonomous` node, beside those that every node has. */
export type AutonomousSettings = {
  /** Guidance for choosing the next node. Default: `""`. */
  plannerInstructions: string;
  /** Whether a node may be chosen twice. Default: `true`. */
  allowRepeat: boolean;
  /** The most nodes to run. Default: `15`. */
  maxSteps: number;
  /** The pool's node that runs first. Default: `null`. */
  entryNode: string | null;
  /** The pool's nodes whose success ends the work. Default: `[]`. */
  terminalNodes: (string)[];
  /** The pool's node that answers if no terminal node did. Default: `null`. */
  answerNode: string | null;
  /** The nodes to choose from. Default: `[]`. */
  nodePool: (GraphNode)[];
};

/** The settings of a `chain.agent_handoff` node, beside those that every node has. */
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
  /** The chain to run. */
  subChain: Graph;
};

/** The settings of a `chain.conditional` node, beside those that every node has. */
export type ChainConditionalSettings = ChainStepSettings & {
  /** The branches, in the order in which they are tried. */
  branches: ({
    /** A short form such as contains:yes, or an expression over value. */
    condition: string;
    /** The branch's first step. */
    nextStep: string;
  })[];
  /** The branch to take when no condition holds. Default: `null`. */
  defaultStep: string | null;
  /** A reference to the value that conditions test. Default: `"$history[-1]"`. */
  conditionContextKey: string;
};

/** The settings of a `chain.human_input` node, beside those that every node has. */
export type ChainHumanInputSettings = ChainStepSettings & {
  /** The question. Default: `"Please provide input:"`. */
  prompt: string;
  /** The seconds to wait for the handler, after which the step fails. Default: `null`. */
  timeout: number | null;
  /** Where to keep the answer, in the namespace human_input. Default: `null`. */
  outputMemoryKey: string | null;
};

/** The settings of a `chain.llm` node, beside those that every node has. */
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
    /** How lines are found. Default: `null`. */
    searchStrategy: "substring" | null;
    /** Which lines match, in place of the chain's setting. Default: `null`. */
    searchConfig: {
      /** Whether case matters. Default: `false`. */
      caseSensitive: boolean;
      /** Shorter words of a query are passed over. Default: `2`. */
      minWordLength: number;
      /** The most lines for one query. Default: `3`. */
      maxMatchesPerQuery: number;
    } | null;
  })[];
  /** An example to follow. Default: `""`. */
  exampleReasoning: string;
  /** Model settings for this step. Default: `null`. */
  llmConfig: {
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
    /** Who reviews. Only the model can. Default: `["llm"]`. */
    selfCriticEvaluators: ("llm")[];
    /** The most revisions. Default: `1`. */
    selfCriticMaxRevisions: number;
    /** What the reviewer should look for. Default: `""`. */
    selfCriticInstruction: string;
    /** Notes added to a rejection, under llm or *. Default: `{}`. */
    selfCriticDisapproveFeedback: Record<string, string>;
    /** Sends earlier steps as turns of a conversation. Default: `false`. */
    useMessageHistory: boolean;
  } | null;
  /** Attempts in all at each model call. Null leaves it to the run. Default: `null`. */
  retryMax: number | null;
  /** The most seconds for the step. Default: `null`. */
  timeout: number | null;
};

/** The settings of a `chain.mcp` node, beside those that every node has. */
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
    args: (string)[];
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
};

/** The settings of a `chain.memory` node, beside those that every node has. */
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

/** The settings of a `chain.structured_output` node, beside those that every node has. */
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
  /** How often to ask again after a reply that does not fit. Default: `1`. */
  repairRetries: number;
  /** Model settings for this step. Default: `null`. */
  llmConfig: {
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
    /** Who reviews. Only the model can. Default: `["llm"]`. */
    selfCriticEvaluators: ("llm")[];
    /** The most revisions. Default: `1`. */
    selfCriticMaxRevisions: number;
    /** What the reviewer should look for. Default: `""`. */
    selfCriticInstruction: string;
    /** Notes added to a rejection, under llm or *. Default: `{}`. */
    selfCriticDisapproveFeedback: Record<string, string>;
    /** Sends earlier steps as turns of a conversation. Default: `false`. */
    useMessageHistory: boolean;
  } | null;
  /** Attempts in all at each model call. Null leaves it to the run. Default: `null`. */
  retryMax: number | null;
  /** The most seconds for the step. Default: `null`. */
  timeout: number | null;
};

/** The settings of a `chain.supervisor` node, beside those that every node has. */
export type ChainSupervisorSettings = ChainStepSettings & {
  /** What the model is asked, with {task} and {agents} filled in. */
  routingPrompt: string;
  /** A reference to the task. Default: `"$outer_context"`. */
  taskSource: string;
  /** The agent for a reply that names no single one. Default: `null`. */
  fallbackAgent: string | null;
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
  llmConfig: {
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
    /** Who reviews. Only the model can. Default: `["llm"]`. */
    selfCriticEvaluators: ("llm")[];
    /** The most revisions. Default: `1`. */
    selfCriticMaxRevisions: number;
    /** What the reviewer should look for. Default: `""`. */
    selfCriticInstruction: string;
    /** Notes added to a rejection, under llm or *. Default: `{}`. */
    selfCriticDisapproveFeedback: Record<string, string>;
    /** Sends earlier steps as turns of a conversation. Default: `false`. */
    useMessageHistory: boolean;
  } | null;
  /** The chains, by name. */
  agents: Record<string, Graph>;
};

/** The settings of a `chain.tool` node, beside those that every node has. */
export type ChainToolSettings = ChainStepSettings & {
  /** The tool to call. */
  toolName: ToolBinding;
  /** Kept for chain JSON, with no effect. Default: `""`. */
  toolDescription: string;
  /** The types of the arguments. Default: `[]`. */
  parameters: ({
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
  })[];
  /** A reference for each argument. Default: `{}`. */
  inputMapping: Record<string, string>;
  /** Kept for chain JSON, with no effect. Default: `"result"`. */
  outputKey: string;
  /** The most seconds for one call. Default: `30`. */
  timeout: number;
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
  allowedToolTags: (string)[] | null;
};

/** The settings of a `chain.transform` node, beside those that every node has. */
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

/** The settings of a `code_action` node, beside those that every node has. */
export type CodeActionSettings = {
  /** Put before the built-in instructions. Default: `""`. */
  systemPrompt: string;
  /** The tools that the program may call. Empty means the run's tools. Default: `[]`. */
  tools: readonly ToolBinding[];
  /** Gives another sandbox than the built-in one. Default: `null`. */
  sandboxFactory: signatures.SandboxFactory | null;
  /** The model to use in place of the run's. Default: `null`. */
  modelOverride: ModelChoice | null;
  /** How often the model may mend a failing program. Default: `1`. */
  maxRepairs: number;
  /** What the line with the answer starts with. Default: `"RESULT:"`. */
  resultMarker: string;
  /** Seconds that the program may run. Default: `120`. */
  execTimeout: number;
  /** The most tool calls in one program. 0 sets no limit. Default: `50`. */
  maxToolCalls: number;
};

/** The settings of a `critique` node, beside those that every node has. */
export type CritiqueSettings = PromptSettings & {
  /** The severity, from 0 to 1, above which the answer goes back. Default: `0.5`. */
  severityThreshold: number;
};

/** The settings of a `fan_out` node, beside those that every node has. */
export type FanOutSettings = {
  /** The branches. Default: `[]`. */
  branches: ({
    /** The node to run. */
    node: GraphNode;
    /** State fields that this branch sees changed. Default: `{}`. */
    overrides: Record<string, unknown>;
  })[];
  /** Gives the outputs by name, as one text, or through merge_fn. Default: `"dict"`. */
  mergeStrategy: "dict" | "concatenate" | "custom";
  /** Merges the outputs, by name. Default: `null`. */
  mergeFn: signatures.MergeOutputs | null;
};

/** The settings of a `guard` node, beside those that every node has. */
export type GuardSettings = {
  /** Checks that must all pass: rules in words for the model to judge, functions or components. Default: `[]`. */
  guards: (string | signatures.CheckValue | Component<signatures.Guard>)[];
  /** The state field to check. Default: the last message. Default: `null`. */
  targetKey: string | null;
  /** Where to go when every guard passes. Default: `"__end__"`. */
  onPass: string | null;
  /** Where to go when one fails. Default: `null`. */
  onFail: string | null;
};

/** The settings of a `human` node, beside those that every node has. */
export type HumanSettings = {
  /** The question, with {field} filled from the state. Default: `""`. */
  promptTemplate: string;
  /** Seconds to wait for the handler. Default: `300`. */
  timeout: number | null;
  /** Where to go on a yes. Default: `"__end__"`. */
  onApprove: string | null;
  /** Where to go on anything else. Default: `null`. */
  onDeny: string | null;
  /** Where to go when no answer comes in time. Default: `"__end__"`. */
  onTimeout: string | null;
};

/** The settings of a `loop` node, beside those that every node has. */
export type LoopSettings = {
  /** The node to repeat. Default: `null`. */
  bodyNode: GraphNode | null;
  /** Asked before each pass. True stops the loop. Default: `null`. */
  condition: signatures.StopCondition | null;
  /** The most passes. Default: `5`. */
  maxLoopIterations: number;
};

/** The settings of a `parallel` node, beside those that every node has. */
export type ParallelSettings = {
  /** The nodes to run. Default: `[]`. */
  nodes: (GraphNode)[];
  /** Gives the outputs by name, as one text, or through merge_fn. Default: `"dict"`. */
  mergeStrategy: "dict" | "concatenate" | "custom";
  /** Merges the outputs, by name. Default: `null`. */
  mergeFn: signatures.MergeOutputs | null;
};

/** The settings of a `plan` node, beside those that every node has. */
export type PlanSettings = PromptSettings & {
  /** The most subgoals to keep. Default: `4`. */
  maxSubgoals: number;
  /** The lowest score, from 1 to 5, at which a plan stands. Default: `3`. */
  qualityThreshold: number;
};

/** The settings of a `prompt` node, beside those that every node has. */
export type PromptSettings = {
  /** Further parts of the system prompt. Default: `[]`. */
  blocks: (string | signatures.RenderPart | Component<signatures.PromptPart>)[];
  /** How the model should reason. Default: `null`. */
  strategy: string | signatures.RenderPart | Component<signatures.PromptPart> | null;
  /** Whose view the model should take. Default: `null`. */
  perspective: string | signatures.RenderPart | Component<signatures.PromptPart> | null;
  /** The tools that the model may call. Default: `[]`. */
  tools: readonly ToolBinding[];
  /** auto, none, required, or the tool that must be called. Default: `"auto"`. */
  toolChoice: string;
  /** How the prompt lists the tools. Default: `null`. */
  toolSummary: "off" | "names" | "full" | null;
  /** The shape that the reply must have. Default: `null`. */
  outputSchema: Schema | null;
  /** Checks that must all pass: rules in words for the model to judge, functions or components. Default: `[]`. */
  guards: (string | signatures.CheckValue | Component<signatures.Guard>)[];
  /** The model to use in place of the run's. Default: `null`. */
  modelOverride: ModelChoice | null;
  /** The longest reply. Default: `null`. */
  maxTokens: number | null;
  /** The sampling temperature. Default: `null`. */
  temperature: number | null;
  /** State fields to show in the prompt. Default: `[]`. */
  inputKeys: (string)[];
  /** More fields to show. The numbers have no effect. Default: `{}`. */
  contextLayers: Record<string, number>;
  /** A node whose output to show in the prompt. Default: `null`. */
  inheritContextFrom: string | null;
  /** The state field that receives the output. Default: `null`. */
  outputKey: string | null;
  /** How much of the conversation the model sees. Default: `"full"`. */
  contextScope: "full" | "ledger" | "scoped" | "auto";
  /** Stands in for compaction.after_tool_results. Default: `6`. */
  autoLedgerAfter: number;
  /** How a long conversation is shortened. Also true, false, or a number for after_tool_results. Default: `null`. */
  compaction:
    | WithShorthand<{
      /** Whether scope auto may switch to the ledger. Default: `true`. */
      enabled: boolean;
      /** How many tool results make scope auto switch to the ledger. Default: `6`. */
      afterToolResults: number;
      /** The size of transcript to stay within. Default: `null`. */
      maxTokens: number | null;
      /** How much of each older tool result the ledger keeps. Default: `2000`. */
      keepResultChars: number;
      /** How many earlier turns the ledger mentions. Default: `6`. */
      historyMessages: number;
      /** How much of each earlier turn the ledger keeps. Default: `400`. */
      historyChars: number;
      /** Counts tokens. Without it, four characters are one token. Default: `null`. */
      countTokens: signatures.CountTokens | null;
      /** Answers a repeated call from the ledger: for every tool, or for those named, with * as a wildcard. Default: `false`. */
      reuseResults: boolean | (string)[];
    }, boolean | number>
    | null;
  /** Runs before the model. Default: `null`. */
  preprocessor: signatures.Preprocessor | null;
  /** Replaces the output. Default: `null`. */
  postprocessor: signatures.Postprocessor | null;
  /** Shows the last tool results to a node without tools. Default: `true`. */
  includeObservations: boolean;
  /** Shows the plan. Default: `true`. */
  includePlan: boolean;
  /** Shows the last reflections. Default: `true`. */
  includeReflections: boolean;
};

/** The settings of a `reflect` node, beside those that every node has. */
export type ReflectSettings = PromptSettings & {
  /** Kept for Promptise's files. It has no effect. Default: `3`. */
  reviewDepth: number;
};

/** The settings of a `retry` node, beside those that every node has. */
export type RetrySettings = {
  /** The node to run. */
  wrappedNode: GraphNode;
  /** How many more attempts follow the first. Default: `3`. */
  maxRetries: number;
  /** Seconds before the first retry. It doubles, up to 8. Default: `0.5`. */
  backoffFactor: number;
};

/** The settings of a `router` node, beside those that every node has. */
export type RouterSettings = {
  /** The node for each label. Default: `{}`. */
  routes: Record<string, string>;
  /** Further parts of the prompt. Default: `[]`. */
  contextBlocks: (string | signatures.RenderPart | Component<signatures.PromptPart>)[];
  /** The model to use in place of the run's. Default: `null`. */
  modelOverride: ModelChoice | null;
};

/** The settings of a `std.classify` node, beside those that every node has. */
export type StdClassifySettings = StdModelSettings & {
  /** The state field that the model is shown. Default: `"text"`. */
  input: string;
  /** The verdicts to choose from. */
  labels: (string)[];
};

/** The settings of a `std.code` node, beside those that every node has. */
export type StdCodeSettings = StdModelSettings & {
  /** The state field that the model is shown. Default: `"task"`. */
  input: string;
  /** Seconds that the program may run. Default: `30`. */
  timeoutS: number;
};

/** The settings of a `std.extract` node, beside those that every node has. */
export type StdExtractSettings = StdModelSettings & {
  /** The state field that the model is shown. Default: `"text"`. */
  input: string;
  /** The type of each value to find. A list holds text. */
  fields: Record<string, "str" | "int" | "float" | "bool" | "list" | "list[str]">;
};

/** The settings of a `std.interrupt` node, beside those that every node has. */
export type StdInterruptSettings = {
  /** The question. */
  prompt: string;
  /** State fields to show above the question. Default: `[]`. */
  show: (string)[];
  /** What is no denial: a yes or one of the verdicts, only one of the verdicts, or any text. Default: `"approval"`. */
  expects: "approval" | "choice" | "text";
  /** Answers that become the verdict. Default: `[]`. */
  verdicts: (string)[];
  /** The state field that receives the answer. Default: `"response"`. */
  out: string;
  /** Data for whoever shows the question. Default: `{}`. */
  interruptPayload: Record<string, unknown>;
  /** Seconds to wait for the handler. Default: `null`. */
  timeout: number | null;
  /** What happens when no answer comes in time. Default: `"fail"`. */
  onTimeout: "fail" | "continue";
};

/** The settings of a `std.judge` node, beside those that every node has. */
export type StdJudgeSettings = StdModelSettings & {
  /** The state field that the model is shown. Default: `"content"`. */
  input: string;
  /** What it takes to pass. */
  rubric: string;
};

/** The settings of a `std.plan` node, beside those that every node has. */
export type StdPlanSettings = StdModelSettings & {
  /** The state field that the model is shown. Default: `"goal"`. */
  input: string;
};

/** The settings of a `std.rag` node, beside those that every node has. */
export type StdRagSettings = StdModelSettings & {
  /** The state field to search for and answer. Default: `"query"`. */
  query: string;
  /** Where the documents are. */
  stores: ({
    /** A folder of text files, or a SQLite file. Default: `"folder"`. */
    provider: "folder" | "sqlite_doc";
    /** The folder or file, from the graph's file. */
    path: string;
    /** The table of a SQLite store, if it is not documents. */
    tableName?: string | undefined;
  })[];
  /** The most passages that the model is shown. Default: `5`. */
  k: number;
  /** How many of each store's best passages are merged. Default: `256`. */
  scanLimit: number;
};

/** The settings of a `std.react` node, beside those that every node has. */
export type StdReactSettings = StdModelSettings & {
  /** The state field that the model is shown. Default: `"question"`. */
  input: string;
  /** The tools that the model may call. */
  tools: readonly ToolBinding[];
  /** The most rounds of calls before the model must answer. Default: `8`. */
  maxIters: number;
};

/** The settings of a `std.reason` node, beside those that every node has. */
export type StdReasonSettings = StdModelSettings & {
  /** The state field that the model is shown. Default: `"question"`. */
  input: string;
};

/** The settings of a `std.signature` node, beside those that every node has. */
export type StdSignatureSettings = StdModelSettings & {
  /** Inputs and outputs, as in question, context -> answer, sure: bool. */
  signature: string;
  /** With cot, the model first writes reasoning. Default: `"predict"`. */
  module: "predict" | "cot";
  /** The signature's name for a state field. Default: `{}`. */
  signatureMap: Record<string, string>;
};

/** The settings of a `std.subgraph` node, beside those that every node has. */
export type StdSubgraphSettings = {
  /** For a field of the inner graph, the outer field that fills it. Others go by their own names. Default: `{}`. */
  inputs: Record<string, string>;
  /** For an outer field, the inner one that fills it. Empty returns the fields that both have. Default: `{}`. */
  outputs: Record<string, string>;
  /** The most steps of the inner graph. Default: `null`. */
  maxSteps: number | null;
  /** The graph to run. */
  subgraph: Graph;
};

/** The settings of a `std.summarize` node, beside those that every node has. */
export type StdSummarizeSettings = StdModelSettings & {
  /** The state field that the model is shown. Default: `"text"`. */
  input: string;
};

/** The settings of a `std.template` node, beside those that every node has. */
export type StdTemplateSettings = {
  /** The text, with {field} for each value. */
  template: string;
  /** The state field that receives the text. */
  out: string;
};

/** The settings of a `std.tool` node, beside those that every node has. */
export type StdToolSettings = {
  /** The tool to call. */
  tool: ToolBinding;
  /** The state field for each argument. Default: `{}`. */
  inputs: Record<string, string>;
  /** The fixed value of each other argument. Default: `{}`. */
  static: Record<string, unknown>;
  /** The state field that receives the result. Default: `"tool_result"`. */
  out: string;
};

/** The settings of a `subgraph` node, beside those that every node has. */
export type SubgraphSettings = {
  /** Starts the graph from this one's messages, and the fields that both declare. Default: `true`. */
  inheritState: boolean;
  /** The graph to run. */
  subgraph: Graph;
};

/** The settings of a `tool` node, beside those that every node has. */
export type ToolSettings = {
  /** The tools that may be called. Default: `[]`. */
  tools: readonly ToolBinding[];
  /** Checks arguments against each tool's schema. Default: `true`. */
  validateInputs: boolean;
  /** Runs a call that is repeated in one turn only once. Default: `true`. */
  deduplicate: boolean;
  /** Where a result is cut. Default: `4000`. */
  maxResultChars: number;
  /** Gives the call to make. Default: `null`. */
  toolSelector: signatures.ToolSelector | null;
};

/** The settings of a `transform` node, beside those that every node has. */
export type TransformSettings = {
  /** Gives the value. Default: `null`. */
  transform: signatures.Transform | null;
  /** The state field that receives the value. Default: `"transform_result"`. */
  outputKey: string | null;
};

/** The settings of a `validate` node, beside those that every node has. */
export type ValidateSettings = PromptSettings & {
  /** Where a passing answer goes. Default: `"__end__"`. */
  onPass: string | null;
  /** Where a failing answer goes. Default: `null`. */
  onFail: string | null;
};

/** The settings of a `chain.step` node, beside those that every node has. */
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
  /** Kept for chain JSON, with no effect. Default: `false`. */
  checkpoint: boolean;
  /** Kept for chain JSON, with no effect. Default: `null`. */
  checkpointName: string | null;
  /** Kept for chain JSON, with no effect. Default: `null`. */
  replanEnabled: boolean | null;
  /** Kept for chain JSON, with no effect. Default: `false`. */
  frozen: boolean;
  /** How chain JSON lists the dependencies, where edges cannot tell. Default: `null`. */
  listedDependencies: (number)[] | null;
  /** Keys that mean nothing to CARL or to Graphkeep, kept for chain JSON. Default: `{}`. */
  extra: Record<string, unknown>;
};

/** The settings of a `std.model` node, beside those that every node has. */
export type StdModelSettings = {
  /** The model to use in place of the run's. Default: `null`. */
  modelOverride: ModelChoice | null;
};
