/** What the package exports of Stargraph's node types. Each value here loads without being registered. */
export type {
  StdClassifySettings,
  StdCodeSettings,
  StdExtractSettings,
  StdInterruptSettings,
  StdJudgeSettings,
  StdModelSettings,
  StdPlanSettings,
  StdRagSettings,
  StdReactSettings,
  StdReasonSettings,
  StdSignatureSettings,
  StdSubgraphSettings,
  StdSummarizeSettings,
  StdTemplateSettings,
  StdToolSettings,
} from "./nodes/settings.gen.ts";
export { stdCodeNode, stdRagNode, stdReactNode } from "./nodes/agents.ts";
export { stdInterruptNode } from "./nodes/interrupt.ts";
export {
  stdClassifyNode,
  stdExtractNode,
  stdJudgeNode,
  stdPlanNode,
  stdReasonNode,
  stdSignatureNode,
  stdSummarizeNode,
} from "./nodes/presets.ts";
export { stdPassNode, stdSubgraphNode, stdTemplateNode, stdToolNode } from "./nodes/steps.ts";
