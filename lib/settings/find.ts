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
export function findSettings(
  fields: Fields,
  settings: object,
  kinds: Kinds,
  { withPlaceholders = false } = {},
): FoundSetting[] {
  const found: FoundSetting[] = [];
  const path: (string | number)[] = [];
  const visit = (key: string | number, declared: Shape, value: unknown): void => {
    if (value === null || value === undefined) return;
    if (value instanceof Placeholder) {
      if (withPlaceholders && mayHold(declared, kinds)) found.push({ shape: declared, value, path: [...path, key] });
      return;
    }
    let shape: Shape | undefined = declared;
    while (shape?.kind === "union") shape = pickOption(shape, value, CODE_FORMS);
    path.push(key);
    if (shape && kinds.includes(shape.kind)) found.push({ shape, value, path: [...path] });
    else if (shape?.kind === "struct") visitFields(shape.fields, value as Mapping);
    else if (shape?.kind === "list") [value].flat().forEach((item, index) => visit(index, shape.item, item));
    else if (shape?.kind === "record") { for (const name in value) visit(name, shape.value, (value as Mapping)[name]); }
    path.pop();
  };
  const visitFields = (fields: Fields, values: Mapping): void => {
    for (const { key, fileKey, shape } of fieldsHolding(fields, kinds)) visit(fileKey, shape, values[key]);
  };
  visitFields(fields, settings as Mapping);
  return found;
}

/** Whether any of these settings can hold a value of these kinds. */
export function hasSetting(fields: Fields, kinds: Kinds): boolean {
  return fieldsHolding(fields, kinds).length > 0;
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
