/** The flags that `run` and `resume` share, and the graph and run options that they give. */
import { urlOf } from "../../base/files/paths.ts";
import { Scanner } from "../../base/secrets/scanner.ts";
import { textInputsOf } from "../../dialects/all.ts";
import type { Graph } from "../../graph/graph.ts";
import { loadGraph, parseRemoteGraph } from "../../io/load.ts";
import type { GraphIoOptions } from "../../io/options.ts";
import { allowStores } from "../../nodes/services.ts";
import type { CheckedGraph } from "../../restate/types.ts";
import type { ExecutionOptions, ResumeOptions, RunLimits, RunOptions, RunResult } from "../../runner/options.ts";
import { resumeGraph, runGraph } from "../../runner/run.ts";
import type { Store } from "../../runner/store.ts";
import { standardTools } from "../../tools/mod.ts";
import { printingWarnings } from "../report.ts";
import type { Terminal } from "../terminal.ts";
import { INCLUDE_FLAG, loadUserCode, MODULE_FLAG, NOT_SECRET_FLAG, TRUST_FLAG, TYPE_FLAG } from "../user_code.ts";
import { asUsage, type FlagValues, lookUp, parseCount, requireEnv, UsageError } from "../verb.ts";
import { checkExposure } from "./exposure.ts";
import { checkModels } from "./missing_model.ts";
import { MODEL_FLAGS, modelKey, modelOptions } from "./model.ts";
import { asLost, noteIfHeld, STORE_FLAG, storeForRun } from "./store.ts";

