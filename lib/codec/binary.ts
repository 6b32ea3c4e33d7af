/** Buffers and their views, as base64. */
import { Buffer } from "node:buffer";

const VIEW_NAME = /^(?:(?:Int|Uint)(?:8|16|32)|Uint8Clamped|Float(?:32|64)|Big(?:Int|Uint)64)Array$|^DataView$/;

/** An object of the named type over these bytes. Throws a `RangeError` if they are not whole items. */
function ofType(type: string, bytes: ArrayBuffer): object | undefined {
  if (type === "ArrayBuffer") return bytes;
  if (type === "Buffer") return Buffer.from(bytes);
  return VIEW_NAME.test(type) ? new globalThis[type as "DataView"](bytes) : undefined;
}

/** The type and bytes of a buffer or a view of one. Any other object, a subclass's included, gives `undefined`. */
export function toBinary(value: object): { type: string; base64: string } | undefined {
  const prototype = Object.getPrototypeOf(value);
  const type = String(prototype.constructor?.name);
  if (Object.getPrototypeOf(ofType(type, new ArrayBuffer(0)) ?? {}) !== prototype) return undefined;
  const view = ArrayBuffer.isView(value) ? value : new Uint8Array(value as ArrayBuffer);
  return { type, base64: Buffer.from(view.buffer, view.byteOffset, view.byteLength).toString("base64") };
}

/** The reverse, or `undefined` when the type is unknown or the text is not whole items in base64. */
export function fromBinary(type = "", base64?: string): object | undefined {
  const bytes = Buffer.from(base64 ?? "", "base64");
  const { BYTES_PER_ELEMENT = 1 } = ofType(type, new ArrayBuffer(0)) as Partial<Uint8Array> ?? {};
  const isExact = bytes.toString("base64") === base64?.replace(/\s/g, "") && bytes.length % BYTES_PER_ELEMENT === 0;
  return isExact ? ofType(type, new Uint8Array(bytes).buffer) : undefined;
}
