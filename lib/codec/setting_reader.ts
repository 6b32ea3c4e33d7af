/** Checks settings as a file gives them, and gives their canonical form. It imports and builds nothing. */
import type { Path } from "../base/issues.ts";
import { isMapping, type Mapping, mappingOf, sameData, snakeCase } from "../base/mapping.ts";
import { Secret } from "../base/secrets/placeholder.ts";
import type { Field, Shape, ShapeOf } from "../settings/shape.ts";
import { pickOption } from "../settings/union.ts";
import { type LeafShape, type Space, Walker } from "../settings/walker.ts";
import { Bare, textOf } from "./bare.ts";
import { FILE_FORMS, isStoredCode } from "./file_forms.ts";
import { isEscaped, isPlaceholderMarker, markerOf } from "./markers.ts";
import type { Need } from "./needs.ts";
import { splitReference } from "./references.ts";
import { storedDefault } from "./saver.ts";
import { typedSchema } from "./typed_data.ts";
import { decodeValue, mappingFromEntries } from "./value_decoder.ts";
import { isPlainNumber, ValueEncoder } from "./value_encoder.ts";

export abstract class SettingReader extends Walker {
  protected readonly from: Space = "file";
  protected readonly to: Space = "file";
  protected override readonly reuses: boolean = true;
  readonly needs: Need[] = [];

