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
import type { Transport } from "@modelcontextprotocol/client";
import { after, MAX_TIMER_MS } from "../base/async.ts";
import { messageOf } from "../base/issues.ts";
import { missingPeer } from "../base/peers.ts";
import { RELEASE } from "../codec/version.ts";
import type { ProvidedService } from "../graph/context.ts";
import { addressOf, type McpCall, type McpServer, mcpService, notAllowed } from "../nodes/services.ts";

export type { ProvidedService };

const sdk = await Promise.all([
  import("@modelcontextprotocol/client"),
  import("@modelcontextprotocol/client/stdio"),
  import("@modelcontextprotocol/client/validators/cf-worker"),
]).catch(missingPeer("@modelcontextprotocol/client", "Calling an MCP server"));
if (sdk instanceof Error) throw sdk;
const [{ Client, SSEClientTransport, StreamableHTTPClientTransport }, { StdioClientTransport }, validators] = sdk;

/** What {@linkcode mcp} takes. */
export interface McpOptions {
  /**
   * The servers that a file may start or reach: each a whole URL, or a whole command line. A refusal prints the
   * text to put here. A server's name is not enough, because the file chooses it.
   */
  readonly allow: readonly string[];
  /** Variables for the programs that are started. They inherit only basic ones, such as `PATH` and `HOME`. */
  readonly env?: Readonly<Record<string, string>> | undefined;
}

const MAX_STDERR = 500;
const END_SESSION_MS = 1000;

/** Gives the service for the `services` option of a run. Each step connects, calls and disconnects. */
export function mcp({ allow, env }: McpOptions): ProvidedService {
  const allowed = new Set(allow);
  const call: McpCall = async (server, name, args, signal) => {
    if (!allowed.has(addressOf(server))) throw notAllowed(server);
    const transport = transportTo(server, env);
    let stderrTail = "";
    const stderr = transport instanceof StdioClientTransport ? transport.stderr : undefined;
    stderr?.on("data", (chunk) => stderrTail = (stderrTail + chunk).slice(-MAX_STDERR));
    // The default validator would compile a server's schemas to code.
    const jsonSchemaValidator = new validators.CfWorkerJsonSchemaValidator();
    const client = new Client({ name: "graphkeep", version: RELEASE }, { jsonSchemaValidator });
    // The step's signal is the only time limit. A transport that is still starting does not heed it.
    const limits = { signal, timeout: MAX_TIMER_MS };
    const close = (): Promise<void> => transport.close().catch(() => {});
    signal.addEventListener("abort", close);
    try {
      const { content, structuredContent: data, isError } = await client
        .connect(transport, limits)
        .then(() => client.callTool({ name, arguments: args }, limits))
        .catch((error) => {
          throw new Error(`The MCP server ${server.serverName} failed: ${messageOf(error)}\n${stderrTail}`.trim());
        });
      const text = content.map((block) => block.type === "text" ? block.text : JSON.stringify(block)).join("\n");
      if (isError) throw new Error(`The MCP tool ${name} failed: ${text}`);
      return data === undefined ? { text } : { text: text || JSON.stringify(data), data };
    } finally {
      // A server may keep a session until it is told to end it. If that fails, the call has still succeeded.
      if (transport instanceof StreamableHTTPClientTransport) {
        const cancelTimer = after(END_SESSION_MS, close);
        await transport.terminateSession().catch(() => {});
        cancelTimer();
      }
      signal.removeEventListener("abort", close);
      await close();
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
