import { z } from "zod";
import { isThenable } from "../base/async.ts";
import type { Cursor } from "../base/cursor.ts";
import { messageOf, type Reason, type ReasonParts } from "../base/issues.ts";
import type { Mapping } from "../base/mapping.ts";
import { madeBy } from "../base/recipes.ts";
import { type Awaitable, END, type State, type Undeclared, type ZodRawShape } from "../base/types.ts";
import { build, type Builder, defaultOf, KIND, withDefaults } from "../settings/build.ts";
import { Filler } from "../settings/fill.ts";
import { type Declaration, type Fields, fieldsOf } from "../settings/shape.ts";
import { setOf } from "../settings/slot.ts";
import type { NodeContext, NodeOutcome, NodeRun } from "./context.ts";
import { type Flag, FLAGS, type FlagShorthands, foldFlagShorthands, hasFlagShorthands } from "./flags.ts";
import type { FieldName, Options, OptionsArgument, RequiredIn, SettingsOf } from "./options.ts";
import { setting } from "./setting.ts";
import type { NodeTraits } from "./traits.ts";

/** The settings that every node has. */
export type BaseSettings = {
  /** What the node is told to do. Empty means the type's built-in instructions. */
  instructions: string;
  /** What the node is for, as planners and pictures show it. Empty means the start of the instructions. */
  description: string;
  /** The node to go to for each key that the output may name. */
  transitions: Readonly<Record<string, string>>;
  /** Where to go when nothing else routes. */
  defaultNext: string | null;
  /** How often the node may run along one branch. `null` also lifts the limit of 50 rounds of tool calls in a turn. */
  maxIterations?: number | null;
  /** Switches. Giving them replaces the type's default flags. */
  flags: readonly Flag[];
  /** Free data for your own use. */
  metadata: Readonly<Record<string, unknown>>;
};

const LEADING = {
  instructions: z.string().default("").describe("What the node is told to do. Empty means the built-in instructions"),
  description: z.string().default("").describe("What the node is for. Empty means the start of the instructions"),
};

const TRAILING = {
  transitions: z.record(z.string(), setting.target()).default({}).describe("The node for each key the output may name"),
  defaultNext: setting.target().nullable().default(null).describe("Where to go when nothing else routes"),
  maxIterations: z.int().min(1).nullable().optional().describe("How often the node may run along one branch"),
  flags: setOf(z.enum(FLAGS)).default([]).describe("Switches. They replace the type's default flags"),
  metadata: z.record(z.string(), z.unknown()).default({}).describe("Free data for your own use"),
  injectTools: z.boolean().optional().describe("Adds the inject_tools flag"),
  isEntry: z.boolean().optional().describe("Adds the entry flag"),
  isTerminal: z.boolean().optional().describe("Adds the terminal flag"),
};

/** The fields of a node whose type is not known yet. */
export const BASE_FIELDS: Fields = fieldsOf({ ...LEADING, ...TRAILING });

/** A rule that spans settings and is broken: the setting to blame, the problem and, if it has one, the fix. */
export type BrokenRule = readonly [setting: string, ...ReasonParts];

/** When a node's rules are checked. */
export interface CheckMoment {
  /** Whether a run has put the values of `secret()` and `runtimeOnly()` in their places. */
  readonly filled: boolean;
}

/** What the codec and the runner know of a node type. */
export interface NodeTypeInfo extends NodeTraits {
  /** The name in files. */
  readonly type: string;
  /** What nodes of this type do. */
  readonly summary: string;
  /** The type that this one extends. */
  readonly parent: NodeTypeInfo | undefined;
  /** @internal */
  readonly declared: Declaration;
  /** @internal */
  readonly fields: Fields;
  /** @internal */
  readonly traits: NodeTraits;
  /** Checks the rules that span settings. */
  readonly check: ((settings: never, when: CheckMoment) => BrokenRule | undefined) | undefined;
  /** The behaviour. */
  readonly run: ((context: NodeContext<never>) => Awaitable<NodeOutcome>) | undefined;
}

/** The options of a node whose type has these `Settings`, in a graph whose state is `S`. */
export type NodeOptions<Settings = unknown, Required extends PropertyKey = never, S = State, Field = FieldName<S>> =
  Options<AllSettings<Settings> & FlagShorthands, Required, S, Field>;

/** @internal A type's own settings and those of every node. A node of unknown type may have any. */
export type AllSettings<Settings> = 0 extends 1 & Settings ? BaseSettings & State : BaseSettings & Settings;

/** A node type. Call it to make a node, and pass it in `nodeTypes` to load one. */
export interface NodeType<Settings, Required extends PropertyKey = never> extends NodeTypeInfo {
  /** Makes a node. A wrong setting throws a `GraphSerializationError`. */
  <S = Undeclared, Name extends string = string, Field extends FieldName<S> = FieldName<S>>(
    name: Name,
    ...options: OptionsArgument<NodeOptions<Settings, Required, NoInfer<S>, Field>, Required>
  ): GraphNode<S, Settings, Name, Field>;
  /** Types only. */
  readonly "~settings"?: (settings: Settings) => Settings;
}

