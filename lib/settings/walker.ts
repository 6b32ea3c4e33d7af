/**
 * The one walk that checks and converts declared settings. Building, reading and saving each extend it with what they
 * do at the leaves.
 *
 * @module
 */
import { Cursor } from "../base/cursor.ts";
import { hintFor, type Path } from "../base/issues.ts";
import { isMapping, type Mapping, mappingOf } from "../base/mapping.ts";
import { END } from "../base/types.ts";
import { type Field, type Fields, type LeafShape, type Shape, type ShapeOf, tagOf, wantedBy } from "./shape.ts";
import { fieldsBy, type Forms, pickOption } from "./union.ts";

/** The names that a target may take. */
export type NodeNames = ReadonlySet<string> | ReadonlyMap<string, unknown>;

export abstract class Walker extends Cursor {
  /** How the input's values look. */
  protected abstract readonly from: Forms;
  /** Which of a field's two keys the output uses. */
  protected abstract readonly outputKey: Forms["key"];
  /** The nodes of the graph that is being walked. Unset outside a graph, where targets are not checked. */
  nodeNames: NodeNames | undefined;
  /** Nodes in one list may also name each other. */
  #siblings: ReadonlySet<unknown> | undefined;

  /** Converts a value that is not a list, record, struct or union. */
  protected abstract leaf(shape: LeafShape, value: unknown): unknown;
  /** Converts a `secret()` or `runtimeOnly()`. */
  protected abstract placeholder(shape: Shape, value: object): unknown;
  /** Whether a converted value is the field's default, and so is left out. */
  protected abstract isDefault(field: Field, value: unknown): boolean;

  /** Whether an input value means the same as leaving the field out. */
  protected isUnset(_field: Field, _value: unknown): boolean {
    return false;
  }

  /** Gives a value that converted without issues its last checks and its final form. */
  protected finish(_shape: Shape, value: unknown): unknown {
    return value;
  }

  visit(shape: Shape, value: unknown): unknown {
    if (typeof value === "object") {
      if (value === null && shape.nullable) return null;
      if (value !== null && this.from.isPlaceholder(value)) return this.placeholder(shape, value);
    }
    const issuesBefore = this.issues.length;
    const converted = this.#convert(shape, value);
    return this.issues.length === issuesBefore ? this.finish(shape, converted) : converted;
  }

