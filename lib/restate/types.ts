/** The public types of workers and of their clients. Importing them does not lead to the SDK. */
import type { Graph } from "../graph/graph.ts";
import type { StateField } from "../graph/state.ts";
import type { GraphIoOptions } from "../io/options.ts";
import type { ExecutionOptions, RunEvent, RunLimits } from "../runner/options.ts";

/** What a worker gives to the nodes that it executes. Limits are not among them: they come with each run. */
export type HostOptions = Omit<ExecutionOptions, keyof RunLimits | "signal" | "onQuestion">;

/** How a worker loads graphs and executes their nodes. Give every worker of a pool the same. */
export interface ServiceOptions extends GraphIoOptions, HostOptions {
  /** Options that depend on the graph. It is called once for each graph, and what it gives wins. */
  readonly optionsFor?: ((graph: Graph) => HostOptions | Promise<HostOptions>) | undefined;
  /** Keys that no graph may read, by name. One that turns up in a step, as in a tool's result, is redacted. */
  readonly keys?: Readonly<Record<string, string | undefined>> | undefined;
  /** The most seconds for one step. It is also how long a machine that vanishes may go unnoticed. Default: 900. */
  readonly stepTimeout?: number | undefined;
}

/** The options of `serveWorker`. */
export interface WorkerOptions extends ServiceOptions {
  /** The address to listen on. Any but a loopback one needs `signingKeys`. Default: `127.0.0.1`. */
  readonly hostname?: string | undefined;
  /** Default: 9080. */
  readonly port?: number | undefined;
  /** Lets several workers on one Linux machine share the port, and so the runs. */
  readonly reusePort?: boolean | undefined;
  /** The URL at which the server reaches the pool, such as its load balancer's. Default: the worker's own. */
  readonly advertise?: string | undefined;
  /** The server's public keys, each `publickeyv1_...`. With any, a request that none has signed is refused. */
  readonly signingKeys?: readonly string[] | undefined;
}

/** A worker that is listening. */
export interface RestateWorker {
  /** The URL at which the server reaches it. */
  readonly url: string;
  /**
   * Makes its URL the one that new runs go to.
   *
   * @param adminUrl The server's admin port, as `http://localhost:9070`.
   * @returns The URL that they went to until now, if that was another.
   */
  register(adminUrl: string | URL, options?: RegisterOptions): Promise<string | undefined>;
  /** Lets the running steps finish, leaves their runs to the other workers, and stops listening. */
  close(): Promise<void>;
}

/** The options of `RestateWorker.register`. */
export interface RegisterOptions {
  /** A bearer token, for an admin port behind an authenticating proxy. That port journals nothing. */
  readonly token?: string | undefined;
  /** Has the server speak HTTP/2, for a load balancer that spreads requests rather than connections. */
  readonly http2?: boolean | undefined;
}

/** The options of `RestateEngine`. */
export interface EngineOptions {
  /**
   * Sends the requests, as with a client certificate. There is no option for a token, because the server journals
   * every header that reaches it. Default: the global `fetch`.
   */
  readonly fetch?: ((url: URL, init: RequestInit) => Promise<Response>) | undefined;
  /** The seconds to keep trying when the server is lost in mid-run. The run itself waits for it. Default: 120. */
  readonly patience?: number | undefined;
}

/** The options of waiting for a run. */
export interface FollowOptions {
  /** Stops the run. It then ends as `failed`, and can be resumed. */
  readonly signal?: AbortSignal | undefined;
  /** Receives each node's start, and when it ends, its tool calls and its step. Tokens are not streamed. */
  readonly onEvent?: ((event: RunEvent) => void) | undefined;
}

/** The options that starting and resuming a run on an engine share. */
export interface SubmitOptions extends FollowOptions, RunLimits {
  /** Names the run. A repeat awaits the first run, and the name is refused for any other. Default: a new UUID. */
  readonly id?: string | undefined;
}

/** What a worker tells of a graph, whose state may be declared in a module that only workers have. */
export interface CheckedGraph {
  /** The state's fields. A default is given only if it is a number or a boolean. */
  readonly state: Readonly<Record<string, Pick<StateField, "type" | "items" | "default">>>;
  /** The inputs that its dialect takes as text, whether or not the state declares them. */
  readonly textInputs: readonly string[];
}