/** What {@linkcode defineNodeType} takes. */
export interface NodeTypeDefinition<Declared extends ZodRawShape, Inherited, Required extends PropertyKey>
  extends NodeTraits<NoInfer<SettingsOf<Declared> & Inherited>> {
  /** The name in files. */
  readonly type: string;
  /** What nodes of this type do. */
  readonly summary?: string;
  /** A type whose settings, defaults and behaviour this one starts from. */
  readonly extends?: NodeType<Inherited, Required>;
  /** The type's own settings, as a zod shape. See `setting` for functions, tools and the like. */
  readonly settings?: Declared;
  /** Other defaults for base or inherited settings. */
  readonly defaults?: Partial<NoInfer<Inherited> & BaseSettings>;
  /** Checks rules that span settings. While a file is read, its functions are stand-ins. */
  readonly check?: (
    settings: NoInfer<SettingsOf<Declared> & Inherited> & BaseSettings,
    when: CheckMoment,
  ) => BrokenRule | undefined;
  /** The behaviour. Default: that of the extended type. */
  readonly run?: NodeRun<NoInfer<SettingsOf<Declared> & Inherited> & BaseSettings>;
}

/**
 * One step of a graph: a name, a type and its settings. Nodes never change; {@linkcode GraphNode.with} makes another.
 *
 * @typeParam S The state that its functions take.
 * @typeParam Settings Its type's own settings, such as `PromptSettings`.
 * @typeParam _Name Its name. Only `addNode` reads this and `_Field`, so they never make two nodes incompatible.
 * @typeParam _Field The state fields that its `inputKeys` and `outputKey` name.
 */
export class GraphNode<S = State, Settings = Undeclared, _Name = string, _Field = never> {
  /** Unique within the graph. */
  readonly name: string;
  /** The node's type. */
  readonly type: NodeTypeInfo;
  /** The settings that differ from their defaults. These are what a file holds. */
  readonly given: Readonly<Record<string, unknown>>;
  /** Types only. */
  declare readonly "~reads"?: (state: S) => void;
  #settings: Mapping | undefined;

  /** Call a node type to make a node: this constructor checks nothing. */
  constructor(name: string, type: NodeTypeInfo, given: Readonly<Record<string, unknown>>) {
    this.name = name;
    this.type = type;
    this.given = given;
  }

  /** Every setting, defaults included. */
  get settings(): Readonly<AllSettings<Settings>> {
    this.#settings ??= Object.freeze(withDefaults(this.type.fields, this.given));
    return this.#settings as AllSettings<Settings>;
  }

  /** The `description` setting, or else the start of the instructions, or else what the type does. */
  get description(): string {
    const { description, instructions } = this.settings;
    return description || (typeof instructions === "string" && instructions.slice(0, 80)) || this.type.summary;
  }

  /** A copy with some settings changed. `undefined` restores a default. */
  with(changes: NodeOptions<Settings, never, S>): this {
    return makeNode(this.name, this.type, { ...this.given, ...changes }) as this;
  }

  /** @internal */
  get [KIND](): string {
    return "node";
  }
}

/** Why a node cannot have this name, if it cannot. */
export function nameProblem(name: unknown): Reason | undefined {
  if (typeof name !== "string" || name === "") return "A node needs a name";
  return name === END ? [`${END} marks the end of a branch`, "Give the node another name"] : undefined;
}

/** Reports the rule, if any, that a type's settings break. */
export function checkRules(type: NodeTypeInfo, given: Mapping, cursor: Cursor): void {
  let broken: BrokenRule | undefined;
  try {
    broken = type.check?.(withDefaults(type.fields, given) as never, { filled: cursor instanceof Filler });
  } catch (error) {
    cursor.fail("invalid_value", `The check of type ${type.type} threw: ${messageOf(error)}`);
  }
  if (!broken) return;
  const [key, ...reason] = broken;
  cursor.fail("invalid_value", reason, type.fields.byKey.get(key)?.fileKey ?? key);
}

export function buildNodeSettings(builder: Builder, type: NodeTypeInfo, options: unknown): Mapping {
  const known = builder.issues.length;
  let given = builder.given(type.fields, options);
  if (builder.issues.length > known) return given;
  if (hasFlagShorthands(given)) {
    given = builder.given(type.fields, foldFlagShorthands(given, defaultFlags(type.fields)));
  }
  checkRules(type, given, builder);
  return given;
}

export function defaultFlags(fields: Fields): unknown {
  return defaultOf(fields.byKey.get("flags")!);
}

