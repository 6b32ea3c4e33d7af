/** The workers' module in the cluster tests. Embedded runs use it too. */
import { randomBytes } from "node:crypto";
import { appendFileSync, existsSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { z } from "zod";

const TRACE = Deno.env.get("CLUSTER_TRACE");

/** On a worker, notes who executes what. */
export function trace(run, node) {
  if (TRACE) appendFileSync(TRACE, `${Deno.pid} ${run} ${node}\n`);
}

export async function work({ run, delay = 0 }, { name, signal }) {
  trace(run, name);
  await sleep(delay, undefined, { signal });
  return { log: [`${name} of ${run}`] };
}

/** Waits until the file in `gate` exists. */
export async function gated({ run, gate }, { name, signal }) {
  trace(run, name);
  signal.addEventListener("abort", () => trace(run, `${name}-aborted`));
  while (!existsSync(gate)) await sleep(20, undefined, { signal });
  return { log: [`${name} of ${run}`] };
}

export function flaky({ run, gate }, { name }) {
  trace(run, name);
  if (!existsSync(gate)) throw new Error("The gate is shut");
  return { log: [name] };
}

/** A closure that leaves a file, and counts its calls. */
export function counting(marker) {
  let calls = 0;
  return () => {
    Deno.writeTextFileSync(marker, "");
    return { calls: ++calls };
  };
}

export const count = ({ n = 0 }) => ({ n: n + 1 });
export const belowLimit = (_, { n, limit }) => n < limit;
export const rich = () => ({
  rich: [
    new Date(0),
    new Map([[1n, new Set(["a"])]]),
    new Uint8Array([1]),
    NaN,
    -0,
    1e21,
    "\ud800",
    { $date: "data" },
    { "a\\b\n": undefined },
  ],
});
export const instance = () => ({ weak: new WeakMap() });
export const bulky = ({ bytes }) => ({ log: [randomBytes(bytes / 2).toString("hex")] });
export const seen = (_, { steps }) => ({ seen: steps.length });
export const countSecret = ({ echoed }) => ({ length: echoed.length });
export const echo = (_, { settings }) => ({ echoed: `${settings.description}, not [secret TOKEN]` });
export const stray = () => void Promise.reject(new Error("Nobody awaits this"));

/** Notes the key of a tool call, and then waits until the gate is open. */
export async function paying(state, context) {
  await context.callTool(undefined, { id: "call", name: "pay", args: { run: state.run, gate: state.gate } });
}

async function pay({ run, gate }, { idempotencyKey }) {
  trace(run, idempotencyKey);
  while (!existsSync(gate)) await sleep(20);
}

export const tools = { add: ({ a, b }) => a + b, pay };
export const attach = { dsn: "postgres://attached-7c1e@db/main" };

export const ORDER = z.object({ id: z.string().default(() => crypto.randomUUID()) });
