/** What a verb declares. Parsing, help and the types of its flags all come from that one declaration. */
import type { Terminal } from "./terminal.ts";

export const EXIT = {
  done: 0,
  /** The run failed, or the verb's verdict is no. */
  failed: 1,
  /** The command line or a file that it names is wrong. */
  misuse: 2,
  paused: 3,
  /** A fault in Graphkeep itself. */
  fault: 70,
  interrupted: 130,
} as const;

/** A mistake of the user's. Its message is printed with no stack trace. */
export class UsageError extends Error {}

/** The command has lost sight of a run that may still go on. */
export class RunLost extends Error {}

export interface Flag {
  readonly help: string;
  /** What the value is called in the help, such as `FILE`. A flag without it is a switch. */
  readonly value?: string;
  /** Whether it may be repeated. */
  readonly many?: true;
  readonly short?: string;
  readonly choices?: readonly string[];
}

export type Flags = Readonly<Record<string, Flag>>;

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

export interface Verb<Declared extends Flags = Flags> {
  /** One line, for the list of verbs. */
  readonly summary: string;
  /** More paragraphs, for the verb's own help. A paragraph that starts with a space keeps its lines. */
  readonly details?: readonly string[];
  /** `FILE` is required, `[FILE]` is optional and `FILE...` is one or more. */
  readonly operands: readonly string[];
  readonly flags: Declared;
  /** What each example does, and its arguments after `graphkeep`. */
  readonly examples: readonly (readonly [purpose: string, args: string])[];
  /** Gives the exit code. Throw a `UsageError` or a `GraphSerializationError` for a mistake of the user's. */
  run(call: Call<Declared>): Promise<number>;
}

export function defineVerb<const Declared extends Flags>(verb: Verb<Declared>): Verb {
  return verb as Verb;
}
