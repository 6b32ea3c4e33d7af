/** Requests to one of a Restate server's ports. They are plain HTTP, so a client never loads the SDK. */
import { GraphSerializationError, type Issue, messageOf } from "../base/issues.ts";
import type { EngineOptions, RegisterOptions } from "./types.ts";

/** The server could not be reached, or would not do what was asked. */
export class EngineError extends Error {
  /** The name of the class. */
  override name = "EngineError";
  /** The HTTP status, if there was a reply. */
  readonly status: number | undefined;
  /** Whether the same request may succeed later. */
  readonly isPassing: boolean;

  /** Takes the status of the reply, and whether the failure is temporary. */
  constructor(message: string, options: ErrorOptions & { status?: number; isPassing?: boolean } = {}) {
    super(message, options);
    this.status = options.status;
    this.isPassing = options.isPassing ?? false;
  }
}

export function httpUrl(given: string | URL, what: string): URL {
  const text = String(given);
  if (!/^https?:\/\//i.test(text) || !URL.canParse(text)) {
    throw new EngineError(`${what} must start with http:// or https://`);
  }
  const url = new URL(text);
  if (url.username || url.password) throw new EngineError(`${what} cannot hold a password. Take it out`);
  if (!url.pathname.endsWith("/")) url.pathname += "/";
  return url;
}

export class Server {
  readonly url: URL;
  readonly #headers: Record<string, string>;
  readonly #fetch: EngineOptions["fetch"];

  constructor(url: string | URL, { token, fetch }: Pick<RegisterOptions, "token"> & Pick<EngineOptions, "fetch">) {
    this.#fetch = fetch;
    this.url = httpUrl(url, "The server's URL");
    // Checked here, because fetch's own error would quote the token.
    if (/[^!-~]/.test(token ?? "")) throw new EngineError("The token has a space or an odd character. Copy it again");
    this.#headers = token ? { authorization: `Bearer ${token}` } : {};
  }

  /** Posts the body, or without one gets the path. A worker's refusal is thrown with its issues. */
  async text(path: string, body?: string, signal?: AbortSignal): Promise<string> {
    const init = body === undefined
      ? { headers: this.#headers }
      : { method: "POST", body, headers: { ...this.#headers, "content-type": "application/json" } };
    let response: Response;
    let text: string;
    try {
      response = await (this.#fetch ?? fetch)(new URL(path, this.url), { ...init, ...signal && { signal } });
      text = await response.text();
    } catch (cause) {
      const message = `Nothing answers at ${this.url}. Check that Restate runs there`;
      throw new EngineError(message, { cause, isPassing: true });
    }
    if (!response.ok) throw failureOf(response, text);
    return text;
  }

  async json<T>(path: string, body?: object): Promise<T> {
    const text = await this.text(path, body && JSON.stringify(body));
    try {
      return JSON.parse(text);
    } catch (cause) {
      throw new EngineError(`${this.url} is not a Restate server: ${messageOf(cause)}`);
    }
  }
}

function failureOf({ status, statusText }: Response, text: string): Error {
  let reply: { message?: string; metadata?: { issues?: string } } | null = null;
  try {
    reply = JSON.parse(text);
  } catch {
    // A proxy's error page says no more than its status.
  }
  const issues = reply?.metadata?.issues;
  if (issues) return new GraphSerializationError(JSON.parse(issues) as Issue[]);
  const isPassing = [429, 502, 503, 504].includes(status);
  return new EngineError(reply?.message ?? `The server answered ${status} ${statusText}`.trim(), { status, isPassing });
}
