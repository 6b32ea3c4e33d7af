/** Calls to models and tools, as plain data that a result can hold and a replay can compare. */
import type { JsonSchema } from "../base/types.ts";
import type { Message } from "./state.ts";

/** Options by provider, as the AI SDK takes them. What a provider attached to a part, such as a signature, is one. */
export type ProviderOptions = Readonly<Record<string, Readonly<Record<string, unknown>>>>;

/** A tool's result as a model is sent it, in the AI SDK's form. */
export interface ToolOutput {
  /** Such as `text`, `json`, `error-text`, or `content` for a list of texts and files. */
  readonly type: string;
  /** The result. */
  readonly value?: unknown;
  /** Why the call was not allowed, for `execution-denied`. */
  readonly reason?: string;
}

/** A part of a message, in the AI SDK's form. These are the fields that Graphkeep reads. */
export interface ContentPart {
  /** Such as `text`, `reasoning`, `file`, `tool-call` or `tool-result`. */
  readonly type: string;
  /** The words of a text or of reasoning. */
  readonly text?: string;
  /** A file's type. */
  readonly mediaType?: string;
  /** Pairs a call with its result. */
  readonly toolCallId?: string;
  /** The tool's name in the graph. */
  readonly toolName?: string;
  /** A call's arguments. */
  readonly input?: unknown;
  /** A call's result. */
  readonly output?: ToolOutput;
  /** Whether the provider runs the tool. */
  readonly providerExecuted?: boolean;
  /** Pairs a provider's request for approval with its answer. */
  readonly approvalId?: string;
  /** What the provider is to get with this part. */
  readonly providerOptions?: ProviderOptions;
}

/** A tool as the model is told of it. */
export interface ToolSpec {
  /** The name in the graph, such as `std.web_search`. A provider is sent a spelling that it accepts. */
  readonly name: string;
  /** What the tool does. */
  readonly description?: string;
  /** Its arguments. */
  readonly inputSchema: JsonSchema;
}

/** One call of a tool. */
export interface ToolCall {
  /** Pairs the call with its result. */
  readonly id: string;
  /** The tool's name in the graph. */
  readonly name: string;
  /** The arguments. What a model wrote stays text if it is not JSON, or holds an integer past 2^53. */
  readonly args: unknown;
}

/** One question to a model. */
export interface ModelRequest {
  /** The id of the model to use in place of the run's. */
  readonly model?: string;
  /** The conversation, system prompt first. */
  readonly messages: readonly Message[];
  /** The tools on offer. */
  readonly tools?: readonly ToolSpec[];
  /** Whether a tool must be called, and which. Absent leaves it to the model. */
  readonly toolChoice?: "none" | "required" | { readonly name: string };
  /** The shape of the JSON to reply with. */
  readonly schema?: JsonSchema;
  /** The longest reply. */
  readonly maxTokens?: number;
  /** The sampling temperature. */
  readonly temperature?: number;
  /** The share of probability to sample from. */
  readonly topP?: number;
  /** Makes sampling repeatable, where the provider can. */
  readonly seed?: number;
  /** Texts at which the model stops writing. */
  readonly stopSequences?: readonly string[];
  /** Settings that only one provider has, under its name. */
  readonly providerOptions?: ProviderOptions;
}

/** Tokens used, as the provider counted them. What it did not report is 0. */
export interface TokenUse {
  /** Tokens sent. */
  readonly input: number;
  /** Tokens written. */
  readonly output: number;
  /** Tokens read from the provider's cache, if any. */
  readonly cached?: number;
  /** Tokens written to the provider's cache, if any. */
  readonly cacheWrite?: number;
  /** Tokens spent on reasoning, if any. */
  readonly reasoning?: number;
}

/** Why a model stopped writing. After `paused`, the provider goes on with its own tools once it is sent the turn. */
export type FinishReason =
  | "stop"
  | "tool-calls"
  | "paused"
  | "length"
  | "content-filter"
  | "error"
  | "interrupted"
  | "other";

/** A model's answer to one request. */
export interface ModelReply {
  /** The provider's id for the model that answered. */
  readonly model: string;
  /** Its answer, without reasoning or commentary. */
  readonly text: string;
  /** The tools that it wants called. */
  readonly toolCalls: readonly ToolCall[];
  /** Its turn as it is to be sent back, if that holds more than `text` and `toolCalls`. */
  readonly turn?: readonly ContentPart[];
  /** What the provider warned of, such as a setting that it does not support. */
  readonly warnings?: readonly string[];
  /** Tokens used. */
  readonly usage: TokenUse;
  /** Why it stopped. */
  readonly finishReason: FinishReason;
}
