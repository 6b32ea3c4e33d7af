/** Turns settings that have been read into their values in code. */
import { messageOf, type Path } from "../base/issues.ts";
import type { Mapping } from "../base/mapping.ts";
import type { PlaceholderOptions } from "../base/secrets/placeholder.ts";
import { SettingsMaker } from "../settings/build.ts";
import type { Fields, Shape, ShapeOf } from "../settings/shape.ts";
import { ToolBinding } from "../settings/tool.ts";
import { pickOption } from "../settings/union.ts";
import type { LeafShape, Space } from "../settings/walker.ts";
import { NODE_KEYS } from "./catalog.ts";
import { FILE_FORMS, isStoredCode } from "./file_forms.ts";
import { isPlaceholderMarker, unescaped } from "./markers.ts";
import { decodeValue } from "./value_decoder.ts";

export abstract class Unpacker extends SettingsMaker {
  protected readonly from: Space = "file";
  readonly #placeholders: PlaceholderOptions;

  constructor(placeholders: PlaceholderOptions, path?: Path) {
    super(path);
    this.#placeholders = placeholders;
  }

  /** The function or schema for a reference, or for a `{ $code }`. */
  protected abstract live(stored: unknown): unknown;
  protected abstract tool(name: string): ToolBinding;
  /** A node, a graph or a component. */
  protected abstract nested(shape: LeafShape, document: Mapping): unknown;

  protected leaf(shape: LeafShape, value: unknown): unknown {
    switch (shape.kind) {
      case "function":
        return this.live(shape.wrapped ? (value as Mapping).ref : value);
      case "schema":
        return isStoredCode(value) ? this.live(value) : decodeValue(value, this, this.#placeholders);
      case "tool":
        return this.tool(value as string);
      case "tools":
        return (value as string[]).map((name) => this.tool(name));
      case "node":
      case "graph":
      case "component":
        return this.nested(shape, value as Mapping);
      case "encoded":
        return this.#decoded(shape, value);
      default:
        return typeof value === "object" ? decodeValue(value, this, this.#placeholders) : value;
    }
  }

  #decoded(shape: ShapeOf<"encoded">, value: unknown): unknown {
    const stored = this.visit(shape.stored, value);
    try {
      return shape.encoding.decode(stored);
    } catch (error) {
      return this.fail("invalid_value", `The setting's decode failed: ${messageOf(error)}`);
    }
  }

  protected placeholder(_shape: Shape, value: object): unknown {
    return isPlaceholderMarker(value) ? decodeValue(value, this, this.#placeholders) : undefined;
  }

  protected override mapping(shape: Shape, value: unknown): Mapping {
    return shape.kind === "record" ? unescaped(value as Mapping) : value as Mapping;
  }

  /** Reading left the defaults out. */
  protected override isDefault(): boolean {
    return false;
  }

  protected pick(shape: ShapeOf<"union">, value: unknown): Shape | undefined {
    return pickOption(shape, value, FILE_FORMS);
  }

  protected override finish(shape: Shape, value: unknown): unknown {
    return super.finish(shape, shape.kind === "data" || shape.kind === "encoded" ? this.checked(shape, value) : value);
  }
}

class Previewer extends Unpacker {
  preview(fields: Fields, document: Mapping): Mapping {
    return this.settings(fields, document, {}, NODE_KEYS);
  }

  protected live(stored: unknown): unknown {
    return stored;
  }

  protected tool(name: string): ToolBinding {
    return new ToolBinding(name);
  }

  protected nested(_shape: LeafShape, document: Mapping): unknown {
    return document;
  }
}

/**
 * A node's settings for its type's `check`, with code and nested documents still as the file has them.
 * Gives `undefined` if a value is wrong in a way that linking will report.
 */
export function previewSettings(fields: Fields, document: Mapping): Mapping | undefined {
  const previewer = new Previewer({});
  const settings = previewer.preview(fields, document);
  return previewer.issues.length === 0 ? settings : undefined;
}
