import { MAX_TIMER_MS } from "../../base/async.ts";
import { messageOf } from "../../base/issues.ts";
import { CallSplitter, CappedText } from "./output.ts";
import { spawnSandbox } from "./spawn.ts";

/** A function that the code may call. Arguments and results travel as JSON. `signal` fires when the code has ended. */
export type SandboxTool = (args: unknown, options: { signal: AbortSignal }) => Promise<unknown>;

/** The limits of one run, and what the code may call. */
export interface SandboxOptions {
  /** The longest that the run may take, start-up and tool calls included. */
  readonly timeoutMs: number;
  /** How far the code may grow the process, buffers included. Default 256. */
  readonly memoryMb?: number | undefined;
  /** Ends the process and rejects the run. */
  readonly signal?: AbortSignal | undefined;
  /** What the code calls as `await tools.name(args)`. */
  readonly tools?: Readonly<Record<string, SandboxTool>> | undefined;
  /** Later calls throw inside the code. Default 100. */
  readonly maxToolCalls?: number | undefined;
  /** How much of each output stream is kept. Default 65,536. */
  readonly maxOutputChars?: number | undefined;
}

/** How the code ended and what it printed. */
export interface SandboxResult {
  /** What it printed, followed by the value that it returned, if any. */
  readonly stdout: string;
  /** Its error output, with any uncaught error. */
  readonly stderr: string;
  /** 0 for success, 1 for an uncaught error, 137 past the memory limit, -1 when stopped, or the code's own choice. */
  readonly exitCode: number;
  /** Whether it was stopped at the time limit. */
  readonly timedOut: boolean;
  /** Whether either stream was cut. */
  readonly truncated: boolean;
}

const MAX_CALL_CHARS = 2 ** 24;

/**
 * Runs untrusted JavaScript, as the body of an async function, in a Deno subprocess that has no permissions.
 * Faults of the code are reported in the result. The process has ended by the time that this settles.
 */
export async function runInSandbox(code: string, options: SandboxOptions): Promise<SandboxResult> {
  const { timeoutMs, memoryMb = 256, signal, tools = {}, maxToolCalls = 100, maxOutputChars = 65_536 } = options;
  if (!(timeoutMs > 0 && memoryMb > 0)) throw new RangeError("The time and memory limits must be above 0");
  signal?.throwIfAborted();
  const child = await spawnSandbox(memoryMb);
  const ended = new AbortController();
  const stdout = new CappedText(maxOutputChars);
  const stderr = new CappedText(maxOutputChars);
  let timedOut = false;
  let stopped = false;
  let calls = 0;

  function stop(why = ""): void {
    if (stopped) return;
    stopped = true;
    stderr.add(why);
    child.kill();
  }

  async function answer(line: string): Promise<void> {
    if (stopped) return;
    const { id, name, args } = JSON.parse(line);
    let reply: string;
    try {
      if (++calls > maxToolCalls) throw new Error(`The code went over its limit of ${maxToolCalls} tool calls`);
      if (!Object.hasOwn(tools, name)) throw new Error(`There is no tool named ${name}`);
      reply = JSON.stringify({ id, value: await tools[name]!(args, { signal: ended.signal }) });
    } catch (error) {
      reply = JSON.stringify({ id, error: messageOf(error) });
    }
    child.write(`${reply}\n`);
  }

  // Printed text, such as a fetched page, cannot guess the marker, so it cannot pass for a call.
  const marker = crypto.randomUUID();
  const splitter = new CallSplitter(
    marker,
    (text) => stdout.add(text),
    (line) => answer(line).catch(() => stop("The code sent a malformed tool call\n")),
  );
  const reading = Promise.all([
    readText(child.stdout, (text) => {
      if (splitter.callLength <= MAX_CALL_CHARS) splitter.add(text);
      else stop(`A tool call is longer than ${MAX_CALL_CHARS} characters\n`);
    }),
    readText(child.stderr, (text) => stderr.add(text)),
  ]);
  child.write(`${JSON.stringify({ code, marker, toolNames: Object.keys(tools), memoryMb })}\n`);

  const timer = setTimeout(() => {
    timedOut = true;
    stop();
  }, Math.min(timeoutMs, MAX_TIMER_MS));
  signal?.addEventListener("abort", () => stop(), { signal: ended.signal });
  if (signal?.aborted) stop();
  try {
    const [status] = await Promise.all([child.exitCode, reading]);
    signal?.throwIfAborted();
    splitter.end();
    const truncated = stdout.truncated || stderr.truncated;
    return { stdout: stdout.text, stderr: stderr.text, exitCode: stopped ? -1 : status, timedOut, truncated };
  } finally {
    clearTimeout(timer);
    ended.abort();
  }
}

async function readText(stream: AsyncIterable<Uint8Array>, onText: (text: string) => void): Promise<void> {
  const decoder = new TextDecoder("utf-8", { ignoreBOM: true });
  for await (const bytes of stream) onText(decoder.decode(bytes, { stream: true }));
}
