/** The run's model. Its host and its key come from flags, the environment or the user's module, never from a graph. */
import { setTimeout } from "node:timers";
import { MAX_TIMER_MS } from "../../base/async.ts";
import { isMapping, mappingOf } from "../../base/mapping.ts";
import type { ModelObject } from "../../base/types.ts";
import type { ModelOptions, ModelSource } from "../../model/transport.ts";
import type { ProcessLike } from "../terminal.ts";
import { onlyExport, type UserCode } from "../user_code.ts";
import { type FlagValues, parseCount, requireEnv, UsageError } from "../verb.ts";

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

type ModelFlags = FlagValues<typeof MODEL_FLAGS>;

/** `graphModel` is the id that the graph names, if any. */
export async function modelOptions(
  flags: ModelFlags,
  env: ProcessLike["env"],
  modules: UserCode["modules"],
  graphModel?: string | null,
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

async function provider(url: string, flags: ModelFlags, env: ProcessLike["env"]): Promise<ModelSource> {
  if (!/^https?:\/\//i.test(url) || !URL.canParse(url)) {
    throw new UsageError("The model server's URL must start with http:// or https://, as in http://localhost:11434/v1");
  }
  const { origin, pathname, searchParams, username, password } = new URL(url);
  if (username || password) throw new UsageError(`Take the key out of the URL, and put it in ${KEY_VARIABLE}`);
  const seconds = parseCount("lm-timeout", flags["lm-timeout"]) ?? TIMEOUT_SECONDS;
  const [, apiKey] = modelKey(flags, env);
  const { createOpenAICompatible } = await import("@ai-sdk/openai-compatible");
  return createOpenAICompatible({
    name: "lm",
    baseURL: origin + pathname.replace(/(\/chat\/completions)?\/*$/, ""),
    queryParams: Object.fromEntries(searchParams),
    ...apiKey && { apiKey },
    includeUsage: true,
    supportsStructuredOutputs: true,
    transformRequestBody: (body) => ({ ...body, tools: forGrammars(body.tools) }),
    fetch: fetchWithin(seconds),
  }).chatModel as ModelSource;
}

/** The longest repeat that every server's grammar takes. */
const MAX_REPEATS = 1000;

/**
 * Servers compile tools' schemas to a grammar, and llama.cpp cannot for most patterns or for a large bound. So those are
 * said in words. The arguments are still checked against the whole schema.
 */
function forGrammars(schema: unknown): unknown {
  if (!isMapping(schema)) return Array.isArray(schema) ? schema.map(forGrammars) : schema;
  const inWords = Object.keys(schema).filter((key) =>
    key === "pattern"
      ? typeof schema[key] === "string"
      : /^m(in|ax)(Length|Items)$/.test(key) && Number(schema[key]) > MAX_REPEATS
  );
  const isData = (key: string): boolean =>
    typeof schema.type === "string" && /^(const|default|enum|examples)$/.test(key);
  const kept = mappingOf(
    Object.keys(schema).filter((key) => !inWords.includes(key)),
    (key) => isData(key) ? schema[key] : forGrammars(schema[key]),
  );
  // A format says the same as its pattern, in one word.
  const rules = inWords.filter((key) => key !== "pattern" || !schema.format).map((key) => `${key}: ${schema[key]}`);
  return rules.length === 0
    ? kept
    : { ...kept, description: [schema.description, ...rules].filter(Boolean).join("\n") };
}

/** The API key, and the name of the variable that holds it. */
export function modelKey(flags: ModelFlags, env: ProcessLike["env"]): [variable: string, key: string | undefined] {
  const name = flags["lm-key-env"];
  const key = (name === undefined ? env[KEY_VARIABLE] : requireEnv("lm-key-env", name, env))?.trim();
  if (key && /[^ -~]/.test(key)) {
    throw new UsageError("The API key has a line break or a non-ASCII character. Copy it again");
  }
  return [name ?? KEY_VARIABLE, key];
}

/** The limit covers a streamed body too, so its timer keeps running after the response has begun. */
function fetchWithin(seconds: number): typeof fetch {
  return (input, init) => {
    const limit = new AbortController();
    const late = new DOMException(`No whole reply came in ${seconds} s. Raise --lm-timeout`, "TimeoutError");
    setTimeout(() => limit.abort(late), Math.min(seconds * 1000, MAX_TIMER_MS)).unref();
    const signal = AbortSignal.any([limit.signal, ...init?.signal ? [init.signal] : []]);
    return fetch(input, { ...init, signal, ...{ dispatcher: UNTIMED } as object });
  };
}

interface Dispatcher {
  dispatch(options: object, handler: object): boolean;
}

/**
 * Node's `fetch` gives up after 300 seconds without headers, or without a piece of the body. This lifts both limits and
 * passes the request to the process's own dispatcher, so that a proxy still applies. Deno ignores it.
 */
const UNTIMED: Dispatcher = {
  dispatch(options, handler) {
    // Each of the two forms of handler has its own dispatcher.
    const name = Symbol.for(`undici.globalDispatcher.${"onRequestStart" in handler ? 2 : 1}`);
    return (Reflect.get(globalThis, name) as Dispatcher).dispatch(
      { ...options, headersTimeout: 0, bodyTimeout: 0 },
      handler,
    );
  },
};
