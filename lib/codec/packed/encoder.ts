/** What a run may hold: the data of graph files, and URLs. */
import type { Cursor } from "../../base/cursor.ts";
import { isMapping } from "../../base/mapping.ts";
import { ValueEncoder } from "../value_encoder.ts";
import { isPackingKey } from "./format.ts";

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
