/** The MCP step. The connection is a service that `./mcp` provides, so this file needs no SDK. */
import { z } from "zod";
import { withTimeout } from "../../../base/async.ts";
import type { Mapping } from "../../../base/mapping.ts";
import { credentialIn } from "../../../base/secrets/credentials.ts";
import { defineNodeType, type NodeType } from "../../../graph/node.ts";
import { type McpReply, mcpService, notAllowed } from "../../../nodes/services.ts";
import { orNull } from "../../../nodes/settings.ts";
import { valueAt } from "./python.ts";
import type { Scope, StepContext } from "./scope.ts";
import type { ChainMcpSettings } from "./settings.gen.ts";
import { CHAIN_STEP, referenceMap, runStep, stepCaption, type Work } from "./step.ts";
import { resultOf } from "./tool_step.ts";

/** A chain's step that calls a tool of an MCP server. The run must allow the server, with `mcp()` from `./mcp`. */
export const chainMcpNode: NodeType<ChainMcpSettings, "server" | "toolName"> = defineNodeType({
  type: "chain.mcp",
  summary: "Calls a tool of an MCP server that the run allows",
  extends: CHAIN_STEP,
  settings: {
    server: z.object({
      serverName: z.string().describe("The server's label"),
      transport: z.enum(["stdio", "http", "sse"]).default("stdio").describe("How to reach it"),
      command: orNull(z.string(), "For stdio: the program to start"),
      args: z.array(z.string()).default([]).describe("The program's arguments"),
      url: orNull(z.string(), "For http and sse: the address"),
      headers: z.record(z.string(), z.string()).default({}).describe("HTTP headers. A credential must be a secret()"),
    }).describe("The server"),
    toolName: z.string().describe("The server's tool to call"),
    arguments: z.record(z.string(), z.unknown()).default({}).describe("Arguments, as they stand"),
    argumentMapping: referenceMap("A reference for each further argument"),
    timeout: z.number().positive().default(60).describe("The most seconds to connect and call"),
  },
  check({ server, extra }, { filled }) {
    const problem = filled ? undefined : credentialIn(server, valueAt(extra, ["step_config", "server"]));
    return problem && ["server", ...problem];
  },
  family: "tool",
  caption: (node) => ({ ...stepCaption(node), tool: node.settings.toolName }),
  run: (context) => runStep(context, callServer),
});

async function callServer(context: StepContext<ChainMcpSettings>, scope: Scope): Promise<Work> {
  const { server, toolName, argumentMapping, timeout } = context.settings;
  const name = `${server.serverName}/${toolName}`;
  const call = { id: context.name, name, args: { ...context.settings.arguments, ...scope.readAll(argumentMapping) } };
  // As a tool, the call is recorded, and a replay needs no server.
  const tool = (args: Mapping, { abortSignal }: { abortSignal: AbortSignal }): Promise<McpReply> => {
    const callMcp = context.service(mcpService);
    if (!callMcp) throw notAllowed(server);
    return callMcp(server, toolName, args, abortSignal);
  };
  const { text, data } = await withTimeout(timeout, (signal) => context.callTool(tool, call, { signal })) as McpReply;
  return { result: text, data: data ?? resultOf(text).data, tool: toolName, tag: `MCP: ${name}` };
}
