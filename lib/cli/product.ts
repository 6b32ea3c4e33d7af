/** Where a verb's product goes: to standard output, or to a file that is never replaced unasked. */
import { refuseIfPresent, writeTextFile } from "../formats/file.ts";
import type { Terminal } from "./terminal.ts";
import type { FlagValues } from "./verb.ts";

export const OUT_FLAGS = {
  out: { short: "o", value: "FILE", help: "Write to this file, and not to standard output" },
  overwrite: { help: "Let --out replace a file that exists" },
} as const;

export async function deliver(terminal: Terminal, text: string, flags: FlagValues<typeof OUT_FLAGS>): Promise<void> {
  if (flags.out === undefined) return terminal.out(text);
  if (!flags.overwrite) await refuseIfPresent(flags.out);
  await writeTextFile(flags.out, text);
}
