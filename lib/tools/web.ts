import { z } from "zod";
import { type Network, parseWebUrl, send } from "./http.ts";
import { clip } from "./sandbox/output.ts";
import { defineTool, limit, refused, TIMEOUT } from "./tool.ts";
import type { StandardTools } from "./types.ts";

const MAX_PAGE_BYTES = 5_000_000;
const MAX_RESPONSE_CHARS = 262_144;
const METHODS = ["GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS"] as const;
/** These describe the connection, which the tool manages. */
const MANAGED_HEADER = /^(host|connection|upgrade|expect|content-length|transfer-encoding|accept-encoding)$/;
const METHOD_OVERRIDE = /^x-(http-)?method(-override)?$/;
const TEXT_TYPE = /^$|^text\/|[/+](json|x-ndjson|xml|yaml|x-yaml|toml|javascript)$/;

const URL_ARGUMENT = z.string().describe("An http or https URL");

export function fetchPage(network: Network): StandardTools["std.fetch_page"] {
  return defineTool("Fetch a web page and give its title and main text.", {
    url: URL_ARGUMENT,
    max_chars: limit("Characters of text to give", { least: 1, usual: 20_000, most: 100_000 }),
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
