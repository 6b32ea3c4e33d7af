/** Replaces `secret()` and `runtimeOnly()` with their values, just before settings are used. */
import { MAX_DEPTH } from "../base/cursor.ts";
import { byOption, type Path, throwIfAny } from "../base/issues.ts";
import { isMapping, type Mapping, mappingOf } from "../base/mapping.ts";
import {
  Placeholder,
  type PlaceholderOptions,
  placeholderValue,
  type RuntimeOnly,
  Secret,
} from "../base/secrets/placeholder.ts";
import { Builder, isJsonSchema } from "./build.ts";
import type { Fields, LeafShape, Shape } from "./shape.ts";

/** Returns the filled copy of a node, a graph or a component that a setting holds. */
type FillNested = (value: unknown, filler: Filler) => unknown;

export class Filler extends Builder {
  /** The secrets that were filled in, by name. */
  readonly secrets: Map<string, string> = new Map();
  readonly #options: PlaceholderOptions;
  readonly #nested: FillNested | undefined;
  readonly #filledData = new Map<object, unknown>();

  constructor(options: PlaceholderOptions, path?: Path, nested?: FillNested) {
    super(path);
    this.#nested = nested;
    this.#options = options;
  }

  protected override placeholder(shape: Shape, value: object): unknown {
    const filled = this.#valueOf(value as Secret | RuntimeOnly);
    return filled === undefined ? value : this.visit(shape, filled);
  }

  protected override leaf(shape: LeafShape, value: unknown): unknown {
    if (shape.kind === "data" || (shape.kind === "schema" && isJsonSchema(value))) return this.#data(value, 0);
    const built = super.leaf(shape, value);
    if (built === undefined) return built;
    if (shape.kind === "target") return this.target(built as string);
    const isNested = shape.kind === "node" || shape.kind === "graph" || shape.kind === "component";
    return isNested && this.#nested ? this.#nested(built, this) : built;
  }

  #valueOf(placeholder: Secret | RuntimeOnly): unknown {
    const { name, option } = placeholder;
    const value = placeholderValue(placeholder, this.#options) ?? placeholder.reveal();
    if (value === undefined) {
      const fix = `Pass ${option}: { ${JSON.stringify(name)}: ... }`;
      this.fail("missing_value", [`Nothing fills ${name}`, fix, byOption(option, name)]);
    } else if (placeholder instanceof Secret) this.secrets.set(name, String(value));
    return value;
  }

  /** Free data is copied only where it holds a placeholder, so everything else keeps its identity. */
  #data(value: unknown, depth: number): unknown {
    if (typeof value !== "object" || value === null || depth > MAX_DEPTH) return value;
    if (value instanceof Placeholder) return this.#valueOf(value as Secret | RuntimeOnly);
    if (this.#filledData.has(value)) return this.#filledData.get(value);
    this.#filledData.set(value, value);
    const before = childrenOf(value);
    const after = before.map((part) => this.#data(part, depth + 1));
    if (after.some((part, index) => !Object.is(part, before[index]))) {
      this.#filledData.set(value, withChildren(value, after));
    }
    return this.#filledData.get(value);
  }
}

function childrenOf(value: object): unknown[] {
  if (Array.isArray(value) || value instanceof Map || value instanceof Set) return [...value];
  return isMapping(value) || Object.getPrototypeOf(value) === null ? Object.values(value) : [];
}

function withChildren(original: object, parts: unknown[]): unknown {
  if (original instanceof Map) return new Map(parts as [unknown, unknown][]);
  if (original instanceof Set) return new Set(parts);
  if (Array.isArray(original)) return parts;
  const mapping = mappingOf(Object.keys(original), (_, index) => parts[index]);
  return Object.setPrototypeOf(mapping, Object.getPrototypeOf(original));
}

/** The same settings with the values that their placeholders already hold. */
export function fillSettings(fields: Fields, given: Mapping, path: Path): Mapping {
  const filler = new Filler({}, path);
  const filled = filler.given(fields, given);
  throwIfAny(filler.issues);
  return filled;
}
