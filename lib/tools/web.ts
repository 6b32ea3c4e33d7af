/** The web tools: search, pages and plain HTTP. */
import { z } from "zod";
import { type Network, parseWebUrl, send, type WebResponse } from "./http.ts";
import { clip } from "./sandbox/output.ts";
import { clampedNumber, defineTool, refused } from "./tool.ts";
import type { SearchResult, StandardTools } from "./types.ts";

const MAX_PAGE_BYTES = 5_000_000;
const MAX_RESPONSE_CHARS = 262_144;
const METHODS = ["GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS"] as const;
/** These describe the connection, which the tool manages. */
const MANAGED_HEADER = /^(host|connection|upgrade|expect|content-length|transfer-encoding|accept-encoding)$/;
const METHOD_OVERRIDE = /^x-(http-)?method(-override)?$/;
const TEXT_TYPE = /^$|^text\/|[/+](json|x-ndjson|xml|yaml|x-yaml|toml|javascript)$/;

const URL_ARGUMENT = z.string().describe("An http or https URL");
const TIMEOUT = clampedNumber("Seconds to wait", { min: 0.1, fallback: 30, max: 120 });

export function fetchPage(network: Network): StandardTools["std.fetch_page"] {
  return defineTool("Fetch a web page and give its title and main text.", {
    url: URL_ARGUMENT,
    max_chars: clampedNumber("Characters of text to give", { min: 1, fallback: 20_000, max: 100_000 }),
    timeout_s: TIMEOUT,
  }, async (args, signal) => {
    const timeoutMs = args.timeout_s * 1000;
    const deadline = performance.now() + timeoutMs;
    const headers = { accept: "text/html, application/xhtml+xml, text/*;q=0.9, */*;q=0.5" };
    const url = parseWebUrl(args.url);
    const reply = await send({ url, method: "GET", headers, timeoutMs, maxBytes: MAX_PAGE_BYTES, signal }, network);
    if (!TEXT_TYPE.test(reply.mediaType)) throw new Error(`${reply.url} holds ${reply.mediaType}, which is not text`);
    const isHtml = reply.mediaType === "" ? /^\s*</.test(reply.text) : reply.mediaType.includes("html");
    const { title, text } = isHtml
      ? (await import("./extract.ts")).extractPage(reply.text, deadline)
      : { title: "", text: reply.text };
    return {
      url: reply.url,
      status_code: reply.status,
      title: clip(title, 500),
      text: clip(text, args.max_chars),
      truncated: reply.truncated || text.length > args.max_chars,
    };
  });
}

export function httpRequest(network: Network, allowPost: boolean): StandardTools["std.http_request"] {
  const scalar = z.union([z.string(), z.number(), z.boolean()]);
  const only = allowPost ? "" : " Only GET is allowed.";
  return defineTool(`Send an HTTP request and give the reply as it is.${only}`, {
    url: URL_ARGUMENT,
    method: z.preprocess((name: string) => typeof name === "string" ? name.toUpperCase() : name, z.enum(METHODS))
      .default("GET"),
    headers: z.record(z.string(), z.string()).optional(),
    params: z.record(z.string(), z.union([scalar, z.array(scalar)])).optional().describe("Added to the URL's query"),
    body: z.string().optional().describe("Text to send"),
    json_body: z.unknown().optional().describe("A value to send as JSON, instead of body"),
    timeout_s: TIMEOUT,
  }, async (args, signal) => {
    const { method, json_body: json } = args;
    const given = [...new Headers(args.headers)].filter(([name]) => !MANAGED_HEADER.test(name));
    if (!allowPost && (method !== "GET" || given.some(([name]) => METHOD_OVERRIDE.test(name)))) {
      throw refused("Only GET requests are allowed", "allowPost", "To send others");
    }
    const isJson = json !== undefined && json !== null;
    if (isJson && args.body) throw new TypeError("Give body or json_body, not both");
    const body = isJson ? JSON.stringify(json) : args.body || undefined;
    if (body !== undefined && (method === "GET" || method === "HEAD")) {
      throw new TypeError(`A ${method} request has no body. Use params, or another method`);
    }
    const contentType = isJson ? "application/json" : "text/plain; charset=utf-8";
    const headers = { ...(body !== undefined && { "content-type": contentType }), ...Object.fromEntries(given) };

    const url = parseWebUrl(args.url);
    const pairs = Object.entries(args.params ?? {}).flatMap(([name, all]) => [all].flat().map((v) => [name, `${v}`]));
    // Through searchParams, the query that is already there would be encoded anew, which breaks a signed URL.
    if (pairs.length > 0) url.search += `${url.search && "&"}${new URLSearchParams(pairs)}`;

    const limits = { timeoutMs: args.timeout_s * 1000, maxBytes: 4 * MAX_RESPONSE_CHARS, signal };
    const reply = await send({ url, method, headers, body, ...limits }, network);
    return {
      status_code: reply.status,
      headers: reply.headers,
      text: clip(reply.text, MAX_RESPONSE_CHARS),
      url: reply.url,
      truncated: reply.truncated || reply.text.length > MAX_RESPONSE_CHARS,
    };
  });
}

