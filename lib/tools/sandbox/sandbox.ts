import { after } from "../../base/async.ts";
import { messageOf } from "../../base/issues.ts";
import { clip, splitAt } from "./output.ts";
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
  // Printed text, such as a fetched page, cannot guess the marker, so it cannot pass for a tool call.
  const marker = crypto.randomUUID();
  const printed = { stdout: "", stderr: "" };
  let timedOut = false;
  let stopped = false;
  let calls = 0;

  function print(stream: keyof typeof printed, text: string): void {
    if (printed[stream].length <= maxOutputChars) printed[stream] += text;
  }

  function stop(why = ""): void {
    if (stopped) return;
    stopped = true;
    print("stderr", why);
    child.kill();
  }

  async function answer(call: string): Promise<void> {
    const { id, name, args } = JSON.parse(call);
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

  /** Printed text and tool calls take turns, with a marker between them. */
  async function read(stream: keyof typeof printed): Promise<void> {
    let call: string | undefined;
    for await (const { text, isLast } of splitAt(child[stream], marker)) {
      if (call === undefined) print(stream, text);
      else if (call.length > MAX_CALL_CHARS) stop(`A tool call is longer than ${MAX_CALL_CHARS} characters\n`);
      else call += text;
      if (!isLast) continue;
      if (call !== undefined && !stopped) answer(call).catch(() => stop("The code sent a malformed tool call\n"));
      call = call === undefined ? "" : undefined;
    }
  }

  child.write(`${JSON.stringify({ code, marker, toolNames: Object.keys(tools), memoryMb })}\n`);
  const cancelTimer = after(timeoutMs, () => {
    timedOut = true;
    stop();
  });
  signal?.addEventListener("abort", () => stop(), { signal: ended.signal });
  if (signal?.aborted) stop();
  try {
    const [status] = await Promise.all([child.exitCode, read("stdout"), read("stderr")]);
    signal?.throwIfAborted();
    const [stdout, stderr] = [clip(printed.stdout, maxOutputChars), clip(printed.stderr, maxOutputChars)];
    const truncated = stdout !== printed.stdout || stderr !== printed.stderr;
    return { stdout, stderr, exitCode: stopped ? -1 : status, timedOut, truncated };
  } finally {
    cancelTimer();
    ended.abort();
  }
}
