/** The run's model. Its host and its key come from flags, the environment or the user's module, never from a graph. */
import { setTimeout } from "node:timers";
import { MAX_TIMER_MS } from "../../base/async.ts";
import type { ModelObject } from "../../base/types.ts";
import type { ModelOptions, ModelSource } from "../../model/transport.ts";
import { countOf, variableOf } from "../arguments.ts";
import type { Host } from "../terminal.ts";
import { onlyExport, type UserCode } from "../user_code.ts";
import { type FlagValues, UsageError } from "../verb.ts";

const KEY_VARIABLE = "GRAPHKEEP_LM_KEY";
const TIMEOUT_SECONDS = 300;

export const MODEL_FLAGS = {
  "lm-url": {
    value: "URL",
    help: "An OpenAI-compatible server, as http://localhost:11434/v1. Default: $GRAPHKEEP_LM_URL",
  },
  "lm-model": { value: "ID", help: "The model to ask. Default: the graph's own, or else $GRAPHKEEP_LM_MODEL" },
  "lm-key-env": { value: "NAME", help: `The environment variable that holds the API key. Default: ${KEY_VARIABLE}` },
  "lm-timeout": { value: "SECONDS", help: `The longest wait for one reply. Default: ${TIMEOUT_SECONDS}` },
} as const;

interface Sources {
  readonly env: Host["env"];
  readonly modules: UserCode["modules"];
  /** The id that the graph names, if any. */
  readonly graphModel?: string | null | undefined;
}

export async function modelOptions(
  flags: FlagValues<typeof MODEL_FLAGS>,
  { env, modules, graphModel }: Sources,
): Promise<ModelOptions> {
  const own = {
    model: onlyExport(modules, "model") as ModelObject | undefined,
    models: onlyExport(modules, "models") as ModelSource | undefined,
  };
  const url = flags["lm-url"] ?? (own.model ?? own.models ? undefined : env.GRAPHKEEP_LM_URL);
  const models = url ? await provider(url, flags, env) : own.models;
  const id = flags["lm-model"] ?? (graphModel || (!url && own.model) ? undefined : env.GRAPHKEEP_LM_MODEL);
  if (id && models) {
    const model = typeof models === "function" ? await models(id) : models.languageModel(id as never);
    return { model, models };
  }
  if (flags["lm-model"]) throw new UsageError("--lm-model needs a server. Pass --lm-url too");
  return url ? { models } : own;
}

async function provider(url: string, flags: FlagValues<typeof MODEL_FLAGS>, env: Host["env"]): Promise<ModelSource> {
  const { origin, pathname, searchParams } = serverUrl(url);
  const seconds = countOf("lm-timeout", flags["lm-timeout"]) ?? TIMEOUT_SECONDS;
  const apiKey = keyIn(env, flags["lm-key-env"]);
  const { createOpenAICompatible } = await import("@ai-sdk/openai-compatible");
  return createOpenAICompatible({
    name: "lm",
    baseURL: origin + pathname.replace(/(\/chat\/completions)?\/*$/, ""),
    queryParams: Object.fromEntries(searchParams),
    ...apiKey && { apiKey },
    includeUsage: true,
    supportsStructuredOutputs: true,
    fetch: fetchWithin(seconds),
  }).chatModel as ModelSource;
}

function serverUrl(text: string): URL {
  if (!/^https?:\/\//i.test(text) || !URL.canParse(text)) {
    throw new UsageError("The model server's URL must start with http:// or https://, as in http://localhost:11434/v1");
  }
  const url = new URL(text);
  if (url.username || url.password) throw new UsageError(`Take the key out of the URL, and put it in ${KEY_VARIABLE}`);
  return url;
}

/** The key, by the name of its variable. */
export function modelKey(flags: FlagValues<typeof MODEL_FLAGS>, env: Host["env"]): Record<string, string | undefined> {
  return { [flags["lm-key-env"] ?? KEY_VARIABLE]: keyIn(env, flags["lm-key-env"]) };
}

function keyIn(env: Host["env"], name: string | undefined): string | undefined {
  const key = (name === undefined ? env[KEY_VARIABLE] : variableOf("lm-key-env", name, env))?.trim();
  if (key && /[^ -~]/.test(key)) {
    throw new UsageError("The API key has a line break or a non-ASCII character. Copy it again");
  }
  return key;
}

/** The limit covers a streamed body too, so it stays armed after the response has begun. */
function fetchWithin(seconds: number): typeof fetch {
  return (input, init) => {
    const limit = new AbortController();
    const late = new DOMException(`No whole reply came in ${seconds} s. Raise --lm-timeout`, "TimeoutError");
    setTimeout(() => limit.abort(late), Math.min(seconds * 1000, MAX_TIMER_MS)).unref();
    return fetch(input, { ...init, signal: AbortSignal.any([limit.signal, ...init?.signal ? [init.signal] : []]) });
  };
}
