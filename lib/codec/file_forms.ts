import { isMapping } from "../base/mapping.ts";
import { fits, type Forms } from "../settings/union.ts";
import { Bare } from "./bare.ts";
import { isPlaceholderMarker, markerOf } from "./markers.ts";

function marker(value: unknown): string | undefined {
  return isMapping(value) ? markerOf(value) : undefined;
}

/** Whether a stored value is a reference, or a serializer's data. */
export function isStoredCode(value: unknown): boolean {
  return typeof value === "string" || marker(value) === "$code";
}

/** How values look in files. */
export const FILE_FORMS: Forms = {
  space: "file",
  isPlaceholder: (value) => typeof value === "object" && value !== null && isPlaceholderMarker(value),
  fitsLeaf(shape, value) {
    const bare = value instanceof Bare ? value : undefined;
    switch (shape.kind) {
      case "text":
      case "target":
      case "model":
      case "tool":
        return typeof (bare ? bare.value : value) === "string";
      case "number":
        return typeof (bare ? bare.number : value) === "number" || marker(value) === "$number";
      case "boolean":
        return typeof (bare ? bare.boolean : value) === "boolean";
      case "choice":
        return shape.values.includes(value);
      case "function":
        return shape.wrapped ? isMapping(value) && "ref" in value : isStoredCode(value);
      case "schema":
        return typeof value === "string" || isMapping(value);
      case "tools":
        return Array.isArray(value);
      case "node":
        return isMapping(value) && "name" in value;
      case "graph":
        return isMapping(value);
      case "component":
        return isMapping(value) && "component" in value;
      case "data":
        return true;
      case "encoded":
        return fits(shape.stored, value, FILE_FORMS);
    }
  },
};
