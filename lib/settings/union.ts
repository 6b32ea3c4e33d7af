/** Chooses the option of a union that a value is meant for, without converting the value. */
import { isMapping, type Mapping } from "../base/mapping.ts";
import { type Shape, type ShapeOf, tagOf } from "./shape.ts";
import type { LeafShape, Space } from "./walker.ts";

/** How values look in one space. */
export interface Forms {
  readonly space: Space;
  /** Whether the value has the outward form of this leaf. */
  fitsLeaf(shape: LeafShape, value: unknown): boolean;
  isPlaceholder(value: unknown): boolean;
}

/** The first option that fits in full, or else the one whose mistakes are most worth reporting. */
export function pickOption(shape: ShapeOf<"union">, value: unknown, forms: Forms): Shape | undefined {
  for (const option of shape.options) if (fits(option, value, forms)) return option;
  return shape.options.find((option) => resembles(option, value, forms));
}

export function fits(shape: Shape, value: unknown, forms: Forms): boolean {
  if (value === null) return shape.nullable;
  if (forms.isPlaceholder(value)) return true;
  switch (shape.kind) {
    case "list":
      return Array.isArray(value) && value.every((item) => fits(shape.item, item, forms));
    case "record":
      return isMapping(value) && Object.values(value).every((item) => fits(shape.value, item, forms));
    case "struct":
      return isMapping(value) && fitsStruct(shape, value, forms);
    case "union":
      return shape.options.some((option) => fits(option, value, forms));
    case "choice":
      return shape.values.includes(value);
    case "text":
    case "number":
    case "boolean":
      return forms.fitsLeaf(shape, value) &&
        (typeof value === "object" || (shape.checks?.safeParse(value).success ?? true));
    default:
      return forms.fitsLeaf(shape, value);
  }
}

function fitsStruct({ fields }: ShapeOf<"struct">, value: Mapping, forms: Forms): boolean {
  const byName = forms.space === "file" ? fields.byFileKey : fields.byKey;
  let required = 0;
  for (const key in value) {
    const field = byName.get(key);
    if (!field || (value[key] !== undefined && !fits(field.shape, value[key], forms))) return false;
    if (field.required) required++;
  }
  return required === fields.required.length;
}

function resembles(shape: Shape, value: unknown, forms: Forms): boolean {
  switch (shape.kind) {
    case "list":
      return Array.isArray(value);
    case "record":
    case "struct": {
      const tag = tagOf(shape);
      return isMapping(value) &&
        (!tag || fits(tag.shape, value[forms.space === "file" ? tag.fileKey : tag.key], forms));
    }
    case "union":
      return shape.options.some((option) => resembles(option, value, forms));
    case "choice":
      return typeof value === "string" && shape.values.some((choice) => typeof choice === "string");
    default:
      return forms.fitsLeaf(shape, value);
  }
}
