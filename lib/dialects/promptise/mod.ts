/** What the package exports of Promptise's node types. Each value here loads without being registered. */
export type {
  AutonomousSettings,
  CodeActionSettings,
  CritiqueSettings,
  FanOutSettings,
  GuardSettings,
  HumanSettings,
  LoopSettings,
  ParallelSettings,
  PlanSettings,
  PromptSettings,
  ReflectSettings,
  RetrySettings,
  RouterSettings,
  SubgraphSettings,
  ToolSettings,
  TransformSettings,
  ValidateSettings,
} from "./nodes/settings.gen.ts";
export type {
  CheckValue,
  CountTokens,
  Guard,
  MergeOutputs,
  Postprocessor,
  Preprocessor,
  PromptPart,
  RenderPart,
  Sandbox,
  SandboxFactory,
  StopCondition,
  ToolSelector,
  Transform,
} from "./nodes/signatures.ts";
export { autonomousNode } from "./nodes/autonomous.ts";
export { codeActionNode } from "./nodes/code_action.ts";
export { guardNode, humanNode, routerNode } from "./nodes/deciding.ts";
export { toolNode, transformNode } from "./nodes/direct.ts";
export { fanOutNode, loopNode, parallelNode, retryNode, subgraphNode } from "./nodes/nesting.ts";
export { promptNode } from "./nodes/prompt.ts";
export {
  critiqueNode,
  justifyNode,
  observeNode,
  planNode,
  reflectNode,
  synthesizeNode,
  thinkNode,
  validateNode,
} from "./nodes/reasoning.ts";
