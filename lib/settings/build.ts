/** Checks settings that are given in code, and normalizes and freezes them. */
import type { z } from "zod";
import { hintFor, messageOf, type Path, throwIfAny } from "../base/issues.ts";
import { cached, isDeepEqual, isMapping, type Mapping } from "../base/mapping.ts";
import { Placeholder, RuntimeOnly, Secret } from "../base/secrets/placeholder.ts";
import { checkJsonSchema } from "./schema_keywords.ts";
import {
  type Field,
  type Fields,
  isWiring,
  type LeafShape,
  type Shape,
  type ShapeOf,
  takesText,
  wantedBy,
} from "./shape.ts";
import { isTool, type NamedTool, ToolBinding } from "./tool.ts";
import { fitsLeaf, type Forms } from "./union.ts";
import { Walker } from "./walker.ts";

/** Nodes, graphs and components carry this key, so that this file can tell them apart without importing them. */
export const KIND: unique symbol = Symbol("graphkeep.kind");

/** Whether a schema is plain JSON Schema. Zod marks the ones it generates with a hidden `~standard`. */
export function isJsonSchema(value: unknown): value is Mapping {
  return isMapping(value) && !Object.prototype.propertyIsEnumerable.call(value, "~standard");
}

const isText = (value: unknown): boolean => typeof value === "string";
const hasKind = (value: unknown, { kind }: Shape): boolean => (value as { [KIND]?: string })?.[KIND] === kind;

/** How values look in code. */
export const CODE_FORMS: Forms = {
  key: "key",
  isPlaceholder: (value) => value instanceof Placeholder,
  leaves: {
    text: isText,
    target: isText,
    number: Number.isFinite,
    boolean: (value) => typeof value === "boolean",
    choice: (value, { values }) => values.includes(value),
    function: (value) => typeof value === "function",
    model: (value) => isText(value) || (typeof value === "object" && value !== null),
    schema: (value) => isJsonSchema(value) || "~standard" in Object(value),
    tool: (value) => isText(value) || value instanceof ToolBinding || isTool(value),
    tools: (value) => Array.isArray(value) || (isMapping(value) && !isTool(value)),
    node: hasKind,
    graph: hasKind,
    component: hasKind,
    data: (value, { refinements }) => refinements?.safeParse(value).success ?? true,
    encoded: (value) => value !== null && value !== undefined,
  },
};

const builtDefaults = new WeakMap<Fields, Mapping>();

/** A field's default in its live form. */
export function defaultOf(field: Field): unknown {
  const declared = field.declaredDefault;
  if (declared === null || declared === undefined) return declared;
  if (typeof declared !== "object" && field.shape.kind !== "struct") return declared;
  return field.memo.built ??= build([field.fileKey], (builder) => builder.visit(field.shape, declared));
}

/** It has the required keys too, so that all objects with these fields list their keys in one order. */
function defaultsOf({ list }: Fields): Mapping {
  const present = list.filter((field) => field.required || field.declaredDefault !== undefined);
  return Object.fromEntries(present.map((field) => [field.key, defaultOf(field)]));
}

/** Every setting: those given, and the defaults of the rest. */
export function withDefaults(fields: Fields, given: Mapping): Mapping {
  return Object.assign({ ...cached(builtDefaults, fields, defaultsOf) }, given);
}

/** Converts settings to their live form. `Filler` and `Reader` are this walk with other leaves. */
export class Builder extends Walker {
  protected readonly from: Forms = CODE_FORMS;
  protected readonly outputKey = "key";

  /** The settings that differ from their defaults, frozen. */
  given(fields: Fields, options: unknown): Mapping {
    if (isMapping(options)) return Object.freeze(this.settings(fields, options));
    this.fail("invalid_value", `Expected settings, found ${this.describe(options)}`);
    return {};
  }

  protected leaf(shape: LeafShape, value: unknown): unknown {
    if (shape.kind === "choice" && typeof value === "string" && !shape.values.includes(value)) {
      return this.fail("invalid_value", [`Unknown value ${value}`, hintFor(value, shape.values.map(String))]);
    }
    if (shape.kind === "data") return value;
    if (!fitsLeaf(shape, value, CODE_FORMS)) return this.mismatch(shape, value);
    if (shape.kind === "schema" && isJsonSchema(value)) checkJsonSchema(value, this);
    if (shape.kind === "tool") return this.#tool(value);
    if (shape.kind === "tools") return this.#tools(value as Mapping | unknown[]);
    if (shape.kind === "component") this.checkRole(shape, (value as { type: { role?: string } }).type.role);
    return value;
  }

  checkRole({ role: wanted }: ShapeOf<"component">, role: string | undefined): void {
    if (wanted === undefined || wanted === role) return;
    this.fail("invalid_value", `Expected a component defined with role: "${wanted}"`);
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
    const fix = "Pass tools as { name: tool }, or list their names";
    return this.fail("invalid_value", ["Expected a tool with a name", fix]);
  }

  protected override struct(shape: ShapeOf<"struct">, value: unknown): unknown {
    const expanded = typeof value === "object" ? undefined : shape.expand?.(value as boolean | number | string);
    return super.struct(shape, expanded ?? value, { ...cached(builtDefaults, shape.fields, defaultsOf) });
  }

  protected placeholder(shape: Shape, value: object): unknown {
    this.allowsPlaceholder(shape, value instanceof Secret);
    if (!(value instanceof RuntimeOnly) || value.name !== "") return value;
    return new RuntimeOnly(this.path.slice(this.path[0] === "nodes" ? 1 : 0).join("."), value.reveal());
  }

  /** Whether a placeholder may stand for this setting. Reports it if not. */
  protected allowsPlaceholder(shape: Shape, isSecret: boolean): true | undefined {
    if (isWiring(shape)) {
      return this.fail("invalid_value", "This setting shapes the graph, so it must be given in full");
    }
    if (!isSecret || takesText(shape)) return true;
    return this.fail("invalid_value", [`Expected ${wantedBy(shape)}, but a secret is text`, "Use runtimeOnly()"]);
  }

  protected isDefault(field: Field, value: unknown): boolean {
    return isDeepEqual(value, defaultOf(field));
  }

  protected override finish(shape: Shape, value: unknown): unknown {
    const { kind, checks, refinements } = shape;
    // A list's checks do not apply to a lone item that stands for the list.
    if (checks && (kind !== "list" || Array.isArray(value))) value = this.#check(checks, value);
    if (refinements) value = this.#check(refinements, value);
    return kind === "list" || kind === "record" || kind === "struct" || kind === "tools" ? Object.freeze(value) : value;
  }

  /** Runs zod's checks, and returns the value as they leave it. */
  #check(schema: z.ZodType, value: unknown): unknown {
    try {
      const result = schema.safeParse(value);
      if (result.success) return result.data;
      for (const issue of result.error.issues) this.fail("invalid_value", issue.message, ...issue.path as Path);
    } catch (error) {
      this.fail("invalid_value", `The setting's check threw: ${messageOf(error)}`);
    }
    return value;
  }
}

/** Runs one build, and throws all that it found wrong. */
export function build<T>(path: Path, walk: (builder: Builder) => T): T {
  const builder = new Builder(path);
  const built = walk(builder);
  throwIfAny(builder.issues);
  return built;
}
