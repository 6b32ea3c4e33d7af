/** Helpers for tests of the authoring format. */
import { parseGraph, runGraph } from "../mod.ts";
import { mockModel } from "./mock_model.ts";

export const quiet = { onWarning() {} };

/** The names of a run's steps, joined by spaces. */
export function trail(result) {
  return result.steps.map(({ node }) => node).join(" ");
}

/** Loads a text, unless it is a graph already, and runs it against scripted replies. Objects are sent as JSON. */
export async function runAuthored(source, { replies = [], ...options } = {}) {
  const graph = typeof source === "string" ? await parseGraph(source, { ...quiet, ...options }) : source;
  if (replies.length === 0) return await runGraph(graph, options);
  await using mock = await mockModel(
    replies.map((it) => typeof it === "string" || it.toolCalls ? it : JSON.stringify(it)),
  );
  return { ...await runGraph(graph, { model: mock.model, ...options }), requests: mock.requests };
}

/** The messages of the warnings that loading a text gives. */
export async function warningsOf(text, options = {}) {
  const warnings = [];
  await parseGraph(text, { ...options, onWarning: ({ message }) => warnings.push(message) });
  return warnings;
}
