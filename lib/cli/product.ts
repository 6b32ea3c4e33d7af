/** Where a verb's product goes: to standard output, or to a file that is never replaced unasked. */
import type { JsonSchema } from "../base/types.ts";
import { refuseIfPresent, writeTextFile } from "../io/file.ts";
import type { Terminal } from "./terminal.ts";
import type { FlagValues } from "./verb.ts";

export const OUT_FLAGS = {
  out: { short: "o", value: "FILE", help: "Write to this file, and not to standard output" },
  overwrite: { help: "Let --out replace a file that exists" },
} as const;

/** A schema has hundreds of definitions, and one line for each keeps its file small. */
export function printSchema({ definitions, ...rest }: JsonSchema): string {
  const lines = Object.entries(definitions!).map(([name, part]) =>
    `    ${JSON.stringify(name)}: ${JSON.stringify(part)}`
  );
  return `${JSON.stringify(rest, null, 2).slice(0, -2)},\n  "definitions": {\n${lines.join(",\n")}\n  }\n}\n`;
}

export async function deliver(terminal: Terminal, text: string, flags: FlagValues<typeof OUT_FLAGS>): Promise<void> {
  if (flags.out === undefined) return terminal.out(text);
  if (!flags.overwrite) await refuseIfPresent(flags.out);
  await writeTextFile(flags.out, text);
}
