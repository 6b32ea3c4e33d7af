/**
 * Checks values against their fields' schemas, and gives what the schemas make of them. A run records what they gave,
 * so each value is converted once, and a default that is made anew each time stays the same on resuming.
 *
 * @module
 */
import { isDeepStrictEqual } from "node:util";
import { isThenable } from "../../base/async.ts";
import { frozen, NONE } from "../../base/frozen.ts";
import { cached, isDeepEqual, isRecord, type Mapping, mappingOf, ownValue, setKey } from "../../base/mapping.ts";
import type { JsonSchema, Schema, State } from "../../base/types.ts";
import type { Snapshot } from "../../graph/snapshot.ts";
import type { StateField } from "../../graph/state.ts";
import { type Checked, checkSchema } from "../../model/schema.ts";
import { isJsonSchema } from "../../settings/build.ts";

type Fields = Readonly<Record<string, StateField>>;

/** Values that schemas have given already, on their way into or out of something nested. */
export class Converted {
  readonly #values = new Map<Schema, Set<unknown>>();

  add(fields: Fields, values: State): this {
    for (const key in values) {
      const schema = ownValue(fields, key)?.schema;
      if (!schema) continue;
      const known = cached(this.#values, schema, () => new Set<unknown>()).add(values[key]);
      // What a subgraph appended to a list comes out as a new list of the same items.
      if (Array.isArray(values[key])) { for (const item of values[key]) known.add(item); }
    }
    return this;
  }

  has(schema: Schema, value: unknown): boolean {
    const known = this.#values.get(schema);
    return known !== undefined &&
      (known.has(value) || (Array.isArray(value) && value.length > 0 && value.every((item) => known.has(item))));
  }
}

/** The frozen values as their fields' schemas give them. With `isLenient`, one that does not fit stays as it is. */
export async function convertValues(
  fields: Fields,
  values: State,
  { known, isLenient }: { readonly known?: Converted | undefined; readonly isLenient?: boolean } = {},
): Promise<State> {
  return await mapFields(fields, values, async (key, { schema }, value) => {
    if (known?.has(schema, value)) return value;
    const checked = await convert(schema, value);
    return isLenient && checked.problem !== undefined ? value : valueOf(key, checked);
  });
}

/** The first value of each field whose schema has a default, or changes the field's own. */
export async function convertDefaults(fields: Fields, inputs: State): Promise<State> {
  const values: State = {};
  for (const [key, { schema, default: own }] of Object.entries(fields)) {
    if (schema === null || ownValue(inputs, key) !== undefined) continue;
    // A conversion may throw on a missing value, or make text of it.
    const given = await convert(schema, undefined).catch(() => undefined);
    let value = given?.problem === undefined && given?.value !== "undefined" ? given?.value : undefined;
    if (own !== undefined && !isDeepStrictEqual(own, value)) {
      value = (await convertValues(fields, { [key]: own }, { isLenient: true }))[key];
    }
    if (value !== undefined && !isDeepStrictEqual(own, value)) setKey(values, key, value);
  }
  return frozen(values);
}

/** A delta as the schemas give it. A change for an update function, or text to append, is checked once it is applied. */
export function convertDelta(fields: Fields, state: Snapshot, delta: State, known?: Converted): Promise<State> {
  return mapFields(fields, delta, async (key, field, change) => {
    const { schema } = field;
    const current = state.get(key);
    if (isCombined(field, current) || (typeof change === "object" && change === current)) return change;
    const isAppended = field.update !== "overwrite" || key === "messages";
    if (!isAppended) return known?.has(schema, change) ? change : valueOf(key, await convert(schema, change));
    const items = Array.isArray(change) ? change : [change];
    return await convertItems(key, schema, current as unknown[] ?? NONE, items, known?.has(schema, items));
  });
}

/** The whole list is checked, but only the new items are converted. */
async function convertItems(
  key: string,
  schema: Schema,
  old: readonly unknown[],
  items: readonly unknown[],
  isConverted = false,
): Promise<unknown> {
  const whole = await convert(schema, [...old, ...items]);
  if (whole.problem !== undefined) {
    // A schema that changes the items' type refuses those that it gave earlier. Only the new ones can be checked.
    const refusesOwn = async (given: readonly unknown[]) =>
      given.length > 0 && "problem" in await convert(schema, given);
    if (isConverted && await refusesOwn(items)) return items;
    return valueOf(key, await refusesOwn(old) ? await convert(schema, items) : whole);
  }
  if (isConverted) return items;
  const list = Array.isArray(whole.value) ? whole.value : NONE;
  if (old.every((item, index) => isDeepStrictEqual(item, list[index]))) return list.slice(old.length);
  const alone = await convert(schema, items);
  return alone.problem === undefined ? alone.value : items;
}

/** Whether the field's new value is made from its old one and the change, so that only the outcome can be checked. */
export function isCombined({ update }: StateField, current: unknown): boolean {
  return typeof update === "function" || (update === "append" && typeof current === "string");
}

/**
 * What a schema makes of a combined value. The old value is in it and was converted before, so only a conversion that
 * changes nothing the second time can apply. This runs again in folds, and so cannot wait.
 */
export function settle(schema: Schema, value: unknown): unknown {
  if (isJsonSchema(schema)) return withDefaults(schema, value, schema);
  const once = (given: unknown): unknown => {
    const result = schema["~standard"].validate(given);
    if (isThenable(result)) return void Promise.resolve(result).catch(() => {});
    return result.issues ? undefined : result.value;
  };
  const converted = once(value);
  return converted !== undefined && isDeepStrictEqual(converted, once(converted)) ? converted : value;
}

export async function checkValue(key: string, schema: Schema, value: unknown): Promise<void> {
  valueOf(key, await checkSchema(schema, value));
}

function valueOf(key: string, checked: Checked): unknown {
  if (checked.problem === undefined) return checked.value;
  throw new TypeError(`The state field ${key} breaks its schema: ${checked.problem}`);
}

function convert(schema: Schema, value: unknown): Promise<Checked> {
  return checkSchema(schema, isJsonSchema(schema) ? withDefaults(schema, value, schema) : value);
}

/** Maps the values of the fields that have schemas. What comes out equal is kept, so that it stays shared. */
async function mapFields(
  fields: Fields,
  values: State,
  map: (key: string, field: StateField & { schema: Schema }, value: unknown) => Promise<unknown>,
): Promise<State> {
  let mapped = values;
  for (const key in values) {
    const field = ownValue(fields, key);
    if (!field?.schema || values[key] === undefined) continue;
    const value = await map(key, field as StateField & { schema: Schema }, values[key]);
    if (!isDeepEqual(value, values[key])) mapped = { ...mapped, [key]: value ?? null };
  }
  return mapped === values ? values : frozen(mapped);
}

/** Fills in the `default`s of a JSON Schema. Of several options, it follows only the one beside `null`. */
function withDefaults(schema: unknown, value: unknown, root: JsonSchema): unknown {
  if (!isRecord(schema)) return value;
  if (value === undefined && schema.default !== undefined) return schema.default;
  if (typeof value !== "object" || value === null) return value;
  const { $ref, allOf, anyOf, items, prefixItems, properties = {}, additionalProperties } = schema as State;
  const options = [anyOf ?? []].flat().filter((option) => option?.type !== "null");
  const referred = /^#(\/|$)/.test($ref) &&
    $ref.split("/").slice(1).reduce((holder: State, key: string) => holder?.[key], root);
  for (const part of [referred, ...[allOf ?? []].flat(), options.length === 1 && options[0]]) {
    value = withDefaults(part, value, root);
  }
  let filled = value as Mapping;
  if (Array.isArray(value)) {
    filled = value.map((item, index) => withDefaults(prefixItems?.[index] ?? items, item, root)) as never;
  } else if (isRecord(value)) {
    const given = value;
    const at = (key: string) =>
      withDefaults(ownValue(properties, key) ?? additionalProperties, ownValue(given, key), root);
    const added = Object.keys(properties).filter((key) => !Object.hasOwn(given, key) && at(key) !== undefined);
    filled = mappingOf([...Object.keys(given), ...added], at);
  }
  return Object.keys(filled).every((key) => Object.is(filled[key], (value as Mapping)[key])) ? value : filled;
}
