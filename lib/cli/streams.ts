/** Keeps standard output for the verb's result, and notices when that cannot be written. */
import { Buffer } from "node:buffer";
import { Console } from "node:console";
import fs from "node:fs";
import { syncBuiltinESMExports } from "node:module";
import process from "node:process";
import type { ProcessLike } from "./terminal.ts";

const STDOUT = 1;
const STDERR = 2;

// Taken before `divertLogging` replaces them.
const { stdout, stderr } = process;
const { writeSync } = fs;
const WRITERS = { [STDOUT]: stdout.write.bind(stdout), [STDERR]: stderr.write.bind(stderr) };

/** Writing never throws, since the work still has to finish and be saved. */
class Output {
  /** Why some of the text was not written. */
  failure: unknown;
  readonly #fd: keyof typeof WRITERS;
  readonly stream: NodeJS.WriteStream;
  /** Whether it is a file or a device, which takes each write at once. */
  readonly #isFile: boolean;

  constructor(fd: keyof typeof WRITERS, stream: NodeJS.WriteStream) {
    const stats = fs.fstatSync(fd);
    this.#fd = fd;
    this.stream = stream.on("error", this.#note);
    this.#isFile = stats.isFile() || (stats.isCharacterDevice() && !stream.isTTY);
  }

  get isTTY(): boolean {
    return this.stream.isTTY;
  }

  get columns(): number {
    return this.stream.columns;
  }

  write(text: string): void {
    try {
      if (!this.#isFile) return void WRITERS[this.#fd](text, this.#note);
      // A stream would drop the rest of a write that the disk took only in part.
      const bytes = Buffer.from(text);
      for (let done = 0; done < bytes.length;) done += writeSync(this.#fd, bytes, done);
    } catch (error) {
      this.#note(error);
    }
  }

  async flush(): Promise<void> {
    if (!this.#isFile) await new Promise((flushed) => WRITERS[this.#fd]("", flushed)).catch(this.#note);
  }

  /** A reader such as `head` may leave early, or the terminal may close. Neither is a failure of the command. */
  readonly #note = (error: unknown): void => {
    const { code } = error as NodeJS.ErrnoException ?? {};
    if (error && code !== "EPIPE" && !(code === "EIO" && this.isTTY)) this.failure ??= error;
  };
}

export function processStreams(): ProcessLike & { readonly stdout: Output; readonly stderr: Output } {
  return {
    get stdin() {
      return process.stdin;
    },
    stdout: new Output(STDOUT, stdout),
    stderr: new Output(STDERR, stderr),
    env: process.env,
    on: process.on.bind(process),
    off: process.off.bind(process),
  };
}

/** Sends to standard error whatever other code writes to standard output, by any of the usual ways. */
export function divertLogging(): void {
  const { error } = console;
  Object.assign(console, new Console({ stdout: stderr, stderr }), { log: error, info: error, debug: error });
  stdout.write = stderr.write.bind(stderr);
  // Loggers read the number of the stream, and write there by themselves.
  Object.defineProperty(process, "stdout", { value: stderr, configurable: true, enumerable: true });
  for (const name of ["write", "writeSync", "writev", "writevSync", "writeFileSync", "appendFileSync"] as const) {
    const original = fs[name] as (...args: unknown[]) => unknown;
    const diverted = (fd: unknown, ...rest: unknown[]): unknown => original(fd === STDOUT ? STDERR : fd, ...rest);
    Object.defineProperty(fs, name, {
      value: Object.defineProperties(diverted, Object.getOwnPropertyDescriptors(original)),
    });
  }
  syncBuiltinESMExports();
  if ("Deno" in globalThis) Object.defineProperty(Deno, "stdout", { value: Deno.stderr });
}
