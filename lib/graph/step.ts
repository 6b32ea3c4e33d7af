/** The record of one execution of a node, as plain data. */
import type { Explanation } from "../base/issues.ts";
import type { State } from "../base/types.ts";
import type { ModelReply, ModelRequest, TokenUse, ToolCall, ToolOutput } from "./calls.ts";

/** Something that a node asks a person. */
export interface Question {
  /** The question in words. */
  readonly prompt: string;
  /** Data for whoever shows the question, such as the fields of a form. */
  readonly payload?: unknown;
  /** The most seconds to wait for the answer, whether through `onQuestion` or in a pause. */
  readonly timeout?: number | null | undefined;
  /** The id of the tool call that waits for this approval. */
  readonly toolCallId?: string | undefined;
}

/** A question that was asked. While it is open, it has neither `answer` nor `timedOut`. */
export interface QuestionRecord extends Question {
  /** Set once the run has paused for it. */
  readonly id?: string;
  /** For a question that the run has paused for: when its `timeout` ends, in milliseconds since 1970. */
  readonly deadline?: number;
  /** What the person said. */
  readonly answer?: unknown;
  /** Whether time ran out first. */
  readonly timedOut?: boolean;
  /** What the person said after the deadline. The node was not given it. */
  readonly lateAnswer?: unknown;
}

/** A call of a model, with its reply or its error. */
export interface ModelCallRecord {
  /** Set if the call was read from version 1 of results, whose requests were worded a little differently. */
  readonly version?: 1;
  /** What was sent. */
  readonly request: ModelRequest;
  /** What came back. */
  readonly reply?: ModelReply;
  /** Why the call failed. */
  readonly error?: string;
  /** Set if an earlier attempt at the step made the call, and paid for it. */
  readonly reused?: true;
  /** How long it took. */
  readonly durationMs: number;
}

/** A call of a tool, with its result or its error. */
export interface ToolCallRecord extends ToolCall {
  /** What the tool gave. */
  readonly result?: unknown;
  /** What a model was sent, where that is not the result itself: what `toModelOutput` gave, or the error. */
  readonly modelOutput?: ToolOutput;
  /** Why the call failed. */
  readonly error?: string;
  /** Whether it failed because its own time ran out. */
  readonly timedOut?: boolean;
  /** Set if an earlier attempt at the step made the call, so that the tool did not run again. */
  readonly reused?: true;
  /** How long it took. */
  readonly durationMs: number;
}

/** What an edge's filter lets its target see. */
export interface FilteredState {
  /** The fields that it passed as they were. */
  readonly keep: readonly string[];
  /** The fields that it changed or added. */
  readonly set: State;
}

/** One way on from a step. */
export interface TakenRoute {
  /** The next node, or `END`. */
  readonly to: string;
  /** The index of the edge in `graph.edges`, if an edge led there. */
  readonly edge?: number;
  /** What a filter made of the state. */
  readonly sees?: FilteredState;
  /** Set when a router gave no targets. The joins that would have taken its items then open with none. */
  readonly empty?: true;
}

/** How a step ended. A `paused` or `stopped` step is unfinished, and goes on when its run is resumed. */
export type StepStatus = "done" | "failed" | "skipped" | "paused" | "stopped";

/**
 * What made a run fail: a `node`'s own error, a condition, router or filter (`routing`), a spent node `budget` or
 * `step_limit`, a refused approval (`denied`), a `timeout`, the caller's signal (`aborted`), or a request that
 * differs from the `replay`.
 */
export type FailureCode = "node" | "routing" | "budget" | "step_limit" | "denied" | "timeout" | "aborted" | "replay";

/** The parts of an error's message. */
export type ErrorParts = Omit<Explanation, "message">;

/** A no: a person's, a guard's, or that of a model which was asked to judge. */
export interface Denial {
  /** Who said no. A guard's no takes `guard_failed` edges. Nothing tries again after a person's. */
  readonly by: "person" | "guard" | "model";
  /**
   * Where a yes goes. No edge without a condition, and no `default_next`, leads there this time, and a join on that
   * way does not open without this branch.
   */
  readonly blocks?: string | null | undefined;
}

