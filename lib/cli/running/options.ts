/** The flags that `run` and `resume` share, and the graph and run options that they give. */
import { type Issue, suggest } from "../../base/issues.ts";
import { textInputsOf } from "../../dialects/all.ts";
import type { Graph } from "../../graph/graph.ts";
import { loadGraph } from "../../io/load.ts";
import type { GraphIoOptions } from "../../io/options.ts";
import { allowStores } from "../../nodes/services.ts";
import type { ExecutionOptions, ResumeOptions, RunOptions, RunResult } from "../../runner/options.ts";
import { resumeGraph, runGraph } from "../../runner/run.ts";
import type { Tool } from "../../settings/tool.ts";
import { standardTools, type StandardToolsOptions } from "../../tools/mod.ts";
import { countOf, variableOf } from "../arguments.ts";
import { printIssues } from "../report.ts";
import type { Host, Terminal } from "../terminal.ts";
import { asUsage, loadUserCode, MODULE_FLAG, TRUST_FLAG } from "../user_code.ts";
import { type Flags, type FlagValues, UsageError } from "../verb.ts";
import type { Declared } from "./inputs.ts";
import { MODEL_FLAGS, modelOptions } from "./model.ts";

const TOOL_FLAGS = {
  tool: { value: "NAME", many: true, help: "Offer a standard tool to nodes with inject_tools, as in std.calculator" },
  root: { value: "FOLDER", help: "The folder of the file tools and of document stores. Default: the working folder" },
  "searxng-url": { value: "URL", help: "The SearXNG server of std.web_search. Default: $GRAPHKEEP_SEARXNG_URL" },
  "allow-private-network": { help: "Let the web tools reach every loopback and private address" },
  "allow-host": { value: "HOST[:PORT]", many: true, help: "Let the web tools reach this loopback or private host" },
  "allow-write": { help: "Turn on std.file_write" },
  "allow-post": { help: "Let std.http_request use methods other than GET" },
  "allow-exec": { help: "Turn on std.js_exec" },
  "allow-mcp": { value: "SERVER", many: true, help: "Let nodes use this server: its whole command line or URL" },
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
  engine: { value: "URL", help: "Run on the workers of this Restate server, as http://localhost:8080" },
  "max-steps": { value: "N", help: "The most steps in the whole run" },
  timeout: { value: "SECONDS", help: "The most time for the run, pauses aside" },
  json: { help: "Print the status, state, steps and questions as one JSON object" },
  quiet: { short: "q", help: "Show no progress" },
  "non-interactive": { help: "Save and pause at a question, even on a terminal" },
} as const satisfies Flags;

export type RunFlags = FlagValues<typeof RUN_FLAGS>;

export const RUN_ID_FLAG = {
  "run-id": { value: "ID", help: "With --engine: names the run. If it has begun already, this follows it" },
} as const;

export type SetupFlags = RunFlags & FlagValues<typeof RUN_ID_FLAG>;

/** What executes a run of the graph. */
export interface Engine {
  run(options: RunOptions): Promise<RunResult>;
  resume(result: RunResult, options: ResumeOptions): Promise<RunResult>;
}

export interface Setup {
  readonly engine: Engine;
  readonly declared: Declared;
  readonly limits: Pick<ExecutionOptions, "maxSteps" | "timeout">;
}

export async function runSetup(file: string, flags: SetupFlags, terminal: Terminal): Promise<Setup> {
  const limits = { maxSteps: countOf("max-steps", flags["max-steps"]), timeout: countOf("timeout", flags.timeout) };
  if (flags.engine !== undefined) {
    const { engineSetup } = await import("./engine.ts");
    return { ...await engineSetup(file, flags, terminal), limits };
  }
  if (flags["run-id"] !== undefined) throw new UsageError("--run-id names a run on a server. Pass --engine too");
  const { loading, optionsFor } = await hostSetup(flags, terminal.host.env, file);
  const warnings: Issue[] = [];
  const graph = await loadGraph(file, { ...loading, onWarning: (warning) => warnings.push(warning) })
    .finally(() => printIssues(terminal, warnings, { severity: "warning" }));
  const hosting = await optionsFor(graph);
  const engine: Engine = {
    run: (options) => runGraph(graph, { ...hosting, ...options }),
    resume: (result, options) => resumeGraph(graph, result, { ...hosting, ...options }),
  };
  return { engine, declared: { state: graph.settings.state, textInputs: textInputsOf(graph.settings) }, limits };
}

/** The options of loading a graph, and of executing its nodes. */
export interface HostSetup {
  readonly loading: GraphIoOptions;
  optionsFor(graph?: Graph): Promise<ExecutionOptions>;
}

/** Without a `graphFile` the graphs come from others, so no folder is open to them unless `--root` names it. */
export async function hostSetup(
  flags: FlagValues<typeof HOST_FLAGS>,
  env: Host["env"],
  graphFile?: string,
): Promise<HostSetup> {
  // A graph cannot read a variable by naming it: the user has to.
  const secrets = Object.fromEntries(flags.secret.map((name) => [name, variableOf("secret", name, env)]));
  const root = flags.root ?? (graphFile === undefined ? null : undefined);
  const standard = standardToolsOf(flags, env, root);
  const code = await loadUserCode(flags, graphFile);
  const { modules, attach } = code;
  // A run's tools are offered to every node that injects them, so a standard one is there only when asked for.
  const tools = { ...pick(standard, flags.tool), ...code.tools };
  const allow = flags["allow-mcp"];
  const services = [allowStores(root === null ? [] : [root ?? "."])];
  if (allow.length > 0) services.push((await import("../../mcp/mod.ts")).mcp({ allow }));
  return {
    loading: { ...code, tools: { ...standard, ...code.tools } },
    async optionsFor(graph) {
      const models = await modelOptions(flags, { env, modules, graphModel: graph?.settings.model });
      return { ...models, tools, services, secrets, attach };
    },
  };
}

function standardToolsOf(
  flags: FlagValues<typeof TOOL_FLAGS>,
  env: Host["env"],
  root: StandardToolsOptions["root"],
): Readonly<Record<string, Tool>> {
  return asUsage(() =>
    standardTools({
      root,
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
