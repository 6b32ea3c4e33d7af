// Generated from the node declarations by `deno task generate`. Do not edit.
import type { Graph } from "../../../graph/graph.ts";
import type { ToolBinding } from "../../../settings/tool.ts";
import type { ModelChoice } from "../../../base/types.ts";

/** The settings of node type `std.classify`, beside those that every node has. */
export type StdClassifySettings = StdModelSettings & {
  /** The state field that the model is shown. Default: `"text"`. */
  input: string;
  /** The verdicts to choose from. */
  labels: string[];
};

/** The settings of node type `std.code`, beside those that every node has. */
export type StdCodeSettings = StdModelSettings & {
  /** The state field that the model is shown. Default: `"task"`. */
  input: string;
  /** Seconds that the program may run. Default: `30`. */
  timeoutS: number;
};

/** The settings of node type `std.extract`, beside those that every node has. */
export type StdExtractSettings = StdModelSettings & {
  /** The state field that the model is shown. Default: `"text"`. */
  input: string;
  /** The type of each value to find. A list holds text. */
  fields: Record<string, "str" | "int" | "float" | "bool" | "list" | "list[str]">;
};

/** The settings of node type `std.interrupt`, beside those that every node has. */
export type StdInterruptSettings = {
  /** The question. */
  prompt: string;
  /** State fields to show above the question. Default: `[]`. */
  show: string[];
  /** What is no denial: a yes or one of the verdicts, only one of the verdicts, or any text. Default: `"approval"`. */
  expects: "approval" | "choice" | "text";
  /** Answers that become the verdict. Default: `[]`. */
  verdicts: string[];
  /** The state field that receives the answer. Default: `"response"`. */
  out: string;
  /** Data for whoever shows the question. Default: `{}`. */
  interruptPayload: Record<string, unknown>;
  /** The most seconds to wait for the answer. Default: `null`. */
  timeout: number | null;
  /** What happens when no answer comes in time. Default: `"fail"`. */
  onTimeout: "fail" | "continue";
};

/** The settings of node type `std.judge`, beside those that every node has. */
export type StdJudgeSettings = StdModelSettings & {
  /** The state field that the model is shown. Default: `"content"`. */
  input: string;
  /** What it takes to pass. */
  rubric: string;
};

/** The settings of node type `std.plan`, beside those that every node has. */
export type StdPlanSettings = StdModelSettings & {
  /** The state field that the model is shown. Default: `"goal"`. */
  input: string;
};

/** The settings of node type `std.rag`, beside those that every node has. */
export type StdRagSettings = StdModelSettings & {
  /** The state field to search for and answer. Default: `"query"`. */
  query: string;
  /** Where the documents are. */
  stores: {
    /** A folder of text files, or a SQLite file. Default: `"folder"`. */
    provider: "folder" | "sqlite_doc";
    /** The folder or file, from the graph's file. */
    path: string;
    /** The table of a SQLite store, if it is not documents. */
    tableName?: string | undefined;
  }[];
  /** The most passages that the model is shown. Default: `5`. */
  k: number;
  /** How many of each store's best passages are merged. Default: `256`. */
  scanLimit: number;
};

/** The settings of node type `std.react`, beside those that every node has. */
export type StdReactSettings = StdModelSettings & {
  /** The state field that the model is shown. Default: `"question"`. */
  input: string;
  /** The tools that the model may call. */
  tools: readonly ToolBinding[];
  /** The most rounds of calls before the model must answer. Default: `8`. */
  maxIters: number;
};

/** The settings of node type `std.reason`, beside those that every node has. */
export type StdReasonSettings = StdModelSettings & {
  /** The state field that the model is shown. Default: `"question"`. */
  input: string;
};

/** The settings of node type `std.signature`, beside those that every node has. */
export type StdSignatureSettings = StdModelSettings & {
  /** Inputs and outputs, as in question, context -> answer, sure: bool. */
  signature: string;
  /** With cot, the model first writes reasoning. Default: `"predict"`. */
  module: "predict" | "cot";
  /** The signature's name for a state field. Default: `{}`. */
  signatureMap: Record<string, string>;
};

/** The settings of node type `std.subgraph`, beside those that every node has. */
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

/** The settings of node type `std.summarize`, beside those that every node has. */
export type StdSummarizeSettings = StdModelSettings & {
  /** The state field that the model is shown. Default: `"text"`. */
  input: string;
};

/** The settings of node type `std.template`, beside those that every node has. */
export type StdTemplateSettings = {
  /** The text, with {field} for each value. */
  template: string;
  /** The state field that receives the text. */
  out: string;
};

/** The settings of node type `std.tool`, beside those that every node has. */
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

/** The settings of node type `std.model`, beside those that every node has. */
export type StdModelSettings = {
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
};
