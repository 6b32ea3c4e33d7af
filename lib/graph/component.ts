import { hintFor, refusal } from "../base/issues.ts";
import { madeBy } from "../base/recipes.ts";
import type { State, ZodRawShape } from "../base/types.ts";
import { build, KIND, withDefaults } from "../settings/build.ts";
import { fillSettings } from "../settings/fill.ts";
import { type Declaration, type Fields, fieldsOf } from "../settings/shape.ts";
import type { Options, OptionsArgument, RequiredIn, SettingsOf } from "./options.ts";

/** What the codec knows of a component type. */
export interface ComponentTypeInfo<T = unknown> {
  /** The name in files. */
  readonly type: string;
  /** What the component can stand in for, such as `"guard"`. */
  readonly role: string | undefined;
  /** @internal */
  readonly fields: Fields;
  /** Makes the live object. */
  readonly create: (settings: never) => T;
}

/** A component type. Call it to make a component, and pass it in `components` to load one. */
export interface ComponentType<T, Settings, Required extends PropertyKey = never> extends ComponentTypeInfo<T> {
  /** Makes a component. A wrong setting throws a `GraphSerializationError`. */
  (...options: OptionsArgument<Options<Settings, Required, State>, Required>): Component<T>;
}

/** What {@linkcode defineComponent} takes. */
export interface ComponentDefinition<T, Declared extends ZodRawShape> {
  /** The name in files. */
  readonly type: string;
  /** What the component can stand in for. `setting.component(role)` takes only components with that role. */
  readonly role?: string;
  /** The settings, as a zod shape. */
  readonly settings?: Declared;
  /** Makes the live object. It runs on first use, never while loading. */
  readonly create: (settings: NoInfer<SettingsOf<Declared>>) => T;
}

/** An object that a setting holds, such as a guard, a store or a client. Files hold its type and settings. */
export class Component<T = unknown> {
  /** The component's type. */
  readonly type: ComponentTypeInfo<T>;
  /** The settings that differ from their defaults. These are what a file holds. */
  readonly given: Readonly<Record<string, unknown>>;
  #made: { readonly instance: T } | undefined;

  /** Call a component type to make a component: this constructor checks nothing. */
  constructor(type: ComponentTypeInfo<T>, given: Readonly<Record<string, unknown>>) {
    this.type = type;
    this.given = given;
  }

  /** Every setting, defaults included. */
  get settings(): Readonly<Record<string, unknown>> {
    return withDefaults(this.type.fields, this.given);
  }

  /** The live object, made on first use. A `secret()` or `runtimeOnly()` that has no value throws. */
  get instance(): T {
    const { type: { type, fields, create }, given } = this;
    this.#made ??= { instance: create(withDefaults(fields, fillSettings(fields, given, [type])) as never) };
    return this.#made.instance;
  }

  /** @internal */
  get [KIND](): string {
    return "component";
  }
}

/**
 * Declares a kind of object that settings can hold. It is saved under its name, so loading rebuilds the right one.
 *
 * ```ts
 * import { defineComponent } from "@graphkeep/graphkeep";
 * import assert from "node:assert/strict";
 * import { z } from "zod";
 *
 * const lengthGuard = defineComponent({
 *   type: "length",
 *   role: "guard",
 *   settings: { most: z.int().default(280) },
 *   create: ({ most }) => ({ check: (text: unknown) => String(text).length <= most }),
 * });
 *
 * assert.equal(lengthGuard({ most: 3 }).instance.check("four"), false);
 * ```
 */
export function defineComponent<T, Declared extends ZodRawShape = Record<never, never>>(
  definition: ComponentDefinition<T, Declared>,
): ComponentType<T, NoInfer<SettingsOf<Declared>>, NoInfer<RequiredIn<Declared>>> {
  const fields = fieldsOf((definition.settings ?? {}) as Declaration);
  if (fields.byFileKey.has("component")) throw new TypeError("Files name the type under component. Rename the setting");
  const info: ComponentTypeInfo<T> = {
    type: definition.type,
    role: definition.role,
    fields,
    create: definition.create,
  };
  const type = Object.assign((options: unknown = {}): Component<T> => makeComponent(type, options), info);
  return madeBy(type, defineComponent, { ...definition }) as never;
}

function makeComponent<T>(type: ComponentTypeInfo<T>, options: unknown): Component<T> {
  return new Component(type, build([type.type], (builder) => builder.given(type.fields, options)));
}

/** Makes a component from the name of its type, which must be among `components`. */
export function createComponent(
  type: string,
  settings: Readonly<Record<string, unknown>>,
  options: { readonly components: readonly ComponentTypeInfo[] },
): Component {
  const found = options.components.find((candidate) => candidate.type === type);
  if (found) return makeComponent(found, settings);
  const hint = hintFor(type, options.components.map((it) => it.type));
  throw refusal("unknown_type", [], [`Unknown component ${type}`, hint]);
}
