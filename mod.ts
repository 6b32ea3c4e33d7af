/**
 * Saves an agent graph, functions included, as YAML or JSON that loads back as the same graph, and runs it.
 * What cannot be saved exactly is refused, with the node and the setting.
 *
 * ```ts
 * import { END, Graph, parseGraph, promptNode, stringifyGraph, validateNode } from "@graphkeep/graphkeep";
 * import assert from "node:assert/strict";
 *
 * const graph = new Graph("checked-answer", { mode: "static" })
 *   .addNode(promptNode("answer", { injectTools: true, defaultNext: "verify" }))
 *   .addNode(validateNode("verify", { onPass: END, onFail: "answer" }))
 *   .setEntry("answer");
 *
 * assert.deepEqual(await parseGraph(await stringifyGraph(graph)), graph);
 * ```
 *
 * @module
 */

// Graphs
export { Graph } from "./lib/graph/graph.ts";
export type { EdgeOptions, GraphOptions } from "./lib/graph/graph.ts";
export type { GraphSettings } from "./lib/graph/graph_settings.ts";
export { END } from "./lib/base/types.ts";
export type { Awaitable, JsonSchema, ModelChoice, ModelObject, Schema, State } from "./lib/base/types.ts";
export type {
  Condition,
  ConditionFunction,
  Edge,
  Join,
  Loop,
  Merge,
  Route,
  Router,
  StateFilter,
} from "./lib/graph/edge.ts";
export type {
  FieldType,
  Message,
  Reducer,
  StateDeclaration,
  StateField,
  StateOf,
  UpdateStrategy,
} from "./lib/graph/state.ts";
export { runtimeOnly, secret } from "./lib/base/secrets/placeholder.ts";
export type { Placeholder, PlaceholderOptions, RuntimeOnly, Secret } from "./lib/base/secrets/placeholder.ts";
export type { NamedTool, Tool, ToolBinding, Tools } from "./lib/settings/tool.ts";

// Nodes
export type { SandboxOptions, SandboxResult, SandboxTool } from "./lib/tools/sandbox/sandbox.ts";
export { allowStores } from "./lib/nodes/services.ts";
export { functionNode, type NodeFunction } from "./lib/graph/function_node.ts";
export { type Flag, FLAGS, type FlagShorthands } from "./lib/graph/flags.ts";

// Dialects. Each lists its exports by name, so that removing one takes a single line here.
export * from "./lib/dialects/carl/mod.ts";
export * from "./lib/dialects/promptise/mod.ts";
export * from "./lib/dialects/stargraph/mod.ts";

// Your own node types and components
export { defineNodeType } from "./lib/graph/node.ts";
export type {
  BaseSettings,
  BrokenRule,
  CheckMoment,
  GraphNode,
  NodeOptions,
  NodeType,
  NodeTypeDefinition,
  NodeTypeInfo,
} from "./lib/graph/node.ts";
export type { Caption, Family, Gate, NodeNeeds, NodeTraits, RouteCheck, Warn } from "./lib/graph/traits.ts";
export type { Choice, Routing, WiredNode, Wiring } from "./lib/graph/wiring.ts";
export { createComponent, defineComponent } from "./lib/graph/component.ts";
export type { Component, ComponentDefinition, ComponentType, ComponentTypeInfo } from "./lib/graph/component.ts";
export { setting, type SettingKinds } from "./lib/graph/setting.ts";
export type { Encoding } from "./lib/settings/slot.ts";
export type {
  ModelCallOptions,
  NestedOutcome,
  NestedRun,
  NodeContext,
  NodeOutcome,
  NodeResult,
  NodeRun,
  ProvidedService,
  Service,
  ToolCallOptions,
} from "./lib/graph/context.ts";

// Saving and loading
export { graphFromConfig, loadGraph, parseGraph } from "./lib/io/load.ts";
export type { DialectSettings, Format, FormatName as Dialect } from "./lib/dialects/all.ts";
export { type Config, graphToConfig, saveGraph, type SaveOptions, stringifyGraph } from "./lib/io/save.ts";
export {
  componentFromConfig,
  componentToConfig,
  deserializeFunction,
  nodeFromConfig,
  nodeToConfig,
  serializeFunction,
} from "./lib/io/parts.ts";
export type { GraphIoOptions } from "./lib/io/options.ts";
export type { FilePath } from "./lib/base/files/paths.ts";
export { FormatNewerError, GraphSerializationError } from "./lib/base/issues.ts";
export type { Explanation, Issue, IssueCode, IssueDetails, Path, Reason, ReasonParts } from "./lib/base/issues.ts";

// Running
export { resumeGraph, resumeRun, runGraph, streamGraph, type StreamOptions } from "./lib/runner/mod.ts";
export { type ChatOptions, type ChatResponseOptions, streamChat, toChatResponse } from "./lib/chat/mod.ts";
export type { Store } from "./lib/runner/store.ts";
export type { RunStream } from "./lib/runner/stream.ts";
export type { ToolOptions } from "./lib/model/tool_options.ts";
export type {
  EventOrigin,
  ExecutionOptions,
  OpenQuestion,
  Origin,
  ResumeOptions,
  RunEvent,
  RunLimits,
  RunOptions,
  RunResult,
  Tracer,
  TracingOptions,
  Upgrade,
} from "./lib/runner/options.ts";
export type {
  Denial,
  ErrorParts,
  Failure,
  FailureCode,
  FilteredState,
  ModelCallRecord,
  Question,
  QuestionRecord,
  Run,
  SkippedNode,
  Step,
  StepStatus,
  TakenRoute,
  ToolCallRecord,
} from "./lib/graph/step.ts";
export type {
  ContentPart,
  FinishReason,
  ModelReply,
  ModelRequest,
  ProviderOptions,
  TokenUse,
  ToolCall,
  ToolOutput,
  ToolSpec,
} from "./lib/graph/calls.ts";
export type { ModelOptions, ModelSource } from "./lib/model/transport.ts";
export { defineService } from "./lib/graph/context.ts";

// Results
export { loadResult, parseResult, parseStep, resultFromData, stepFromData } from "./lib/results/read.ts";
export { loadRunRecord, type RunRecord, saveRunRecord } from "./lib/results/record.ts";
export { summarizeResult } from "./lib/results/summary.ts";
export {
  type ResultOptions,
  resultToData,
  saveResult,
  stepToData,
  stringifyResult,
  stringifyStep,
} from "./lib/results/write.ts";

// Checking, comparing, converting and drawing
export { checkGraph, convertGraph, diffGraphs, drawGraph, graphSchema } from "./lib/workbench/mod.ts";
export type {
  Change,
  CheckReport,
  ConvertOptions,
  DrawOptions,
  GraphNeeds,
  SchemaOptions,
} from "./lib/workbench/types.ts";
export type { GraphSource } from "./lib/workbench/source.ts";
export type { Difference } from "./lib/codec/compare.ts";

// Functions
export type {
  AnyFunction,
  BatchSerializer,
  Ed25519Key,
  FunctionSerializer,
  Json,
  LiveValue,
  LoadContext,
  Modules,
  SaveContext,
  SavedBatch,
  SavedValue,
  SecretScanner,
  SimpleSerializer,
  StoredBatch,
} from "./lib/codec/serializer.ts";
export { importReference } from "./serializers/import_reference.ts";
