/** An HTTP client that connects only to addresses that it has checked, also after a redirect. */
import { Buffer } from "node:buffer";
import { lookup } from "node:dns/promises";
import { type IncomingMessage, request as requestHttp } from "node:http";
import { request as requestHttps } from "node:https";
import { connect as connectTcp, isIP, type LookupFunction, type Socket } from "node:net";
import { pipeline, type Readable, type Transform } from "node:stream";
import { connect as connectTls } from "node:tls";
import { MIMEType } from "node:util";
import { constants, createBrotliDecompress, createUnzip } from "node:zlib";
import ipaddr from "ipaddr.js";
import { after } from "../base/async.ts";
import { messageOf } from "../base/issues.ts";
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

interface WebRequest extends Hop {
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
const REDIRECT_STATUSES = [301, 302, 303, 307, 308];
/** Any other header may hold a credential, under a name that only its server knows. */
const HARMLESS_HEADERS = ["accept", "accept-language", "content-type", "range", "user-agent"];
const DEFAULT_HEADERS = { "accept": "*/*", "accept-encoding": "gzip, br", "user-agent": "Graphkeep" };
const GLOBAL_IPV6 = ipaddr.parseCIDR("2000::/3");
/** An IPv6-only network reaches every IPv4 host through this prefix, so the IPv4 address inside decides. */
const NAT64 = ipaddr.parseCIDR("64:ff9b::/96");

/** Whether an IP address belongs to the public internet. Text that is no address does not. */
export function isPublicAddress(text: string): boolean {
  if (ipaddr.IPv4.isValidFourPartDecimal(text)) return ipaddr.IPv4.parse(text).range() === "unicast";
  // ipaddr.js takes the obsolete form ::1.2.3.4 for a mapped address.
  if (!ipaddr.IPv6.isValid(text) || /^::\d+\./.test(text)) return false;
  const address = ipaddr.IPv6.parse(text);
  if (address.isIPv4MappedAddress() || address.match(NAT64)) {
    return isPublicAddress(address.toByteArray().slice(12).join("."));
  }
  return address.match(GLOBAL_IPV6) && address.range() === "unicast";
}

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
  const done = new AbortController();
  const late = `No complete answer from ${request.url.host} within ${request.timeoutMs / 1000} s`;
  const cancelTimer = after(request.timeoutMs, () => done.abort(new Error(late)));
  request.signal?.addEventListener("abort", () => done.abort(request.signal?.reason), { signal: done.signal });
  try {
    return await new Promise((resolve, reject) => {
      done.signal.addEventListener("abort", () => reject(done.signal.reason)); // A lookup cannot be cancelled.
      follow({ ...request, signal: done.signal }, network).then(resolve, reject);
    });
  } finally {
    cancelTimer();
    done.abort();
  }
}

async function follow(request: WebRequest & { signal: AbortSignal }, network: Network): Promise<WebResponse> {
  let hop: Hop = request;
  for (let redirects = 0; redirects <= MAX_REDIRECTS; redirects++) {
    const { url } = hop;
    const addresses = await checkedAddresses(url, network);
    request.signal.throwIfAborted();
    const response = await open(hop, addresses, request.signal).catch(failed(`Cannot reach ${url.host}`));
    try {
      const { statusCode = 0, headers: { location } } = response;
      if (location === undefined || !REDIRECT_STATUSES.includes(statusCode)) {
        return await read(response, url, request.maxBytes).catch(failed(`Cannot read the reply of ${url.host}`));
      }
      // Headers arrive as Latin-1, and servers put UTF-8 in this one.
      hop = redirected(hop, statusCode, parseWebUrl(Buffer.from(location, "latin1").toString(), url));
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
  const headers = { ...DEFAULT_HEADERS, ...hop.headers, ...length, host: url.host };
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
  return {
    url: Object.assign(new URL(url), { username: "", password: "" }).href,
    status: response.statusCode ?? 0,
    headers: Object.fromEntries(Object.entries(response.headers).map(([name, all]) => [name, [all].flat().join(", ")])),
    mediaType: type?.essence ?? "",
    text: await decodeBody(Buffer.concat(chunks, Math.min(size, maxBytes)), type),
    truncated: size > maxBytes,
  };
}

/** Decodes by the byte order mark, else the header's charset, else an HTML `<meta>` tag, else as UTF-8. */
async function decodeBody(bytes: Uint8Array, type: MIMEType | undefined): Promise<string> {
  const encoding = (await import("html-encoding-sniffer")).default(bytes, {
    xml: type !== undefined && type.essence !== "text/html",
    transportLayerEncodingLabel: type?.params.get("charset") ?? undefined,
    defaultEncoding: "UTF-8",
  });
  return (await import("@exodus/bytes/encoding.js")).legacyHookDecode(bytes, encoding);
}