/** What a process needs in order to execute nodes. */
export const HOST_FLAGS = {
  ...MODEL_FLAGS,
  ...MODULE_FLAG,
  ...TRUST_FLAG,
  ...TYPE_FLAG,
  secret: { value: "NAME", many: true, help: "Give the graph the environment variable NAME, as its secret NAME" },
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

/** The printed `resume` command repeats each of these that was given. */
export const RUN_FLAGS = {
  ...HOST_FLAGS,
  ...INCLUDE_FLAG,
  ...NOT_SECRET_FLAG,
  ...STORE_FLAG,
  engine: { value: "URL", help: "Run on the workers of this Restate server, as http://localhost:8080" },
  "max-steps": { value: "N", help: "The most steps in the whole run, nested ones included" },
  "max-model-calls": { value: "N", help: "The most model calls in the whole run" },
  "max-tokens": { value: "N", help: "Start no model call once the whole run has used this many tokens" },
  "max-concurrency": { value: "N", help: "The most nodes and calls that run at once" },
  timeout: { value: "SECONDS", help: "The most time for the run, pauses aside" },
  json: { help: "Print the status, state, steps and questions as one JSON object" },
  stack: { help: "If the run fails, show the stack of what was thrown" },
  quiet: { short: "q", help: "Show no progress" },
  "non-interactive": { help: "Save and pause at a question, even on a terminal" },
} as const;

export type RunFlags = FlagValues<typeof RUN_FLAGS>;

export const RUN_ID_FLAG = {
  "run-id": { value: "ID", help: "Names the run. If it has begun already, this follows it, or goes on from a crash" },
} as const;

export type SetupFlags = RunFlags & FlagValues<typeof RUN_ID_FLAG> & { readonly thread?: string | undefined };

/** Runs one graph, in this process or on a server. */
export interface Setup {
  run(options: RunOptions): Promise<RunResult>;
  resume(result: RunResult, options: ResumeOptions): Promise<RunResult>;
  /** Resumes the run of this id in the store. */
  resumeStored?(id: string, options: ResumeOptions): Promise<RunResult>;
  close?(): Promise<void>;
  /** The inputs that the graph takes. */
  readonly declared: CheckedGraph;
  /** Throws if a node that can still run has no model to ask. Workers have their own. */
  checkModels?(earlier?: RunResult): void;
  readonly limits: RunLimits;
}

/** `kept` is a store's copy of the graph, which is loaded in place of what the file holds by now. */
export async function runSetup(file: string, flags: SetupFlags, terminal: Terminal, kept?: string): Promise<Setup> {
  const limits = {
    maxSteps: parseCount("max-steps", flags["max-steps"]),
    maxModelCalls: parseCount("max-model-calls", flags["max-model-calls"]),
    maxTokens: parseCount("max-tokens", flags["max-tokens"]),
    maxConcurrency: parseCount("max-concurrency", flags["max-concurrency"]),
    timeout: parseCount("timeout", flags.timeout),
  };
  const { "run-id": id, thread } = flags;
  if (flags.engine !== undefined) {
    if (flags.store ?? thread) {
      throw new UsageError("With --engine the server keeps the run. Drop --store and --thread");
    }
    const { engineSetup } = await import("./engine.ts");
    return { ...await engineSetup(file, flags, terminal), limits };
  }
  const { loading, optionsFor } = await hostSetup(flags, terminal, file);
  const graph = await printingWarnings(
    terminal,
    (onWarning) =>
      kept === undefined
        ? loadGraph(file, { ...loading, onWarning })
        : parseRemoteGraph(kept, { ...loading, onWarning, base: urlOf(file) }),
  );
  if (flags.root === undefined) checkExposure(graph, flags.tool);
  const hosting = await optionsFor(graph);
  // Opened only when the run starts, so that a mistake in the command leaves nothing behind.
  let opening: Promise<Store | undefined> | undefined;
  async function stored(runId: string | undefined): Promise<ExecutionOptions & { store: Store | undefined }> {
    const store = await (opening ??= storeForRun(flags, terminal, (id ?? thread) !== undefined));
    await noteIfHeld(store, runId, terminal);
    return { ...hosting, store };
  }
  const resume = async (run: RunResult | string, options: ResumeOptions): Promise<RunResult> =>
    resumeGraph(graph, run, { ...await stored(typeof run === "string" ? run : run.id), ...options }).catch(asLost);
  return {
    run: async (options) => runGraph(graph, { ...await stored(id), id, thread, ...options }).catch(asLost),
    resume,
    resumeStored: resume,
    close: async () => await (await opening?.catch(() => undefined))?.close(),
    declared: { state: graph.settings.state, textInputs: textInputsOf(graph.settings) },
    checkModels: (earlier) => checkModels(graph, hosting, earlier),
    limits,
  };
}

/**
 * The options for loading a graph, and for executing its nodes. A worker has no `graphFile`: its graphs come from
 * other people, so they can read no folder unless `--root` names one.
 */
export async function hostSetup(
  flags: FlagValues<typeof HOST_FLAGS>,
  terminal: Terminal,
  graphFile?: string,
): Promise<{ loading: GraphIoOptions; optionsFor(graph?: Graph): Promise<ExecutionOptions> }> {
  const { env } = terminal.process;
  // A graph gets only the environment variables that the user names.
  const secrets = Object.fromEntries(flags.secret.map((name) => [name, requireEnv("secret", name, env)]));
  terminal.scanner = new Scanner({ ...Object.fromEntries([modelKey(flags, env)]), ...secrets });
  const root = flags.root ?? (graphFile === undefined ? null : undefined);
  const standard = asUsage(() =>
    standardTools({
      root,
      searxngUrl: flags["searxng-url"] ?? (env.GRAPHKEEP_SEARXNG_URL || undefined),
      allowPrivateNetwork: flags["allow-private-network"] || flags["allow-host"],
      allowWrite: flags["allow-write"],
      allowPost: flags["allow-post"],
      allowExec: flags["allow-exec"],
    })
  );
  const code = await loadUserCode(flags, graphFile);
  const { modules, attach } = code;
  // A run's tools are offered to every node that injects them, so a standard one is there only when asked for.
  const offered = flags.tool.map((name) => [name, lookUp<unknown>(standard, "standard tool", name)]);
  const tools = { ...Object.fromEntries(offered), ...code.tools };
  const allow = flags["allow-mcp"];
  const services = [allowStores(root === null ? [] : [root ?? "."])];
  if (allow.length > 0) services.push((await import("../../mcp/mod.ts")).mcp({ allow }));
  return {
    loading: { ...code, tools: { ...standard, ...code.tools } },
    async optionsFor(graph) {
      const models = await modelOptions(flags, env, modules, graph?.settings.model);
      return { ...models, tools, services, secrets, attach };
    },
  };
}
