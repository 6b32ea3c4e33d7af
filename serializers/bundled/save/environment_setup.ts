/**
 * Finds set-up that a package keeps in the environment. A second load inherits it, so comparing the two shows nothing.
 * It is refused rather than saved, since any value in the environment may be a secret.
 */
import { readFileSync } from "node:fs";
import process from "node:process";
import { peek, scopeOf } from "../../inspector/internals.ts";
import { isGranted } from "../../inspector/runtime.ts";
import { textOf } from "../reflect.ts";
import type { Program } from "./program.ts";

const STARTING_ENVIRONMENT = "/proc/self/environ";

/** An environment variable that the function can set, unless each is known to be as the process got it. */
export async function changedVariable(program: Program, fn: object): Promise<string | undefined> {
  if (!/env/i.test(textOf(fn))) return undefined;
  const readable = (await variablesSetBy(program, fn))
    .filter((variable) => /^\w+$/.test(variable) && isGranted({ name: "env", variable }));
  return readable.find((variable) => (process.env[variable] ?? "") !== startingValue(variable));
}

async function variablesSetBy(program: Program, fn: object): Promise<string[]> {
  const { uses, mentions } = program.syntaxOf(fn);
  const internals = await program.internals(fn);
  const captured = new Map([...uses.keys()].map((name) => [name, peek(scopeOf(internals, name), name)]));
  // A computed key comes from the function's text or from one of its variables.
  const keysInReach = [...mentions, ...captured.values()].filter((key) => typeof key === "string");
  return [...captured].flatMap(([name, value]) =>
    program.effectsOn(fn, name).flatMap(({ kind, method, path }) => {
      const steps = [value === process.env ? "env" : "", ...path];
      if (kind === "call") return steps.at(-1) === "env" && /^(set|delete)$/.test(method ?? "") ? keysInReach : [];
      return (kind === "assign" || kind === "count") && steps.at(-2) === "env" ? steps.at(-1) ?? keysInReach : [];
    })
  );
}

/** Only Linux tells, and Deno only under `--allow-all`. Elsewhere, any value may be the program's doing. */
function startingValue(variable: string): string {
  try {
    if (!isGranted({ name: "read", path: STARTING_ENVIRONMENT })) return "";
    const entries = readFileSync(STARTING_ENVIRONMENT, "utf8").split("\0");
    return entries.find((entry) => entry.startsWith(`${variable}=`))?.slice(variable.length + 1) ?? "";
  } catch {
    return "";
  }
}
