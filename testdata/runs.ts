/** Small tools for tests of runs. */
import { defineNodeType, Graph, parseResult, stringifyResult } from "../mod.ts";

export const LOG = { log: { type: "list", update: "append" } };

/** A static graph whose nodes add their names to `log`, or run the function given. It starts at the first. */
export function logging(names, options = {}) {
  const graph = new Graph("test", { mode: "static", ...options, state: { ...LOG, ...options.state } });
  const entries = typeof names === "string" ? names.split(" ").map((name) => [name]) : Object.entries(names);
  for (const [name, run] of entries) graph.addNode(name, run ?? (() => ({ log: [name] })));
  return graph.setEntry(entries[0][0]);
}

/** A node whose `run` is this function. */
export function custom(name, run, settings = {}, definition = {}) {
  return defineNodeType({ type: "custom", run, ...definition })(name, settings);
}

export function pathOf({ steps }) {
  return steps.map(({ node }) => node).join(" ");
}

export function wait(milliseconds) {
  return new Promise((resolve) => setTimeout(resolve, milliseconds));
}

/** The result as another process would have it. */
export async function stored(result) {
  return await parseResult(await stringifyResult(result));
}

export function fail(message = "Broken") {
  throw new Error(message);
}
