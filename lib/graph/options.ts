/** The types of what constructors and `Graph` take, derived from the settings that nodes hold. None is exported. */
import type { RuntimeOnly, Secret } from "../base/secrets/placeholder.ts";
import type { State, Undeclared, ZodOutput, ZodRawShape } from "../base/types.ts";
import type { NamedTool, Tool, ToolBinding } from "../settings/tool.ts";
import type { GraphNode } from "./node.ts";

/** @internal The fields of state `S`, and the `NAME_output` fields that nodes write without a declaration. */
export type FieldName<S> = string extends keyof S ? string : keyof S & string | `${string}_output`;

/** @internal Replaces each parameter of type `State` with the graph's own state type. */
export type WithState<Args, S> = {
  [K in keyof Args]: unknown extends Args[K] ? Args[K]
    : Args[K] extends Record<string, infer Value>
      ? string extends keyof Args[K] ? 0 extends 1 & Value ? S : Args[K] : Args[K]
    : Args[K];
};

/** @internal What may be given for a setting of type `T`, in a graph whose state is `S`. */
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

/** @internal As `Given`, except that the `inputKeys` and `outputKey` of any node type take only a `Field`. */
export type GivenFor<Key, T, S, Field> = [Key, string[]] extends ["inputKeys", T] ? readonly Field[]
  : [Key, string] extends ["outputKey", T] ? Field | Extract<T, null>
  : Given<T, S>;

/** @internal The options for a group of settings. Only the `Required` ones must be given. */
export type Options<Settings, Required extends PropertyKey, S, Field = FieldName<S>> =
  & {
    readonly [K in keyof Settings]?:
      | GivenFor<K, Settings[K], S, Field>
      | RuntimeOnly<Given<Settings[K], S>>
      | undefined;
  }
  & { readonly [K in Required]: unknown };

/** @internal The last argument of a constructor, which is optional when no setting is required. */
export type OptionsArgument<Given, Required> = [Required] extends [never] ? [options?: Given] : [options: Given];

/** @internal The settings that a zod declaration gives. The condition keeps this name out of users' `.d.ts` files. */
export type SettingsOf<Declared extends ZodRawShape> = Declared extends unknown
  ? { [K in keyof Declared]: ZodOutput<Declared[K]> }
  : never;

/** @internal The names in a zod declaration that have no default. */
export type RequiredIn<Declared extends ZodRawShape> = {
  [K in keyof Declared]: Declared[K] extends { _zod: { optin: "optional" | "defaulted" } } ? never : K;
}[keyof Declared];

/** @internal Settings that may each be left out or kept out of files. */
export type Optional<T> = { readonly [K in keyof T]?: T[K] | RuntimeOnly<T[K]> | undefined };

/** @internal A node for a graph whose state is `S`. The fields that it names must be in that state. */
export type NodeFor<S, Node> =
  & (GraphNode<S> | Node)
  & NoInfer<
    [FieldsIn<Node>] extends [FieldName<S>] ? unknown : { undeclaredField: Exclude<FieldsIn<Node>, FieldName<S>> }
  >;

/** @internal The state fields that a node names. */
export type FieldsIn<Node> = Node extends GraphNode<never, Undeclared, unknown, infer Field extends string>
  ? string extends Field ? never : Field
  : never;

/** @internal Records in a graph's type which settings a node has, under the node's name. */
export type HasNode<Node> = Node extends GraphNode<never, infer Settings, infer Name extends string>
  ? string extends Name ? unknown : { readonly [K in `~node ${Name}`]?: [Settings] }
  : unknown;

/** @internal The settings that a graph's type has recorded for a node. Any other node may have any. */
export type SettingsAt<G, Name extends string> = `~node ${Name}` extends infer Key extends keyof G
  ? NonNullable<G[Key]> extends [infer Settings] ? Settings : Undeclared
  : Undeclared;
