/** What a run allows its nodes to reach. The caller grants each one in `services`; a file cannot. */
import { byOption, ExplainedError } from "../base/issues.ts";
import type { Mapping } from "../base/mapping.ts";
import { defineService, type Service } from "../graph/context.ts";

/**
 * The folders in which nodes may search for documents, beside the one that holds the graph's file:
 * `runGraph(graph, { services: [allowStores(["./docs"])] })`.
 */
export const allowStores: Service<readonly (string | URL)[]> = defineService();

/** An MCP server, as a node's settings describe it. */
export interface McpServer {
  readonly serverName: string;
  readonly transport: "stdio" | "http" | "sse";
  readonly command: string | null;
  readonly args: readonly string[];
  readonly url: string | null;
  readonly headers: Record<string, string>;
}

/** A tool's reply: its text, and any structured content and files. */
export interface McpReply {
  readonly text: string;
  readonly data?: unknown;
  /** Images, sounds and other binary content, in base64. The text has the label of each in its place. */
  readonly files?: readonly { readonly label: string; readonly mediaType: string; readonly data: string }[];
}

export type McpCall = (server: McpServer, tool: string, args: Mapping, signal: AbortSignal) => Promise<McpReply>;

/** Calls a tool of an MCP server. `./mcp` provides it, so that nothing else needs the SDK. */
export const mcpService: Service<McpCall> = defineService();

/** The server as the caller allows it: its URL, or its command line with JSON quotes around unusual words. */
export function addressOf({ serverName, transport, command, args, url }: McpServer): string {
  const [key, first] = transport === "stdio" ? ["command", command] : ["url", url];
  if (!first) throw new Error(`The MCP server ${serverName} has transport ${transport}. Give it a ${key}`);
  if (transport !== "stdio") return first;
  // A program's name is quoted if it could pass for a URL.
  const isPlain = (word: string, index: number): boolean =>
    /^[\w@%+=:,./-]+$/.test(word) && (index > 0 || !word.includes(":"));
  return [first, ...args].map((word, index) => isPlain(word, index) ? word : JSON.stringify(word)).join(" ");
}

export function notAllowed(server: McpServer): Error {
  const text = addressOf(server);
  // Quoting again would escape a secret in the address twice, and then redaction would not find it.
  const address = text.includes("\\") ? `String.raw\`${text}\`` : JSON.stringify(text);
  const fix = `If you trust it, pass services: [mcp({ allow: [${address}] })]`;
  return new ExplainedError([`The MCP server ${server.serverName} is not allowed`, fix, byOption("mcp", text)]);
}
