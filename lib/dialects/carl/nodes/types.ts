/** The constructors of the step types, and nothing else. */
export { chainConditionalNode, chainHumanInputNode, chainMemoryNode, chainTransformNode } from "./data_steps.ts";
export { chainLlmNode, chainStructuredOutputNode } from "./model_steps.ts";
export { chainAgentHandoffNode, chainSupervisorNode } from "./nested_steps.ts";
export { chainMcpNode, chainToolNode } from "./tool_steps.ts";
export { chainUnsupportedNode } from "./unsupported.ts";
