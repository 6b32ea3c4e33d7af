import { FUNCTION_TYPE } from "../graph/function_node.ts";
import type { NodeTypeInfo } from "../graph/node.ts";
import * as constructors from "./mod.ts";

/** Every type that loads without being registered. */
export const BUILT_IN_TYPES: readonly NodeTypeInfo[] = [FUNCTION_TYPE, ...Object.values(constructors)];