  #convert(shape: Shape, value: unknown): unknown {
    switch (shape.kind) {
      case "list":
        return this.#list(shape, value);
      case "record":
        return this.record(shape, value);
      case "struct":
        return this.struct(shape, value);
      case "union":
        return this.union(shape, value);
      default:
        return this.leaf(shape, value);
    }
  }

  /** Visits a value one key further down the path. */
  at(key: string | number, shape: Shape, value: unknown): unknown {
    this.path.push(key);
    const converted = this.visit(shape, value);
    this.path.pop();
    return converted;
  }

  #list(shape: ShapeOf<"list">, value: unknown): unknown {
    if (!Array.isArray(value)) {
      return shape.form === "one_or_many" ? this.visit(shape.item, value) : this.mismatch(shape, value);
    }
    this.checkDepth();
    const outer = this.#siblings;
    if (shape.item.kind === "node") this.#siblings = this.#namesOf(value);
    const items = [...value];
    for (let index = 0; index < items.length; index++) items[index] = this.at(index, shape.item, items[index]);
    this.#siblings = outer;
    if (shape.form === "set") return [...new Set(items)].sort();
    return shape.form === "one_or_many" && items.length === 1 ? items[0] : items;
  }

  #namesOf(nodes: readonly ({ readonly name?: unknown } | null)[]): Set<unknown> {
    const names = new Set<unknown>();
    nodes.forEach((node, index) => {
      const name = typeof node?.name === "number" ? String(node.name) : node?.name;
      if (typeof name === "string" && names.has(name)) this.duplicateNode(name, index);
      names.add(name);
    });
    return names;
  }

  duplicateNode(name: string, ...below: Path): void {
    this.fail("duplicate", [`Another node is named ${name}`, "Rename one"], ...below);
  }

  protected record(shape: ShapeOf<"record">, value: unknown): unknown {
    const mapping = this.mapping(shape, value);
    if (!mapping) return undefined;
    const given = Object.keys(mapping);
    // A choice may be typed in another letter case.
    const keys = shape.key.kind === "choice" ? given.map((key) => String(this.at(key, shape.key, key) ?? key)) : given;
    return mappingOf(keys, (name, index) => {
      const key = given[index]!;
      if (keys !== given && keys.indexOf(name) < index) {
        this.fail("duplicate", [`The key ${name} is given twice`, "Remove one"], key);
      }
      if (keys === given && shape.key.kind !== "number") this.at(key, shape.key, key);
      return this.at(key, shape.value, mapping[key]);
    });
  }

  protected struct(shape: ShapeOf<"struct">, value: unknown, output?: Mapping): unknown {
    const mapping = this.mapping(shape, value);
    return mapping && this.settings(shape.fields, mapping, output);
  }

  /** The option of a union that the value is meant for. */
  protected pick(shape: ShapeOf<"union">, value: unknown): Shape | undefined {
    return pickOption(shape, value, this.from);
  }

  protected union(shape: ShapeOf<"union">, value: unknown): unknown {
    const option = this.pick(shape, value);
    if (option) return this.visit(option, value);
    const tags = shape.options.flatMap((option) => tagOf(option) ?? []);
    if (tags.length === 0 || !isMapping(value)) return this.mismatch(shape, value);
    const key = tags[0]![this.from.key];
    const values = tags.flatMap((tag) => (tag.shape as ShapeOf<"choice">).values.map(String));
    if (value[key] === undefined) {
      return this.fail("missing_key", [`Add ${key}`, { ...hintFor("", values), subject: key }]);
    }
    const given = typeof value[key] === "string" ? value[key] : `(${this.describe(value[key])})`;
    return this.fail("invalid_value", [`Unknown ${key} ${given}`, hintFor(given, values)], key);
  }

  protected mapping(shape: Shape, value: unknown): Mapping | undefined {
    if (!isMapping(value)) return this.mismatch(shape, value);
    this.checkDepth();
    return value;
  }

  /** Converts settings into `output`, in declared order and without defaults. The caller handles the `skipped` keys. */
  settings(fields: Fields, given: Mapping, output: Mapping = {}, skipped?: ReadonlySet<string>): Mapping {
    const byName = fieldsBy(fields, this.from.key);
    let lastIndex = -1;
    let isOrdered = true;
    let required = 0;
    for (const key in given) {
      const field = byName.get(key);
      const value = given[key];
      if (field === undefined) {
        if (!skipped?.has(key)) this.fail("unknown_key", [`Unknown setting ${key}`, hintFor(key, byName)], key);
        continue;
      }
      if (value === undefined || Object.is(value, field.plainDefault) || this.isUnset(field, value)) continue;
      const converted = this.at(field.fileKey, field.shape, value);
      if (field.required) required++;
      else if (this.isDefault(field, converted)) continue;
      output[this.outputKey === "key" ? field.key : field.fileKey] = converted;
      isOrdered &&= field.index > lastIndex;
      lastIndex = field.index;
    }
    for (const { shape, [this.from.key]: key } of required < fields.required.length ? fields.required : []) {
      if (given[key] === undefined) this.fail("missing_key", [`Add ${key}: ${wantedBy(shape)}`, { subject: key }]);
    }
    return isOrdered ? output : inDeclaredOrder(output, fieldsBy(fields, this.outputKey));
  }

  /** Walks a graph's parts, whose targets must be among `names`. */
  within<T>(names: NodeNames, walk: () => T): T {
    const outer = [this.nodeNames, this.#siblings] as const;
    [this.nodeNames, this.#siblings] = [names, undefined];
    const result = walk();
    [this.nodeNames, this.#siblings] = outer;
    return result;
  }

  protected target(name: string): string {
    if (this.nodeNames && !this.nodeNames.has(name) && name !== END && !this.#siblings?.has(name)) {
      const details = /^(end|done)$/i.test(name)
        ? { subject: name, hint: `the end is spelt ${END}` }
        : hintFor(name, this.nodeNames);
      this.fail("missing_target", [`No node is named ${name}`, details]);
    }
    return name;
  }

  protected mismatch(shape: Shape, value: unknown, fix?: string): undefined {
    return this.fail("invalid_value", [`Expected ${wantedBy(shape)}, found ${this.describe(value)}`, fix]);
  }

  /** Names the type only, because the value could be a secret. */
  protected describe(value: unknown): string {
    if (value === null || value === undefined) return "nothing";
    if (Array.isArray(value)) return "a list";
    if (isMapping(value)) return "a mapping";
    if (typeof value === "object") return `an instance of ${value.constructor?.name ?? "no class"}`;
    if (typeof value === "number" && !Number.isFinite(value)) return String(value);
    if (typeof value === "bigint") return "an integer too large to hold exactly";
    return typeof value === "string" ? "text" : `a ${typeof value}`;
  }
}

/** The same settings in declared order, after any keys that are not settings. */
export function inDeclaredOrder(settings: Mapping, byName: ReadonlyMap<string, Field>): Mapping {
  const indexOf = (key: string): number => byName.get(key)?.index ?? -1;
  return mappingOf(Object.keys(settings).sort((a, b) => indexOf(a) - indexOf(b)), (key) => settings[key]);
}
