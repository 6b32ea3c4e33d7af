import { Buffer } from "node:buffer";
import { lookup } from "node:dns/promises";
import { type IncomingMessage, request as requestHttp } from "node:http";
import { request as requestHttps } from "node:https";
import { connect as connectTcp, isIP, type LookupFunction, type Socket } from "node:net";
import { pipeline, type Readable, type Transform } from "node:stream";
import { connect as connectTls } from "node:tls";
import { MIMEType } from "node:util";
import { constants, createBrotliDecompress, createUnzip } from "node:zlib";
import { messageOf } from "../base/issues.ts";
import { isPublicAddress } from "./address.ts";
import { refused } from "./tool.ts";

/** Which hosts may be reached, and how their names are looked up. */
export interface Network {
  readonly allowsPrivate: (url: URL) => boolean;
  readonly resolve?: ((hostname: string) => Promise<readonly string[]>) | undefined;
}

interface Hop {
  readonly url: URL;
  readonly method: string;
  /** Names are in lower case. */
  readonly headers: Readonly<Record<string, string>>;
  readonly body?: string | undefined;
}

export interface WebRequest extends Hop {
  /** For the whole exchange: lookups, redirects and the body. */
  readonly timeoutMs: number;
  /** Counted after decompression. */
  readonly maxBytes: number;
  readonly signal: AbortSignal | undefined;
}

export interface WebResponse {
  /** After redirects, and without a user name or password. */
  readonly url: string;
  readonly status: number;
  readonly headers: Record<string, string>;
  /** Such as `text/html`, or empty when the server gave none. */
  readonly mediaType: string;
  readonly text: string;
  readonly truncated: boolean;
}

const MAX_REDIRECTS = 10;
const REDIRECTS = [301, 302, 303, 307, 308];
/** Any other header may hold a credential, under a name that only its server knows. */
const HARMLESS_HEADERS = ["accept", "accept-language", "content-type", "range", "user-agent"];
const USUAL_HEADERS = { "accept": "*/*", "accept-encoding": "gzip, br", "user-agent": "Graphkeep" };

export function parseWebUrl(text: string, base?: URL): URL {
  const url = URL.canParse(text, base) ? new URL(text, base) : undefined;
  if (url?.protocol === "http:" || url?.protocol === "https:") return url;
  const what = base === undefined ? "The URL" : "The target of a redirect";
  throw new TypeError(`${what} must be a whole URL that starts with http:// or https://`);
}

function hostOf(url: URL): string {
  return url.hostname.replace(/^\[|\]$/g, "");
}

export function portOf(url: URL): number {
  return Number(url.port || (url.protocol === "http:" ? 80 : 443));
}

/** Sends a request and follows its redirects, checking the address of each. Any status is an answer. */
export async function send(request: WebRequest, network: Network): Promise<WebResponse> {
  request.signal?.throwIfAborted();
  const { host } = request.url;
  const over = new AbortController();
  const late = `No complete answer from ${host} within ${request.timeoutMs / 1000} s`;
  const timer = setTimeout(() => over.abort(new Error(late)), request.timeoutMs);
  request.signal?.addEventListener("abort", () => over.abort(request.signal?.reason), { signal: over.signal });
  try {
    return await new Promise((resolve, reject) => {
      over.signal.addEventListener("abort", () => reject(over.signal.reason)); // A lookup cannot be cancelled.
      follow({ ...request, signal: over.signal }, network).then(resolve, reject);
    });
  } finally {
    clearTimeout(timer);
    over.abort();
  }
}

async function follow(request: WebRequest & { signal: AbortSignal }, network: Network): Promise<WebResponse> {
  let hop: Hop = request;
  for (let redirects = 0; redirects <= MAX_REDIRECTS; redirects++) {
    const addresses = await checkedAddresses(hop.url, network);
    request.signal.throwIfAborted();
    const response = await open(hop, addresses, request.signal).catch(failed(`Cannot reach ${hop.url.host}`));
    try {
      const { statusCode = 0, headers: { location } } = response;
      if (location === undefined || !REDIRECTS.includes(statusCode)) {
        return await read(response, hop.url, request.maxBytes).catch(
          failed(`Cannot read the reply of ${hop.url.host}`),
        );
      }
      // Headers arrive as Latin-1, and servers put UTF-8 in this one.
      hop = redirected(hop, statusCode, parseWebUrl(Buffer.from(location, "latin1").toString(), hop.url));
    } finally {
      response.destroy();
    }
  }
  throw new Error(`Gave up on ${request.url.host} after ${MAX_REDIRECTS} redirects`);
}

