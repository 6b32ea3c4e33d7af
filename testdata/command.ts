/** Runs the `graphkeep` command for tests. */
import { PassThrough, Readable } from "node:stream";
import { fileURLToPath } from "node:url";
import { runCommand } from "../lib/cli/command.ts";

const pathOf = (path: string) => fileURLToPath(new URL(path, import.meta.url));

/** In this process, so it is quick. Give it absolute paths. It keeps no run unless it is given a store. `typed` makes it a terminal and holds the lines typed, or null for silence. */
export async function graphkeep(
  args: string[],
  { env = {}, typed }: { env?: Record<string, string>; typed?: string | null } = {},
) {
  const printed = { stdout: "", stderr: "" };
  const isTTY = typed !== undefined;
  const code = await runCommand(args, {
    stdin: Object.assign(typed === null ? new PassThrough() : Readable.from([typed ?? ""]), { isTTY }),
    stdout: { write: (text) => printed.stdout += text },
    stderr: { write: (text) => printed.stderr += text, isTTY },
    env: { TERM: "dumb", GRAPHKEEP_STORE: ":memory:", ...env },
  });
  return { code, ...printed };
}

/** The arguments that make Deno run the command. */
export const DENO_ARGS = ["run", "-A", "--config", pathOf("../deno.json"), pathOf("../lib/cli/mod.ts")];

/** In a process of its own, for a working folder or for signals. */
export function spawnGraphkeep(args: string[], options: Deno.CommandOptions = {}) {
  const child = new Deno.Command(Deno.execPath(), {
    args: [...DENO_ARGS, ...args],
    stdin: "null",
    stdout: "piped",
    stderr: "piped",
    ...options,
  }).spawn();
  const text = (bytes: Uint8Array) => new TextDecoder().decode(bytes);
  const ended = child.output().then(({ code, stdout, stderr }) => ({
    code,
    stdout: text(stdout),
    stderr: text(stderr),
  }));
  return Object.assign(ended, { child });
}
