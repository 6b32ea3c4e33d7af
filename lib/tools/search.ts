import { z } from "zod";
import { type Network, parseWebUrl, send, type WebResponse } from "./http.ts";
import { defineTool, limit, refused } from "./tool.ts";
import type { SearchResult, StandardTools } from "./types.ts";

const MAX_PAGES = 3;
/** A shorter page is taken to be the last. */
const FULL_PAGE = 10;
const CHOOSE = "To name another server";

const text = z.string().catch("");
const Reply = z.object({
  results: z.array(z.object({ title: text, url: text, content: text })),
  unresponsive_engines: z.array(z.array(z.string())).catch([]),
});

function parseEndpoint(endpoint: string | URL): URL {
  let url: URL;
  try {
    url = parseWebUrl(String(endpoint));
  } catch {
    throw refused("The SearXNG address must start with http:// or https://", "searxngUrl", "To correct it");
  }
  url.pathname = url.pathname.replace(/(\/search)?\/*$/, "/search");
  return url;
}

function parseReply({ status, text }: WebResponse, host: string): z.output<typeof Reply> {
  const server = `The SearXNG server at ${host}`;
  if (status === 403) throw new Error(`${server} refuses JSON. Add json to search.formats in its settings.yml`);
  if (status === 429) throw new Error(`${server} is limiting requests. Wait, or turn off its server.limiter setting`);
  if (status !== 200) throw new Error(`${server} answered with status ${status}`);
  try {
    return Reply.parse(JSON.parse(text));
  } catch {
    throw refused(`The server at ${host} did not answer as SearXNG does`, "searxngUrl", CHOOSE);
  }
}

export function webSearch(network: Network, searxngUrl: string | URL | undefined): StandardTools["std.web_search"] {
  const endpoint = searxngUrl === undefined ? undefined : parseEndpoint(searxngUrl);
  // The user named this server, so it may be private. Where it redirects to may not.
  const allowsPrivate = (url: URL): boolean => url.origin === endpoint?.origin || network.allowsPrivate(url);
  return defineTool("Search the web. Gives the title, URL and a snippet of each result.", {
    query: z.string().regex(/\S/, "Give something to search for"),
    max_results: limit("Results to give", { least: 1, usual: 5, most: 25 }),
  }, async ({ query, max_results }, signal) => {
    if (endpoint === undefined) throw refused("Web search needs a SearXNG server", "searxngUrl", "To give its URL");
    // To SearXNG, a word that starts with one of these picks an engine, a language or a timeout, or redirects.
    const q = query.replace(/(?<!\S)[!:<]\S+/g, '"$&"');
    const found = new Map<string, SearchResult>();
    for (let page = 1; page <= MAX_PAGES && found.size < max_results; page++) {
      const url = new URL(endpoint);
      for (const [name, value] of Object.entries({ q, format: "json", pageno: page })) {
        url.searchParams.set(name, String(value));
      }
      const request = { url, method: "GET", headers: {}, timeoutMs: 30_000, maxBytes: 5_000_000, signal };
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
