/** Checks settings as a file gives them and builds their live form, in one walk. It imports nothing. */
import { hasTooManyParts, MAX_ISSUES, tooManyParts } from "../base/cursor.ts";
import { byOption, type Issue, issueOf, messageOf, type Path } from "../base/issues.ts";
import { cached, isEmpty, isMapping, type Mapping, snakeCase } from "../base/mapping.ts";
import { type PlaceholderOptions, type RuntimeOnly, runtimeOnly, type Secret } from "../base/secrets/placeholder.ts";
import { NAMED_BY_KEY } from "../graph/graph_settings.ts";
import { GraphNode, type NodeTypeInfo } from "../graph/node.ts";
import { Builder } from "../settings/build.ts";
import { checkJsonSchema } from "../settings/schema_keywords.ts";
import type { Field, Fields, LeafShape, Shape, ShapeOf } from "../settings/shape.ts";
import { type Tool, ToolBinding } from "../settings/tool.ts";
import { fits, type Forms, pickOption } from "../settings/union.ts";
import { choiceSpelt, textOf, typedSchema, unquotedBoolean, unquotedNumber, UnquotedScalar } from "./bare.ts";
import { type Catalog, type LoadLimits, NO_TYPES } from "./catalog.ts";
import type { Need, Reading } from "./document.ts";
import { FILE_FORMS, isStoredCode, LOOSE_FORMS, markerOf } from "./markers.ts";
import { readCodeSection, readComponent, readNestedGraph, readNode } from "./read_parts.ts";
import { splitReference } from "./references.ts";
import { Saver, storedDefault } from "./saver.ts";
import { codeStandIn, standInFor } from "./stand_ins.ts";
import { decodeKeys, type DecodeOptions, decodeValue } from "./value_decoder.ts";
import { encodeValue, ValueEncoder } from "./value_encoder.ts";
import type { Migration } from "./version.ts";

export interface ReaderOptions extends Catalog, PlaceholderOptions, LoadLimits {
  /** In an `untyped` source, which is YAML, `42` and `true` are also text where text is wanted. */
  readonly untyped?: boolean;
  readonly tools?: ReadonlyMap<string, Tool> | undefined;
  /** The document's file. */
  readonly base?: URL | undefined;
  /** Returns the code for a need, if it is at hand. Other code gets a stand-in. */
  readonly resolve?: ((need: Need) => unknown) | undefined;
}

export class Reader extends Builder {
  protected override readonly from: Forms = FILE_FORMS;
  readonly options: ReaderOptions;
  readonly needs: Need[] = [];
  /** The paths in the settings. */
  readonly paths: string[] = [];
  /** The node types that the document uses. */
  readonly types: Set<string> = new Set();
  /** An issue for each scalar, such as `no` or `1.10`, whose meaning depends on a type that was not given. */
  readonly untypedScalars: Issue[] = [];
  /** How many parts it has read, as the limit counts them. */
  parts = 0;
  /** The migrations that apply to the document's version. */
  migrations: readonly Migration[] = [];
  /** Whether a program wrote the document without checking its schemas. It must still open, so they only get warnings. */
  hasUncheckedSchemas = false;
  /** The type of the node whose settings are being read. */
  holder: NodeTypeInfo | undefined;
  /** Counts values against the document's limit, and checks those that come as live objects. */
  readonly values: ValueEncoder = new ValueEncoder(this);
  readonly #decoding: DecodeOptions;
  /** The same code gets the same stand-in, so that conditions can be compared. */
  readonly #standIns = new Map<string, unknown>();
  #lastStandIn: Path | undefined;

  constructor(options: ReaderOptions) {
    super();
    this.options = options;
    const onPlaceholder = ({ name, option }: Secret | RuntimeOnly): void =>
      this.need(option === "secrets" ? "secret" : "attach", name);
    this.#decoding = { secrets: options.secrets, attach: options.attach, encoder: this.values, onPlaceholder };
  }

  countPart(): void {
    if (hasTooManyParts(++this.parts)) this.stop(tooManyParts());
  }

  override settings(fields: Fields, given: Mapping, output?: Mapping, skipped?: ReadonlySet<string>): Mapping {
    this.countPart();
    return super.settings(fields, given, output, skipped);
  }

  /** Reports a value of the wrong form. */
  expected(wanted: string, found: unknown, ...below: Path): undefined {
    return this.fail("invalid_value", `Expected ${wanted}, found ${this.describe(found)}`, ...below);
  }

  need(kind: Need["kind"], name: string, ...below: Path): void {
    this.countPart();
    const need = { kind, name, path: [...this.path, ...below] };
    this.needs.push(need);
    if (kind === "node_type" || kind === "component") this.#lastStandIn = need.path;
  }

