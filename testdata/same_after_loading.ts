/** Runs a graph and its reloaded copies against one script, and holds them to the same requests and path. */
import assert from "node:assert/strict";
import { Graph, importReference, parseGraph, runGraph, stringifyGraph } from "../mod.ts";
import { bundledSource } from "../serializers/bundled_source.ts";
import { mockModel } from "./mock_model.ts";

const SERIALIZERS = [importReference, bundledSource];

/** A static graph of these nodes that starts at the first. A name alone is a node that does nothing. */
export function graphOf(...nodes) {
  const graph = new Graph("test", { mode: "static" });
  for (const node of nodes) typeof node === "string" ? graph.addNode(node, nothing) : graph.addNode(node);
  return graph.setEntry(nodes[0].name);
}

function nothing() {}

function functionsIn(value, found = new Set(), seen = new Set()) {
  if (typeof value === "function") return found.add(value);
  if (typeof value !== "object" || value === null || seen.has(value)) return found;
  seen.add(value);
  if ("~standard" in value) return found;
  const parts = value instanceof Map ? value.values() : Object.values(value.given ?? value);
  for (const part of parts) functionsIn(part, found, seen);
  return found;
}

/**
 * Gives the original's result, with `requests` (the bodies that the server got) and `path` (the nodes that ran).
 * `options` go to saving, loading and running alike; `schemas` are registered as a module.
 */
export async function runEverywhere(graph, script = [], { schemas = {}, ...options } = {}) {
  await using mock = await mockModel(script);
  async function run(graph) {
    mock.restart();
    const result = await runGraph(graph, {
      inputs: { question: "What is it?" },
      model: mock.model,
      models: mock.provider,
      ...options,
    });
    return { ...result, requests: mock.requests, path: result.steps.map(({ node }) => node) };
  }
  // Nested nodes that run side by side reach the server in any order.
  const essence = ({ status, error, state, path, requests }) => (
    { status, error, state, path, requests: requests.map((request) => JSON.stringify(request)).sort() }
  );

  const original = await run(graph);
  const functions = Object.fromEntries([...functionsIn(graph)].map((fn, index) => [`f${index}`, fn]));
  for (const create of SERIALIZERS) {
    // Bundled source has to carry the functions itself.
    const modules = { "./schemas.ts": schemas, ...(create === importReference && { "./functions.ts": functions }) };
    for (const format of ["yaml", "json"]) {
      const io = { tools: options.tools, components: options.components, modules, serializer: create() };
      const copy = await parseGraph(await stringifyGraph(graph, { ...io, format }), io);
      assert.deepEqual(essence(await run(copy)), essence(original), `${format} with ${create.name}()`);
    }
  }
  return original;
}
