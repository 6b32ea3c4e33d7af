/** The TypeScript types that constructors take, derived from the settings that nodes hold. */
import type { ZodOutput, ZodRawShape } from "../base/library_types.ts";
import type { RuntimeOnly, Secret } from "../base/secrets/placeholder.ts";
import type { State } from "../base/types.ts";
import type { NamedTool, Tool, ToolBinding } from "../settings/tool.ts";
import type { GraphNode } from "./node.ts";

/** Puts the graph's state type `S` where a signature says `State`, which is the record of `any`. */
export type WithState<Args, S> = {
  [K in keyof Args]: unknown extends Args[K] ? Args[K]
    : Args[K] extends Record<string, infer Value>
      ? string extends keyof Args[K] ? 0 extends 1 & Value ? S : Args[K] : Args[K]
    : Args[K];
};

/** What may be given for a setting of type `T`, in a graph whose state is `S`. */
export type Given<T, S> = unknown extends T ? T
  : T extends string ? (string extends T ? T | Secret : T)
  : T extends (...args: infer Args) => infer Result
    ? (...args: WithState<Args, S> extends infer Bound extends unknown[] ? Bound : never) => Result
  : T extends ToolBinding ? string | NamedTool | ToolBinding
  : T extends readonly ToolBinding[] ? readonly (string | NamedTool | ToolBinding)[] | Readonly<Record<string, Tool>>
  : T extends GraphNode ? GraphNode<S>
  : T extends readonly (infer Item)[] ? readonly Given<Item, S>[]
  : T extends Record<string, unknown>
    ? string extends keyof T ? (unknown extends T[string] ? State : { readonly [K in keyof T]: Given<T[K], S> })
    : Options<Omit<T, "~shorthand">, never, S> | ("~shorthand" extends keyof T ? NonNullable<T["~shorthand"]> : never)
  : T;

/** The options for a group of settings. Only the `Required` ones must be given. */
export type Options<Settings, Required extends PropertyKey, S> =
  & { readonly [K in keyof Settings]?: Given<Settings[K], S> | RuntimeOnly<Given<Settings[K], S>> | undefined }
  & { readonly [K in Required]: unknown };

/** The last argument of a constructor: optional when no setting is required. */
export type OptionsArgument<Given, Required> = [Required] extends [never] ? [options?: Given] : [options: Given];

/** The settings that a zod declaration gives. */
export type SettingsOf<Declared extends ZodRawShape> = { [K in keyof Declared]: ZodOutput<Declared[K]> };

/** The names in a zod declaration that have no default. */
export type RequiredIn<Declared extends ZodRawShape> = {
  [K in keyof Declared]: Declared[K] extends { _zod: { optin: "optional" | "defaulted" } } ? never : K;
}[keyof Declared];
