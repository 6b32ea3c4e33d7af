/** Values to their stored form: JSON, with markers for what JSON lacks. */
import { type Cursor, MAX_VALUES, tooManyValues } from "../base/cursor.ts";
import { type Mapping, mappingOf } from "../base/mapping.ts";
import { Placeholder, Secret } from "../base/secrets/placeholder.ts";
import { toBinary } from "./binary.ts";
import { escaped } from "./markers.ts";
import type { Json } from "./serializer.ts";

export interface EncodeOptions {
  readonly maxValues?: number;
  /** What to do about a value that is not data. */
  readonly fix?: string;
  readonly onPlaceholder?: (placeholder: Placeholder) => void;
}

/** Gives JSON-safe data for a value. What it cannot hold exactly is reported on the cursor. */
export function encodeValue(value: unknown, cursor: Cursor, options?: EncodeOptions): Json {
  return new ValueEncoder(cursor, options).encode(value) as Json;
}

/** An object with more values than this is remembered once it is encoded. */
const LARGE = 10_000;

export class ValueEncoder {
  readonly #cursor: Cursor;
  readonly #options: EncodeOptions;
  readonly #ancestors: object[] = [];
  readonly #large = new Map<object, { encoded: unknown; depth: number; values: number }>();
  #valuesLeft: number;

  constructor(cursor: Cursor, options: EncodeOptions = {}) {
    this.#cursor = cursor;
    this.#options = options;
    this.#valuesLeft = options.maxValues ?? MAX_VALUES;
  }

  encode(value: unknown): unknown {
    this.count();
    switch (typeof value) {
      case "string":
      case "boolean":
        return value;
      case "number":
        return isPlainNumber(value)
          ? value
          : this.#scalarMarker("$number", Object.is(value, -0) ? "-0" : String(value));
      case "bigint":
        return this.#scalarMarker("$bigint", String(value));
      case "undefined":
        return this.#scalarMarker("$undefined", true);
      case "object":
        return value === null ? null : this.#memoized(value);
      default:
        return this.#refuse(`A ${typeof value} in data cannot be saved`);
    }
  }

  get counted(): number {
    return (this.#options.maxValues ?? MAX_VALUES) - this.#valuesLeft;
  }

  /** Counts values against the document's limit. */
  count(values = 1): void {
    if ((this.#valuesLeft -= values) < 0) this.#cursor.stop(tooManyValues(this.#options.maxValues ?? MAX_VALUES));
  }

  /** Converts an object unless it contains itself. */
  inside<T extends object>(value: T, convert: (this: ValueEncoder, value: T) => unknown): unknown {
    if (this.#ancestors.includes(value)) return this.#refuse("A cycle cannot be saved: this value contains itself");
    this.#cursor.checkDepth();
    this.#ancestors.push(value);
    const converted = convert.call(this, value);
    this.#ancestors.pop();
    return converted;
  }

  /** Encodes a large object once however often it is used, so data that doubles at each level is refused quickly. */
  #memoized(value: object): unknown {
    const depth = this.#cursor.path.length;
    const known = this.#large.size === 0 ? undefined : this.#large.get(value);
    if (known && known.depth >= depth) {
      this.count(known.values);
      return known.encoded;
    }
    const before = this.#valuesLeft;
    const encoded = this.inside(value, this.#object);
    if (before - this.#valuesLeft > LARGE) {
      this.#large.set(value, { encoded, depth, values: before - this.#valuesLeft });
    }
    return encoded;
  }

  #object(value: object): unknown {
    if (value instanceof Placeholder) {
      this.#options.onPlaceholder?.(value);
      if (value.name === "") return this.#refuse('Inside data, a placeholder needs a name: runtimeOnly(value, "name")');
      return { [value instanceof Secret ? "$secret" : "$runtime"]: value.name };
    }
    const prototype = Object.getPrototypeOf(value);
    if (prototype === Object.prototype) return this.#mapping(value as Mapping);
    if (prototype === Array.prototype) return this.#list(value as unknown[]);
    if (prototype === null) {
      return this.#wrap("$dictionary", mappingOf(Object.keys(value), (key) => (value as Mapping)[key]));
    }
    const binary = toBinary(value);
    if (binary) return binary.type === "Uint8Array" ? { $bytes: binary.base64 } : this.#wrap("$binary", binary);
    if (Object.keys(value).length === 0) {
      if (prototype === Date.prototype) return { $date: (value as Date).toJSON() };
      if (prototype === Map.prototype) return this.#wrap("$map", [...value as Map<unknown, unknown>]);
      if (prototype === Set.prototype) return this.#wrap("$set", [...value as Set<unknown>]);
    }
    return this.#refuse(`An instance of ${prototype.constructor?.name || "a class"} cannot be saved as data`);
  }

  #mapping(value: Mapping): unknown {
    const symbols = Object.getOwnPropertySymbols(value);
    if (symbols.some((symbol) => Object.prototype.propertyIsEnumerable.call(value, symbol))) {
      return this.#refuse("A symbol key cannot be saved");
    }
    return escaped(mappingOf(Object.keys(value), (key) => {
      const property = Object.getOwnPropertyDescriptor(value, key)!;
      return "value" in property ? this.#at(key, property.value) : this.#refuse("A getter cannot be saved", key);
    }));
  }

  #list(value: unknown[]): unknown {
    const items: unknown[] = [];
    for (let index = 0; index < value.length; index++) {
      if (value[index] === undefined && !(index in value)) return this.#refuse("A list with holes cannot be saved");
      items.push(this.#at(index, value[index]));
    }
    if (Object.values(value).length === items.length) return items;
    return this.#refuse("A list with named keys cannot be saved");
  }

  #at(key: string | number, value: unknown): unknown {
    this.#cursor.path.push(key);
    const encoded = this.encode(value);
    this.#cursor.path.pop();
    return encoded;
  }

  #wrap(marker: string, content: object): unknown {
    return { [marker]: this.#at(marker, content) };
  }

  #scalarMarker(marker: string, content: Json): unknown {
    this.#cursor.checkDepth();
    return { [marker]: content };
  }

  #refuse(problem: string, ...below: string[]): null {
    const { fix = "Use plain data, or keep it out of the file with runtimeOnly()" } = this.#options;
    this.#cursor.fail("unsavable", [problem, fix], ...below);
    return null;
  }
}

/** Whether the number's digits read back as itself. Long integers would be read as bigints. */
export function isPlainNumber(value: number): boolean {
  const size = Math.abs(value);
  return size <= Number.MAX_SAFE_INTEGER ? !Object.is(value, -0) : size >= 1e21 && size !== Infinity;
}
