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
import { fileProblem } from "../base/files/paths.ts";
import { runCommand } from "./command.ts";
import { divertLogging, processStreams } from "./streams.ts";
import { EXIT } from "./verb.ts";

/**
 * Runs the command on this process's standard streams.
 *
 * @param args The arguments after `graphkeep`.
 * @returns The exit code: 0 done, 1 failed, 2 misuse, 3 paused, 74 output not written, 130 interrupted.
 */
export async function main(args: readonly string[]): Promise<number> {
  const streams = processStreams();
  const code = await runCommand(args, streams);
  const { stdout, stderr } = streams;
  await stdout.flush();
  if (stdout.failure) stderr.write(`error: Cannot write the output: ${fileProblem(stdout.failure)}\n`);
  await stderr.flush();
  return stdout.failure ? EXIT.output : code;
}

/** Runs the command as the whole program: with this process's arguments, and then exits with its code. */
export async function mainAndExit(): Promise<never> {
  divertLogging();
  // Left to itself, the process would end with 0 if the user's module waited for something that never comes.
  process.on("exit", sayUnfinished);
  const code = await main(process.argv.slice(2));
  process.off("exit", sayUnfinished);
  // A timer or a connection that the user's code left open must not keep the command from ending.
  return process.exit(code);
}

function sayUnfinished(code: number): void {
  console.error("error: Your code ended the process, or waits for a promise that nothing is left to settle");
  process.exitCode = code || EXIT.failed;
}

// Not awaited: the user's module may import this one, and would wait for it for ever.
if (import.meta.main) mainAndExit();
