/** What a verb declares. Its parsing, its help and the types of its flags all come from that one declaration. */
import { parseArgs } from "node:util";
import { messageOf, nearest, suggest } from "../base/issues.ts";
import { ownValue } from "../base/mapping.ts";
import type { ProcessLike, Terminal } from "./terminal.ts";

export const EXIT = {
  done: 0,
  /** The run failed, or the file that was checked or compared did not pass. */
  failed: 1,
  /** The command line or a file that it names is wrong. */
  misuse: 2,
  paused: 3,
  /** A fault in Graphkeep itself. */
  fault: 70,
  /** Standard output did not take the result. */
  output: 74,
  interrupted: 130,
} as const;

/** A mistake of the user's. Its message is printed with no stack trace. */
export class UsageError extends Error {}

/** The command can no longer follow a run, on a server or in its store. The run itself may be going on. */
export class RunLost extends Error {}

/** Makes a library call whose only errors are about what the user passed. */
export function asUsage<T>(call: () => T): T {
  try {
    return call();
  } catch (error) {
    throw new UsageError(messageOf(error));
  }
}

export interface FlagSpec {
  readonly help: string;
  /** What the value is called in the help, such as `FILE`. A flag without it is a switch. */
  readonly value?: string;
  /** Whether it may be repeated. */
  readonly many?: true;
  readonly short?: string;
  readonly choices?: readonly string[];
}

export type FlagSpecs = Readonly<Record<string, FlagSpec>>;

export type FlagValues<Declared> = {
  readonly [Name in keyof Declared]: Declared[Name] extends { many: true } ? readonly string[]
    : Declared[Name] extends { choices: readonly (infer Choice)[] } ? Choice | undefined
    : Declared[Name] extends { value: string } ? string | undefined
    : boolean;
};

export interface Call<Declared> {
  /** As many as the verb declares. */
  readonly operands: readonly string[];
  readonly flags: FlagValues<Declared>;
  readonly terminal: Terminal;
}

export interface Verb<Declared extends FlagSpecs = FlagSpecs> {
  /** One line, for the list of verbs. */
  readonly summary: string;
  /** More paragraphs, for the verb's own help. A paragraph that starts with a space keeps its lines. */
  readonly details: readonly string[];
  /** `FILE` is required, `[FILE]` is optional and `FILE...` is one or more. */
  readonly operands: readonly string[];
  readonly flags: Declared;
  /** Set for a verb that serves others, and so only reports an error that nothing caught. */
  readonly outlivesErrors?: true;
  /** What each example does, and its arguments after `graphkeep`. */
  readonly examples: readonly (readonly [purpose: string, args: string])[];
  /** Returns the exit code, or nothing for 0. Throw a `UsageError` or a `GraphSerializationError` for a mistake of the user's. */
  run(call: Call<Declared>): Promise<number | void>;
}

export function defineVerb<const Declared extends FlagSpecs>(verb: Verb<Declared>): Verb {
  return verb as Verb;
}

/** Reads a verb's command line. Each mistake gets a message with its fix. */
export function parseArguments(verb: Verb, args: readonly string[]): Omit<Call<FlagSpecs>, "terminal"> {
  const options: NonNullable<Parameters<typeof parseArgs>[0]>["options"] = {};
  const flags: Record<string, unknown> = {};
  for (const [name, { value, short, many }] of Object.entries(verb.flags)) {
    options[name] = { type: value ? "string" : "boolean", ...short && { short } };
    flags[name] = many ? [] : value ? undefined : false;
  }
  const { tokens, positionals } = parseArgs({ args: [...args], options, strict: false, tokens: true });
  for (const { name, rawName, value, inlineValue } of tokens.filter((token) => token.kind === "option")) {
    const flag = ownValue(verb.flags, name);
    if (!flag) {
      const near = nearest(name, Object.keys(verb.flags));
      throw new UsageError(`Unknown flag ${rawName}${near ? `; did you mean --${near}?` : ""}`);
    }
    checkValue(flag, rawName, value, inlineValue);
    if (flag.many) (flags[name] as unknown[]).push(value);
    else if (flag.value && flags[name] !== undefined) throw new UsageError(`Give --${name} only once`);
    else flags[name] = value ?? true;
  }
  checkOperands(verb.operands, positionals);
  return { operands: positionals, flags: flags as never };
}

function checkValue(flag: FlagSpec, typed: string, value: string | undefined, isInline = false): void {
  if (!flag.value) {
    if (value !== undefined) throw new UsageError(`${typed} takes no value. Give it alone, or leave it out`);
  } else if (!value || (!isInline && /^--?[a-z]/i.test(value))) {
    throw new UsageError(`${typed} needs a value: ${typed} ${flag.value}`);
  } else if (flag.choices && !flag.choices.includes(value)) {
    throw new UsageError(`${typed} cannot be ${value}${suggest(value, flag.choices)}`);
  }
}

function checkOperands(declared: readonly string[], given: readonly string[]): void {
  const missing = declared.filter((name) => !name.startsWith("["))[given.length];
  if (missing) throw new UsageError(`Missing ${missing.replace("...", "")}`);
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
export function parseCount(name: string, text: string | undefined): number | undefined {
  if (text === undefined) return undefined;
  if (!/^[1-9]\d{0,14}$/.test(text)) throw new UsageError(`--${name} takes a whole number from 1, not ${text}`);
  return Number(text);
}

/** Looks up a name that the user typed. `what` is its kind, such as `template`. */
export function lookUp<T>(known: Readonly<Record<string, T>>, what: string, name: string): T {
  if (Object.hasOwn(known, name)) return known[name]!;
  throw new UsageError(`There is no ${what} ${name}${suggest(name, Object.keys(known))}`);
}

/** The value of the environment variable that a flag names. */
export function requireEnv(flag: string, name: string, env: ProcessLike["env"]): string {
  const value = env[name];
  if (typeof value === "string" && value !== "") return value;
  // Anything that does not look like a name may be the secret itself, given by mistake.
  const which = /^[A-Z]+(_[A-Z\d]+)*$/.test(name) ? name : `that --${flag} names`;
  throw new UsageError(`The variable ${which} is not set. Export it, and give --${flag} its name alone, with no $`);
}
