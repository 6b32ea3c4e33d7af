/** Matching with patterns from a file or a model. JavaScript's engine can backtrack for ever, and no signal stops it. */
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

const MAX_SECONDS = 2;

const watchdog = once(async () => {
  const { createContext, Script } = await import("node:vm");
  return { script: new Script("match()"), context: createContext({}) };
});

/** For matching that cannot be done in linear time. Throws if `match` takes too long. `what` starts the message. */
export async function withMatchLimit<T>(match: () => T, what = "The pattern", seconds = MAX_SECONDS): Promise<T> {
  const { script, context } = await watchdog();
  context.match = match;
  try {
    return script.runInContext(context, { timeout: seconds * 1000 });
  } catch (error) {
    if ((error as { code?: string }).code !== "ERR_SCRIPT_EXECUTION_TIMEOUT") throw error;
    throw new RangeError(`${what} was still matching after ${seconds} s. Simplify it`);
  } finally {
    delete context.match;
  }
}
