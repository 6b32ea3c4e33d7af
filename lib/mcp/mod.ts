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
import type { CallToolResult, Transport } from "@modelcontextprotocol/client";
import { after, MAX_TIMER_MS } from "../base/async.ts";
import type { Mapping } from "../base/mapping.ts";
import { missingPeer } from "../base/peers.ts";
import { madeBy } from "../base/recipes.ts";
import { RELEASE } from "../codec/version.ts";
import type { ProvidedService } from "../graph/context.ts";
import { addressOf, type McpCall, type McpServer, mcpService, notAllowed } from "../nodes/services.ts";
import { describeError, toReply } from "./reply.ts";

export type { ProvidedService };

const sdk = await Promise.all([
  import("@modelcontextprotocol/client"),
  import("@modelcontextprotocol/client/stdio"),
  import("@modelcontextprotocol/client/validators/cf-worker"),
]).catch(missingPeer("@modelcontextprotocol/client", "Calling an MCP server"));
if (sdk instanceof Error) throw sdk;
const [{ Client, ProtocolError, SdkHttpError, SSEClientTransport, StreamableHTTPClientTransport }] = sdk;
const [, { StdioClientTransport }, validators] = sdk;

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
  // The SDK negotiates by starting a second copy of a program, and by waiting on an older server that stays silent. So
  // it is asked to only for a server that has refused the older handshake.
  const negotiating = new Set<string>();
  const call: McpCall = async (server, name, args, signal) => {
    const address = addressOf(server);
    if (!allowed.has(address)) throw notAllowed(server);
    const negotiates = negotiating.has(address);
    const result = await callOnce(server, { name, arguments: args }, { env, negotiates, signal });
    if (result) return toReply(result, name);
    negotiating.add(address);
    return await call(server, name, args, signal);
  };
  return madeBy(mcpService(call), mcp, { allow, env });
}

/** Connects, calls and disconnects. Gives `undefined` if the server wants its protocol's version negotiated. */
async function callOnce(
  server: McpServer,
  call: { name: string; arguments: Mapping },
  { env, negotiates, signal }: { env: McpOptions["env"]; negotiates: boolean; signal: AbortSignal },
): Promise<CallToolResult | undefined> {
  const transport = transportTo(server, env);
  let stderrTail = "";
  const stderr = transport instanceof StdioClientTransport ? transport.stderr : undefined;
  stderr?.on("data", (chunk) => stderrTail = (stderrTail + chunk).slice(-MAX_STDERR));
  const client = new Client({ name: "graphkeep", version: RELEASE }, {
    // The default validator would compile a server's schemas to code.
    jsonSchemaValidator: new validators.CfWorkerJsonSchemaValidator(),
    versionNegotiation: { mode: negotiates ? "auto" : "legacy" },
  });
  // The step's signal is the only time limit. A transport that is still starting does not heed it.
  const limits = { signal, timeout: MAX_TIMER_MS };
  const close = (): Promise<void> => transport.close().catch(() => {});
  signal.addEventListener("abort", close);
  let isConnected = false;
  try {
    await client.connect(transport, limits);
    isConnected = true;
    return await client.callTool(call, limits);
  } catch (error) {
    const isRefusal = error instanceof ProtocolError ||
      (error instanceof SdkHttpError && [400, 404].includes(error.status));
    if (isRefusal && !isConnected && !negotiates) return undefined;
    throw new Error(`The MCP server ${server.serverName} failed: ${describeError(error)}\n${stderrTail}`.trim());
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
}

/** The SDK follows a redirect only within the server's origin, so headers go nowhere else. */
function transportTo({ transport, command, args, url, headers }: McpServer, env: McpOptions["env"]): Transport {
  if (transport === "stdio") {
    return new StdioClientTransport({ command: command!, args: [...args], env: { ...env }, stderr: "pipe" });
  }
  const Http = transport === "sse" ? SSEClientTransport : StreamableHTTPClientTransport;
  return new Http(new URL(url!), { requestInit: { headers } }) as Transport;
}
