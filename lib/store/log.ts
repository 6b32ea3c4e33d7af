/** A run's entries, to and from the lines that a database holds. */
import { frozen } from "../base/frozen.ts";
import { guessesIn } from "../base/secrets/guess.ts";
import { PackedLog } from "../results/log.ts";
import type { Batch } from "./backend.ts";
import type { Entry } from "./entries.ts";
import { isSmallJson } from "./small_json.ts";

/** Starts a line that stands in place of all before it. */
const RESTART = "!";
/** Starts a line of plain JSON. A small entry has little to share with others, and packing it would take longer. */
const PLAIN = "=";

export class Log {
  /** As they were written: without secrets, and with references to what the run's thread carried in. */
  entries: Entry[] = [];
  /** The number of the next line. */
  length = 0;
  /** The number of the first line that counts. */
  start = 0;
  /** How many characters its lines have. */
  size = 0;
  /** Whether some line has what looks like a secret. */
  mayHoldSecret = false;
  #packed = new PackedLog();

  /** Takes in the batches that follow what it has. */
  read(batches: readonly Batch[]): void {
    for (const { seq, body } of batches) {
      this.length = seq;
      for (const line of body.split("\n")) {
        const restarts = line.startsWith(RESTART);
        if (restarts) this.#restart();
        const text = restarts ? line.slice(RESTART.length) : line;
        const isPlain = text.startsWith(PLAIN);
        this.#add(isPlain ? frozen(JSON.parse(text.slice(PLAIN.length))) : this.#packed.read<Entry>(text), line);
      }
    }
  }

  /** Gives the entry's line. Throws if the entry cannot be stored, and the log is then as it was. */
  write(entry: Entry): string {
    return this.#add(entry, isSmallJson(entry) ? PLAIN + JSON.stringify(entry) : this.#packed.write(entry));
  }

  /** As `write`, for an entry that needs none of those before it. */
  rewrite(entry: Entry): string {
    this.#restart();
    return RESTART + this.write(entry);
  }

  #restart(): void {
    [this.entries, this.#packed, this.start] = [[], new PackedLog(), this.length];
  }

  #add(entry: Entry, line: string): string {
    this.entries.push(entry);
    this.length++;
    this.size += line.length;
    this.mayHoldSecret ||= guessesIn(line).length > 0;
    return line;
  }
}