/** One execution of a node. */
export interface Step {
  /** Numbers the steps of a graph's run, or those nested in one step, in the order in which they became due. */
  readonly id: number;
  /** The node's name. */
  readonly node: string;
  /** The length of the longest path of steps that led to it. Entries have 0, and nested nodes their outer node's. */
  readonly wave: number;
  /** How it ended. */
  readonly status: StepStatus;
  /** The node's output. */
  // deno-lint-ignore no-explicit-any
  readonly output?: any;
  /** Its changes to the state, in order. */
  readonly deltas: readonly State[];
  /** Where the run went from here. Empty for a failure that nothing handled. */
  readonly next: readonly TakenRoute[];
  /** Why it failed. */
  readonly error?: string;
  /** The kind of failure. */
  readonly errorCode?: FailureCode;
  /** The parts of `error`, where its fix is an option of the run. */
  readonly errorParts?: ErrorParts;
  /** Why it was skipped. */
  readonly skip?: string;
  /** Set if the node said no. */
  readonly denial?: Denial;
  /** Whether that no is a guard's. */
  readonly guardFailed?: boolean;
  /** Whether the node's turn goes on in another step. */
  readonly again?: boolean;
  /** The fields that the join's merge function set before the node ran. */
  readonly merged?: State;
  /** For a `cacheable` node: the values of its input keys. */
  readonly cacheKey?: readonly unknown[];
  /** For a nested or `cacheable` node: what it said of its own route. */
  readonly chose?: { readonly next?: string | readonly string[]; readonly prefers?: string };
  /** Set if release 0.1.0 made the step due. A run with such steps keeps that release's rules for joins. */
  readonly legacy?: true;
  /** When it started, in milliseconds since 1970. */
  readonly startedAt: number;
  /** How long the node took, routing aside. */
  readonly durationMs: number;
  /** Tokens used, nested nodes and graphs and earlier attempts included. */
  readonly usage: TokenUse;
  /** The model calls of earlier attempts that the step no longer lists, and their part of `usage`. */
  readonly discarded?: { readonly modelCalls: number; readonly usage: TokenUse };
  /** Its own model calls. */
  readonly modelCalls: readonly ModelCallRecord[];
  /** Its own tool calls. */
  readonly toolCalls: readonly ToolCallRecord[];
  /** What it asked a person. */
  readonly questions?: readonly QuestionRecord[];
  /** The nested nodes that it ran. */
  readonly nested?: readonly Step[];
  /** The nested graphs that it ran. */
  readonly runs?: readonly Run[];
}

/** Why a run failed. */
export interface Failure extends Explanation {
  /** The kind of failure. */
  readonly code: FailureCode;
  /** The node that failed, or that was running or due. */
  readonly node?: string;
  /** What was thrown, or the reason of the signal that stopped the run. It is in memory only, and not enumerable. */
  readonly cause?: unknown;
}

/** A node that never ran. */
export interface SkippedNode {
  /** The node's name. */
  readonly node: string;
  /** The failed node that it depends on. Absent when no route led to it. */
  readonly after?: string;
}

/** One graph's run, at the top or nested in a step. */
export interface Run<S = State> {
  /** The graph's name. */
  readonly graph: string;
  /** A `paused` run waits for an answer. Both it and a `failed` one can be resumed. */
  readonly status: "done" | "paused" | "failed";
  /** Why it failed. */
  readonly error?: Failure;
  /** What it started from. */
  readonly inputs: State;
  /** The first values that differ from the inputs and defaults, such as those that a field's schema converted. */
  readonly initial?: State;
  /** Every id that the run has given to a question, so that none is given twice. */
  readonly questionIds?: readonly string[];
  /** The changes of every branch, folded. */
  readonly state: S;
  /** The finished steps, in the order in which they finished. */
  readonly steps: readonly Step[];
  /** The steps that paused or were stopped, with the work that they had done. */
  readonly unfinished: readonly Step[];
  /** The nodes that no route led to, and those held back by a failure. */
  readonly skipped: readonly SkippedNode[];
  /** Tokens used. */
  readonly usage: TokenUse;
}