function failed(what: string): (cause: unknown) => never {
  return (cause) => {
    throw new Error(`${what}: ${messageOf(cause instanceof AggregateError ? cause.errors[0] : cause)}`, { cause });
  };
}

async function systemResolve(hostname: string): Promise<string[]> {
  return (await lookup(hostname, { all: true })).map(({ address }) => address);
}

async function checkedAddresses(url: URL, network: Network): Promise<readonly string[]> {
  const host = hostOf(url);
  const { resolve = systemResolve } = network;
  const addresses = isIP(host) ? [host] : await resolve(host).catch(failed(`Cannot find the host ${host}`));
  if (addresses.length === 0) throw new Error(`Cannot find the host ${host}`);
  if (addresses.every(isPublicAddress) || network.allowsPrivate(url)) return addresses;
  throw refused(`The host ${url.host} has a loopback, private or reserved address`, "allowPrivateNetwork");
}

/** Connects to the addresses that were checked. A second lookup, or a proxy's, could give others. */
function connect(url: URL, addresses: readonly string[]): Socket {
  const pinned = addresses.map((address) => ({ address, family: isIP(address) }));
  const lookup: LookupFunction = (_hostname, { all }, done) =>
    queueMicrotask(() => all ? done(null, pinned) : done(null, pinned[0]!.address, pinned[0]!.family));
  const host = hostOf(url);
  const options = { host, port: portOf(url), lookup };
  return url.protocol === "http:"
    ? connectTcp(options)
    : connectTls({ ...options, servername: isIP(host) ? "" : host });
}

function open(hop: Hop, addresses: readonly string[], signal: AbortSignal): Promise<IncomingMessage> {
  const { url, method, body } = hop;
  const length = body === undefined ? {} : { "content-length": Buffer.byteLength(body) };
  const headers = { ...USUAL_HEADERS, ...hop.headers, ...length, host: url.host };
  return new Promise((resolve, reject) => {
    const request = url.protocol === "http:" ? requestHttp : requestHttps;
    // Any agent, even a new one, would follow the proxy variables of the environment on Deno.
    request(url, { method, headers, signal, createConnection: () => connect(url, addresses) }, resolve)
      .on("error", reject).end(body);
  });
}

function redirected(hop: Hop, status: number, url: URL): Hop {
  const becomesGet = status === 303 ? hop.method !== "HEAD" : status < 303 && hop.method === "POST";
  const kept = Object.entries(hop.headers)
    .filter(([name]) => url.origin === hop.url.origin || HARMLESS_HEADERS.includes(name))
    .filter(([name]) => !(becomesGet && name.startsWith("content-")));
  const headers = Object.fromEntries(kept);
  return becomesGet ? { url, headers, method: "GET" } : { url, headers, method: hop.method, body: hop.body };
}

function decompressor(encoding: string): Transform {
  // The flush modes accept the empty body of a HEAD or 304 reply. A broken connection is still an error.
  if (encoding === "br") return createBrotliDecompress({ finishFlush: constants.BROTLI_OPERATION_FLUSH });
  if (["gzip", "x-gzip", "deflate"].includes(encoding)) return createUnzip({ finishFlush: constants.Z_SYNC_FLUSH });
  throw new Error(`It has the unknown content encoding ${encoding}`);
}

function parseMediaType(header = ""): MIMEType | undefined {
  try {
    return new MIMEType(header);
  } catch {
    return undefined;
  }
}

async function read(response: IncomingMessage, url: URL, maxBytes: number): Promise<WebResponse> {
  const encoding = response.headers["content-encoding"]?.toLowerCase() || "identity";
  // An error reaches the loop below, so the callback has nothing to do.
  const body: Readable = encoding === "identity" ? response : pipeline(response, decompressor(encoding), () => {});
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of body) {
    chunks.push(chunk);
    if ((size += chunk.length) > maxBytes) break;
  }
  const type = parseMediaType(response.headers["content-type"]);
  const { decodeBody } = await import("./charset.ts");
  return {
    url: Object.assign(new URL(url), { username: "", password: "" }).href,
    status: response.statusCode ?? 0,
    headers: Object.fromEntries(Object.entries(response.headers).map(([name, all]) => [name, [all].flat().join(", ")])),
    mediaType: type?.essence ?? "",
    text: decodeBody(Buffer.concat(chunks, Math.min(size, maxBytes)), type),
    truncated: size > maxBytes,
  };
}
