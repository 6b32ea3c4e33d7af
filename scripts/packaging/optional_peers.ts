/** Uses an npm install that lacks the optional peers, and then installs them as its messages say. */
import assert from "node:assert/strict";
import type { Program } from "./program.ts";

export async function addOptionalPeers(run: Program, command: string): Promise<void> {
  const script = (code: string): string[] => ["node", "--input-type=module", "--eval", code];
  const failure = (line: readonly string[], exitCode: number): Promise<string> =>
    run(line, { exitCode, read: "stderr" });
  const restate = 'const { RestateEngine, serveWorker } = await import("@graphkeep/graphkeep/restate");';

  // A client needs no SDK.
  await run(script(`${restate} new RestateEngine("http://localhost:8080");`));
  const messages = [
    await failure(script('await import("@graphkeep/graphkeep/mcp")'), 1),
    await failure([command, "run", "graph.yaml", "--allow-mcp", "node server.js"], 2),
    await failure(script(`${restate} serveWorker();`), 1),
    await failure([Deno.execPath(), "run", "-A", command, "worker", "--no-register"], 2),
  ];
  const packages = messages.map((message) => /needs the package \S+ Run npm install (@[\w/-]+)/.exec(message)?.[1]);
  const [mcp, sdk] = ["@modelcontextprotocol/client", "@restatedev/restate-sdk"];
  assert.deepEqual(packages, [mcp, mcp, sdk, sdk], messages.join("\n"));
  await run(["npm", "install", "--no-audit", "--no-fund", mcp, sdk]);
}
