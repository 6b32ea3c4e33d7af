/**
 * References to declarations: a node's `type: module:Export`, and a graph's `state: module:Export`. Settings cannot be
 * checked without them, so a document that has any is read again once they are resolved.
 *
 * @module
 */
import { z } from "zod";
import type { Mapping } from "../base/mapping.ts";
import type { NodeContext } from "../graph/context.ts";
import { FUNCTION_TYPE, type NodeFunction } from "../graph/function_node.ts";
import { fieldDeclarations } from "../graph/zod_state.ts";
import { defineNodeType, type NodeTypeInfo } from "../graph/node.ts";
import type { Catalog } from "./catalog.ts";
import type { Need } from "./document.ts";
import { type ReferenceOptions, resolveByImport, resolveRegistered } from "./references.ts";

type NodeClass = new (config: Mapping) => { readonly run: NodeFunction };

/** One type for each reference to a value, so that graphs loaded twice are equal. */
const made = new WeakMap<object, Map<string, NodeTypeInfo>>();
const forms = new WeakMap<NodeTypeInfo, "declared" | "code">();

/** For a type made from a reference: whether it has `declared` settings, or is plain `code` that takes any `config`. */
export function formOf(type: NodeTypeInfo): "declared" | "code" | undefined {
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
function typeFor(reference: string, value: object): NodeTypeInfo {
  const types = made.get(value) ?? made.set(value, new Map()).get(value)!;
  if (!types.has(reference)) {
    const isDeclared = "fields" in value && "declared" in value;
    const parent = value as NodeTypeInfo;
    const type = isDeclared ? { ...parent, type: reference, parent } : codeType(reference, value);
    forms.set(type, isDeclared ? "declared" : "code");
    types.set(reference, type);
  }
  return types.get(reference)!;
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

/** The options with the declarations that a reading refers to, or `undefined` if it has none. Linking reports the rest. */
export async function withDeclarations<Options extends Catalog & ReferenceOptions>(
  { needs, issues }: { readonly needs: readonly Need[]; readonly issues: readonly unknown[] },
  options: Options,
): Promise<Options | undefined> {
  const wanted = needs.filter((need) => need.wanted === "node_type" || need.wanted === "state");
  if (wanted.length === 0) return undefined;
  const nodeTypes = new Map(options.nodeTypes);
  const states = new Map<string, unknown>();
  for (const need of wanted) {
    // Nothing is imported for a file that is going to be refused.
    const resolution = resolveRegistered(need.name, options) ??
      (issues.length === 0 ? await resolveByImport(need.name, options.base) : undefined);
    const value = resolution && "value" in resolution ? resolution.value : undefined;
    if (need.wanted === "state") states.set(need.name, fieldDeclarations(value));
    if (need.wanted === "node_type" && isNodeCode(value)) nodeTypes.set(need.name, typeFor(need.name, value));
  }
  return { ...options, nodeTypes, states };
}
