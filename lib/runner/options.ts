/** What a run takes and what it gives. */
import type { PlaceholderOptions } from "../base/secrets/placeholder.ts";
import type { State } from "../base/types.ts";
import type { Json } from "../codec/serializer.ts";
import type { ModelRequest, ToolCall } from "../graph/calls.ts";
import type { ProvidedService } from "../graph/context.ts";
import type { ModelCallRecord, Question, Run, Step, ToolCallRecord } from "../graph/step.ts";
import type { ModelOptions } from "../model/transport.ts";
import type { Tools } from "../settings/tool.ts";
import type { Store } from "./store.ts";

/** Which node something comes from. */
export interface Origin {
  /** The node's name. */
  readonly node: string;
  /** The names of the nodes that it is nested in, outermost first, and then its own. */
  readonly path: readonly string[];
}

/** Which step of which run an event comes from. */
export interface EventOrigin extends Origin {
  /** The run's `id`. */
  readonly runId: string;
  /** Unique in the run, nested steps included, and the same after a resume. At the top it is the step's `id`. */
  readonly stepId: string;
}

/**
 * Something that happened in a run. Work that a resumed run does not repeat gives no event. `callIndex` tells a
 * step's model calls apart, and is absent from a node's own `emitToken`.
 */
export type RunEvent =
  & EventOrigin
  & (
    | { readonly type: "node_start" }
    | { readonly type: "node_end"; readonly step: Step }
    | { readonly type: "model_call"; readonly callIndex: number; readonly request: ModelRequest }
    | { readonly type: "token"; readonly callIndex?: number; readonly text: string }
    | { readonly type: "reasoning"; readonly callIndex?: number; readonly text: string }
    | { readonly type: "model_result"; readonly callIndex: number; readonly call: ModelCallRecord }
    | { readonly type: "tool_call"; readonly call: ToolCall }
    | { readonly type: "tool_result"; readonly call: ToolCallRecord }
  );

/** A question that waits for its answer. */
export interface OpenQuestion extends Question, Origin {
  /** Its key in the `answers` option: the path joined with `/`, then `#2` and so on. A run gives each id only once. */
  readonly id: string;
  /** When its `timeout` ends, in milliseconds since 1970. A later answer counts as none. */
  readonly deadline?: number;
}

/** An OpenTelemetry tracer. */
export interface Tracer {
  /** Starts a span. */
  startSpan(name: string, options: never, context: never): unknown;
}

/** How a run is traced. */
export interface TracingOptions {
  /** Default: one from the registered provider, if there is any. */
  readonly tracer?: Tracer | undefined;
  /** Puts prompts, replies, tools' arguments and results, and error messages in the spans. Default: false. */
  readonly recordContent?: boolean | undefined;
}

/** The caller's limits. Each covers nested nodes and graphs, and no graph can raise it. */
export interface RunLimits {
  /** The most steps in the whole run. It replaces the graph's own limit, and the defaults that stop a runaway. */
  readonly maxSteps?: number | undefined;
  /** The most model calls in the whole run. Default: no limit. */
  readonly maxModelCalls?: number | undefined;
  /** No model call starts once the whole run has sent and received this many tokens. Default: no limit. */
  readonly maxTokens?: number | undefined;
  /** The most nodes, model calls and tool calls that run at once. Default: the graph's, or else 100. */
  readonly maxConcurrency?: number | undefined;
  /** The most seconds for this call. Default: the graph's, or else no limit. */
  readonly timeout?: number | undefined;
}

/** The options that starting and resuming a run share. */
export interface ExecutionOptions extends ModelOptions, PlaceholderOptions, RunLimits {
  /** The tools that nodes name or have injected. They win over those that the graph was built or loaded with. */
  readonly tools?: Tools | undefined;
  /** The request's own value, such as its user, for nodes and tools. It is never saved, so pass it on resuming too. */
  readonly context?: unknown;
  /** Set to false for no OpenTelemetry spans. */
  readonly tracing?: TracingOptions | false | undefined;
  /** Stops the run. It then ends as `failed`, and can be resumed. */
  readonly signal?: AbortSignal | undefined;
  /** Receives node starts and ends, model calls, tokens and tool calls as they happen. */
  readonly onEvent?: ((event: RunEvent) => void) | undefined;
  /** Set to false for no `token` or `reasoning` events. Replies then come whole, as they do without `onEvent`. */
  readonly stream?: boolean | undefined;
  /** Gives a person's answer. Without it, a question pauses the run. `signal` aborts when time is up. */
  readonly onQuestion?:
    | ((question: Question & Origin, options: { readonly signal: AbortSignal }) => unknown)
    | undefined;
  /** What the host offers to node types. See `defineService`. */
  readonly services?: readonly ProvidedService[] | undefined;
}

/** The options of `runGraph`. */
export interface RunOptions<S = State> extends ExecutionOptions {
  /** The state's first values. They replace the fields' defaults. */
  readonly inputs?: (Partial<S> & State) | undefined;
  /** Answers every model call, tool call and question from this result. Its inputs are the default. */
  readonly replay?: RunResult<unknown> | undefined;
  /** Keeps each finished step, call and answer, so that the same call goes on after a crash. */
  readonly store?: Store | undefined;
  /** Names the run. Default: a random UUID. In a store, an id that is used again gives the same run. */
  readonly id?: string | undefined;
  /** The conversation in the `store` that this run continues. */
  readonly thread?: string | undefined;
}

/** The options of `resumeGraph`. */
export interface ResumeOptions extends ExecutionOptions {
  /** The answer to the first open question. */
  readonly answer?: unknown;
  /** Says, in place of `answer`, that the time for the first open question ran out. */
  readonly timedOut?: boolean | undefined;
  /** Answers to open questions, by id. */
  readonly answers?: Readonly<Record<string, unknown>> | undefined;
  /** Goes on with a graph that has changed since the run began, if the finished steps still fit it. */
  readonly upgrade?: boolean | undefined;
  /** Where the run is kept. A result that the store lacks is added to it. */
  readonly store?: Store | undefined;
}

/** A change of graph that a run went on with. */
export interface Upgrade {
  /** When, in milliseconds since 1970. */
  readonly at: number;
  /** How many of the run's steps had finished by then. */
  readonly after: number;
  /** Each setting that differed, in words. */
  readonly changes: readonly string[];
}

/** A run: how it ended, its state and its steps. It is plain data, and holds no secret. */
export interface RunResult<S = State> extends Run<S> {
  /** The run's name. */
  readonly id: string;
  /** The conversation that it is a turn of. */
  readonly thread?: string;
  /** What the run waits for. */
  readonly questions: readonly OpenQuestion[];
  /** When the run first started, in milliseconds since 1970. */
  readonly startedAt: number;
  /** How long it ran, pauses aside. */
  readonly durationMs: number;
  /** The graph's settings, kept while the run can be resumed, to find what has changed by then. */
  readonly outline?: { readonly [key: string]: Json };
  /** Each time that `upgrade: true` accepted a changed graph, oldest first. */
  readonly upgrades?: readonly Upgrade[];
  /** The names of the secrets that were replaced by `[secret NAME]`. */
  readonly redacted?: readonly string[];
  /** For a run that is paused on a Restate server: the id under which it waits there. */
  readonly pauseId?: string;
  /** Set when the result lacks detail, as a summary does. It can be neither resumed nor replayed. */
  readonly summary?: true;
}
