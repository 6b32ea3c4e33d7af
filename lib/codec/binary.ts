import { Buffer } from "node:buffer";

const VIEWS = [
  Int8Array,
  Uint8ClampedArray,
  Int16Array,
  Uint16Array,
  Int32Array,
  Uint32Array,
  Float32Array,
  Float64Array,
  BigInt64Array,
  BigUint64Array,
  DataView,
];

const REBUILD = new Map<string, (bytes: ArrayBuffer) => object>([
  ["Uint8Array", (bytes) => new Uint8Array(bytes)],
  ["ArrayBuffer", (bytes) => bytes],
  ["Buffer", (bytes) => Buffer.from(bytes)],
  ...VIEWS.map((View) => [View.name, (bytes: ArrayBuffer) => new (View as DataViewConstructor)(bytes)] as const),
]);

const NAMES = new Map<unknown, string>(
  [...REBUILD].map(([name, rebuild]) => [Object.getPrototypeOf(rebuild(new ArrayBuffer(0))), name]),
);

/** The type and bytes of a buffer or a view of one, or `undefined` for any other object. */
export function toBinary(value: object): { type: string; base64: string } | undefined {
  const type = NAMES.get(Object.getPrototypeOf(value));
  if (type === undefined) return undefined;
  const view = ArrayBuffer.isView(value) ? value : new Uint8Array(value as ArrayBuffer);
  return { type, base64: Buffer.from(view.buffer, view.byteOffset, view.byteLength).toString("base64") };
}

/** The reverse, or `undefined` when the type is unknown or the text is not whole items in base64. */
export function fromBinary(type: string | undefined, base64: string | undefined): object | undefined {
  const rebuild = REBUILD.get(type ?? "");
  if (rebuild === undefined || base64 === undefined) return undefined;
  const bytes = Buffer.from(base64, "base64");
  const { BYTES_PER_ELEMENT = 1 } = rebuild(new ArrayBuffer(0)) as Partial<Uint8Array>;
  const exact = bytes.toString("base64") === base64.replace(/\s/g, "") && bytes.length % BYTES_PER_ELEMENT === 0;
  return exact ? rebuild(new Uint8Array(bytes).buffer) : undefined;
}
