/**
 * The one walk that checks and converts declared settings. Building, saving, reading and linking each extend it
 * with what they do at the leaves.
 *
 * @module
 */
import type { z } from "zod";
import { Cursor } from "../base/cursor.ts";
import { hintFor, messageOf, type Path } from "../base/issues.ts";
import { isMapping, type Mapping, mappingOf } from "../base/mapping.ts";
import { END } from "../base/types.ts";
import { type Field, type Fields, isWiring, type Shape, type ShapeOf, tagOf, takesText, wantedBy } from "./shape.ts";
import { type Forms, pickOption } from "./union.ts";

/** Settings are camelCase values in code, and snake_case plain data in files. */
export type Space = "code" | "file";

/** The names that a target may take. */
export type Scope = ReadonlySet<string> | ReadonlyMap<string, unknown>;

export type LeafShape = Exclude<Shape, { kind: "list" | "record" | "struct" | "union" }>;

const LEFT_OUT = Symbol("left out");

export abstract class Walker extends Cursor {
  /** How the values that it is given look. */
  protected abstract readonly from: Forms;
  protected abstract readonly to: Space;
  /** Where targets must point. Unset outside a graph. */
  protected scope: Scope | undefined;
  /** Whether a list or mapping in which nothing changed is given back itself. Most of a saved file is so. */
  protected readonly reuses: boolean = false;
  readonly #passed = new Map<Shape, number>();
  #siblings: ReadonlySet<unknown> | undefined;

  /** Converts a value that is not a container. */
  protected abstract leaf(shape: LeafShape, value: unknown): unknown;
  /** Converts a `secret()` or `runtimeOnly()`. Gives `undefined` for any other object. */
  protected abstract placeholder(shape: Shape, value: object): unknown;

  /** Whether a converted value is the field's default, and so is left out. */
  protected abstract isDefault(field: Field, value: unknown): boolean;
  /** Gives a converted container or leaf its last checks and its final form. */
  protected abstract finish(shape: Shape, value: unknown): unknown;

  visit(shape: Shape, value: unknown): unknown {
    if (typeof value === "object") {
      if (value === null && shape.nullable) return null;
      const placeholder = value === null || Array.isArray(value) ? undefined : this.placeholder(shape, value);
      if (placeholder !== undefined) return placeholder;
    }
    const known = this.issues.length;
    const converted = this.#convert(shape, value);
    return this.issues.length === known ? this.finish(shape, converted) : converted;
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

  at(key: string | number, shape: Shape, value: unknown): unknown {
    if (
      typeof value === "string"
        ? shape.asIs === "string" || this.#isKnownTarget(shape, value)
        : typeof value === "boolean" && shape.asIs === "boolean"
    ) {
      return value;
    }
    this.path.push(key);
    const converted = this.visit(shape, value);
    this.path.pop();
    return converted;
  }

  #isKnownTarget(shape: Shape, name: string): boolean {
    const target = shape.kind === "list" && shape.form === "one_or_many" ? shape.item : shape;
    return target.kind === "target" && target.refinements === undefined && (this.scope?.has(name) ?? true);
  }

