/** How a graph, a node or another of Graphkeep's objects is made again, when saved code holds it. */
import { types } from "node:util";
import { isReordered, type Mapping, mappingOf } from "../base/mapping.ts";
import { type Recipe, recordedRecipe } from "../base/recipes.ts";
import { Placeholder, RuntimeOnly, runtimeOnly, Secret, secret } from "../base/secrets/placeholder.ts";
import { Component } from "../graph/component.ts";
import { FUNCTION_TYPE } from "../graph/function_node.ts";
import { Graph, graphOf, origins } from "../graph/graph.ts";
import { GraphNode, type NodeTypeInfo } from "../graph/node.ts";
import { build } from "../settings/build.ts";
import { findSettings } from "../settings/find.ts";
import { type Tool, ToolBinding } from "../settings/tool.ts";
import { typeFor } from "./declarations.ts";
import type { SaveContext } from "./serializer.ts";

/** What recipes need beside the exports. Saved files name these, so each keeps its name and its arguments for good. */
export const BUILDERS: object = { graph, node, tool, mapping, referredType: typeFor, functionType: FUNCTION_TYPE };

function graph(settings: object, parts: Mapping): Graph {
  return graphOf({ ...settings, ...parts });
}

function node(type: NodeTypeInfo, name: string, given: object): GraphNode {
  return new GraphNode(name, type, build(["nodes", name], (builder) => builder.given(type.fields, given)));
}

function tool(name: string, live?: Tool): ToolBinding {
  return new ToolBinding(name, live);
}

function mapping(entries: readonly (readonly [string, unknown])[]): Mapping {
  return mappingOf(entries.map(([key]) => key), (_, index) => entries[index]![1]);
}

export function recipeFor(value: object): ReturnType<SaveContext["recipeFor"]> {
  if (isReordered(value)) return call(mapping, Object.entries(value));
  if (types.isProxy(value)) return undefined;
  // An instance of the user's own subclass is copied like any other object.
  switch (Object.getPrototypeOf(value)) {
    case Graph.prototype:
      return graphRecipe(value as Graph);
    case GraphNode.prototype:
      return call(node, (value as GraphNode).type, (value as GraphNode).name, (value as GraphNode).given);
    case Component.prototype:
      return call((value as Component).type as unknown as Recipe["rebuild"], (value as Component).given);
    case ToolBinding.prototype:
      return call(tool, (value as ToolBinding).name, (value as ToolBinding).tool);
    case Secret.prototype:
    case RuntimeOnly.prototype:
      return placeholderRecipe(value as Secret | RuntimeOnly);
    default:
      return recordedRecipe(value);
  }
}

function call(rebuild: Recipe["rebuild"], ...args: unknown[]): Recipe {
  return { rebuild, args };
}

function graphRecipe(value: Graph): ReturnType<typeof recipeFor> {
  if (origins.has(value) && [...value.nodes.values()].some(hasPath)) {
    return { problem: "is a graph with paths that start at its own file", fix: "Load it inside the function" };
  }
  const { settings, entries, nodes, edges, loops, joins, ...added } = value;
  if (Object.keys(added).length > 0) return undefined;
  return call(graph, settings, { entry: entries, nodes, edges, loops, joins });
}

const MAY_HOLD_PATH = ["text", "node", "component"] as const;

function hasPath({ type, given }: GraphNode | Component): boolean {
  return findSettings(type.fields, given, MAY_HOLD_PATH).some(({ shape, value }) =>
    shape.kind === "text" ? shape.isPath : hasPath(value as GraphNode | Component)
  );
}

function placeholderRecipe(value: Secret | RuntimeOnly): ReturnType<typeof recipeFor> {
  if (Placeholder.prototype.reveal.call(value) === undefined) {
    return value instanceof Secret ? call(secret, value.name) : call(runtimeOnly, undefined, value.name);
  }
  return {
    problem: `is a ${
      value instanceof Secret ? "secret()" : "runtimeOnly()"
    } that has its value, which stays out of files`,
    fix: `Leave the value out, and give it in \`${value.option}\` where the function runs the graph`,
  };
}
