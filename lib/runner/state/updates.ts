/** How changes are applied to a graph's state, and what its fields may hold. */
import { frozen, NONE } from "../../base/frozen.ts";
import { messageOf } from "../../base/issues.ts";
import { isMapping, setKey } from "../../base/mapping.ts";
import type { State } from "../../base/types.ts";
import { Sequence, Snapshot } from "../../graph/snapshot.ts";
import { emptyValue, holdsType, type Message, type StateField } from "../../graph/state.ts";
import { checkSchema } from "../../model/schema.ts";

const MESSAGES: StateField = { type: "list", items: "any", schema: null, update: "append_messages", description: "" };

export class StateRules {
  /** Whether any field has a schema, which takes a wait to check. */
  readonly hasSchemas: boolean;
  readonly #fields: Map<string, StateField>;
  readonly #lists: ReadonlyMap<string, number>;

  /** `lists` has the most items of each list that a delta may add to as `+name`. */
  constructor(declared: Readonly<Record<string, StateField>>, lists: ReadonlyMap<string, number>) {
    this.#lists = lists;
    this.#fields = new Map(Object.entries(declared));
    const messages = this.#fields.get("messages") ?? MESSAGES;
    // Nodes return only their new messages, so overwriting would lose the conversation.
    const isConversation = messages.update === "overwrite" && (messages.type === "list" || messages.type === "any");
    this.#fields.set("messages", isConversation ? { ...messages, update: "append_messages" } : messages);
    this.hasSchemas = [...this.#fields.values()].some((field) => field.schema !== null);
  }

  /** The defaults, with the inputs in their place. */
  start(inputs: State): Snapshot {
    let state = new Snapshot();
    for (const [key, field] of this.#fields) {
      const isList = field.type === "any" && (field.update === "append" || field.update === "append_messages");
      const empty = isList ? NONE : emptyValue(field.type);
      state = state.with(key, frozen(field.default === undefined ? empty : field.default));
    }
    return this.replace(state, inputs);
  }

  /** Sets frozen values, whatever their fields' strategies. */
  replace(state: Snapshot, values: State): Snapshot {
    for (const key in values) checkType(key, this.#fields.get(key), values[key]);
    return state.withAll(values);
  }

  /** Applies a frozen delta. A field that it gives as `undefined` stays as it is. */
  apply(state: Snapshot, delta: State): Snapshot {
    for (const key in delta) {
      if (delta[key] === undefined) continue;
      if (key[0] === "+" && this.#lists.has(key.slice(1))) {
        state = this.#added(state, key.slice(1), delta[key]);
        continue;
      }
      const value = this.#updated(state, key, delta[key]);
      if (value === undefined) throw new TypeError(`The update function of ${key} gave nothing. Return the new value`);
      state = state.with(key, value);
    }
    return state;
  }

  applyAll(state: Snapshot, deltas: readonly State[]): Snapshot {
    for (let index = 0; index < deltas.length; index++) state = this.apply(state, deltas[index]!);
    return state;
  }

  #added(state: Snapshot, name: string, items: unknown[]): Snapshot {
    if (!this.#overwrites(name)) return this.apply(state, { [name]: items });
    const before = state.get(name);
    const all = [...Array.isArray(before) ? before : NONE, ...items];
    return this.apply(state, { [name]: Object.freeze(all.slice(-this.#lists.get(name)!)) });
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
        const Kind = cause instanceof TypeError ? TypeError : Error;
        throw new Kind(`The update function of ${key} threw: ${messageOf(cause)}`, { cause });
      }
      return checkType(key, field, frozen(value));
    }
    const current = state.held(key) ?? (field.type === "string" ? "" : NONE);
    if (typeof current === "string") return current + checkType(key, { type: "string", items: "any" }, change);
    const list = current instanceof Sequence
      ? current
      : new Sequence(checkType(key, { type: "list", items: "any" }, current) as unknown[]);
    const items = checkType(key, field, Array.isArray(change) ? change : Object.freeze([change])) as unknown[];
    return field.update === "append" ? new Sequence(items, list) : withMessages(key, list, items);
  }

  /**
   * A node's delta as a step records it. A node that spreads its state into the delta does not mean to
   * add those lists to themselves, so they are left out.
   */
  recorded(state: Snapshot, delta: unknown): State {
    if (!isMapping(delta)) throw new TypeError("A delta must be a plain object of the fields to change");
    let changes = delta;
    for (const key in delta) {
      const change = delta[key];
      if (typeof change !== "object" || change === null) continue;
      const update = this.#fields.get(key)?.update ?? "overwrite";
      const added = update === "overwrite" ? change : addedBy(change, state, key, update === "append_messages");
      if (added === change) continue;
      changes = { ...changes };
      if (added === undefined) delete changes[key];
      else setKey(changes, key, added);
    }
    return frozen(changes);
  }

  /**
   * What a node changed, if it spread its whole state into `delta`. The fields that it only passed on would
   * otherwise undo what a parallel branch did to them, or be added to themselves.
   */
  changesIn(state: Snapshot, delta: State, recorded: State): State {
    if (!isSpread(state, delta)) return recorded;
    const changes: State = {};
    for (const [key, value] of Object.entries(recorded)) {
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

  /** Several deltas as a step records them. Only the first can be a spread of this very state. */
  recordedAll(state: Snapshot, deltas: readonly State[]): State[] {
    return deltas.map((delta, index) => {
      const recorded = this.recorded(state, delta);
      return index === 0 ? this.changesIn(state, delta, recorded) : recorded;
    });
  }

  /** Throws if an input breaks its field's schema. */
  async checkInputs(inputs: State): Promise<void> {
    if (this.hasSchemas) await this.checkSchemas(this.start(frozen(inputs)), [inputs]);
  }

  /** Throws if a field that these changes name breaks its schema. */
  async checkSchemas(state: Snapshot, changes: readonly State[]): Promise<void> {
    for (const [key, { schema }] of this.#fields) {
      if (schema === null || !changes.some((delta) => Object.hasOwn(delta, key) || `+${key}` in delta)) continue;
      const { problem } = await checkSchema(schema, state.get(key));
      if (problem !== undefined) throw new TypeError(`The state field ${key} breaks its schema: ${problem}`);
    }
  }
}

/** Whether the delta has every field, and one of the state's very own objects among them. */
function isSpread(state: Snapshot, delta: State): boolean {
  if (Object.keys(delta).length < state.size) return false;
  const { keys } = state;
  return keys.every((key) => Object.hasOwn(delta, key)) &&
    keys.some((key) => typeof delta[key] === "object" && delta[key] !== null && isOwn(delta[key], state, key));
}

/** Whether the value came from this field. An appended list is not joined up to find that out. */
function isOwn(value: object, state: Snapshot, key: string): boolean {
  const held = state.held(key);
  return held instanceof Sequence ? held.gave(value) : held === value;
}

function addedBy(change: object, state: Snapshot, key: string, isConversation: boolean): object | undefined {
  if (isOwn(change, state, key)) return undefined;
  if (!isConversation || !Array.isArray(change) || !Object.isFrozen(change[0])) return change;
  const held = state.held(key);
  if (held instanceof Sequence && held.length > change.length) return change;
  const known = state.get(key);
  if (!Array.isArray(known) || known.length === 0) return change;
  return known.every((message, index) => message === change[index]) ? change.slice(known.length) : change;
}

/** The ids in a conversation. Each list hands its set on to the next, so only a fork has to gather them again. */
const messageIds = new WeakMap<Sequence, Set<Message["id"]>>();

function withMessages(key: string, list: Sequence, items: readonly unknown[]): Sequence {
  if (!items.every((item) => typeof (item as Message | null)?.role === "string")) {
    throw new TypeError(`The state field ${key} takes messages. Give each as { role, content }`);
  }
  const messages = items as readonly Message[];
  if (!messageIds.has(list) && messages.every(({ id }) => id === undefined)) return new Sequence(messages, list);
  const ids = messageIds.get(list) ?? new Set((list.toArray() as Message[]).map(({ id }) => id));
  messageIds.delete(list);
  const added = messages.filter(({ id }) => id === undefined || (!ids.has(id) && ids.add(id)));
  const longer = new Sequence(Object.freeze(added), list);
  messageIds.set(longer, ids);
  return longer;
}

function checkType(key: string, field: Pick<StateField, "type" | "items"> | undefined, value: unknown): unknown {
  if (field === undefined || value === undefined || holdsType(field, value)) return value;
  const wanted = field.items === "any" ? field.type : `${field.type} of ${field.items}`;
  throw new TypeError(`The state field ${key} is of type ${wanted}, and was given ${inWords(value)}`);
}

function inWords(value: unknown): string {
  if (typeof value === "string") return "text";
  if (typeof value === "function") return "a function";
  if (typeof value !== "object" || value === null) return String(value);
  return Array.isArray(value) ? "a list that does not fit" : "an object that does not fit";
}
