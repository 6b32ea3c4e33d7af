/**
 * Sends a request to a live model. It calls the AI SDK's language model interface (v2 to v4) directly, so
 * that the package imports no model client: the caller's provider is the only one.
 */
import type { LanguageModelV4 } from "@ai-sdk/provider";
import { setTimeout as sleep } from "node:timers/promises";
import { byOption, ExplainedError } from "../base/issues.ts";
import type { Awaitable, ModelObject } from "../base/types.ts";
import type { ModelReply, ModelRequest } from "../graph/calls.ts";
import { callOptions } from "./call_options.ts";
import { describeFailure, waitBeforeRetry } from "./failure.ts";
import { type RawReply, readStream, replyProblem, toReply } from "./reply.ts";

/** Gives the model for an id: a function, an AI SDK provider or a provider registry. */
export type ModelSource =
  | ((id: string) => Awaitable<ModelObject | undefined>)
  | { languageModel(id: never): ModelObject };

/** The models of a run. Endpoints and keys come from here alone, never from a file. */
export interface ModelOptions {
  /** Any AI SDK language model. */
  readonly model?: ModelObject | undefined;
  /** The model for nodes with the `lightweight` flag. Default: `model`. */
  readonly lightweightModel?: ModelObject | undefined;
  /** Gives the model for each `model_override` id. */
  readonly models?: ModelSource | undefined;
  /** How often a call is repeated after a rate limit, a server error or a lost connection. Default 3. */
  readonly modelRetries?: number | undefined;
}

/** How to make one call. */
export interface SendOptions {
  /** A model that a setting holds as an object. It beats every other. */
  readonly live?: ModelObject | undefined;
  /** Whether the node has the `lightweight` flag. */
  readonly lightweight?: boolean | undefined;
  /** The graph's own model id, for a run that has no `model`. */
  readonly graphModel?: string | null | undefined;
  /** Takes the place of `modelRetries`. */
  readonly retries?: number | undefined;
  /** Stops the call, and any wait before a retry. */
  readonly signal?: AbortSignal | undefined;
  /** Receives the text as it is written. Without it, the reply is not streamed. */
  readonly onToken?: ((text: string) => void) | undefined;
}

/** Asks the model. A failed call and an empty, cut-off or malformed reply all throw. */
export async function sendToModel(
  request: ModelRequest,
  models: ModelOptions,
  { signal, onToken, ...choice }: SendOptions = {},
): Promise<ModelReply> {
  const given = (choice.lightweight ? models.lightweightModel : undefined) ?? models.model;
  const id = request.model ?? (given ? undefined : choice.graphModel ?? undefined);
  const model = languageModel(choice.live ?? await chooseModel(id, models, choice.lightweight));
  const { options, toolNames } = callOptions(request, model.specificationVersion);
  if (signal) options.abortSignal = signal;
  let raw: RawReply | undefined;
  let spoke = false;
  for (let retry = 0; !raw; retry++) {
    signal?.throwIfAborted();
    try {
      raw = !onToken
        ? await model.doGenerate(options)
        : await readStream((await model.doStream(options)).stream, (text) => {
          spoke = true;
          onToken(text);
        });
    } catch (error) {
      signal?.throwIfAborted();
      // A retry after the first token would send the listener the same text twice.
      const wait = spoke || retry >= (choice.retries ?? models.modelRetries ?? 3)
        ? undefined
        : waitBeforeRetry(error, retry);
      if (wait === undefined) {
        // No `cause`: the provider's error holds the address and the whole request.
        const tries = retry > 0 ? ` ${retry + 1} times` : "";
        throw new Error(`The call to model ${model.modelId} failed${tries}. ${await describeFailure(error, model)}`);
      }
      await sleep(wait, undefined, { signal }).catch(() => {});
    }
  }
  const reply = toReply(raw, model.modelId, toolNames);
  const problem = replyProblem(reply);
  if (problem) throw new Error(`The reply of model ${model.modelId} ${problem}`);
  return reply;
}

async function chooseModel(id: string | undefined, options: ModelOptions, lightweight = false): Promise<unknown> {
  const { model, lightweightModel, models } = options;
  if (id === undefined) {
    const chosen = (lightweight ? lightweightModel : undefined) ?? model;
    if (chosen === undefined) {
      throw new ExplainedError([
        "This node needs a model",
        "Pass an AI SDK language model as model",
        byOption("model"),
      ]);
    }
    return chosen;
  }
  const found = models && ("languageModel" in models ? models.languageModel(id as never) : await models(id));
  const chosen = found ?? [model, lightweightModel].find((given) => given?.modelId === id);
  if (chosen === undefined) {
    const fix = "Pass models: a provider, or a function from an id to a model";
    throw new ExplainedError([`Nothing gives the model ${id}`, fix, byOption("models", id)]);
  }
  return chosen;
}

function languageModel(model: unknown): LanguageModelV4 {
  const { specificationVersion = "", doGenerate } = model as Partial<LanguageModelV4>;
  if (typeof doGenerate === "function" && /^v[234]$/.test(specificationVersion)) return model as LanguageModelV4;
  throw new TypeError('A model must be an object from a provider for AI SDK 5, 6 or 7, such as provider("model-id")');
}
