/** An MCP server for tests. Run as a program, it speaks over standard input and output. */
import { McpServer } from "@modelcontextprotocol/server";
import { serveStdio, StdioServerTransport } from "@modelcontextprotocol/server/stdio";
import { z } from "zod";

export const PHOTO = btoa("Not really a picture");

export function testServer() {
  const server = new McpServer({ name: "test", version: "1.0.0" });
  const text = (text) => ({ content: [{ type: "text", text }] });
  const numbers = {
    inputSchema: z.object({ a: z.number(), b: z.number() }),
    outputSchema: z.object({ sum: z.number() }),
  };
  server.registerTool(
    "add",
    numbers,
    ({ a, b }) => ({ ...text(`The sum is ${a + b}`), structuredContent: { sum: a + b } }),
  );
  server.registerTool(
    "env",
    { inputSchema: z.object({ name: z.string() }) },
    ({ name }) => text(Deno.env.get(name) ?? "unset"),
  );
  server.registerTool("fail", {}, () => ({ ...text("Out of stock"), isError: true }));
  server.registerTool("failInSilence", {}, () => ({ content: [], isError: true }));
  server.registerTool("failWithData", {}, () => ({ content: [], structuredContent: { left: 0 }, isError: true }));
  server.registerTool("photo", {}, () => ({
    content: [{ type: "text", text: "The lid" }, { type: "image", mimeType: "image/png", data: PHOTO }],
  }));
  server.registerTool("hang", {}, () => new Promise(() => {}));
  return server;
}

/** The `server` setting that starts this file. */
export const STDIO_SERVER = {
  serverName: "local",
  command: Deno.execPath(),
  args: ["run", "-A", "--quiet", "--config", `${import.meta.dirname}/../deno.json`, import.meta.filename],
};

if (import.meta.main) {
  if (Deno.args[0] === "newest") serveStdio(testServer, { legacy: "reject" });
  else await testServer().connect(new StdioServerTransport());
}
