/** The constructors of the built-in node types, and nothing else: each value exported here loads unregistered. */
export { autonomousNode } from "../dialects/promptise/nodes/autonomous.ts";
export * from "../dialects/carl/nodes/types.ts";
export { codeActionNode } from "../dialects/promptise/nodes/code_action.ts";
export { guardNode } from "../dialects/promptise/nodes/guard.ts";
export { humanNode } from "../dialects/promptise/nodes/human.ts";
export { fanOutNode, parallelNode } from "../dialects/promptise/nodes/parallel.ts";
export { promptNode } from "../dialects/promptise/nodes/prompt.ts";
export {
  critiqueNode,
  justifyNode,
  observeNode,
  planNode,
  reflectNode,
  synthesizeNode,
  thinkNode,
  validateNode,
} from "../dialects/promptise/nodes/reasoning.ts";
export { loopNode, retryNode } from "../dialects/promptise/nodes/repeat.ts";
export { routerNode } from "../dialects/promptise/nodes/router.ts";
export { stdCodeNode, stdRagNode, stdReactNode } from "../dialects/stargraph/nodes/agents.ts";
export { stdInterruptNode } from "../dialects/stargraph/nodes/interrupt.ts";
export {
  stdClassifyNode,
  stdExtractNode,
  stdJudgeNode,
  stdPlanNode,
  stdReasonNode,
  stdSignatureNode,
  stdSummarizeNode,
} from "../dialects/stargraph/nodes/presets.ts";
export { stdPassNode, stdSubgraphNode, stdTemplateNode, stdToolNode } from "../dialects/stargraph/nodes/steps.ts";
export { subgraphNode } from "../dialects/promptise/nodes/subgraph.ts";
export { toolNode } from "../dialects/promptise/nodes/tool.ts";
export { transformNode } from "../dialects/promptise/nodes/transform.ts";
export type * from "./settings.gen.ts";
export type * from "./signatures.ts";