  protected readonly untyped: boolean;
  readonly #values = new ValueEncoder(this, {
    onPlaceholder: (placeholder) => this.need(placeholder instanceof Secret ? "secret" : "attach", placeholder.name),
  });

  /** In an `untyped` source, which is YAML, `42` and `true` are also text where text is wanted. */
  constructor(untyped: boolean, path?: Path) {
    super(path);
    this.untyped = untyped;
  }

  /** Reads a node, a graph or a component. */
  protected abstract nested(shape: LeafShape, value: unknown): unknown;

  need(kind: Need["kind"], name: string, ...below: Path): void {
    this.needs.push({ kind, name, path: [...this.path, ...below] });
  }

  /** Free data in its canonical form. */
  data(value: unknown): unknown {
    if (typeof value === "string" || typeof value === "boolean") return value;
    const known = this.issues.length;
    const decoded = decodeValue(value, this);
    return this.issues.length === known ? this.#values.encode(decoded) : undefined;
  }

  protected count(): void {
    this.#values.count();
  }

  protected leaf(shape: LeafShape, value: unknown): unknown {
    switch (shape.kind) {
      case "text":
      case "model":
        return typeof value === "string" ? value : this.#text(shape, value);
      case "target": {
        const name = typeof value === "string" ? value : textOf(value);
        return name === undefined ? this.mismatch(shape, value) : this.target(name);
      }
      case "number":
        return typeof value === "number" && isPlainNumber(value) ? value : this.#number(shape, value);
      case "boolean": {
        const boolean = value instanceof Bare ? value.boolean : value;
        return typeof boolean === "boolean" ? boolean : this.mismatch(shape, value);
      }
      case "choice":
        return this.choice(shape, shape.values.includes(value) ? value : this.#spelling(shape, value));
      case "data":
        return this.data(shape.expected && value instanceof Bare ? value.boolean ?? value : value);
      case "function":
        return shape.wrapped ? this.#wrapped(value as Mapping) : this.code(value, "function");
      case "schema":
        if (isStoredCode(value)) return this.code(value, "schema");
        return this.mapping(shape, value) && this.data(this.untyped ? typedSchema(value) : value);
      case "tool":
        return this.#tool(value);
      case "tools":
        if (!Array.isArray(value)) return this.mismatch(shape, value);
        return this.#tools(value);
      case "encoded":
        return this.visit(shape.stored, value);
      default:
        return this.nested(shape, value);
    }
  }

  #text(shape: Shape, value: unknown): unknown {
    const text = this.untyped ? textOf(value) : undefined;
    if (text !== undefined) return text;
    const isTemplate = isMapping(value) && Object.values(value).every((item) => item === null);
    return this.mismatch(shape, value, isTemplate ? "Text that starts with { needs quotes" : undefined);
  }

  #number(shape: Shape, value: unknown): unknown {
    if (value instanceof Bare && value.value === undefined) return this.fail("invalid_value", value.ambiguity);
    const isMarker = isMapping(value) && markerOf(value) === "$number";
    const number = value instanceof Bare ? value.number : isMarker ? decodeValue(value, this) : value;
    if (!Number.isFinite(number)) return this.mismatch(shape, isMarker ? number : value);
    return isPlainNumber(number as number) ? number : this.#values.encode(this.check(shape.checks, number));
  }

  #spelling(shape: ShapeOf<"choice">, value: unknown): unknown {
    const readings = value instanceof Bare ? [value.text, value.boolean, value.number] : [textOf(value)];
    return (this.untyped ? readings.find((reading) => shape.values.includes(reading)) : undefined) ?? value;
  }

  #tools(written: unknown[]): unknown[] {
    const names = written.map((name, index) => this.#tool(name, index));
    return sameData(names, written) ? written : names;
  }

  #tool(value: unknown, ...below: Path): unknown {
    const name = textOf(value);
    if (name === undefined) {
      return this.fail("invalid_value", `Expected a tool name, found ${this.describe(value)}`, ...below);
    }
    this.need("tool", name, ...below);
    return name;
  }

  #wrapped(value: Mapping): unknown {
    for (const key of Object.keys(value).filter((key) => key !== "ref")) {
      // In Promptise's files, ref beats a built-in condition that stands beside it.
      if (/^(kind|key|value|min_confidence)$/.test(key)) {
        this.warn([`${key} has no effect beside ref`, "Remove it"], key);
      } else this.fail("unknown_key", [`Unknown setting ${key}`, "Only ref can stand here"], key);
    }
    this.path.push("ref");
    const ref = this.code(value.ref, "function");
    this.path.pop();
    return { ref };
  }

  /** A reference, or a serializer's data. */
  code(value: unknown, wanted: NonNullable<Need["wanted"]>): unknown {
    if (typeof value === "string" && splitReference(value)) {
      this.needs.push({ kind: "reference", name: value, path: [...this.path], wanted });
      return value;
    }
    if (typeof value === "string" || !isStoredCode(value)) {
      return this.fail("invalid_value", `Expected a reference such as ./module.ts:name, found ${this.describe(value)}`);
    }
    const path = [...this.path];
    this.path.push("$code");
    const stored = { $code: this.data((value as Mapping).$code) };
    this.path.pop();
    this.needs.push({ kind: "code", name: "", path, wanted, stored });
    return stored;
  }

  protected placeholder(shape: Shape, value: object): unknown {
    if (!isPlaceholderMarker(value)) return undefined;
    this.allowPlaceholder(shape, "$secret" in value);
    return this.data(value) ?? value;
  }

  protected override mapping(shape: Shape, value: unknown): Mapping | undefined {
    const mapping = super.mapping(shape, value);
    const marker = mapping && markerOf(mapping);
    if (marker === undefined || isEscaped(marker)) return mapping;
    const entries = marker === "$entries" ? mappingFromEntries(mapping![marker]) : undefined;
    return entries ??
      this.fail("invalid_value", ["Expected a mapping", `If ${marker} is a key, write it as $${marker}`]);
  }

  protected override struct(shape: ShapeOf<"struct">, value: unknown): unknown {
    if (shape.expand === undefined || value === null || isMapping(value)) return super.struct(shape, value);
    const short = value instanceof Bare ? value.boolean ?? value.number : value;
    const full = shape.expand(short as boolean | number | string);
    const keys = Object.keys(full ?? {});
    return super.struct(shape, full ? mappingOf(keys.map(snakeCase), (_, index) => full[keys[index]!]) : value);
  }

  protected pick(shape: ShapeOf<"union">, value: unknown): Shape | undefined {
    const option = pickOption(shape, value, FILE_FORMS);
    if (option || textOf(value) === undefined) return option;
    return shape.options.find(({ kind }) => kind === "text" || kind === "target" || kind === "choice");
  }

  /** A key with nothing after it leaves an empty list, mapping or text as it is. */
  protected isUnset(field: Field, value: unknown): boolean {
    if (value !== null || field.shape.nullable || field.required) return false;
    const stored = storedDefault(field);
    return stored === undefined || stored === "" || (typeof stored === "object" && Object.keys(stored!).length === 0);
  }

  protected isDefault(field: Field, value: unknown): boolean {
    return sameData(value, storedDefault(field));
  }

  protected finish(shape: Shape, value: unknown): unknown {
    const isLive = shape.kind === "data" || shape.kind === "encoded" || (shape.kind === "number" && isMapping(value));
    return isLive ? value : this.checked(shape, value);
  }

  protected override describe(value: unknown): string {
    return super.describe(value instanceof Bare ? value.value ?? "" : value);
  }
}
