/** Reads a provider's error: whether to try again, when, and what may be said of it. */
import { isMapping } from "../base/mapping.ts";
import { hintsAtCredential } from "../base/secrets/names.ts";
import { Scanner } from "../base/secrets/scanner.ts";
import { hideInAddresses } from "../base/secrets/server.ts";
import type { ModelRequest } from "../graph/calls.ts";
import { backoff } from "../nodes/retry.ts";
import { readJson } from "./json.ts";
import { asText, shorten } from "./messages.ts";

/** The fields of the AI SDK's `APICallError`, `StreamProviderError` and `GatewayError`. */
interface ProviderError {
  readonly name?: string;
  readonly message?: string;
  readonly type?: unknown;
  readonly code?: unknown;
  readonly statusCode?: number;
  readonly isRetryable?: boolean;
  readonly responseHeaders?: Readonly<Record<string, string>>;
  readonly responseBody?: string;
  /** The body, if it had the form that the provider expects. */
  readonly data?: unknown;
  readonly cause?: ProviderError;
}

const MAX_WAIT_MS = 60_000;
const MAX_QUOTED = 500;
/** How providers name an error inside a stream that would have had the status 429 or 5xx before it began. */
const PASSING = /overload|rate_limit|server_error|api_error|unavailable|resource_exhausted/i;
/** What `fetch` throws on Node, Deno and Bun when a body breaks off. */
const BROKEN_BODY = /^terminated$|reading a body from connection|socket connection was closed/;

function fieldsOf(error: unknown): ProviderError {
  return typeof error === "object" && error !== null ? error : { message: String(error) };
}

function isConnectionLost({ name, message: said = "", cause }: ProviderError): boolean {
  return (name === "TypeError" && BROKEN_BODY.test(said)) || BROKEN_BODY.test(cause?.message ?? "");
}

export function isBadRequest(error: unknown): boolean {
  return fieldsOf(error).statusCode === 400;
}

/** How long the server asked us to wait, in milliseconds. */
function askedWait({ responseHeaders, cause }: ProviderError): number | undefined {
  const headers = responseHeaders ?? cause?.responseHeaders ?? {};
  const after = headers["retry-after"] ?? "";
  const waits = [parseFloat(headers["retry-after-ms"] ?? ""), parseFloat(after) * 1000, Date.parse(after) - Date.now()];
  return waits.find((wait) => wait >= 0);
}

/** Milliseconds to wait before retry number `retry` (from 0), or `undefined` when another try would not help. */
export function waitBeforeRetry(error: unknown, retry: number): number | undefined {
  const fields = fieldsOf(error);
  const isOverload = fields.statusCode === undefined && PASSING.test(`${fields.type} ${fields.code}`);
  if (fields.isRetryable !== true && !isOverload && !isConnectionLost(fields)) return undefined;
  const asked = askedWait(fields);
  if (asked !== undefined) return asked <= MAX_WAIT_MS ? asked : undefined;
  // The random part keeps parallel branches from all coming back at once.
  return backoff(retry) * (1 - Math.random() / 4);
}

/** What went wrong, with no key in it. */
export async function describeFailure(error: unknown, model: object, request: ModelRequest): Promise<string> {
  const fields = fieldsOf(error);
  const { statusCode, name = "" } = fields;
  if (statusCode === 401 || statusCode === 403) {
    return `HTTP ${statusCode}. Check the API key, and that it may use this model`;
  }
  if (isConnectionLost(fields)) return "The connection was lost before the end of its reply";
  if (statusCode === 200 || /JSONParse|TypeValidation|InvalidResponseData/.test(name)) {
    return "Its reply was malformed or incomplete. Check that the endpoint speaks the provider's protocol";
  }
  const said = await withoutKeys(serverMessage(fields) ?? fields.message ?? asText(error), model, request);
  const asked = askedWait(fields) ?? 0;
  const wait = asked > MAX_WAIT_MS ? `. The server asks for a wait of ${Math.ceil(asked / 1000)} seconds` : "";
  return `${statusCode ? `HTTP ${statusCode}: ` : ""}${shorten(said, MAX_QUOTED).replace(/\.$/, "")}${wait}`;
}

/** For a body that is not in the provider's own form, the SDK gives only the status's name, such as "Bad Request". */
function serverMessage({ responseBody = "", data }: ProviderError): string | undefined {
  if (data !== undefined || /^\s*(<|$)/.test(responseBody)) return undefined;
  let said: unknown = readJson(responseBody) ?? responseBody;
  while (isMapping(said) && (said.error || said.message || said.detail)) {
    said = isMapping(said.error) ? said.error : said.message || said.detail || said.error;
  }
  return asText(said).trim();
}

const HIDDEN = "[hidden]";
const KEY_LABEL =
  /(key|token|secret|password|credential|authorization)["']?( provided| was| is)?( ?[:=] ?["']?| ["'])$/i;

/** Servers and proxies do echo keys. */
export async function withoutKeys(text: string, model: object, request: ModelRequest): Promise<string> {
  const keys = await keysOf(model);
  text = hideInAddresses(new Scanner(keys).replace(text, () => HIDDEN), HIDDEN)
    // A provider may echo a part of a key, too short or too masked to have its shape.
    .replace(/(?<=\bBearer )\S+|\b(?:sk-|AIza)[\w*-]{8,}/g, HIDDEN);
  if (keys) return text;
  // A wrapped model does not show its keys. So hide each word that could be one, unless we sent it ourselves.
  const sent = asText([request, (model as { modelId: string }).modelId]);
  return text.replace(/[\w+/=~-]{6,}/g, (word, at: number) => {
    const before = text.slice(Math.max(0, at - 30), at);
    const isNamed = KEY_LABEL.test(before) || (word.length >= 9 && /key $/i.test(before));
    return (isNamed || mayBeKey(word)) && !sent.includes(word) ? HIDDEN : word;
  });
}

/** Whether a word is neither prose, nor a number, nor the name of a parameter. */
function mayBeKey(word: string): boolean {
  if (/(^|[_-])(key|secret|password)[_-]|[_-]secret$/i.test(word)) return true;
  const isName = /^[A-Za-z]?[a-z]{0,14}([A-Z/][a-z]{2,15}|_[a-z]{1,15})*$/.test(word);
  return word.length >= 8 && !isName && !/^\d{1,11}$/.test(word);
}

/** The credentials that a model sends, if it shows them. The AI SDK's providers all keep their headers in `config`. */
async function keysOf(model: { config?: { headers?: unknown } }): Promise<Map<string, string> | undefined> {
  const { headers } = model.config ?? {};
  if (headers === undefined) return undefined;
  try {
    const sent = Object.entries<string>(await (typeof headers === "function" ? headers() : headers) ?? {});
    return new Map(sent.filter(([name]) => hintsAtCredential(name)));
  } catch {
    // It has no key, or one that cannot be a header. The error may quote that one.
    return undefined;
  }
}
