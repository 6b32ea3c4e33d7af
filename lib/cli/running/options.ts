/** The flags that `run` and `resume` share, and the graph and run options that they give. */
import { loadGraph } from "../../formats/load.ts";
import type { Graph } from "../../graph/graph.ts";
import { type Issue, suggest } from "../../graph/issues.ts";
import type { Tool } from "../../graph/tool.ts";
import type { ExecutionOptions } from "../../runner/options.ts";
import { standardTools } from "../../tools/mod.ts";
import { countOf, variableOf } from "../arguments.ts";
import { printIssues } from "../report.ts";
import type { Host, Terminal } from "../terminal.ts";
import { asUsage, loadUserCode, MODULE_FLAG, TRUST_FLAG } from "../user_code.ts";
import { type Flags, type FlagValues, UsageError } from "../verb.ts";
import { MODEL_FLAGS, modelOptions } from "./model.ts";

const TOOL_FLAGS = {
  tool: { value: "NAME", many: true, help: "Offer a standard tool to nodes with inject_tools, as in std.calculator" },
  root: { value: "FOLDER", help: "The folder of the file tools. Default: the working folder, without hidden files" },
  "searxng-url": { value: "URL", help: "The SearXNG server of std.web_search. Default: $GRAPHKEEP_SEARXNG_URL" },
  "allow-private-network": { help: "Let the web tools reach every loopback and private address" },
  "allow-host": { value: "HOST[:PORT]", many: true, help: "Let the web tools reach this loopback or private host" },
  "allow-write": { help: "Turn on std.file_write" },
  "allow-post": { help: "Let std.http_request use methods other than GET" },
  "allow-exec": { help: "Turn on std.js_exec" },
} as const;

/** What a process needs in order to execute nodes. */
export const HOST_FLAGS = {
  ...MODEL_FLAGS,
  ...MODULE_FLAG,
  ...TRUST_FLAG,
  secret: { value: "NAME", many: true, help: "Give the graph the environment variable NAME, as its secret NAME" },
  ...TOOL_FLAGS,
} as const satisfies Flags;

/** The printed `resume` command repeats each of these that was given. */
export const RUN_FLAGS = {
  ...HOST_FLAGS,
  "max-steps": { value: "N", help: "The most steps in the whole run" },
  timeout: { value: "SECONDS", help: "The most time for the run, pauses aside" },
  json: { help: "Print the status, state, steps and questions as one JSON object" },
  quiet: { short: "q", help: "Show no progress" },
  "non-interactive": { help: "Save and pause at a question, even on a terminal" },
} as const satisfies Flags;

export type RunFlags = FlagValues<typeof RUN_FLAGS>;

export interface Setup {
  readonly graph: Graph;
  readonly options: ExecutionOptions;
}

export async function runSetup(file: string, flags: RunFlags, terminal: Terminal): Promise<Setup> {
  const { env } = terminal.host;
  const maxSteps = countOf("max-steps", flags["max-steps"]);
  const timeout = countOf("timeout", flags.timeout);
  // A graph cannot read a variable by naming it: the user has to.
  const secrets = Object.fromEntries(flags.secret.map((name) => [name, variableOf("secret", name, env)]));
  const standard = standardToolsOf(flags, env);
  const code = await loadUserCode(flags, file);
  const warnings: Issue[] = [];
  const graph = await loadGraph(file, {
    ...code,
    tools: { ...standard, ...code.tools },
    onWarning: (warning) => warnings.push(warning),
  }).finally(() => printIssues(terminal, warnings, { severity: "warning" }));
  const { modules, attach } = code;
  const models = await modelOptions(flags, { env, modules, graphModel: graph.settings.model });
  // A run's tools are offered to every node that injects them, so a standard one is there only when asked for.
  const tools = { ...pick(standard, flags.tool), ...code.tools };
  return { graph, options: { ...models, tools, secrets, attach, maxSteps, timeout } };
}

function standardToolsOf(flags: FlagValues<typeof TOOL_FLAGS>, env: Host["env"]): Readonly<Record<string, Tool>> {
  return asUsage(() =>
    standardTools({
      root: flags.root,
      searxngUrl: flags["searxng-url"] ?? (env.GRAPHKEEP_SEARXNG_URL || undefined),
      allowPrivateNetwork: flags["allow-private-network"] || flags["allow-host"],
      allowWrite: flags["allow-write"],
      allowPost: flags["allow-post"],
      allowExec: flags["allow-exec"],
    })
  );
}

function pick(tools: Readonly<Record<string, Tool>>, names: readonly string[]): Record<string, Tool> {
  return Object.fromEntries(names.map((name) => {
    if (Object.hasOwn(tools, name)) return [name, tools[name]!];
    throw new UsageError(`There is no standard tool ${name}${suggest(name, Object.keys(tools))}`);
  }));
}
