/**
 * Lets nodes reach the servers that you name, through the official MCP SDK.
 *
 * ```ts
 * import { loadGraph, runGraph } from "@graphkeep/graphkeep";
 * import { mcp } from "@graphkeep/graphkeep/mcp";
 *
 * const servers = mcp({ allow: ["node ./server.js", "https://tools.example.com/mcp"] });
 *
 * async function runWithServers(file: string) {
 *   return await runGraph(await loadGraph(file), { services: [servers] });
 * }
 * ```
 *
 * @module
 */
import { Client, SSEClientTransport, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import type { Transport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { CfWorkerJsonSchemaValidator } from "@modelcontextprotocol/client/validators/cf-worker";
import { MAX_TIMER_MS } from "../base/async.ts";
import { messageOf } from "../base/issues.ts";
import { RELEASE } from "../codec/version.ts";
import type { ProvidedService } from "../graph/context.ts";
import { addressOf, type McpCall, type McpServer, mcpService, notAllowed } from "../nodes/services.ts";

export type { ProvidedService };

/** What {@linkcode mcp} takes. */
export interface McpOptions {
  /**
   * The servers that a file may start or reach: each a whole URL, or a whole command line. A refusal prints the
   * text to put here. A server's name counts for nothing, because the file chooses it.
   */
  readonly allow: readonly string[];
  /** Variables for the programs that are started. They inherit only basic ones, such as `PATH` and `HOME`. */
  readonly env?: Readonly<Record<string, string>> | undefined;
}

const MAX_STDERR = 500;
const FAREWELL_MS = 1000;

/** Gives the service for the `services` option of a run. Each step connects, calls and disconnects. */
export function mcp({ allow, env }: McpOptions): ProvidedService {
  const allowed = new Set(allow);
  const call: McpCall = async (server, name, args, signal) => {
    if (!allowed.has(addressOf(server))) throw notAllowed(server);
    const transport = transportTo(server, env);
    let said = "";
    const stderr = transport instanceof StdioClientTransport ? transport.stderr : undefined;
    stderr?.on("data", (chunk) => said = (said + chunk).slice(-MAX_STDERR));
    // The default validator would compile a server's schemas to code.
    const jsonSchemaValidator = new CfWorkerJsonSchemaValidator();
    const client = new Client({ name: "graphkeep", version: RELEASE }, { jsonSchemaValidator });
    // The step's signal is the only time limit. A transport that is still starting does not heed it.
    const limits = { signal, timeout: MAX_TIMER_MS };
    const hangUp = (): Promise<void> => transport.close().catch(() => {});
    signal.addEventListener("abort", hangUp);
    try {
      const { content, structuredContent: data, isError } = await client
        .connect(transport, limits)
        .then(() => client.callTool({ name, arguments: args }, limits))
        .catch((error) => {
          throw new Error(`The MCP server ${server.serverName} failed: ${messageOf(error)}\n${said}`.trim());
        });
      const text = content.map((block) => block.type === "text" ? block.text : JSON.stringify(block)).join("\n");
      if (isError) throw new Error(`The MCP tool ${name} failed: ${text}`);
      return data === undefined ? { text } : { text: text || JSON.stringify(data), data };
    } finally {
      // A server may keep a session until it is told. One that will not end it has still answered.
      if (transport instanceof StreamableHTTPClientTransport) {
        const giveUp = setTimeout(hangUp, FAREWELL_MS);
        await transport.terminateSession().catch(() => {});
        clearTimeout(giveUp);
      }
      signal.removeEventListener("abort", hangUp);
      await hangUp();
    }
  };
  return mcpService(call);
}

/** The SDK follows a redirect only within the server's origin, so headers go nowhere else. */
function transportTo({ transport, command, args, url, headers }: McpServer, env: McpOptions["env"]): Transport {
  if (transport === "stdio") {
    return new StdioClientTransport({ command: command!, args: [...args], env: { ...env }, stderr: "pipe" });
  }
  const Http = transport === "sse" ? SSEClientTransport : StreamableHTTPClientTransport;
  return new Http(new URL(url!), { requestInit: { headers } }) as Transport;
}
