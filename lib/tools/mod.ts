/**
 * The standard tools: arithmetic, web search, pages, HTTP, files and JavaScript. By default they change nothing,
 * read one folder and reach only the public internet.
 *
 * ```ts
 * import assert from "node:assert/strict";
 * import { standardTools } from "@graphkeep/graphkeep/tools";
 *
 * const tools = standardTools(); // Pass these to loadGraph() and runGraph().
 * assert.deepEqual(await tools["std.calculator"].execute({ expression: "2 ** 10" }), { result: 1024 });
 * ```
 *
 * @module
 */
import { z } from "zod";
import { madeBy } from "../base/recipes.ts";
import { calculate } from "./calculator.ts";
import { keptApart } from "./exposure.ts";
import { fileList, fileRead, fileWrite } from "./files.ts";
import { portOf } from "./http.ts";
import { runInSandbox } from "./sandbox/sandbox.ts";
import { clampedNumber, defineTool, refused } from "./tool.ts";
import type { StandardTools, StandardToolsOptions } from "./types.ts";
import { fetchPage, httpRequest, webSearch } from "./web.ts";

export type { FileEntry, SearchResult, StandardTool, StandardTools } from "./types.ts";
export type { StandardToolsOptions, ToolCallOptions } from "./types.ts";

/**
 * Makes the standard tools. All eight are always there, so any graph loads; one that is not allowed says so when it
 * is called. Making them needs no permission.
 *
 * @param options What the tools may reach and do.
 * @returns The tools by name, for the `tools` option.
 */
export function standardTools(options: StandardToolsOptions = {}): StandardTools {
  const { root, resolve, allowPrivateNetwork: allowed } = options;
  const hosts = Array.isArray(allowed) ? allowed.map((host) => host.toLowerCase()) : [];
  const allowsPrivate = (url: URL): boolean =>
    allowed === true || hosts.includes(url.hostname) || hosts.includes(`${url.hostname}:${portOf(url)}`);
  const network = { allowsPrivate, resolve };
  const all = {
    "std.calculator": calculator(),
    "std.web_search": webSearch(network, options.searxngUrl),
    "std.fetch_page": fetchPage(network),
    "std.http_request": httpRequest(network, options.allowPost === true),
    "std.file_read": fileRead(root),
    "std.file_list": fileList(root),
    "std.file_write": fileWrite(root, options.allowWrite === true),
    "std.js_exec": jsExec(options.allowExec === true),
  };
  const tools = root === undefined ? keptApart(all) : all;
  madeBy(tools, standardTools, { ...options });
  for (const [name, tool] of Object.entries(tools)) madeBy(tool, Reflect.get, tools, name);
  return { ...tools };
}

function calculator(): StandardTools["std.calculator"] {
  const description = "Evaluate arithmetic. Operators: + - * / // % **. Constants: pi e tau. Functions: abs round " +
    "min max sqrt sin cos tan asin acos atan (in radians) log log2 log10 exp floor ceil.";
  return defineTool(description, { expression: z.string() }, ({ expression }) => ({ result: calculate(expression) }));
}

function jsExec(allowed: boolean): StandardTools["std.js_exec"] {
  return defineTool("Run JavaScript with no access to files or the network. Print results with console.log.", {
    code: z.string().describe("The body of an async function"),
    timeout_s: clampedNumber("Seconds that it may run", { min: 1, fallback: 30, max: 120 }),
  }, async ({ code, timeout_s }, signal) => {
    if (!allowed) throw refused("Running code is not allowed", "allowExec");
    const { stdout, stderr, ...end } = await runInSandbox(code, { timeoutMs: timeout_s * 1000, signal });
    return { stdout, stderr, exit_code: end.exitCode, timed_out: end.timedOut, truncated: end.truncated };
  });
}
