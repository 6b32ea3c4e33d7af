/** Sends a request to a live model, and repeats it after a passing failure. */
import type { LanguageModelV4 } from "@ai-sdk/provider";
import { setTimeout as sleep } from "node:timers/promises";
import { byOption, ExplainedError } from "../base/issues.ts";
import type { Awaitable, ModelObject } from "../base/types.ts";
import type { ModelReply, ModelRequest } from "../graph/calls.ts";
import type { ModelCallOptions } from "../graph/context.ts";
import { withRetries } from "../nodes/retry.ts";
import { describeFailure, isBadRequest, waitBeforeRetry, withoutKeys } from "./failure.ts";
import { describeWarning, ignoredChoice, replyProblem } from "./reply.ts";
import { prepareRequest } from "./request.ts";
import { loadSdk } from "./sdk.ts";
import { generateStep, type StepListeners, type StepReply } from "./step.ts";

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

interface SendOptions extends ModelCallOptions, StepListeners {
  /** Whether the node has the `lightweight` flag. */
  readonly lightweight?: boolean | undefined;
  /** The graph's own model id, for a run that has no `model`. */
  readonly graphModel?: string | null | undefined;
  /** Wraps the call and its retries, once the model is known. */
  readonly around?: ((model: ModelObject, send: () => Promise<ModelReply>) => Promise<ModelReply>) | undefined;
}

/** Asks the model. A failed call and an empty, cut-off or malformed reply all throw. */
export async function sendToModel(
  request: ModelRequest,
  models: ModelOptions,
  choice: SendOptions = {},
): Promise<ModelReply> {
  const given = (choice.lightweight ? models.lightweightModel : undefined) ?? models.model;
  const id = request.model ?? (given ? undefined : choice.graphModel ?? undefined);
  const model = languageModel(choice.live ?? (id === undefined ? given : await findModel(id, models)));
  const retries = choice.retries ?? models.modelRetries ?? 3;
  const send = (): Promise<ModelReply> => sendWithRetries(request, model, retries, choice);
  return await (choice.around?.(model, send) ?? send());
}

async function sendWithRetries(
  request: ModelRequest,
  model: LanguageModelV4,
  retries: number,
  { signal, onToken, onReasoning, tools }: SendOptions,
): Promise<ModelReply> {
  const sdk = await loadSdk();
  const prepare = await prepareRequest(sdk, request, model, tools);
  let prepared = prepare({ keepUnmarked: true });
  // A retry after the first token would send the listener the same text twice.
  let hasStreamed = false;
  const listeners = {
    signal,
    onReasoning,
    onToken: onToken && ((text: string) => (hasStreamed = true, onToken(text))),
  };
  const send = async (): Promise<StepReply> => {
    signal?.throwIfAborted();
    try {
      return await generateStep(sdk, model, prepared.request, listeners);
    } catch (error) {
      // Only the provider can tell whether thinking of unknown origin was signed for this prefix.
      if (!prepared.hasUnmarked || !isBadRequest(error) || hasStreamed) throw error;
      prepared = prepare({ keepUnmarked: false });
      return await send();
    }
  };
  const { result, attempts } = await withRetries(() => send().catch((error) => ({ error })), {
    retries,
    delayAfter: (sent, retry) => "error" in sent && !hasStreamed ? waitBeforeRetry(sent.error, retry) : undefined,
    sleep: (milliseconds) => sleep(milliseconds, undefined, { signal }).catch(() => signal?.throwIfAborted()),
  });
  if ("error" in result) {
    signal?.throwIfAborted();
    // No `cause`: the provider's error holds the address and the whole request.
    const times = attempts > 1 ? ` ${attempts} times` : "";
    throw new Error(
      `The call to model ${model.modelId} failed${times}. ${await describeFailure(result.error, model, request)}`,
    );
  }
  const reply = prepared.toReply(result);
  const problem = replyProblem(reply, request.messages);
  if (problem) throw new Error(`The reply of model ${model.modelId} ${problem}`);
  const warnings = result.step.warnings?.map((it) => withoutKeys(describeWarning(it), model, request)) ?? [];
  const all = [...await Promise.all(warnings), ...ignoredChoice(request, reply)];
  return all.length === 0 ? reply : { ...reply, warnings: all };
}

async function findModel(id: string, { model, lightweightModel, models }: ModelOptions): Promise<ModelObject> {
  const found = models && ("languageModel" in models ? models.languageModel(id as never) : await models(id));
  const chosen = found ?? [model, lightweightModel].find((given) => given?.modelId === id);
  if (chosen !== undefined) return chosen;
  const fix = "Pass models: a provider, or a function from an id to a model";
  throw new ExplainedError([`Nothing gives the model ${id}`, fix, byOption("models", id)]);
}

function languageModel(model: unknown): LanguageModelV4 {
  if (model === undefined) {
    throw new ExplainedError(["This node needs a model", "Pass an AI SDK language model as model", byOption("model")]);
  }
  const { specificationVersion = "", doGenerate } = model as Partial<LanguageModelV4>;
  if (typeof doGenerate === "function" && /^v[234]$/.test(specificationVersion)) return model as LanguageModelV4;
  throw new TypeError('A model must be an object from a provider for AI SDK 5, 6 or 7, such as provider("model-id")');
}