  /** Notes that the document uses a node type, and reports it if the caller does not allow that. */
  useType(name: string, why = "", ...below: Path): void {
    this.types.add(name);
    if (this.options.allowTypes?.has(name) ?? true) return;
    const fix = "If you trust the file with it, add it to allowTypes";
    this.fail("limit", [`The node type ${name} is not allowed${why}`, fix, byOption("allowTypes", name)], ...below);
  }

  noteUntyped(text: string, type: string): void {
    if (this.untypedScalars.length === MAX_ISSUES) return;
    const problem = `What ${text} means here depends on the type ${type}`;
    const fix = "Write it as quoted text, true, false or a plain number";
    this.untypedScalars.push(issueOf("unknown_type", [...this.path], [problem, fix, { subject: type }]));
  }

  /** Free data, decoded. */
  data(value: unknown): unknown {
    return decodeValue(value, this, this.#decoding);
  }

  /** Free data as saving would write it. */
  storedData(value: unknown): unknown {
    return encodeValue(this.data(value), this);
  }

  /** Reads a reference or a serializer's data, and returns the code or its stand-in. */
  code(value: unknown, wanted: NonNullable<Need["wanted"]>): unknown {
    if (typeof value === "string" ? !splitReference(value) : !isStoredCode(value)) {
      return this.expected("a reference such as ./module.ts:name", value);
    }
    const isReference = typeof value === "string";
    const need: Need = {
      kind: isReference ? "reference" : "code",
      name: isReference ? value : "",
      path: [...this.path],
      wanted,
    };
    this.countPart();
    this.needs.push(need);
    const code = this.options.resolve?.(need);
    if (code !== undefined) return code;
    if (!isReference) need.stored = { $code: this.below(["$code"], () => this.storedData((value as Mapping).$code)) };
    this.#lastStandIn = need.path;
    const stored = need.stored ?? need.name;
    return cached(this.#standIns, need.name || JSON.stringify(stored), () => codeStandIn(stored));
  }

  protected override leaf(shape: LeafShape, value: unknown): unknown {
    switch (shape.kind) {
      case "text":
      case "model":
        return this.#text(shape, value);
      case "target": {
        const name = textOf(value);
        return name === undefined ? this.mismatch(shape, value) : this.target(name);
      }
      case "number":
        return this.#number(shape, value);
      case "boolean":
        return super.leaf(shape, unquotedBoolean(value));
      case "choice":
        return super.leaf(shape, choiceSpelt(value, shape.values) ?? value);
      case "data":
        return this.data(shape.expected && value instanceof UnquotedScalar ? value.boolean ?? value : value);
      case "function":
        return shape.wrapped ? this.#wrapped(value as Mapping) : this.code(value, "function");
      case "schema":
        if (isStoredCode(value)) return this.code(value, "schema");
        return this.mapping(shape, value) && this.#jsonSchema(value);
      case "tool":
        return this.#tool(value);
      case "tools":
        return Array.isArray(value) ? value.map((name, index) => this.#tool(name, index)) : this.mismatch(shape, value);
      case "encoded":
        return this.#decoded(shape, value);
    }
    const source = this.mapping(shape, value);
    if (source === undefined) return undefined;
    if (shape.kind === "component") return readComponent(this, source, shape);
    if (shape.kind === "graph") return readNestedGraph(this, source);
    return readNode(this, source, shape === NAMED_BY_KEY ? this.path.at(-1) as string : undefined);
  }

  #text(shape: Shape, value: unknown): unknown {
    const text = typeof value === "string" || this.options.untyped ? textOf(value) : undefined;
    if (text !== undefined) {
      if (shape.isPath) this.paths.push(text);
      return text;
    }
    const isTemplate = isMapping(value) && Object.values(value).every((item) => item === null);
    return this.mismatch(shape, value, isTemplate ? "Text that starts with { needs quotes" : undefined);
  }

  #number(shape: Shape, value: unknown): unknown {
    if (value instanceof UnquotedScalar && value.value === undefined) {
      return this.fail("invalid_value", value.ambiguity);
    }
    const isMarker = markerOf(value) === "$number";
    const number = value instanceof UnquotedScalar ? value.number : isMarker ? this.data(value) : unquotedNumber(value);
    return Number.isFinite(number) ? number : this.mismatch(shape, isMarker ? number : value);
  }

  #jsonSchema(value: unknown): unknown {
    const schema = this.data(typedSchema(value, this.options.untyped === true));
    if (isMapping(schema)) checkJsonSchema(schema, this, this.hasUncheckedSchemas);
    return schema;
  }

