// The fixed program that the subprocess runs. It is text, so that it needs no file beside this module and no
// bundler can rewrite it. The untrusted code is never part of it: Deno reads the static imports of a main module
// without asking for permission.

/** Modules that only compute. The rest could start threads, which have storage of their own, or need a permission. */
const IMPORTABLE = "assert assert/strict buffer crypto events path process querystring timers/promises url util"
  .split(" ").map((name) => `node:${name}`);

/** Runs the code, on its own thread. */
const GUEST = String.raw`
import { registerHooks } from "node:module";
import process from "node:process";
import { inspect } from "node:util";
import { parentPort, workerData } from "node:worker_threads";

const { code, marker, toolNames } = workerData;
delete workerData.marker;
const importable = ${JSON.stringify(IMPORTABLE)};
function permitted(specifier) {
  const name = specifier.replace(/^(node:)?/, "node:");
  if (importable.includes(name)) return name;
  throw new Error("The sandbox can import only " + importable.join(", "));
}
registerHooks({ resolve: (specifier, context, next) => next(permitted(specifier), context) });
const { getBuiltinModule } = process;
globalThis.require = process.getBuiltinModule = (specifier) => getBuiltinModule(permitted(specifier));
// Cache storage writes to disk without any permission.
for (const name of ["caches", "localStorage", "Worker"]) delete globalThis[name];
// Models write whole scripts, which end in module.exports or test require.main.
Object.defineProperty(globalThis, "module", { value: require.main = { exports: {} } });

// Callers judge a program by its exit code, so a failed console.assert must change that.
const { assert } = console;
console.assert = (holds, ...words) => {
  if (!holds) process.exitCode = 1;
  assert(holds, ...words);
};

Deno.exit = process.exit = (status = process.exitCode ?? 0) => {
  parentPort.postMessage(Number(status) | 0);
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0); // Until the supervisor ends the process.
};

function fail(error) {
  const lines = (error instanceof Error ? String(error.stack) : "Uncaught " + inspect(error)).split("\n");
  // Only the code's own frames are shown. AsyncFunction puts two lines before it.
  const shown = lines.flatMap((line) => {
    if (!/^\s+at /.test(line)) return [line];
    const [, number, column] = /<anonymous>:(\d+):(\d+)\)?$/.exec(line) ?? [];
    return number ? ["    at line " + (number - 2) + ", column " + column] : [];
  });
  if (/import statement outside|token 'export'/.test(lines[0])) {
    shown.push("The code is a function body: use await import(), and export nothing");
  }
  console.error(shown.join("\n"));
  process.exit(1);
}
process.on("uncaughtException", fail).on("unhandledRejection", fail);

const waiting = new Map();
let calls = 0;
function receive({ id, value, error }) {
  const { resolve, reject } = waiting.get(id);
  waiting.delete(id);
  if (waiting.size === 0) parentPort.off("message", receive);
  error === undefined ? resolve(value) : reject(new Error(error));
}
const call = (name, args = {}) => new Promise((resolve, reject) => {
  let bytes = new TextEncoder().encode(marker + JSON.stringify({ id: ++calls, name, args }) + marker);
  if (waiting.size === 0) parentPort.on("message", receive);
  waiting.set(calls, { resolve, reject });
  while (bytes.length > 0) bytes = bytes.subarray(Deno.stdout.writeSync(bytes));
});
globalThis.tools = Object.fromEntries(toolNames.map((name) => [name, (args) => call(name, args)]));

const AsyncFunction = (async () => {}).constructor;
(async () => {
  const value = await new AsyncFunction(code)();
  if (value !== undefined) console.log(value);
  parentPort.postMessage("finished");
})().catch(fail);
`;

function asModule(source: string): string {
  return `data:text/javascript;base64,${btoa(source)}`;
}

/** The main thread. Even while the code is busy, it can watch the memory, and exit when the host closes its input. */
const SUPERVISOR = String.raw`
import { Worker } from "node:worker_threads";

function stop(status, message) {
  if (message) console.error(message);
  Deno.exit(status);
}

function start({ memoryMb, ...workerData }) {
  const outOfMemory = () => stop(137, "The code went over its memory limit of " + memoryMb + " MB");
  const ceiling = Deno.memoryUsage().rss + (memoryMb + 16) * 2 ** 20; // The thread itself takes some.
  setInterval(() => Deno.memoryUsage().rss > ceiling && outOfMemory(), 2);
  let finished = false;
  return new Worker(new URL(${JSON.stringify(asModule(GUEST))}), { workerData })
    .on("message", (message) => message === "finished" ? finished = true : stop(message))
    .on("error", (error) => error.code === "ERR_WORKER_OUT_OF_MEMORY" ? outOfMemory() : stop(1, error.message))
    .on("exit", (status) => finished ? stop(status) : stop(1, "The code awaits a promise that never settles"));
}

let guest;
let partial = "";
for await (const text of Deno.stdin.readable.pipeThrough(new TextDecoderStream())) {
  const lines = text.split("\n");
  lines[0] = partial + lines[0];
  partial = lines.pop();
  for (const line of lines) guest ? guest.postMessage(JSON.parse(line)) : guest = start(JSON.parse(line));
}
stop(1);
`;

/**
 * The main module of the subprocess. Its input is JSON lines: `{ code, marker, toolNames, memoryMb }`, then one
 * `{ id, value }` or `{ id, error }` for each tool call. It prints a call as `{ id, name, args }` between markers.
 */
export const BOOTSTRAP: string = asModule(SUPERVISOR);