const MAX_SEARCH_PAGES = 3;
/** A shorter page is taken to be the last. */
const FULL_PAGE = 10;

const TEXT = z.string().catch("");
const SEARCH_REPLY = z.object({
  results: z.array(z.object({ title: TEXT, url: TEXT, content: TEXT })),
  unresponsive_engines: z.array(z.array(z.string())).catch([]),
});

function parseEndpoint(endpoint: string | URL): URL {
  const url = URL.parse(endpoint);
  if (!url || !/^https?:$/.test(url.protocol)) {
    throw refused("The SearXNG address must start with http:// or https://", "searxngUrl", "To correct it");
  }
  return Object.assign(url, { pathname: url.pathname.replace(/(\/search)?\/*$/, "/search") });
}

function parseReply({ status, text }: WebResponse, host: string): z.output<typeof SEARCH_REPLY> {
  const server = `The SearXNG server at ${host}`;
  if (status === 403) throw new Error(`${server} refuses JSON. Add json to search.formats in its settings.yml`);
  if (status === 429) throw new Error(`${server} is limiting requests. Wait, or turn off its server.limiter setting`);
  if (status !== 200) throw new Error(`${server} answered with status ${status}`);
  try {
    return SEARCH_REPLY.parse(JSON.parse(text));
  } catch {
    throw refused(`The server at ${host} did not answer as SearXNG does`, "searxngUrl", "To name another server");
  }
}

export function webSearch(network: Network, searxngUrl: string | URL | undefined): StandardTools["std.web_search"] {
  const endpoint = searxngUrl === undefined ? undefined : parseEndpoint(searxngUrl);
  // The user named this server, so it may be private. Where it redirects to may not.
  const allowsPrivate = (url: URL): boolean => url.origin === endpoint?.origin || network.allowsPrivate(url);
  return defineTool("Search the web. Gives the title, URL and a snippet of each result.", {
    // Not a pattern, since llama.cpp refuses a tool that has one without anchors.
    query: z.string().refine((query) => query.trim() !== "", "Give something to search for"),
    max_results: clampedNumber("Results to give", { min: 1, fallback: 5, max: 25 }),
  }, async ({ query, max_results }, signal) => {
    if (endpoint === undefined) throw refused("Web search needs a SearXNG server", "searxngUrl", "To give its URL");
    // To SearXNG, a word that starts with one of these picks an engine, a language or a timeout, or redirects.
    const q = query.replace(/(?<!\S)[!:<]\S+/g, '"$&"');
    const found = new Map<string, SearchResult>();
    for (let page = 1; page <= MAX_SEARCH_PAGES && found.size < max_results; page++) {
      const url = new URL(endpoint);
      for (const [name, value] of Object.entries({ q, format: "json", pageno: page })) {
        url.searchParams.set(name, String(value));
      }
      const request = { url, method: "GET", headers: {}, timeoutMs: 30_000, maxBytes: MAX_PAGE_BYTES, signal };
      const reply = parseReply(await send(request, { ...network, allowsPrivate }), url.host);
      for (const { title, url, content } of reply.results) {
        if (url !== "" && !found.has(url)) found.set(url, { title, url, snippet: content });
      }
      // SearXNG answers 200 even when every engine failed.
      if (found.size === 0 && reply.unresponsive_engines.length > 0) {
        const engines = reply.unresponsive_engines.map((failure) => failure.join(": ")).join(", ");
        throw new Error(`The search found nothing, and these engines failed: ${engines}`);
      }
      if (reply.results.length < FULL_PAGE) break;
    }
    return { query, results: [...found.values()].slice(0, max_results) };
  });
}
