/**
 * The `graphkeep` command. Run this module as a program, or call it from your own.
 *
 * ```ts
 * import { main } from "@graphkeep/graphkeep/cli";
 * import assert from "node:assert/strict";
 *
 * assert.equal(await main(["--version"]), 0);
 * ```
 *
 * @module
 */
import process from "node:process";
import { runCommand } from "./command.ts";

/**
 * Runs the command on this process's standard streams.
 *
 * @param args The arguments after `graphkeep`.
 * @returns The exit code: 0 done, 1 failed, 2 misuse, 3 paused, 130 interrupted.
 */
export function main(args: readonly string[]): Promise<number> {
  return runCommand(args, process);
}

/** Runs the command as the whole program: with this process's arguments, and then exits with its code. */
export async function mainAndExit(): Promise<never> {
  const outputs = [process.stdout, process.stderr];
  for (const output of outputs) {
    // A reader such as `head` may leave early, or the terminal may close. The work still has to finish and be saved.
    output.on("error", (error: NodeJS.ErrnoException) => {
      if (error.code !== "EPIPE" && error.code !== "EIO") throw error;
    });
  }
  // Standard output is for the verb's result, so what the user's code logs goes to standard error.
  console.log = console.info = console.debug = console.error;
  const code = await main(process.argv.slice(2));
  await Promise.all(outputs.map((output) => new Promise((flushed) => output.write("", flushed))));
  // A timer or a connection that the user's code left open must not keep the command from ending.
  return process.exit(code);
}

// Not awaited: the user's module may import this one, and would wait for it for ever.
if (import.meta.main) mainAndExit();
