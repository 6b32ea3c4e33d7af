/** Checks settings given in code, and gives them their one frozen form. */
import { type Path, throwIfAny } from "../base/issues.ts";
import { isMapping, type Mapping, sameData } from "../base/mapping.ts";
import { Placeholder, RuntimeOnly, Secret } from "../base/secrets/placeholder.ts";
import type { Field, Fields, Shape, ShapeOf } from "./shape.ts";
import { isTool, type NamedTool, ToolBinding } from "./tool.ts";
import type { Forms } from "./union.ts";
import { type LeafShape, type Space, Walker } from "./walker.ts";

/** Nodes, graphs and components carry this key, so that this file need not import the classes that use it. */
export const KIND: unique symbol = Symbol("graphkeep.kind");

function kindOf(value: unknown): unknown {
  return (value as { [KIND]?: string } | undefined)?.[KIND];
}

/** Whether a schema is plain JSON Schema. Zod marks the ones it generates with a hidden `~standard`. */
export function isJsonSchema(value: unknown): value is Mapping {
  return isMapping(value) && !Object.prototype.propertyIsEnumerable.call(value, "~standard");
}

export const CODE_FORMS: Forms = {
  space: "code",
  isPlaceholder: (value) => value instanceof Placeholder,
  fitsLeaf(shape, value) {
    switch (shape.kind) {
      case "text":
      case "target":
        return typeof value === "string";
      case "number":
        return Number.isFinite(value);
      case "boolean":
        return typeof value === "boolean";
      case "choice":
        return shape.values.includes(value);
      case "function":
        return typeof value === "function";
      case "model":
        return typeof value === "string" || (typeof value === "object" && value !== null);
      case "schema":
        return isJsonSchema(value) || "~standard" in Object(value);
      case "tool":
        return typeof value === "string" || value instanceof ToolBinding || isTool(value);
      case "tools":
        return Array.isArray(value) || (isMapping(value) && !isTool(value));
      case "node":
      case "graph":
      case "component":
        return kindOf(value) === shape.kind;
      case "data":
        return shape.refinements?.safeParse(value).success ?? true;
      case "encoded":
        return value !== null && value !== undefined;
    }
  },
};

const builtDefaults = new WeakMap<Fields, Mapping>();

export function defaultOf(field: Field): unknown {
  const declared = field.declaredDefault;
  if (declared === null || declared === undefined) return declared;
  if (typeof declared !== "object" && field.shape.kind !== "struct") return declared;
  return field.memo.built ??= build([field.fileKey], (builder) => builder.visit(field.shape, declared));
}

/** Every setting: those given, and the defaults of the rest. */
export function withDefaults(fields: Fields, given: Mapping): Mapping {
  let defaults = builtDefaults.get(fields);
  if (defaults === undefined) {
    const present = fields.list.filter((field) => field.required || field.declaredDefault !== undefined);
    defaults = Object.fromEntries(present.map((field) => [field.key, defaultOf(field)]));
    builtDefaults.set(fields, defaults);
  }
  return Object.assign({ ...defaults }, given);
}

/** Ends in live settings. Filling placeholders and linking a document are this walk with other leaves. */
export class Builder extends Walker {
  protected readonly from: Forms = CODE_FORMS;
  protected readonly to: Space = "code";

  /** The settings that differ from their defaults, frozen. */
  given(fields: Fields, options: unknown): Mapping {
    if (isMapping(options)) return Object.freeze(this.settings(fields, options, {}));
    this.fail("invalid_value", `Expected settings, found ${this.describe(options)}`);
    return {};
  }

  protected leaf(shape: LeafShape, value: unknown): unknown {
    if (shape.kind === "choice") return this.choice(shape, value);
    if (shape.kind === "data") return value;
    if (!CODE_FORMS.fitsLeaf(shape, value)) return this.mismatch(shape, value);
    if (shape.kind === "tool") return this.#tool(value);
    if (shape.kind === "tools") return this.#tools(value as Mapping | unknown[]);
    if (shape.kind === "component") this.role(shape, (value as { type: { role: string | undefined } }).type.role);
    return value;
  }

  #tools(tools: Mapping | unknown[]): unknown {
    if (Array.isArray(tools)) return tools.map((tool) => this.#tool(tool));
    return Object.entries(tools).map(([name, tool]) =>
      isTool(tool) ? new ToolBinding(name, tool) : this.fail("invalid_value", "Expected a tool or a function", name)
    );
  }

  #tool(tool: unknown): unknown {
    if (tool instanceof ToolBinding) return tool;
    if (typeof tool === "string") return new ToolBinding(tool);
    if (isTool(tool) && (tool as NamedTool).name) return new ToolBinding((tool as NamedTool).name, tool);
    return this.fail("invalid_value", [
      "Expected a tool with a name",
      "Pass tools as { name: tool }, or list their names",
    ]);
  }

  protected override struct(shape: ShapeOf<"struct">, value: unknown): unknown {
    const expanded = typeof value === "object" ? undefined : shape.expand?.(value as boolean | number | string);
    const given = super.struct(shape, expanded ?? value) as Mapping | undefined;
    return given && withDefaults(shape.fields, given);
  }

  protected placeholder(shape: Shape, value: object): unknown {
    if (!(value instanceof Placeholder)) return undefined;
    this.allowPlaceholder(shape, value instanceof Secret);
    if (value instanceof Secret || value.name !== "") return value;
    return new RuntimeOnly(this.path.slice(this.path[0] === "nodes" ? 1 : 0).join("."), value.reveal());
  }

  protected isDefault(field: Field, value: unknown): boolean {
    return sameData(value, defaultOf(field));
  }

  protected isUnset(): boolean {
    return false;
  }

  protected finish(shape: Shape, value: unknown): unknown {
    const refined = this.check(shape.refinements, this.checked(shape, value));
    const container = shape.kind === "list" || shape.kind === "record" || shape.kind === "struct" ||
      shape.kind === "tools";
    return container && !(refined instanceof Map) ? Object.freeze(refined) : refined;
  }
}

/** Runs one build, and throws all that it found wrong. */
export function build<T>(path: Path, walk: (builder: Builder) => T): T {
  const builder = new Builder(path);
  const built = walk(builder);
  throwIfAny(builder.issues);
  return built;
}