function makeNode(name: string, type: NodeTypeInfo, options: unknown): GraphNode {
  return build(["nodes", String(name)], (builder) => {
    const problem = nameProblem(name);
    if (problem) builder.fail("invalid_value", problem);
    return new GraphNode(name, type, buildNodeSettings(builder, type, options));
  });
}

/**
 * Declares a node type. Its constructor, defaults, saving, loading and error messages all come from
 * this one declaration.
 *
 * ```ts
 * import { defineNodeType } from "@graphkeep/graphkeep";
 * import assert from "node:assert/strict";
 * import { z } from "zod";
 *
 * const greetNode = defineNodeType({
 *   type: "greet",
 *   settings: { greeting: z.string().default("Hello") },
 *   run: ({ settings, state }) => ({ delta: { reply: `${settings.greeting}, ${state.user}` } }),
 * });
 *
 * assert.equal(greetNode("welcome").settings.greeting, "Hello");
 * ```
 */
export function defineNodeType<
  Declared extends ZodRawShape = Record<never, never>,
  Inherited = unknown,
  Required extends PropertyKey = never,
>(
  definition: NodeTypeDefinition<Declared, Inherited, Required>,
): NodeType<NoInfer<SettingsOf<Declared> & Inherited>, NoInfer<RequiredIn<Declared> | Required>> {
  type Definition = NodeTypeDefinition<ZodRawShape, unknown, never>;
  const { type: name, summary, extends: parent, settings, defaults, check, run, ...own } =
    definition as object as Definition;
  const declared = declarationOf(settings as Declaration | undefined, parent, defaults);
  const inherited = (context: NodeContext<unknown>): Awaitable<NodeOutcome> => {
    const outcome = parent?.run?.(context as NodeContext<never>) ?? {};
    return isThenable(outcome) ? outcome.then(withGuardFailed) : withGuardFailed(outcome);
  };
  const traits = inheritedTraits(own as NodeTraits, parent?.traits);
  const info: NodeTypeInfo = {
    ...traits,
    traits,
    type: name,
    summary: summary ?? parent?.summary ?? "",
    parent,
    declared,
    fields: fieldsOf(declared),
    check: check ? (settings, when) => parent?.check?.(settings, when) ?? check(settings, when) : parent?.check,
    run: run ? (context) => run(context, inherited) : parent?.run,
  };
  checkGate(info);
  const type = Object.assign((name: string, options: unknown = {}): GraphNode => makeNode(name, type, options), info);
  return madeBy(type, defineNodeType, { ...definition }) as never;
}

function inheritedTraits(
  own: NodeTraits,
  parent: NodeTraits = { routesByOutput: false, asksPerson: false },
): NodeTraits {
  const traits = { ...parent, ...Object.fromEntries(Object.entries(own).filter(([, value]) => value !== undefined)) };
  const [first, second] = [parent.review, own.review];
  return first && second ? { ...traits, review: (node, warn) => (first(node, warn), second(node, warn)) } : traits;
}

function checkGate({ gate, fields }: NodeTypeInfo): void {
  for (const key of gate ? [gate.yes, gate.no, gate.timeout ?? gate.no] : []) {
    const shape = fields.byKey.get(key)?.shape;
    if (shape?.kind === "target" && shape.nullable) continue;
    throw new TypeError(`The gate names ${key}. Declare that in settings, as setting.target().nullable()`);
  }
}

/** Whether a type is `ancestor`, or extends it at any depth. */
export function extendsType(type: NodeTypeInfo | undefined, ancestor: NodeTypeInfo): boolean {
  return type !== undefined && (type === ancestor || extendsType(type.parent, ancestor));
}

/** All of a type's settings, in the order of files: its own come between the leading and trailing base ones. */
function declarationOf(own: Declaration = {}, parent?: NodeTypeInfo, defaults: object = {}): Declaration {
  const taken = Object.keys(own).find((key) => key === "type" || key === "name" || BASE_FIELDS.byKey.has(key));
  if (taken) throw new TypeError(`Every node has ${taken}. Rename the setting, or change its default in defaults`);
  const all: Record<string, z.ZodType> = { ...LEADING, ...TRAILING, ...parent?.declared, ...own };
  for (const [key, value] of Object.entries(defaults)) {
    if (!all[key]) throw new TypeError(`There is no setting ${key} to give a default. Declare it in settings`);
    all[key] = all[key].default(value);
  }
  const entries = Object.entries(all);
  return Object.fromEntries(entries.sort(([a], [b]) => Number(a in TRAILING) - Number(b in TRAILING)));
}

/** Sets both `denial` and its short form `guardFailed`, if a guard said no in either. */
export function withGuardFailed(outcome: NodeOutcome): NodeOutcome {
  const { denial, guardFailed } = outcome ?? {};
  if (guardFailed && !denial) return { ...outcome, denial: { by: "guard" } };
  return denial?.by === "guard" && guardFailed === undefined ? { ...outcome, guardFailed: true } : outcome;
}
