/** Reads a provider's error: whether to try again, when, and what may be said of it. */
import { hintsAtCredential } from "../base/secrets/names.ts";
import { Scanner } from "../base/secrets/scanner.ts";
import { hideInAddresses } from "../base/secrets/server.ts";
import { backoff } from "../nodes/retry.ts";
import { asText, shorten } from "./messages.ts";

/** The fields of the AI SDK's `APICallError` and `GatewayError`, or of an error sent inside a stream. */
interface ProviderError {
  readonly name?: string;
  readonly message?: string;
  readonly statusCode?: number;
  readonly isRetryable?: boolean;
  readonly responseHeaders?: Readonly<Record<string, string>>;
  readonly cause?: ProviderError;
}

const MAX_WAIT_MS = 60_000;
const MAX_QUOTED = 500;
const HIDDEN = "[hidden]";

function fieldsOf(error: unknown): ProviderError {
  return typeof error === "object" && error !== null ? error : { message: String(error) };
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
  if (fields.isRetryable !== true) return undefined;
  const asked = askedWait(fields);
  if (asked !== undefined) return asked <= MAX_WAIT_MS ? asked : undefined;
  // The random part keeps parallel branches from all coming back at once.
  return backoff(retry) * (1 - Math.random() / 4);
}

/** What went wrong, with no key in it. Servers and proxies do echo keys. */
export async function describeFailure(error: unknown, model: object): Promise<string> {
  const fields = fieldsOf(error);
  const { statusCode, name = "", message = asText(error) } = fields;
  if (statusCode === 401 || statusCode === 403) {
    return `HTTP ${statusCode}. Check the API key, and that it may use this model`;
  }
  if (statusCode === 200 || /JSONParse|TypeValidation|InvalidResponseData/.test(name)) {
    return "Its reply was malformed or incomplete. Check that the endpoint speaks the provider's protocol";
  }
  const scanner = new Scanner(await credentialsOf(model));
  const said = hideInAddresses(scanner.replace(message, () => HIDDEN), HIDDEN)
    // A provider may echo a part of a key, too short or too masked to have its shape.
    .replace(/(?<=\bBearer )\S+|\b(?:sk-|AIza)[\w*-]{8,}/g, HIDDEN);
  const asked = askedWait(fields) ?? 0;
  const wait = asked > MAX_WAIT_MS ? `. The server asks for a wait of ${Math.ceil(asked / 1000)} seconds` : "";
  return `${statusCode ? `HTTP ${statusCode}: ` : ""}${shorten(said, MAX_QUOTED).replace(/\.$/, "")}${wait}`;
}

/** The credentials that a model sends. The AI SDK's providers all keep their headers in `config`. */
async function credentialsOf(model: { config?: { headers?: unknown } }): Promise<Map<string, string>> {
  try {
    const { headers } = model.config ?? {};
    const sent = Object.entries<string>(await (typeof headers === "function" ? headers() : headers) ?? {});
    return new Map(sent.filter(([name]) => hintsAtCredential(name)));
  } catch {
    // The provider has no key to send.
    return new Map();
  }
}
