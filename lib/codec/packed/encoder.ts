/** What a run may hold: the data of graph files, and URLs. */
import { Cursor } from "../../base/cursor.ts";
import { GraphSerializationError, type Issue } from "../../base/issues.ts";
import { isMapping } from "../../base/mapping.ts";
import { ValueEncoder } from "../value_encoder.ts";
import { isPackingKey, MAX_PACKED_DEPTH } from "./format.ts";

export class RunDataEncoder extends ValueEncoder {
  constructor(cursor: Cursor) {
    super(cursor, { maxValues: Infinity, fix: "Have the node or tool give plain data" });
  }

  override encode(value: unknown): unknown {
    if (value instanceof URL && Object.getPrototypeOf(value) === URL.prototype) return { $url: value.href };
    const encoded = super.encode(value);
    if (!isMapping(encoded)) return encoded;
    for (const key in encoded) {
      return isPackingKey(key) && Object.keys(encoded).length === 1 ? { [`$${key}`]: encoded[key] } : encoded;
    }
    return encoded;
  }
}

/** The rest of a result's depth is for the nodes and graphs around a value. */
const MAX_DATA_DEPTH = MAX_PACKED_DEPTH / 3;

class DataCursor extends Cursor {
  override checkDepth(): void {
    if (this.path.length >= MAX_DATA_DEPTH) this.stop([`Nested more than ${MAX_DATA_DEPTH} levels deep`, "Flatten it"]);
  }
}

/** The objects that have passed, so that a check costs only what is new. */
const storable = new WeakSet<object>();

class Checker extends RunDataEncoder {
  readonly #cursor: Cursor;

  constructor(cursor: Cursor) {
    super(cursor);
    this.#cursor = cursor;
  }

  override encode(value: unknown): unknown {
    if (typeof value !== "object" || value === null) return super.encode(value);
    if (storable.has(value)) return null;
    super.encode(value);
    if (this.#cursor.issues.length === 0) storable.add(value);
    return null;
  }
}

/** Why a value cannot be stored exactly, if it cannot. Nothing may change the value afterwards. */
export function storageIssue(value: unknown, ...path: string[]): Issue | undefined {
  const cursor = new DataCursor(path);
  try {
    new Checker(cursor).encode(value);
  } catch (error) {
    if (!(error instanceof GraphSerializationError)) throw error;
  }
  return cursor.issues[0];
}
