/** Calls to models and tools, as plain data that a result can hold and a replay can compare. */
import type { JsonSchema } from "../base/types.ts";
import type { Message } from "./state.ts";

/** What a provider attached to a part of its reply and wants back with it, such as a signature. */
export type ProviderData = Readonly<Record<string, Readonly<Record<string, unknown>>>>;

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
  /** The arguments. When a model wrote something other than JSON, this is the text that it wrote. */
  readonly args: unknown;
  /** Sent back to the provider with the call. */
  readonly providerData?: ProviderData;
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
}

/** Tokens used, as the provider counted them. What it did not report is 0. */
export interface TokenUse {
  /** Tokens sent. */
  readonly input: number;
  /** Tokens written. */
  readonly output: number;
}

/** Why a model stopped writing. */
export type FinishReason = "stop" | "tool-calls" | "length" | "content-filter" | "error" | "interrupted" | "other";

/** A model's answer to one request. */
export interface ModelReply {
  /** The provider's id for the model that answered. */
  readonly model: string;
  /** What it wrote. */
  readonly text: string;
  /** The tools that it wants called. */
  readonly toolCalls: readonly ToolCall[];
  /** Its reasoning, kept only beside tool calls, where some providers require it back. */
  readonly reasoning?: readonly { readonly text: string; readonly providerData?: ProviderData }[];
  /** Tokens used. */
  readonly usage: TokenUse;
  /** Why it stopped. */
  readonly finishReason: FinishReason;
}
