/** How changes are applied to a graph's state, and what its fields may hold. */
import { frozen, NONE } from "../../base/frozen.ts";
import { ExplainedError } from "../../base/issues.ts";
import { asMapping, isRecord, setKey } from "../../base/mapping.ts";
import type { State } from "../../base/types.ts";
import { AppendList, Snapshot } from "../../graph/snapshot.ts";
import { emptyValue, fieldChangedBy, matchesType, type Message, type StateField } from "../../graph/state.ts";
import { asText } from "../../model/messages.ts";
import { wrapped } from "../causes.ts";
import { checkValue, convertDelta, type Converted, isCombined, settle } from "./schemas.ts";
import { misspelt, Spelling } from "./spelling.ts";

const MESSAGES: StateField = { type: "list", items: "any", schema: null, update: "append_messages", description: "" };

/** What a step changes: the fields that its join's merge function set, and then its deltas. */
export interface Changes {
  readonly merged?: State | undefined;
  readonly deltas: readonly State[];
}

export class StateRules {
  /** Whether any field has a schema. Checking one is async, so a step skips that if it can. */
  readonly hasSchemas: boolean;
  readonly declared: Readonly<Record<string, StateField>>;
  /** Absent if no field is declared. */
  readonly spelling: Spelling | undefined;
  readonly #fields: Map<string, StateField>;
  readonly #lists: ReadonlyMap<string, number>;

