/** Serves the services over HTTP, and makes them known to the server. */
import ipaddr from "ipaddr.js";
import { byOption, messageOf, refusal } from "../base/issues.ts";
import { missingPeer } from "../base/peers.ts";
import { Executor } from "./executor.ts";
import { RUNS } from "./protocol.ts";
import { EngineError, httpUrl, Server } from "./server.ts";
import type { RegisterOptions, RestateWorker, WorkerOptions } from "./types.ts";

const DEFAULT_PORT = 9080;

// Clients import this module too, and need no SDK. So a missing one is an error only for `serveWorker`.
const services = await import("./services.ts").catch(missingPeer("@restatedev/restate-sdk", "A Restate worker"));

/**
 * Starts a worker. It runs saved graphs for a Restate server, with the modules, models and secrets given here.
 *
 * ```ts
 * import type { ModelObject } from "@graphkeep/graphkeep";
 * import { serveWorker } from "@graphkeep/graphkeep/restate";
 *
 * async function startWorker(steps: Record<string, unknown>, model: ModelObject) {
 *   const worker = serveWorker({ modules: { "./steps.ts": steps }, model });
 *   await worker.register("http://localhost:9070");
 * }
 * ```
 *
 * @throws {GraphSerializationError} Before it listens, if other machines could reach it and it has no `signingKeys`.
 */
export function serveWorker(options: WorkerOptions = {}): RestateWorker {
  if (services instanceof Error) throw services;
  const { hostname = "127.0.0.1", port = DEFAULT_PORT, reusePort = false, signingKeys = [] } = options;
  const advertised = options.advertise === undefined ? undefined : httpUrl(options.advertise, "The advertised URL");
  const exposed = [hostname, advertised?.hostname].find((host) => host !== undefined && !isLoopback(host));
  if (exposed !== undefined && signingKeys.length === 0) {
    throw refusal("missing_value", [], [
      `Whoever reaches ${exposed} could run graphs with this worker's keys`,
      "Turn on the server's request signing, and pass its public key in signingKeys",
      byOption("signingKeys"),
    ]);
  }
  const executor = new Executor(options);
  const handle = services.endpointOf(executor, signingKeys);
  const listening = { hostname, port, ...reusePort && { reusePort }, onListen() {} };
  const server = Deno.serve(listening, ({ url, headers, body }, { completed }) => {
    if (executor.isDraining) return new Response(null, { status: 503, headers: { connection: "close" } });
    // What a request's own signal means depends on Deno's flags, and using it prints a warning.
    const connection = new AbortController();
    const close = (): void => connection.abort();
    completed.then(close, close);
    return handle({ url, headers, body, signal: connection.signal } as Request);
  });
  const url = advertised?.href ?? `http://${hostname.includes(":") ? `[${hostname}]` : hostname}:${server.addr.port}/`;
  return {
    url,
    register: (adminUrl, how = {}) => register(url, adminUrl, how),
    async close() {
      // Deno's own graceful shutdown would cut the request streams, on which the server confirms each step.
      await executor.drain();
      await server.shutdown();
    },
  };
}

/** A name other than `localhost` may resolve to anything. */
function isLoopback(host: string): boolean {
  const address = host.replace(/^\[|\]$/g, "");
  return host === "localhost" || (ipaddr.isValid(address) && ipaddr.process(address).range() === "loopback");
}

async function register(url: string, adminUrl: string | URL, options: RegisterOptions): Promise<string | undefined> {
  if (["0.0.0.0", "[::]"].includes(new URL(url).hostname)) {
    throw new EngineError("The worker listens on every address. Advertise the URL at which the server reaches it");
  }
  const admin = new Server(adminUrl, { token: options.token });
  const { deployments = [] } = await admin.json<{ deployments?: Deployment[] }>("deployments");
  const revisionOf = ({ services }: Deployment): number => services.find(({ name }) => name === RUNS)?.revision ?? 0;
  const [latest] = deployments.filter(revisionOf).sort((a, b) => revisionOf(b) - revisionOf(a));
  // HTTP/2 puts every run on one connection, and so on one worker, unless a balancer splits it.
  await admin.json("deployments", { uri: url, use_http_11: !options.http2, force: true }).catch((error) => {
    throw new EngineError(`The server could not register ${url}. ${messageOf(error)}`);
  });
  return latest?.uri === url ? undefined : latest?.uri;
}

interface Deployment {
  readonly uri?: string;
  readonly services: readonly { readonly name: string; readonly revision: number }[];
}
