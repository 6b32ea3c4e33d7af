/**
 * References to declarations: a node's `type: module:Export`, and a graph's `state: module:Export`. Settings cannot be
 * checked without them, so a document that has any is read again once they are resolved.
 *
 * @module
 */
import { z } from "zod";
import { cached, type Mapping } from "../base/mapping.ts";
import { madeBy } from "../base/recipes.ts";
import type { NodeContext } from "../graph/context.ts";
import { FUNCTION_TYPE, type NodeFunction } from "../graph/function_node.ts";
import { defineNodeType, type NodeTypeInfo } from "../graph/node.ts";
import { fieldDeclarations } from "../graph/zod_state.ts";
import type { CodecOptions } from "./catalog.ts";
import type { Reading } from "./document.ts";
import { resolveByImport, resolveRegistered } from "./references.ts";

type NodeClass = new (config: Mapping) => { readonly run: NodeFunction };

/** One type for each reference to a value, so that graphs loaded twice are equal. */
const typesByValue = new WeakMap<object, Map<string, NodeTypeInfo>>();
const forms = new WeakMap<NodeTypeInfo, "declared" | "code">();

/** For a type made from a reference: whether it has `declared` settings, or is plain `code` that takes any `config`. */
export function referredAs(type: NodeTypeInfo): "declared" | "code" | undefined {
  return forms.get(type);
}

/** Whether a node's `type` may refer to this: a node type, a function, or a class with a `run` method. */
export function isNodeCode(value: unknown): value is object {
  if (typeof value !== "function") return false;
  return !/^class\b/.test(Function.prototype.toString.call(value)) || isNodeClass(value);
}

function isNodeClass(value: object): value is NodeClass {
  return typeof (value as NodeClass).prototype?.run === "function";
}

/** The type is named after its reference, so that saving writes the reference back. */
export function typeFor(reference: string, value: object): NodeTypeInfo {
  return cached(cached(typesByValue, value, () => new Map()), reference, () => {
    const isDeclared = "fields" in value && "declared" in value;
    const parent = value as NodeTypeInfo;
    const type = isDeclared ? { ...parent, type: reference, parent } : codeType(reference, value);
    forms.set(type, isDeclared ? "declared" : "code");
    return madeBy(type, typeFor, reference, value);
  });
}

function codeType(reference: string, code: object): NodeTypeInfo {
  return defineNodeType({
    type: reference,
    summary: `Runs ${reference}`,
    settings: { config: z.record(z.string(), z.unknown()).default({}).describe("Given to the code") },
    defaults: { maxIterations: null },
    run(context) {
      const instance = isNodeClass(code) ? new code(context.settings.config) : undefined;
      const run = instance ? instance.run.bind(instance) : code;
      return FUNCTION_TYPE.run!({ ...context, settings: { ...context.settings, run } } as NodeContext<never>);
    },
  });
}

/** Reads, and reads again if that finds references to declarations. Linking reports those that cannot be resolved. */
export async function readWithDeclarations<T extends Reading>(
  options: CodecOptions,
  read: (options: CodecOptions) => Promise<T>,
): Promise<T> {
  const first = await read(options);
  const wanted = first.needs.filter((need) => need.wanted === "node_type" || need.wanted === "state");
  if (wanted.length === 0) return first;
  const nodeTypes = new Map(options.nodeTypes);
  const states = new Map<string, unknown>();
  for (const need of wanted) {
    // Nothing is imported for a file that is going to be refused.
    const resolution = resolveRegistered(need.name, options) ??
      (first.issues.length === 0 ? await resolveByImport(need.name, options.base) : undefined);
    const value = resolution && "value" in resolution ? resolution.value : undefined;
    if (need.wanted === "state") states.set(need.name, fieldDeclarations(value));
    if (need.wanted === "node_type" && isNodeCode(value)) nodeTypes.set(need.name, typeFor(need.name, value));
  }
  return await read({ ...options, nodeTypes, states });
}
