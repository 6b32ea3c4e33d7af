/** Reads what an MCP server answers. */
import type { CallToolResult } from "@modelcontextprotocol/client";
import { createHash } from "node:crypto";
import { messageOf } from "../base/issues.ts";
import type { McpReply } from "../nodes/services.ts";

/** Throws if the tool says that it failed. */
export function toReply({ content, structuredContent: data, isError }: CallToolResult, tool: string): McpReply {
  const files: NonNullable<McpReply["files"]>[number][] = [];
  function keep(data: string, mediaType = "application/octet-stream"): string {
    const label = `[${mediaType} ${createHash("sha256").update(data).digest("hex").slice(0, 8)}]`;
    files.push({ label, mediaType, data });
    return label;
  }
  const said = content.map((block) => {
    if (block.type === "text") return block.text;
    if (block.type === "image" || block.type === "audio") return keep(block.data, block.mimeType);
    if (block.type === "resource" && "blob" in block.resource) {
      return keep(block.resource.blob, block.resource.mimeType);
    }
    return JSON.stringify(block);
  }).join("\n");
  const text = said.trim() === "" && data !== undefined ? JSON.stringify(data) : said;
  if (isError) throw new Error(`The MCP tool ${tool} failed${text.trim() ? `: ${text}` : ", and did not say why"}`);
  return { text, ...data !== undefined && { data }, ...files.length > 0 && { files } };
}

/** The SDK passes on a server's message, which may be empty, and keeps the code, the status and the cause apart. */
export function describeError(error: unknown): string {
  const { code, status, data, cause } = Object(error);
  const detail = typeof status === "number"
    ? `HTTP ${status}`
    : typeof code === "number"
    ? `code ${code}${data === undefined ? "" : `, ${JSON.stringify(data)}`}`
    : cause && (messageOf(cause) || cause.code);
  const said = messageOf(error).trim() || "It did not say why";
  return detail ? `${said} (${detail})` : said;
}
