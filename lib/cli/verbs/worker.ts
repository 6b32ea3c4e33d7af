import { setTimeout as sleep } from "node:timers/promises";
import { GraphSerializationError, messageOf } from "../../base/issues.ts";
import type { RestateWorker, WorkerOptions } from "../../restate/types.ts";
import { printIssues } from "../report.ts";
import { modelKey } from "../running/model.ts";
import { HOST_FLAGS, hostSetup } from "../running/options.ts";
import { paint, type Terminal } from "../terminal.ts";
import { defineVerb, parseCount, UsageError, type Verb } from "../verb.ts";

const ADMIN_URL = "http://127.0.0.1:9070";
const TOKEN_VARIABLE = "GRAPHKEEP_ADMIN_TOKEN";
const DRAIN_SECONDS = 25;

const workerVerb = defineVerb({
  summary: "Run graphs for a Restate server, as one of a pool",
  details: [
    "The worker has the code, the models and the keys. graphkeep run --engine sends it graphs. Every worker of a " +
    "pool takes the same flags and is reached at one URL: share a port with --reuse-port, or give --advertise the " +
    "URL of a load balancer.",
    `On Ctrl-C or SIGTERM it gives its running steps ${DRAIN_SECONDS} s to finish, and the other workers go on.`,
  ],
  operands: [],
  flags: {
    admin: { value: "URL", help: `The server's admin port, to register with. Default: ${ADMIN_URL}` },
    "no-register": { help: "Only serve, as when the pool's URL is registered already" },
    host: { value: "ADDRESS", help: "Where to listen. Any but loopback needs --signing-key. Default: 127.0.0.1" },
    port: { value: "N", help: "Default: 9080" },
    "reuse-port": { help: "Share the port with other workers. It needs Linux, and Deno's --unstable-net" },
    advertise: { value: "URL", help: "The URL at which the server reaches the pool. Default: the worker's own" },
    http2: { help: "Have the server speak HTTP/2, for a load balancer that spreads requests" },
    "signing-key": { value: "KEY", many: true, help: "Take only requests signed for this publickeyv1_ key" },
    "step-timeout": { value: "SECONDS", help: "The most time for one step. Default: 900" },
    ...HOST_FLAGS,
    root: { ...HOST_FLAGS.root, help: "Let every graph read this folder, with the file tools and rag. Default: none" },
  },
  examples: [
    ["Serve your functions and a model", "worker -m steps.ts --lm-url http://localhost:11434/v1 --lm-model qwen3"],
    [
      "Join a pool behind a load balancer",
      "worker -m steps.ts --admin http://restate:9070 --host 0.0.0.0 --advertise http://pool:9080 --signing-key KEY",
    ],
  ],
  // One graph's code must not end the runs of all the others.
  outlivesErrors: true,
  async run({ flags, terminal }) {
    const { env } = terminal.process;
    if (flags["no-register"] && flags.admin) throw new UsageError("Give --admin or --no-register, not both");
    const stepTimeout = parseCount("step-timeout", flags["step-timeout"]);
    const port = parseCount("port", flags.port);
    const { loading, optionsFor } = await hostSetup(flags, terminal);
    // Called now, so that a mistake in the model's flags shows at the start and not at the first run.
    const { secrets } = await optionsFor();
    const worker = await serve({
      ...loading,
      secrets,
      optionsFor,
      keys: Object.fromEntries([modelKey(flags, env)]),
      onWarning: (warning) => void printIssues(terminal, [warning], "warning"),
      hostname: flags.host,
      port,
      reusePort: flags["reuse-port"],
      advertise: flags.advertise,
      signingKeys: flags["signing-key"],
      stepTimeout,
    });
    if (!flags["no-register"]) {
      const options = { http2: flags.http2, token: env[TOKEN_VARIABLE] };
      const before = await worker.register(flags.admin ?? ADMIN_URL, options).catch(async (error) => {
        await worker.close();
        throw new UsageError(messageOf(error));
      });
      if (before !== undefined) {
        const fix = "To share runs, workers need one URL: see --reuse-port and --advertise";
        terminal.log(paint("yellow", "warning: "), `New runs now come here, and no longer to ${before}. ${fix}`);
      }
    }
    const signalled = untilSignalled(terminal);
    terminal.log(paint("green", "Ready"), ` at ${worker.url}`);
    await signalled;
    terminal.log("Finishing the running steps");
    await Promise.race([worker.close(), sleep(DRAIN_SECONDS * 1000, undefined, { ref: false })]);
  },
});

async function serve(options: WorkerOptions): Promise<RestateWorker> {
  if (!("Deno" in globalThis)) throw new UsageError("A worker needs Deno. Run this command with it");
  // The specifier is computed, because Deno would download the SDK for every verb if it were a literal.
  const specifier = `../../restate/worker.${import.meta.url.endsWith(".js") ? "js" : "ts"}`;
  const { serveWorker }: { serveWorker(options: WorkerOptions): RestateWorker } = await import(specifier);
  try {
    return serveWorker(options);
  } catch (error) {
    if (error instanceof GraphSerializationError) throw error;
    const isTaken = (error as { code?: unknown }).code === "EADDRINUSE";
    const fix = isTaken ? ". Give another --port, or start every worker with --reuse-port" : "";
    throw new UsageError(`The worker cannot listen: ${messageOf(error)}${fix}`);
  }
}

function untilSignalled({ process }: Terminal): Promise<unknown> {
  return new Promise((resolve) => ["SIGINT", "SIGTERM"].forEach((signal) => process.on?.(signal, resolve)));
}

export const VERBS: Record<string, Verb> = { worker: workerVerb };
