import { once } from "node:events";
import { existsSync } from "node:fs";
import { delimiter, isAbsolute, join } from "node:path";
import process from "node:process";
import { BOOTSTRAP } from "./bootstrap.ts";

/** The subprocess that runs the bootstrap program. */
interface Subprocess {
  readonly stdout: AsyncIterable<Uint8Array>;
  readonly stderr: AsyncIterable<Uint8Array>;
  /** Settles when the process has ended, with -1 if a signal ended it. */
  readonly exitCode: Promise<number>;
  /** Sends input. The code may end before it reads it, which is no error. */
  write(text: string): void;
  kill(): void;
}

const FLAGS = ["--no-prompt", "--no-remote", "--no-npm", "--no-config", "--no-lock", "--no-code-cache", "--quiet"];

/** Starts the bootstrap with no permission and no environment. */
export async function spawnSandbox(memoryMb: number): Promise<Subprocess> {
  // The bootstrap enforces the limit. These make V8 free garbage before it counts against the code.
  const heap = `--max-old-space-size=${Math.ceil(memoryMb) + 16},--max-semi-space-size=4`;
  const args = ["run", ...FLAGS, `--v8-flags=${heap},--no-concurrent-array-buffer-sweeping`, BOOTSTRAP];
  return process.versions.deno === undefined ? await spawnFromNode(args) : spawnFromDeno(args);
}

function ignore(): void {}

/** Deno's node:child_process would also need --allow-env. */
function spawnFromDeno(args: string[]): Subprocess {
  const granted = (command: string): boolean =>
    Deno.permissions.querySync({ name: "run", command }).state === "granted";
  // --allow-run=deno covers the name, but not this program's own path when PATH holds a link to it.
  const deno = !granted(Deno.execPath()) && granted("deno") ? "deno" : Deno.execPath();
  let child: Deno.ChildProcess;
  try {
    const pipes = { stdin: "piped", stdout: "piped", stderr: "piped" } as const;
    child = new Deno.Command(deno, { args, clearEnv: true, ...pipes }).spawn();
  } catch (cause) {
    if (!(cause instanceof Deno.errors.NotCapable)) throw cause;
    throw new Error("Running code starts a Deno subprocess. Run again with the --allow-run flag", { cause });
  }
  const input = child.stdin.getWriter();
  let running = true;
  return {
    stdout: child.stdout,
    stderr: child.stderr,
    exitCode: child.status.then(async ({ code, signal }) => {
      running = false;
      await input.close().catch(ignore);
      return signal === null ? code : -1;
    }),
    write: (text) => void input.write(new TextEncoder().encode(text)).catch(ignore),
    kill: () => running && child.kill("SIGKILL"),
  };
}

async function spawnFromNode(args: string[]): Promise<Subprocess> {
  // The subprocess has no PATH, so the program is found here.
  const name = process.platform === "win32" ? "deno.exe" : "deno";
  const folders = (process.env.PATH ?? "").split(delimiter).filter(isAbsolute);
  const deno = folders.map((folder) => join(folder, name)).find(existsSync);
  if (deno === undefined) {
    throw new Error("Running code needs Deno, which is not on PATH. Install it with: npm install -g deno");
  }
  const { spawn } = await import("node:child_process");
  const child = spawn(deno, args, { env: {} });
  await once(child, "spawn");
  child.stdin.on("error", ignore);
  return {
    stdout: child.stdout,
    stderr: child.stderr,
    exitCode: once(child, "exit").then(([code]) => code ?? -1),
    write: (text) => void child.stdin.write(text),
    kill: () => child.kill("SIGKILL"),
  };
}
