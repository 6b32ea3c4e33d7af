/** A sequence of packed values that is written one at a time, as the steps of a run are. */
import { refusal } from "../base/issues.ts";
import { isMapping } from "../base/mapping.ts";
import { DAMAGED } from "../codec/packed/format.ts";
import { Packer } from "../codec/packed/packer.ts";
import { Unpacker } from "../codec/packed/unpacker.ts";
import { parseJson } from "../syntax/json.ts";

interface Entry {
  readonly value: unknown;
  readonly shared?: readonly unknown[];
  /** How many shared values the writer had before. */
  readonly known?: number;
}

/**
 * Each text refers to what those before it hold, so none may be changed or left out. Give a log every text of its
 * sequence once, in order.
 */
export class PackedLog {
  readonly #packer = new Packer({ isOpen: true });
  readonly #unpacker = new Unpacker();
  /** The shared values that this log has written. They are unpacked only if it goes on to read. */
  readonly #written: (readonly unknown[])[] = [];

  /** Adds a value, and gives its JSON text. Throws with the path of each part that cannot be stored exactly. */
  write(value: unknown): string {
    const entry = this.#pack(value, false);
    if (entry.shared) this.#written.push(entry.shared);
    return JSON.stringify(entry);
  }

  /** The text for a value that is added only when that text is read. Several drafts may be made side by side. */
  draft(value: unknown): string {
    return JSON.stringify(this.#pack(value, true));
  }

  /** Adds the value in a text, and gives it. */
  read<T>(text: string): T {
    const entry = parseJson(text).value;
    if (!isMapping(entry)) throw refusal("invalid_value", [], `This is not a packed value. ${DAMAGED}`);
    for (const shared of this.#written.splice(0)) this.#unpacker.unpack(null, shared);
    return this.#unpacker.unpack(entry.value, entry.shared, [], Number(entry.known ?? 0)) as T;
  }

  #pack(given: unknown, isDraft: boolean): Entry {
    const [packer, { table }] = [this.#packer, this.#unpacker];
    while (packer.size < table.length) packer.learn(table[packer.size]);
    const known = packer.size;
    const { value, shared } = packer.pack(given, { isDraft });
    return { value, ...shared.length > 0 && { shared }, ...known > 0 && { known } };
  }
}
