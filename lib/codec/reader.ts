/** Checks settings as a file gives them, and gives their canonical form. It imports and builds nothing. */
import { isAbsolute } from "node:path";
import { movedPath } from "../base/files/paths.ts";
import type { Path } from "../base/issues.ts";
import { isMapping, type Mapping, mappingOf, sameData, snakeCase } from "../base/mapping.ts";
import { Secret } from "../base/secrets/placeholder.ts";
import type { Graph } from "../graph/graph.ts";
import { NAMED_BY_KEY } from "../graph/graph_settings.ts";
import type { NodeTypeInfo } from "../graph/node.ts";
import type { Field, Shape, ShapeOf } from "../settings/shape.ts";
import type { Tool } from "../settings/tool.ts";
import type { Forms } from "../settings/union.ts";
import { type LeafShape, type Space, Walker } from "../settings/walker.ts";
import { Bare, textOf, typedSchema } from "./bare.ts";
import type { Catalog } from "./catalog.ts";
import type { Built, GraphDocument, Need, NodeDocument } from "./document.ts";
import { Linker } from "./linker.ts";
import { FILE_FORMS, isEscaped, isPlaceholderMarker, isStoredCode, markerOf } from "./markers.ts";
import { readComponent, readNestedGraph, readNode } from "./read_parts.ts";
import { splitReference } from "./references.ts";
import { storedDefault } from "./saver.ts";
import { decodeValue, mappingFromEntries } from "./value_decoder.ts";
import { isPlainNumber, ValueEncoder } from "./value_encoder.ts";
import type { Migration } from "./version.ts";

export interface ReaderOptions extends Catalog {
  /** In an `untyped` source, which is YAML, `42` and `true` are also text where text is wanted. */
  readonly untyped: boolean;
  /** The caller's tools, when the document is going to be linked. */
  readonly tools?: ReadonlyMap<string, Tool> | undefined;
  /** The document's file. */
  readonly base?: URL | undefined;
  /** The file that the document is going to be part of. Paths in its settings are rewritten to start there. */
  readonly movedTo?: URL | undefined;
}

export class Reader extends Walker {
  protected readonly from: Forms = FILE_FORMS;
  protected readonly to: Space = "file";
  protected override readonly reuses: boolean = true;
  readonly needs: Need[] = [];

  /** The relative paths in its settings. */
  readonly paths: string[] = [];
  /** The sketches that hold no stand-in. */
  readonly built: Built = new Map();
  readonly options: ReaderOptions;
  /** Those of the document's version. */
  migrations: readonly Migration[] = [];
  /** The type of the node whose settings are being read. */
  holder: NodeTypeInfo | undefined;
  #sketcher: Linker | undefined;
  readonly #values = new ValueEncoder(this, {
    onPlaceholder: (placeholder) => this.need(placeholder instanceof Secret ? "secret" : "attach", placeholder.name),
  });

  constructor(options: ReaderOptions) {
    super();
    this.options = options;
  }

  /**
   * Makes the sketch of a part that has just been read, and says whether it is whole. `needsBefore` is how many needs
   * came before that part. Each node is walked once, however often it is asked for.
   */
  sketch<T extends Mapping | Graph>(
    part: NodeDocument | GraphDocument,
    needsBefore: number,
    make: (linker: Linker) => T,
  ): [T, boolean] {
    const { nodeTypes, components, tools, base } = this.options;
    const linker = this.#sketcher ??= new Linker({ nodeTypes, components, tools, base });
    const known = linker.issues.length;
    const sketch = make(linker);
    const isWhole = linker.issues.length === known;
    const hasStandIns = this.needs.slice(needsBefore).some(({ kind }) => kind !== "tool");
    if (linker.issues.length === 0 && !hasStandIns) this.built.set(part, sketch);
    return [sketch, isWhole];
  }

  /** A value as the shape takes it, or `undefined` after reporting why not. For the keys of a dialect's own format. */
  value(shape: Shape, value: unknown, path: Path): unknown {
    const known = this.issues.length;
    const checked = this.below(path, () => this.visit(shape, value));
    return this.issues.length === known ? checked : undefined;
  }

  /** Reports a value of the wrong form. */
  expected(wanted: string, found: unknown, path: Path): undefined {
    return this.fail("invalid_value", `Expected ${wanted}, found ${this.describe(found)}`, ...path);
  }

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

  count(): void {
    this.#values.count();
  }

  protected leaf(shape: LeafShape, value: unknown): unknown {
    switch (shape.kind) {
      case "text":
        if (shape.isPath) return this.#path(shape, value);
        return typeof value === "string" ? value : this.#text(shape, value);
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
        return this.mapping(shape, value) && this.data(this.options.untyped ? typedSchema(value) : value);
      case "tool":
        return this.#tool(value);
      case "tools":
        if (!Array.isArray(value)) return this.mismatch(shape, value);
        return this.#tools(value);
      case "encoded":
        return this.visit(shape.stored, value);
      default:
        return this.#nested(shape, value);
    }
  }

  #nested(shape: LeafShape, value: unknown): unknown {
    const source = this.mapping(shape, value === null && shape === NAMED_BY_KEY ? {} : value);
    if (source === undefined) return undefined;
    if (shape.kind === "component") return readComponent(this, source, shape);
    if (shape.kind === "graph") return readNestedGraph(this, source);
    return readNode(this, source, shape === NAMED_BY_KEY ? this.path.at(-1) as string : undefined);
  }

  #path(shape: Shape, value: unknown): unknown {
    const path = typeof value === "string" ? value : this.#text(shape, value);
    if (typeof path !== "string" || isAbsolute(path)) return path;
    this.paths.push(path);
    return movedPath(path, this.options.base, this.options.movedTo);
  }

  #text(shape: Shape, value: unknown): unknown {
    const text = this.options.untyped ? textOf(value) : undefined;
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
    return (this.options.untyped ? readings.find((reading) => shape.values.includes(reading)) : undefined) ?? value;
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
      // Files from other writers may hold a built-in condition beside ref, which beats it.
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
    const isAllowed = this.allowPlaceholder(shape, "$secret" in value);
    // Null leaves a hole where none may stand, so that nothing takes it for a part of the wiring.
    const stored = this.data(value);
    return isAllowed && stored || null;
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

  protected override pick(shape: ShapeOf<"union">, value: unknown): Shape | undefined {
    const option = super.pick(shape, value);
    if (option || textOf(value) === undefined) return option;
    return shape.options.find(({ kind }) => kind === "text" || kind === "target" || kind === "choice");
  }

  /** A key with nothing after it leaves an empty list, mapping or text as it is. */
  protected isUnset(field: Field, value: unknown): boolean {
    if (value !== null || field.shape.nullable || field.required) return false;
    const stored = storedDefault(field);
    return stored === undefined || stored === "" || (typeof stored === "object" && Object.keys(stored!).length === 0);
  }

  isDefault(field: Field, value: unknown): boolean {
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
