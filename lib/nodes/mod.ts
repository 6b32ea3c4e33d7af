/** The constructors of the built-in node types, and nothing else: each value exported here loads unregistered. */
export { autonomousNode } from "./autonomous.ts";
export * from "./chain/types.ts";
export { codeActionNode } from "./code_action.ts";
export { guardNode } from "./guard.ts";
export { humanNode } from "./human.ts";
export { fanOutNode, parallelNode } from "./parallel.ts";
export { promptNode } from "./prompt.ts";
export {
  critiqueNode,
  justifyNode,
  observeNode,
  planNode,
  reflectNode,
  synthesizeNode,
  thinkNode,
  validateNode,
} from "./reasoning.ts";
export { loopNode, retryNode } from "./repeat.ts";
export { routerNode } from "./router.ts";
export { stdCodeNode, stdRagNode, stdReactNode } from "./std/agents.ts";
export { stdInterruptNode } from "./std/interrupt.ts";
export {
  stdClassifyNode,
  stdExtractNode,
  stdJudgeNode,
  stdPlanNode,
  stdReasonNode,
  stdSignatureNode,
  stdSummarizeNode,
} from "./std/presets.ts";
export { stdPassNode, stdSubgraphNode, stdTemplateNode, stdToolNode } from "./std/steps.ts";
export { subgraphNode } from "./subgraph.ts";
export { toolNode } from "./tool.ts";
export { transformNode } from "./transform.ts";
export type * from "./settings.gen.ts";
export type * from "./signatures.ts";
