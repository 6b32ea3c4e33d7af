/** Prepares a request for the AI SDK, and takes its reply back to the graph's terms. */
import type { LanguageModelV4, LanguageModelV4Message } from "@ai-sdk/provider";
import type { Tool as SdkTool, ToolSet } from "ai";
import { isMapping, type Mapping, mappingOf } from "../base/mapping.ts";
import type { ModelReply, ModelRequest, ProviderOptions } from "../graph/calls.ts";
import type { Tool } from "../settings/tool.ts";
import { renamed, toConversation, withToolNames } from "./conversation.ts";
import { callsIn } from "./messages.ts";
import { toReply } from "./reply.ts";
import { responseFormatOf } from "./response_format.ts";
import type { Sdk } from "./sdk.ts";
import { SignedConversation } from "./signed_thinking.ts";
import type { StepReply, StepRequest } from "./step.ts";
import { isOlderProviderTool, offerTool, providerNames } from "./tools.ts";

interface Prepared {
  readonly request: StepRequest;
  /** Whether it holds signed thinking of unknown origin. */
  readonly hasUnmarked: boolean;
  readonly toReply: (reply: StepReply) => ModelReply;
}

export async function prepareRequest(
  sdk: Sdk,
  request: ModelRequest,
  model: LanguageModelV4,
  live: ReadonlyMap<string, Tool> = new Map(),
): Promise<(options: { keepUnmarked: boolean }) => Prepared> {
  const { tools: specs = [], toolChoice, maxTokens, temperature, topP, seed, stopSequences } = request;
  const offered: [string, SdkTool][] = [];
  for (const spec of specs) offered.push([spec.name, await offerTool(sdk, spec, live.get(spec.name))]);
  const conversation = await toConversation(sdk, request.messages, Object.fromEntries(offered) as ToolSet);

  const spelled = providerNames([...specs, ...conversation.flatMap(callsIn)].map(({ name }) => name));
  const respelled = new Map([...spelled].filter(([name, spelling]) => name !== spelling));
  const original = new Map([...respelled].map(([name, spelling]) => [spelling, name]));
  const tools = Object.fromEntries(offered.map(([name, tool]) => [spelled.get(name)!, tool])) as ToolSet;
  const messages = respelled.size > 0 ? withToolNames(conversation, respelled) : conversation;

  const { responseFormat, providerOptions: forFormat } = responseFormatOf(request, model);
  const providerOptions = merged(forFormat, request.providerOptions);
  const choice = typeof toolChoice === "object"
    ? { type: "tool", toolName: spelled.get(toolChoice.name) }
    : { type: toolChoice };
  const adjust: StepRequest["adjust"] = (options) => ({
    ...options,
    // The SDK would throw away a reply that does not obey these. The loop has the model try again.
    responseFormat,
    ...toolChoice && specs.length > 0 && { toolChoice: choice },
    prompt: model.specificationVersion === "v4" ? options.prompt : options.prompt.map(withOlderMediaTypes),
    tools: options.tools?.map((tool) =>
      isOlderProviderTool(live.get(original.get(tool.name) ?? tool.name)) ? { ...tool, type: "provider-defined" } : tool
    ),
  });
  const settings = { tools, adjust, maxTokens, temperature, topP, seed, stopSequences, providerOptions };
  // Older providers leave the tools out when none may be called, and some ask for a format through a tool.
  const setup = [specs, offered, toolChoice === "none", responseFormat, providerOptions];
  return (options) => {
    const signed = new SignedConversation(messages, setup, options);
    return {
      request: { ...settings, messages: signed.messages } as StepRequest,
      hasUnmarked: signed.hasUnmarked,
      toReply: (reply) => toReply(reply, tools, (turn) => signed.mark(renamed(turn, original))),
    };
  };
}

/** For an image of unknown type the SDK says `image`, which older providers refuse. They know `image/*`. */
function withOlderMediaTypes(message: LanguageModelV4Message): object {
  if (message.role !== "user") return message;
  const content = message.content.map((part) =>
    part.type === "file" && !part.mediaType.includes("/") ? { ...part, mediaType: `${part.mediaType}/*` } : part
  );
  return { ...message, content };
}

function merged(ours: ProviderOptions | undefined, given: ProviderOptions | undefined): Mapping | undefined {
  if (!isMapping(ours) || !given) return ours ?? given;
  return mappingOf(Object.keys({ ...ours, ...given }), (name) => ({ ...ours[name], ...given[name] }));
}
