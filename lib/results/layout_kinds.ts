/** The kinds of part in a stored result. Each checks, respells and converts its value in one pass. */
import type { Cursor } from "../base/cursor.ts";
import { isMapping, type Mapping, setKey, snakeCase } from "../base/mapping.ts";
import { markerOf } from "../codec/markers.ts";
import { decodeValue } from "../codec/value_decoder.ts";
import type { ValueEncoder } from "../codec/value_encoder.ts";

export interface Layout {
  /** Gives the value for what a file holds, and reports on the cursor what does not fit. */
  read(stored: unknown, cursor: Cursor): unknown;
  /** Gives what a file is to hold. */
  write(value: unknown, cursor: Cursor, encoder: ValueEncoder): unknown;
  /** Whether a record may lack it, and whether it is an empty list then. */
  readonly absent?: "allowed" | "empty";
}

const DAMAGED = "The file is damaged or was edited";

/** A part whose keys are not ours. */
export function value(wanted: string, fits: (value: unknown) => boolean): Layout {
  return {
    read(stored, cursor) {
      const value = decodeValue(stored, cursor);
      if (value !== undefined && !fits(value)) cursor.fail("invalid_value", `Expected ${wanted}. ${DAMAGED}`);
      return value;
    },
    write: (value, _, encoder) => encoder.encode(value),
  };
}

export function optional(layout: Layout): Layout {
  return { ...layout, absent: "allowed" };
}

export const DATA: Layout = optional(value("data", () => true));

export function oneOf(...words: unknown[]): Layout {
  return value(words.join(" or "), (word) => words.includes(word));
}

/** `item` may be a function, for a layout that holds itself. */
export function list(item: Layout | (() => Layout)): Layout {
  const other = value("a list", () => false);
  const itemLayout = (): Layout => typeof item === "function" ? item() : item;
  return {
    read(stored, cursor) {
      if (!Array.isArray(stored)) return other.read(stored, cursor);
      const layout = itemLayout();
      return stored.map((part, index) => {
        cursor.path.push(index);
        const read = layout.read(part, cursor);
        if (read === undefined && layout !== DATA) cursor.fail("invalid_value", `Expected an item. ${DAMAGED}`);
        cursor.path.pop();
        return read;
      });
    },
    write(value, cursor, encoder) {
      if (!Array.isArray(value)) return encoder.encode(value);
      const layout = itemLayout();
      return value.map((part, index) => {
        cursor.path.push(index);
        const written = layout.write(part, cursor, encoder);
        cursor.path.pop();
        return written;
      });
    },
  };
}

/** A list that files leave out when it is empty. */
export function usualList(item: Layout | (() => Layout)): Layout {
  return { ...list(item), absent: "empty" };
}

/** An item of a packed list: the item itself, or a list that refers to earlier ones. */
export function repeatable(item: Layout): Layout {
  return {
    read: (stored, cursor) => (isMapping(stored) ? item : DATA).read(stored, cursor),
    write: item.write,
  };
}

/** One of our records. Its keys are snake_case in files, and those that it does not list hold data. */
export function record(layouts: Readonly<Record<string, Layout>>): Layout {
  const keys = Object.entries(layouts).map(([inCode, layout]) => ({ inCode, inFile: snakeCase(inCode), layout }));
  const bySpelling = new Map(keys.flatMap((key) => [[key.inCode, key], [key.inFile, key]]));
  const needed = keys.filter(({ layout }) => layout.absent !== "allowed");
  const other = value("a mapping", () => false);
  return {
    read(stored, cursor) {
      if (!isMapping(stored) || markerOf(stored)) return other.read(stored, cursor);
      cursor.checkDepth();
      const read: Mapping = {};
      for (const name in stored) {
        const key = bySpelling.get(name);
        cursor.path.push(name);
        if (key) read[key.inCode] = key.layout.read(stored[name], cursor);
        else setKey(read, name, decodeValue(stored[name], cursor));
        cursor.path.pop();
      }
      for (const { inCode, inFile, layout } of needed) {
        if (read[inCode] !== undefined) continue;
        if (layout.absent === "empty") read[inCode] = [];
        else cursor.fail("missing_key", `This key is missing. ${DAMAGED}`, inFile);
      }
      return read;
    },
    write(value, cursor, encoder) {
      if (!isMapping(value)) return encoder.encode(value);
      cursor.checkDepth();
      const written: Mapping = {};
      for (const name in value) {
        const key = bySpelling.get(name);
        const part = value[name];
        if (key?.layout.absent === "empty" && (part as unknown[] | undefined)?.length === 0) continue;
        cursor.path.push(key?.inFile ?? name);
        if (key) written[key.inFile] = key.layout.write(part, cursor, encoder);
        else setKey(written, name, encoder.encode(part));
        cursor.path.pop();
      }
      return written;
    },
  };
}
