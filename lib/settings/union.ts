/** Chooses the option of a union that a value is meant for, without converting the value. */
import { isMapping, type Mapping } from "../base/mapping.ts";
import { type Field, type Fields, type LeafShape, type Shape, type ShapeOf, tagOf } from "./shape.ts";

/** How values look, in code or in files. Files hold plain data under snake_case keys. */
export interface Forms {
  /** Which of a field's two keys names it. */
  readonly key: "key" | "fileKey";
  /** For each kind of leaf, whether a value has its outward form. */
  readonly leaves: { readonly [Kind in LeafShape["kind"]]: (value: unknown, shape: ShapeOf<Kind>) => boolean };
  isPlaceholder(value: object): boolean;
}

export function fitsLeaf(shape: LeafShape, value: unknown, forms: Forms): boolean {
  const leaves = forms.leaves as Record<string, (value: unknown, shape: never) => boolean>;
  return leaves[shape.kind]!(value, shape as never);
}

export function fieldsBy(fields: Fields, key: Forms["key"]): ReadonlyMap<string, Field> {
  return key === "key" ? fields.byKey : fields.byFileKey;
}

/** The first option that fits in full, or else the first that it resembles, so that its mistakes are reported. */
export function pickOption(shape: ShapeOf<"union">, value: unknown, forms: Forms): Shape | undefined {
  const { options } = shape;
  return options.find((it) => fits(it, value, forms)) ?? options.find((it) => resembles(it, value, forms));
}

export function fits(shape: Shape, value: unknown, forms: Forms): boolean {
  if (value === null) return shape.nullable;
  if (typeof value === "object" && forms.isPlaceholder(value)) return true;
  switch (shape.kind) {
    case "list":
      return Array.isArray(value) && value.every((item) => fits(shape.item, item, forms));
    case "record":
      return isMapping(value) && Object.values(value).every((item) => fits(shape.value, item, forms));
    case "struct":
      return isMapping(value) && fitsStruct(shape, value, forms);
    case "union":
      return shape.options.some((option) => fits(option, value, forms));
    default: {
      // Ranges and lengths can tell options apart, but only for a plain scalar.
      const checks = typeof value !== "object" && shape.kind !== "encoded" ? shape.checks : undefined;
      return fitsLeaf(shape, value, forms) && (checks?.safeParse(value).success ?? true);
    }
  }
}

function fitsStruct({ fields }: ShapeOf<"struct">, value: Mapping, forms: Forms): boolean {
  const byName = fieldsBy(fields, forms.key);
  let required = 0;
  for (const key in value) {
    const field = byName.get(key);
    if (!field || (value[key] !== undefined && !fits(field.shape, value[key], forms))) return false;
    if (field.required) required++;
  }
  return required === fields.required.length;
}

/** Whether the value is of the right outer type, and has the right tag if the shape has one. */
function resembles(shape: Shape, value: unknown, forms: Forms): boolean {
  switch (shape.kind) {
    case "list":
      return Array.isArray(value);
    case "record":
    case "struct": {
      const tag = tagOf(shape);
      return isMapping(value) && (!tag || fits(tag.shape, value[tag[forms.key]], forms));
    }
    case "union":
      return shape.options.some((option) => resembles(option, value, forms));
    case "choice":
      return typeof value === "string" && shape.values.some((choice) => typeof choice === "string");
    default:
      return fitsLeaf(shape, value, forms);
  }
}
