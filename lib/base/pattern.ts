/** Matching with patterns from a file or a model. JavaScript's engine can backtrack for ever, and no signal stops it. */
import { setImmediate } from "node:timers";
import type { RE2JS } from "re2js";
import { once } from "./async.ts";

/** The linear-time engine. */
export const re2: () => Promise<typeof import("re2js")> = once(() => import("re2js"));

/** The same pattern on the linear-time engine, or `undefined` if that lacks a part of it, such as a lookahead. */
export async function linearPattern(pattern: RegExp): Promise<RE2JS | undefined> {
  const { RE2JS, RE2JSException } = await re2();
  try {
    return RE2JS.compile(RE2JS.translateRegExp(pattern), /\(\?<[=!]/.test(pattern.source) ? RE2JS.LOOKBEHINDS : 0);
  } catch (error) {
    if (error instanceof RE2JSException) return undefined;
    throw error;
  }
}

const MAX_MS = 2000;
/** The time that any match may take, and what it may add for each value of its input. */
const [FREE_MS, MS_PER_UNIT] = [0.5, 0.003];
const NOTICED_MS = 50;
/** What a match still gets once others have used up the time, so that one slow pattern fails no other run. */
const LEAST_MS = 50;

/** How much longer than that matches have taken since the event loop last turned. Many slow ones must not add up. */
let overrun = 0;

const watchdog = once(async () => {
  const { createContext, Script } = await import("node:vm");
  return { script: new Script("match()"), context: createContext({}) };
});

/**
 * For matching that may take more than linear time. Throws if `match` takes too long for an input of this `size`.
 * `what` starts the message.
 */
export async function withMatchLimit<T>(match: () => T, what = "The pattern", size = 0): Promise<T> {
  const { script, context } = await watchdog();
  const allowed = FREE_MS + size * MS_PER_UNIT;
  const tooSlow = (): Error => new RangeError(`${what} was still matching after ${MAX_MS / 1000} s. Simplify it`);
  if (overrun >= 2 * MAX_MS) throw tooSlow();
  const start = performance.now();
  context.match = match;
  try {
    return script.runInContext(context, { timeout: Math.ceil(Math.max(MAX_MS - overrun, LEAST_MS) + allowed) });
  } catch (error) {
    throw (error as { code?: string }).code === "ERR_SCRIPT_EXECUTION_TIMEOUT" ? tooSlow() : error;
  } finally {
    delete context.match;
    const before = overrun;
    overrun += Math.max(0, performance.now() - start - allowed);
    if (before < NOTICED_MS && overrun >= NOTICED_MS) setImmediate(() => overrun = 0);
  }
}
