// Generated from the node declarations by `deno task generate`. Do not edit.
import type { Component } from "../../../graph/component.ts";
import type { Graph } from "../../../graph/graph.ts";
import type { GraphNode } from "../../../graph/node.ts";
import type { WithShorthand } from "../../../settings/slot.ts";
import type { ToolBinding } from "../../../settings/tool.ts";
import type { ModelChoice, Schema } from "../../../base/types.ts";
import type * as signatures from "./signatures.ts";

/** The settings of node type `autonomous`, beside those that every node has. */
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
  terminalNodes: string[];
  /** The pool's node that answers if no terminal node did. Default: `null`. */
  answerNode: string | null;
  /** The nodes to choose from. Default: `[]`. */
  nodePool: GraphNode[];
};

/** The settings of node type `code_action`, beside those that every node has. */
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

/** The settings of node type `critique`, beside those that every node has. */
export type CritiqueSettings = PromptSettings & {
  /** The severity, from 0 to 1, above which the answer goes back. Default: `0.5`. */
  severityThreshold: number;
};

/** The settings of node type `fan_out`, beside those that every node has. */
export type FanOutSettings = {
  /** The branches. Default: `[]`. */
  branches: {
    /** The node to run. */
    node: GraphNode;
    /** State fields that this branch sees changed. Default: `{}`. */
    overrides: Record<string, unknown>;
  }[];
  /** Gives the outputs by name, as one text, or through merge_fn. Default: `"dict"`. */
  mergeStrategy: "dict" | "concatenate" | "custom";
  /** Merges the outputs, by name. Default: `null`. */
  mergeFn: signatures.MergeOutputs | null;
};

/** The settings of node type `guard`, beside those that every node has. */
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

/** The settings of node type `human`, beside those that every node has. */
export type HumanSettings = {
  /** The question, with {field} filled from the state. Default: `""`. */
  promptTemplate: string;
  /** The most seconds to wait for the answer. Default: `null`. */
  timeout: number | null;
  /** Where to go on a yes. Default: `"__end__"`. */
  onApprove: string | null;
  /** Where to go on anything else. Default: `null`. */
  onDeny: string | null;
  /** Where to go when no answer comes in time. Default: `"__end__"`. */
  onTimeout: string | null;
};

/** The settings of node type `loop`, beside those that every node has. */
export type LoopSettings = {
  /** The node to repeat. Default: `null`. */
  bodyNode: GraphNode | null;
  /** Asked before each pass. True stops the loop. Default: `null`. */
  condition: signatures.StopCondition | null;
  /** The most passes. Default: `5`. */
  maxLoopIterations: number;
};

/** The settings of node type `parallel`, beside those that every node has. */
export type ParallelSettings = {
  /** The nodes to run. Default: `[]`. */
  nodes: GraphNode[];
  /** Gives the outputs by name, as one text, or through merge_fn. Default: `"dict"`. */
  mergeStrategy: "dict" | "concatenate" | "custom";
  /** Merges the outputs, by name. Default: `null`. */
  mergeFn: signatures.MergeOutputs | null;
};

/** The settings of node type `plan`, beside those that every node has. */
export type PlanSettings = PromptSettings & {
  /** The most subgoals to keep. Default: `4`. */
  maxSubgoals: number;
  /** The lowest score, from 1 to 5, at which a plan stands. Default: `3`. */
  qualityThreshold: number;
};

/** The settings of node type `prompt`, beside those that every node has. */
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
  /** The share of probability to sample from. Default: `null`. */
  topP: number | null;
  /** Makes sampling repeatable, where the provider can. Default: `null`. */
  seed: number | null;
  /** Texts at which the model stops writing. Default: `[]`. */
  stopSequences: string[];
  /** Each provider's own options, under its name and as its package spells them. Default: `{}`. */
  providerOptions: Record<string, Record<string, unknown>>;
  /** State fields to show in the prompt. Default: `[]`. */
  inputKeys: string[];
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
      reuseResults: boolean | string[];
      /** Where each new tool result is cut, in any scope. Default: `null`. */
      maxResultChars: number | null;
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

/** The settings of node type `reflect`, beside those that every node has. */
export type ReflectSettings = PromptSettings & {
  /** Kept for Promptise's files. It has no effect. Default: `3`. */
  reviewDepth: number;
};

/** The settings of node type `retry`, beside those that every node has. */
export type RetrySettings = {
  /** The node to run. */
  wrappedNode: GraphNode;
  /** How many more attempts follow the first. Default: `3`. */
  maxRetries: number;
  /** Seconds before the first retry. It doubles, up to 8. Default: `0.5`. */
  backoffFactor: number;
};

/** The settings of node type `router`, beside those that every node has. */
export type RouterSettings = {
  /** The node for each label. Default: `{}`. */
  routes: Record<string, string>;
  /** Further parts of the prompt. Default: `[]`. */
  contextBlocks: (string | signatures.RenderPart | Component<signatures.PromptPart>)[];
  /** The model to use in place of the run's. Default: `null`. */
  modelOverride: ModelChoice | null;
};

/** The settings of node type `subgraph`, beside those that every node has. */
export type SubgraphSettings = {
  /** Starts the graph from this one's messages, and the fields that both declare. Default: `true`. */
  inheritState: boolean;
  /** The graph to run. */
  subgraph: Graph;
};

/** The settings of node type `tool`, beside those that every node has. */
export type ToolSettings = {
  /** The tools that may be called. Default: `[]`. */
  tools: readonly ToolBinding[];
  /** Checks arguments against each tool's schema. Default: `true`. */
  validateInputs: boolean;
  /** Runs a call that is repeated in one turn only once. Default: `true`. */
  deduplicate: boolean;
  /** Where a result is cut. Default: `4000`. */
  maxResultChars: number | null;
  /** Gives the call to make. Default: `null`. */
  toolSelector: signatures.ToolSelector | null;
};

/** The settings of node type `transform`, beside those that every node has. */
export type TransformSettings = {
  /** Gives the value. Default: `null`. */
  transform: signatures.Transform | null;
  /** The state field that receives the value. Default: `"transform_result"`. */
  outputKey: string | null;
};

/** The settings of node type `validate`, beside those that every node has. */
export type ValidateSettings = PromptSettings & {
  /** Where a passing answer goes. Default: `"__end__"`. */
  onPass: string | null;
  /** Where a failing answer goes. Default: `null`. */
  onFail: string | null;
};
