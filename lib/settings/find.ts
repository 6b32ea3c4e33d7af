/** The one search through live settings, for code that looks at them and converts nothing. */
import type { Path } from "../base/issues.ts";
import { cached, type Mapping } from "../base/mapping.ts";
import { Placeholder } from "../base/secrets/placeholder.ts";
import { CODE_FORMS } from "./build.ts";
import type { Field, Fields, Shape } from "./shape.ts";
import { pickOption } from "./union.ts";

/** A value of a wanted kind, and its path as a file spells it. */
export interface FoundSetting {
  readonly shape: Shape;
  readonly value: unknown;
  readonly path: Path;
}

type Kinds = readonly Shape["kind"][];

/** Finds the values of these kinds, in declared order. It does not enter nodes, graphs or components. */
export function findSettings(fields: Fields, settings: object, kinds: Kinds): FoundSetting[] {
  const found: FoundSetting[] = [];

  function inFields(fields: Fields, values: Mapping, path: Path): void {
    for (const { key, fileKey, shape } of fieldsHolding(fields, kinds)) inValue(shape, values[key], [...path, fileKey]);
  }

  function inValue(shape: Shape | undefined, value: unknown, path: Path): void {
    if (!shape || value === null || value === undefined || value instanceof Placeholder) return;
    if (kinds.includes(shape.kind)) found.push({ shape, value, path });
    else if (shape.kind === "union") inValue(pickOption(shape, value, CODE_FORMS), value, path);
    else if (shape.kind === "struct") inFields(shape.fields, value as Mapping, path);
    else if (shape.kind === "list") [value].flat().forEach((item, at) => inValue(shape.item, item, [...path, at]));
    else if (shape.kind === "record") {
      for (const [key, item] of Object.entries(value)) inValue(shape.value, item, [...path, key]);
    }
  }

  inFields(fields, settings as Mapping, []);
  return found;
}

// The few fields of each type that can hold a wanted kind. Callers keep their list of kinds in a constant.
const holders = new WeakMap<Kinds, WeakMap<Fields, readonly Field[]>>();

function fieldsHolding(fields: Fields, kinds: Kinds): readonly Field[] {
  const known = cached(holders, kinds, () => new WeakMap());
  return cached(known, fields, () => fields.list.filter(({ shape }) => mayHold(shape, kinds)));
}

function mayHold(shape: Shape, kinds: Kinds): boolean {
  if (shape.kind === "list") return mayHold(shape.item, kinds);
  if (shape.kind === "record") return mayHold(shape.value, kinds);
  if (shape.kind === "struct") return fieldsHolding(shape.fields, kinds).length > 0;
  if (shape.kind === "union") return shape.options.some((option) => mayHold(option, kinds));
  return kinds.includes(shape.kind);
}