  /** `lists` names the lists that a delta may add to as `+name`, each with its maximum length. */
  constructor(declared: Readonly<Record<string, StateField>>, lists: ReadonlyMap<string, number>) {
    this.declared = declared;
    this.#lists = lists;
    this.#fields = new Map(Object.entries(declared));
    this.spelling = this.#fields.size > 0 ? new Spelling(declared) : undefined;
    const messages = this.#fields.get("messages") ?? MESSAGES;
    // Nodes return only their new messages, so overwriting would lose the conversation.
    const isConversation = messages.update === "overwrite" && (messages.type === "list" || messages.type === "any");
    this.#fields.set("messages", isConversation ? { ...messages, update: "append_messages" } : messages);
    this.hasSchemas = [...this.#fields.values()].some((field) => field.schema !== null);
  }

  /** The defaults, overridden by the frozen inputs. Throws if an input is not of its field's type. */
  initialState(inputs: State): Snapshot {
    let state = new Snapshot();
    for (const [key, field] of this.#fields) {
      const isList = field.type === "any" && (field.update === "append" || field.update === "append_messages");
      const empty = isList ? NONE : emptyValue(field.type);
      state = state.with(key, frozen(field.default === undefined ? empty : field.default));
    }
    return this.replace(state, inputs);
  }

  /** Sets frozen values, ignoring their fields' update strategies. */
  replace(state: Snapshot, values: State): Snapshot {
    for (const key in values) checkType(key, this.#fields.get(key), values[key]);
    return state.withAll(values);
  }

  /** Applies frozen changes. A field that a delta gives as `undefined` stays as it is. */
  apply(state: Snapshot, { merged, deltas }: Changes): Snapshot {
    if (merged) state = this.replace(state, merged);
    for (const delta of deltas) {
      for (const key in delta) if (delta[key] !== undefined) state = this.#applyField(state, key, delta[key]);
    }
    return state;
  }

  #applyField(state: Snapshot, key: string, change: unknown): Snapshot {
    if (key[0] === "+" && this.#lists.has(key.slice(1))) {
      key = key.slice(1);
      if (this.#overwrites(key)) change = withNotes(key, state.get(key), change as object[], this.#lists.get(key)!);
    }
    const value = this.#updated(state, key, change);
    if (value === undefined) throw new TypeError(`The update function of ${key} gave nothing. Return the new value`);
    return state.with(key, value);
  }

  #overwrites(key: string): boolean {
    return (this.#fields.get(key)?.update ?? "overwrite") === "overwrite";
  }

  #updated(state: Snapshot, key: string, change: unknown): unknown {
    const field = this.#fields.get(key);
    if (field === undefined || field.update === "overwrite") return checkType(key, field, change);
    if (typeof field.update === "function") {
      let value: unknown;
      try {
        value = field.update(state.get(key), change);
      } catch (cause) {
        throw wrapped(`The update function of ${key} threw`, cause, cause instanceof TypeError ? TypeError : Error);
      }
      return checkType(key, field, frozen(field.schema && value !== undefined ? settle(field.schema, value) : value));
    }
    const current = state.raw(key) ?? (field.type === "string" ? "" : NONE);
    if (typeof current === "string") return current + checkType(key, { type: "string", items: "any" }, change);
    const list = current instanceof AppendList
      ? current
      : new AppendList(checkType(key, { type: "list", items: "any" }, current) as unknown[]);
    const items = checkType(key, field, Array.isArray(change) ? change : Object.freeze([change])) as unknown[];
    return field.update === "append" ? new AppendList(items, list) : appendMessages(key, list, items);
  }

  /**
   * A frozen copy of a node's delta. A node that copies a list from its state into the delta does not mean to
   * append the list to itself, so what the state already has is left out.
   */
  freezeDelta(state: Snapshot, delta: unknown): State {
    if (!isRecord(delta)) throw new TypeError("A delta must be a plain object of the fields to change");
    let changes = asMapping(delta);
    for (const key in delta) {
      const change = delta[key];
      if (typeof change !== "object" || change === null || this.#overwrites(key)) continue;
      const added = newPartOf(change, state, key, this.#fields.get(key)!.update === "append_messages");
      if (added === change) continue;
      changes = { ...changes };
      if (added === undefined) delete changes[key];
      else setKey(changes, key, added);
    }
    return frozen(changes);
  }

  /** A node's deltas as its step records them. `first` is `freezeDelta` of the first, if the caller has it. */
  recordDeltas(state: Snapshot, deltas: readonly State[], first?: State): State[] {
    return deltas.map((delta, index) => {
      if (index > 0) return this.freezeDelta(state, delta);
      const copy = first ?? this.freezeDelta(state, delta);
      return isSpread(state, delta) ? this.#withoutUnchanged(state, delta, copy) : copy;
    });
  }

  /** For a node that returned `{ ...state, x }`. Its other fields would undo what a parallel branch did to them. */
  #withoutUnchanged(state: Snapshot, delta: State, copy: State): State {
    const changes: State = {};
    for (const [key, value] of Object.entries(copy)) {
      if (!Object.is(delta[key], state.get(key))) setKey(changes, key, value);
      else if (!this.#overwrites(key) && !Object.is(this.#updated(state, key, value), value)) {
        throw new TypeError(
          `The node returned its whole state, so ${key} may or may not be meant for its update strategy. ` +
            "Return only the fields to change",
        );
      }
    }
    return Object.freeze(changes);
  }

  /** Throws for a change to a new field that looks like a slip for a declared one. */
  checkSpelling(state: Snapshot, delta: State, node: string, checked?: ReadonlySet<unknown>): void {
    for (const name in delta) {
      const meant = this.spelling?.meant(name, delta);
      if (meant === undefined || state.raw(name) !== undefined || checked?.has(name)) continue;
      // A field that is named after its node, such as `a_output`, is no slip for another node's.
      if (!name.startsWith(`${node}_`) || meant.startsWith(`${node}_`)) throw new ExplainedError(misspelt(name, meant));
    }
  }

  /** The deltas as their fields' schemas give them. Throws if one breaks a schema. */
  async convert(state: Snapshot, deltas: readonly State[], known?: Converted): Promise<State[]> {
    const converted: State[] = [];
    const unchecked = new Set<string>();
    for (const given of deltas) {
      const delta = await convertDelta(this.declared, state, given, known);
      converted.push(delta);
      for (const key in delta) {
        const field = this.#fields.get(fieldChangedBy(key));
        if (field?.schema && (key[0] === "+" || isCombined(field, state.raw(key)))) unchecked.add(fieldChangedBy(key));
      }
      if (deltas.length > 1 || unchecked.size > 0) state = this.apply(state, { deltas: [delta] });
    }
    for (const key of unchecked) await checkValue(key, this.#fields.get(key)!.schema!, state.get(key));
    return converted;
  }
}

/** The items that were added to shared lists as `+name`. Any other item is the author's own. */
const notes = new WeakSet<object>();

/** A shared list with more notes, of which it keeps the last `most`. It never drops an item of the author's. */
function withNotes(key: string, before: unknown, added: readonly object[], most: number): readonly unknown[] {
  if (!Array.isArray(before ?? NONE)) {
    throw new TypeError(`Built-in types add to the list ${key}, and this state field is no list. Rename the field`);
  }
  const all = [...before as object[] ?? NONE, ...added];
  if (most === Infinity) return Object.freeze(all);
  for (const item of added) if (Object(item) === item) notes.add(item);
  let excess = all.filter((item) => notes.has(item)).length - most;
  return Object.freeze(all.filter((item) => !notes.has(item) || excess-- <= 0));
}

/** Whether a delta was made by spreading the state: it has every field, and one of the state's own objects. */
function isSpread(state: Snapshot, delta: State): boolean {
  if (Object.keys(delta).length < state.size) return false;
  const { keys } = state;
  return keys.every((key) => Object.hasOwn(delta, key)) &&
    keys.some((key) => typeof delta[key] === "object" && delta[key] !== null && isOwn(delta[key], state, key));
}

/** Whether the value came from this field. Finding that out does not join an `AppendList`. */
function isOwn(value: object, state: Snapshot, key: string): boolean {
  const raw = state.raw(key);
  return raw instanceof AppendList ? raw.owns(value) : raw === value;
}

/** The part of a change that the field does not have yet, or `undefined` if the change is the field's own value. */
function newPartOf(change: object, state: Snapshot, key: string, isConversation: boolean): object | undefined {
  if (isOwn(change, state, key)) return undefined;
  if (!isConversation || !Array.isArray(change) || !Object.isFrozen(change[0])) return change;
  const raw = state.raw(key);
  if (raw instanceof AppendList && raw.length > change.length) return change;
  const known = state.get(key);
  if (!Array.isArray(known) || known.length === 0) return change;
  return known.every((message, index) => message === change[index]) ? change.slice(known.length) : change;
}

/** The ids in each list of messages. Appending moves the set to the new list, so only a fork has to rebuild it. */
const messageIds = new WeakMap<AppendList, Set<unknown>>();

/** What makes a message a repeat. A user's turn is one only if it also says the same. */
function identityOf({ id, role, content, parts }: Message): unknown {
  return role === "user" && id !== undefined ? `${id} ${asText(content ?? parts)}` : id;
}

function appendMessages(key: string, list: AppendList, items: readonly unknown[]): AppendList {
  if (!items.every((item) => typeof (item as Message | null)?.role === "string")) {
    throw new TypeError(`The state field ${key} takes messages. Give each as { role, content }`);
  }
  const messages = items as readonly Message[];
  if (!messageIds.has(list) && messages.every(({ id }) => id === undefined)) return new AppendList(messages, list);
  const ids = messageIds.get(list) ?? new Set((list.toArray() as Message[]).map(identityOf));
  messageIds.delete(list);
  const added = messages.filter((message) => {
    const id = identityOf(message);
    return id === undefined || (!ids.has(id) && ids.add(id));
  });
  const longer = new AppendList(Object.freeze(added), list);
  messageIds.set(longer, ids);
  return longer;
}

function checkType(key: string, field: Pick<StateField, "type" | "items"> | undefined, value: unknown): unknown {
  if (field === undefined || value === undefined || matchesType(field, value)) return value;
  const wanted = field.items === "any" ? field.type : `${field.type} of ${field.items}`;
  throw new TypeError(`The state field ${key} is of type ${wanted}, and was given ${describeValue(value)}`);
}

function describeValue(value: unknown): string {
  if (typeof value === "string") return "text";
  if (typeof value === "function") return "a function";
  if (typeof value !== "object" || value === null) return String(value);
  return Array.isArray(value) ? "a list that does not fit" : "an object that does not fit";
}
