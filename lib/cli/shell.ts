/** Commands that we print for the user to paste into a POSIX shell. */
import { Buffer } from "node:buffer";
import type { ProcessLike } from "./terminal.ts";
import type { FlagSpecs, FlagValues } from "./verb.ts";

/** One word, whatever the text holds. */
export function quote(text: string): string {
  if (/^[\w@%+:,./-][\w@%+=:,./-]*$/.test(text)) return text;
  const octal = (control: string): string =>
    [...Buffer.from(control)].map((byte) => `\\${byte.toString(8).padStart(3, "0")}`).join("");
  // Control characters are never printed as they are, and only $'...' has a way to spell them.
  if (/\p{Cc}/u.test(text)) return `$'${text.replace(/['\\]/g, "\\$&").replace(/\p{Cc}/gu, octal)}'`;
  return `'${text.replaceAll("'", "'\\''")}'`;
}

/** A path that cannot be taken for a flag. */
export function pathArgument(path: string): string {
  return path.startsWith("-") ? `./${path}` : path;
}

/** The arguments that would give these flags their values again. */
export function flagArguments<Declared extends FlagSpecs>(declared: Declared, values: FlagValues<Declared>): string[] {
  return Object.keys(declared).flatMap((name) =>
    [values[name] as unknown].flat().flatMap((value) => {
      if (typeof value !== "string") return value ? [`--${name}`] : [];
      return value.startsWith("-") ? [`--${name}=${value}`] : [`--${name}`, value];
    })
  );
}

/** The command line, starting the way that this process was started. */
export function commandLine({ env }: ProcessLike, args: readonly string[]): string {
  const program = env.GRAPHKEEP_COMMAND || (env.npm_lifecycle_event === "npx" ? "npx graphkeep" : "graphkeep");
  return [program, ...args.map(quote)].join(" ");
}