  #list(shape: ShapeOf<"list">, value: unknown): unknown {
    if (!Array.isArray(value)) {
      return shape.form === "one_or_many" ? this.visit(shape.item, value) : this.mismatch(shape, value);
    }
    this.checkDepth();
    const outer = this.#siblings;
    if (shape.item.kind === "node") this.#siblings = this.#namesOf(value);
    let items: unknown[] = this.reuses ? value : [...value];
    for (let index = 0; index < value.length; index++) {
      const item = this.at(index, shape.item, value[index]);
      if (item === value[index]) continue;
      if (items === value) items = [...value];
      items[index] = item;
    }
    this.#siblings = outer;
    if (shape.form === "set") return items.length > 1 ? [...new Set(items)].sort() : items;
    return shape.form === "one_or_many" && items.length === 1 ? items[0] : items;
  }

  #namesOf(nodes: readonly ({ readonly name?: unknown } | null)[]): Set<unknown> {
    const names = new Set<unknown>();
    nodes.forEach((node, index) => {
      const name = typeof node?.name === "number" ? String(node.name) : node?.name;
      if (typeof name === "string" && names.has(name)) {
        this.fail("duplicate", [`Another node is named ${name}`, "Rename one"], index);
      }
      names.add(name);
    });
    return names;
  }

  protected record(shape: ShapeOf<"record">, value: unknown): unknown {
    const mapping = this.mapping(shape, value);
    if (mapping === undefined) return undefined;
    const keys = Object.keys(mapping);
    let changed = !this.reuses;
    const values = keys.map((key) => {
      if (shape.key.kind !== "number") this.at(key, shape.key, key);
      const item = mapping[key];
      const converted = this.at(key, shape.value, item);
      changed ||= converted !== item;
      return converted;
    });
    return changed ? this.assemble(shape, keys, values) : mapping;
  }

  protected assemble(_shape: ShapeOf<"record">, keys: readonly string[], values: readonly unknown[]): unknown {
    return mappingOf(keys, (_, index) => values[index]);
  }

  protected struct(shape: ShapeOf<"struct">, value: unknown): unknown {
    const mapping = this.mapping(shape, value);
    return mapping && this.settings(shape.fields, mapping, this.reuses ? undefined : {});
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
    const key = this.from.space === "file" ? tags[0]!.fileKey : tags[0]!.key;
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

  /**
   * Converts each setting of `given` into `into`, in declared order and without the defaults.
   * The `skipped` keys are the caller's to handle. Without `into`, `given` is copied only if it must change.
   */
  settings(fields: Fields, given: Mapping, into?: Mapping, skipped?: ReadonlySet<string>): Mapping {
    const byName = this.from.space === "file" ? fields.byFileKey : fields.byKey;
    const toFile = this.to === "file";
    let last = -1;
    let ordered = true;
    let required = 0;
    for (const key in given) {
      const field = byName.get(key);
      const value = given[key];
      if (field === undefined) {
        if (!skipped?.has(key)) this.fail("unknown_key", [`Unknown setting ${key}`, hintFor(key, byName)], key);
        continue;
      }
      const converted = this.#setting(field, value);
      if (converted !== value) into ??= entriesBefore(key, given);
      if (converted === LEFT_OUT) continue;
      if (into !== undefined) into[toFile ? field.fileKey : field.key] = converted;
      if (field.required) required++;
      ordered &&= field.index > last;
      last = field.index;
    }
    into ??= given;
    if (required < fields.required.length) this.#reportMissing(fields, given);
    return ordered ? into : reorder(into, toFile ? fields.byFileKey : fields.byKey);
  }

  #setting(field: Field, value: unknown): unknown {
    if (value === undefined || Object.is(value, field.plainDefault) || this.isUnset(field, value)) return LEFT_OUT;
    const converted = this.at(field.fileKey, field.shape, value);
    const mayBeDefault = !field.required && (converted !== value || field.plainDefault === undefined);
    return mayBeDefault && this.isDefault(field, converted) ? LEFT_OUT : converted;
  }

  /** Whether a given value stands for leaving the field out. */
  protected abstract isUnset(field: Field, value: unknown): boolean;

  #reportMissing(fields: Fields, given: Mapping): void {
    for (const field of fields.required) {
      const key = this.from.space === "file" ? field.fileKey : field.key;
      if (given[key] === undefined) {
        this.fail("missing_key", [`Add ${key}: ${wantedBy(field.shape)}`, { subject: key }]);
      }
    }
  }

  /** Walks a graph's parts with its node names as the scope for targets. */
  within<T>(scope: Scope, walk: () => T): T {
    const [outerScope, outerSiblings] = [this.scope, this.#siblings];
    [this.scope, this.#siblings] = [scope, undefined];
    const result = walk();
    [this.scope, this.#siblings] = [outerScope, outerSiblings];
    return result;
  }

  protected target(name: string): string {
    if (this.scope && !this.scope.has(name) && name !== END && !this.#siblings?.has(name)) {
      const details = /^(end|done)$/i.test(name)
        ? { subject: name, hint: `the end is spelt ${END}` }
        : hintFor(name, this.scope);
      this.fail("missing_target", [`No node is named ${name}`, details]);
    }
    return name;
  }

  /** Runs zod's checks, and gives the value as they leave it. */
  protected check(schema: z.ZodType | undefined, value: unknown): unknown {
    if (schema === undefined) return value;
    try {
      const result = schema.safeParse(value);
      if (result.success) return result.data;
      for (const issue of result.error.issues) this.fail("invalid_value", issue.message, ...issue.path as Path);
    } catch (error) {
      this.fail("invalid_value", `The setting's check threw: ${messageOf(error)}`);
    }
    return value;
  }

  /** Runs the checks that hold in both spaces. A lone item was checked as an item. */
  protected checked(shape: Shape, value: unknown): unknown {
    if (shape.checks === undefined || (shape.kind === "list" && !Array.isArray(value))) return value;
    if (typeof value !== "number") return this.check(shape.checks, value);
    // A file tends to repeat the same few numbers.
    if (Object.is(this.#passed.get(shape), value)) return value;
    const known = this.issues.length;
    const checked = this.check(shape.checks, value);
    if (this.issues.length === known && checked === value) this.#passed.set(shape, value);
    return checked;
  }

  /** Whether a placeholder may stand for this setting. Reports it if not. */
  protected allowPlaceholder(shape: Shape, isSecret: boolean): true | undefined {
    if (isWiring(shape)) {
      return this.fail("invalid_value", "This setting shapes the graph, so it must be given in full");
    }
    if (!isSecret || takesText(shape)) return true;
    return this.fail("invalid_value", [`Expected ${wantedBy(shape)}, but a secret is text`, "Use runtimeOnly()"]);
  }

  role(shape: ShapeOf<"component">, role: string | undefined): void {
    if (shape.role === undefined || shape.role === role) return;
    this.fail("invalid_value", `Expected a component defined with role: "${shape.role}"`);
  }

  protected choice(shape: ShapeOf<"choice">, value: unknown): unknown {
    if (shape.values.includes(value)) return value;
    if (typeof value !== "string") return this.mismatch(shape, value);
    return this.fail("invalid_value", [`Unknown value ${value}`, hintFor(value, shape.values.map(String))]);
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

function entriesBefore(key: string, mapping: Mapping): Mapping {
  const keys = Object.keys(mapping);
  return mappingOf(keys.slice(0, keys.indexOf(key)), (earlier) => mapping[earlier]);
}

/** The same settings in declared order, after any keys that are not settings. */
export function reorder(settings: Mapping, byName: ReadonlyMap<string, Field>): Mapping {
  const place = (key: string): number => byName.get(key)?.index ?? -1;
  return mappingOf(Object.keys(settings).sort((a, b) => place(a) - place(b)), (key) => settings[key]);
}
