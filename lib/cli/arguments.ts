/** Reads a verb's command line, with a message that gives the fix for each mistake. */
import { parseArgs } from "node:util";
import { nearest, suggest } from "../base/issues.ts";
import type { Host } from "./terminal.ts";
import { type Call, type Flag, type Flags, UsageError, type Verb } from "./verb.ts";

type Token = NonNullable<ReturnType<typeof parseArgs>["tokens"]>[number];

export function parseArguments(verb: Verb, args: readonly string[]): Omit<Call<Flags>, "terminal"> {
  const declared = Object.entries(verb.flags);
  const options = Object.fromEntries(declared.map(([name, { value, short }]) => [name, {
    type: value ? "string" as const : "boolean" as const,
    ...short && { short },
  }]));
  const { tokens, positionals } = parseArgs({ args: [...args], options, strict: false, tokens: true });
  const flags: Record<string, unknown> = Object.fromEntries(
    declared.map(([name, { many, value }]) => [name, many ? [] : value ? undefined : false]),
  );
  for (const token of tokens) {
    if (token.kind !== "option") continue;
    if (!Object.hasOwn(verb.flags, token.name)) {
      const near = nearest(token.name, Object.keys(verb.flags));
      throw new UsageError(`Unknown flag ${token.rawName}${near ? `; did you mean --${near}?` : ""}`);
    }
    const flag = verb.flags[token.name]!;
    const value = valueOf(token, flag);
    if (flag.many) (flags[token.name] as unknown[]).push(value);
    else if (flag.value && flags[token.name] !== undefined) throw new UsageError(`Give --${token.name} only once`);
    else flags[token.name] = value;
  }
  checkCount(verb.operands, positionals);
  return { operands: positionals, flags: flags as never };
}

function valueOf({ rawName, value, inlineValue }: Token & { kind: "option" }, flag: Flag): string | true {
  if (!flag.value) {
    if (value !== undefined) throw new UsageError(`${rawName} takes no value. Give it alone, or leave it out`);
    return true;
  }
  if (!value || (!inlineValue && /^--?[a-z]/i.test(value))) {
    throw new UsageError(`${rawName} needs a value: ${rawName} ${flag.value}`);
  }
  if (flag.choices && !flag.choices.includes(value)) {
    throw new UsageError(`${rawName} cannot be ${value}${suggest(value, flag.choices)}`);
  }
  return value;
}

function checkCount(declared: readonly string[], given: readonly string[]): void {
  const missing = declared[given.length];
  if (missing && !missing.startsWith("[")) throw new UsageError(`Missing ${missing.replace("...", "")}`);
  if (given.length > declared.length && !declared.at(-1)?.includes("...")) {
    const extra = given[declared.length]!;
    const fix = splitPair(extra) ? "Put the flag before each NAME=VALUE" : "Quote a value that has spaces";
    throw new UsageError(`Unexpected argument ${extra}. ${fix}`);
  }
}

/** Splits `name=value` at the first equals sign. */
export function splitPair(text: string): readonly [name: string, value: string] | undefined {
  const equals = text.indexOf("=");
  return equals > 0 ? [text.slice(0, equals), text.slice(equals + 1)] : undefined;
}

/** The value of a flag that takes a whole number from 1. */
export function countOf(name: string, text: string | undefined): number | undefined {
  if (text === undefined) return undefined;
  if (!/^[1-9]\d{0,14}$/.test(text)) throw new UsageError(`--${name} takes a whole number from 1, not ${text}`);
  return Number(text);
}

/** The value of the environment variable that a flag names. */
export function variableOf(flag: string, name: string, env: Host["env"]): string {
  const value = env[name];
  if (typeof value === "string" && value !== "") return value;
  // Anything that does not look like a name may be the secret itself, given by mistake.
  const which = /^[A-Z]+(_[A-Z\d]+)*$/.test(name) ? name : `that --${flag} names`;
  throw new UsageError(`The variable ${which} is not set. Export it, and give --${flag} its name alone, with no $`);
}
