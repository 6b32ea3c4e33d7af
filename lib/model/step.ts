/** One step of the AI SDK: it builds the request and reads the reply, and runs no tool. */
import type { LanguageModelV4, LanguageModelV4CallOptions, LanguageModelV4StreamPart } from "@ai-sdk/provider";
import type { Experimental_DownloadFunction, ModelMessage, StepResult, ToolSet } from "ai";
import type { Mapping } from "../base/mapping.ts";
import type { ContentPart, ModelRequest } from "../graph/calls.ts";
import type { Message } from "../graph/state.ts";
import { isCommentary } from "./messages.ts";
import type { Sdk } from "./sdk.ts";
import { splitReasoning } from "./think_tags.ts";

/** A request with its tools under the names that the provider is sent. */
export interface StepRequest extends Omit<ModelRequest, "model" | "tools" | "toolChoice" | "schema"> {
  readonly messages: readonly Message[];
  readonly tools: ToolSet;
  /** Changes what the SDK has built, on its way to the model. */
  readonly adjust: (options: LanguageModelV4CallOptions) => object;
}

export interface StepListeners {
  readonly signal?: AbortSignal | undefined;
  /** Receives the text as it is written. Without it, the reply is not streamed. */
  readonly onToken?: ((text: string) => void) | undefined;
  /** Receives reasoning and commentary as they are written. */
  readonly onReasoning?: ((text: string) => void) | undefined;
}

export interface StepReply {
  readonly step: StepResult<ToolSet>;
  /** Each call's arguments as the provider gave them, by id. The SDK's reading of them may have rounded a number. */
  readonly inputs: ReadonlyMap<string, string>;
}

/** A stream that ended without saying why, as when a proxy drops it. */
export class UnfinishedStream extends Error {
  override readonly message = "Its reply broke off before its end";
  readonly isRetryable = true;
}

export async function generateStep(
  sdk: Sdk,
  model: LanguageModelV4,
  { messages, maxTokens, adjust, ...settings }: StepRequest,
  { signal, onToken, onReasoning = () => {} }: StepListeners,
): Promise<StepReply> {
  const inputs = new Map<string, string>();
  const options = {
    ...settings as Mapping,
    model: observed(model, adjust, inputs),
    messages: messages as ModelMessage[],
    allowSystemInMessages: true,
    ...maxTokens !== undefined && { maxOutputTokens: maxTokens },
    maxRetries: 0,
    experimental_download: downloadOrPassOn(sdk),
  };
  if (!onToken) {
    const { finalStep } = await sdk.generateText({ ...options, ...signal && { abortSignal: signal } });
    return { step: finalStep, inputs };
  }

  // Leaving the SDK's stream does not close the connection.
  const leave = new AbortController();
  const abortSignal = signal ? AbortSignal.any([signal, leave.signal]) : leave.signal;
  const result = sdk.streamText({ ...options, abortSignal, onError() {} });
  const text = splitReasoning(onToken, onReasoning);
  const commentary = new Set<string>();
  try {
    for await (const part of result.stream) {
      if (part.type === "error") {
        throw sdk.NoOutputGeneratedError.isInstance(part.error) ? new UnfinishedStream() : part.error;
      }
      if (part.type === "reasoning-delta" && part.text) onReasoning(part.text);
      else if (part.type === "text-delta") (commentary.has(part.id) ? onReasoning : text.write)(part.text);
      else if (part.type === "text-start") {
        if (isCommentary({ type: "text", providerOptions: part.providerMetadata } as ContentPart)) {
          commentary.add(part.id);
        }
      }
    }
    signal?.throwIfAborted();
    const step = await result.finalStep;
    if (step.rawFinishReason === undefined && /other|interrupted/.test(step.finishReason)) throw new UnfinishedStream();
    text.end();
    return { step, inputs };
  } catch (error) {
    leave.abort();
    throw error;
  }
}

/**
 * The model, with its tool calls noted in `inputs`. It keeps the model's own version of the interface, so that the SDK
 * converts as it would for the model itself. Being an object, it can never be taken for the id of a hosted model.
 */
function observed(model: LanguageModelV4, adjust: StepRequest["adjust"], inputs: Map<string, string>): LanguageModelV4 {
  function note<Part extends { readonly type: string }>(part: Part): Part {
    if (part.type !== "tool-call") return part;
    const { toolCallId, input } = part as Part & { toolCallId: string; input: string };
    // Some servers give every call of a turn the same id.
    const id = inputs.has(toolCallId) ? `${toolCallId}_${inputs.size}` : toolCallId;
    inputs.set(id, input);
    return { ...part, toolCallId: id };
  }
  const { specificationVersion, provider = "", modelId } = model;
  return {
    specificationVersion,
    provider,
    modelId,
    get supportedUrls() {
      return model.supportedUrls;
    },
    async doGenerate(options) {
      const result = await model.doGenerate(adjust(options) as typeof options);
      return { ...result, content: result.content.map(note) };
    },
    async doStream(options) {
      const result = await model.doStream(adjust(options) as typeof options);
      const noting = new TransformStream<LanguageModelV4StreamPart, LanguageModelV4StreamPart>({
        transform: (part, stream) => stream.enqueue(note(part)),
      });
      return { ...result, stream: result.stream.pipeThrough(noting) };
    },
  };
}

/**
 * The SDK downloads a file whose URL the model does not say it takes, from public hosts only. Where it may not or cannot,
 * the model is sent the URL, which a server on the same network may well reach.
 */
function downloadOrPassOn(sdk: Sdk): Experimental_DownloadFunction {
  return (files) =>
    Promise.all(files.map((file) => file.isUrlSupportedByModel ? null : sdk.createDownload()(file).catch(() => null)));
}