  #tool(value: unknown, ...below: Path): unknown {
    const name = textOf(value);
    if (name === undefined) return this.expected("a tool name", value, ...below);
    this.need("tool", name, ...below);
    return new ToolBinding(name, this.options.tools?.get(name));
  }

  #wrapped({ ref, ...others }: Mapping): unknown {
    for (const key in others) {
      // Files from other writers may hold a built-in condition beside ref, which takes precedence.
      if (/^(kind|key|value|min_confidence)$/.test(key)) {
        this.warn([`${key} has no effect beside ref`, "Remove it"], key);
      } else this.fail("unknown_key", [`Unknown setting ${key}`, "Only ref can stand here"], key);
    }
    return this.below(["ref"], () => this.code(ref, "function"));
  }

  #decoded(shape: ShapeOf<"encoded">, value: unknown): unknown {
    const issuesBefore = this.issues.length;
    const stored = this.visit(shape.stored, value);
    if (this.issues.length > issuesBefore) return undefined;
    // `decode` may call the code that it is given, so it waits for the real code.
    if (this.#holdsStandIn()) {
      return standInFor(new Saver(NO_TYPES).visit(shape.stored, stored), runtimeOnly(undefined));
    }
    try {
      return shape.encoding.decode(stored);
    } catch (error) {
      return this.fail("invalid_value", `The setting's decode failed: ${messageOf(error)}`);
    }
  }

  protected override placeholder(shape: Shape, value: object): unknown {
    const isAllowed = this.allowsPlaceholder(shape, "$secret" in value);
    const placeholder = this.data(value);
    return isAllowed && placeholder;
  }

  protected override mapping(shape: Shape, value: unknown): Mapping | undefined {
    const stored = super.mapping(shape, value);
    const mapping = stored && decodeKeys(stored);
    if (mapping || !stored) return mapping;
    const marker = markerOf(stored);
    return this.fail("invalid_value", ["Expected a mapping", `If ${marker} is a key, write it as $${marker}`]);
  }

  protected override record(shape: ShapeOf<"record">, value: unknown): unknown {
    // `readGraph` has put a graph's own nodes in a map, by name.
    if (!(value instanceof Map) || value !== this.nodeNames) return super.record(shape, value);
    const nodes = new Map<string, GraphNode>();
    for (const [name, given] of value) {
      const node = this.at(name, NAMED_BY_KEY, given === null ? {} : given);
      if (node instanceof GraphNode) nodes.set(name, node);
    }
    return nodes;
  }

  protected override struct(shape: ShapeOf<"struct">, value: unknown): unknown {
    if (shape.expand === undefined || value === null || isMapping(value)) return super.struct(shape, value);
    const short = value instanceof UnquotedScalar ? value.boolean ?? value.number : value;
    const full = shape.expand(short as string) ??
      shape.expand(unquotedBoolean(unquotedNumber(short)) as boolean | number);
    const entries = Object.entries(full ?? {}).map(([key, setting]) => [snakeCase(key), setting]);
    return super.struct(shape, full ? Object.fromEntries(entries) : value);
  }

  /** A scalar that fits no option is read as text. */
  protected override pick(shape: ShapeOf<"union">, value: unknown): Shape | undefined {
    const option = shape.options.find((it) => fits(it, value, FILE_FORMS)) ?? pickOption(shape, value, LOOSE_FORMS);
    if (option || textOf(value) === undefined) return option;
    return shape.options.find(({ kind }) => kind === "text" || kind === "target" || kind === "choice");
  }

  protected override isUnset(field: Field, value: unknown): boolean {
    return value === null && !field.shape.nullable && mayBeBlank(field);
  }

  /** A setting that could not be read also gets its default, so that the rest of the graph can still be checked. */
  protected override isDefault(field: Field, value: unknown): boolean {
    return value === undefined ? this.issues.length > 0 : super.isDefault(field, value);
  }

  /** Refinements of a value that holds a stand-in wait until the code is there. */
  protected override finish(shape: Shape, value: unknown): unknown {
    const mustWait = shape.refinements && this.#holdsStandIn();
    return super.finish(mustWait ? { ...shape, refinements: undefined } : shape, value);
  }

  /** Whether the value that has just been read is a stand-in, or has one inside it. */
  #holdsStandIn(): boolean {
    return this.#lastStandIn !== undefined && this.path.every((key, index) => key === this.#lastStandIn![index]);
  }

  protected override describe(value: unknown): string {
    return super.describe(value instanceof UnquotedScalar ? value.value ?? "" : value);
  }
}

/** Runs a walk with `reader`, and then reads the serializer's section, which `source` holds at `codePath`. */
export function readWith<T>(reader: Reader, source: Mapping, codePath: Path, walk: (reader: Reader) => T): Reading<T> {
  const readBy = (reader: Reader): Reading<T> => ({
    value: walk(reader),
    code: undefined,
    needs: reader.needs,
    issues: reader.issues,
    readAgain: (supplied) => readBy(new Reader({ ...reader.options, ...supplied })),
  });
  return { ...readBy(reader), code: readCodeSection(reader, source, ...codePath) };
}

/** Whether a key with nothing after it means the field's default, as it does where that is empty. */
export function mayBeBlank(field: Field): boolean {
  return !field.required && isEmpty(storedDefault(field));
}
