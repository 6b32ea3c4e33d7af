/** Conversations. A thread's log has a line for each turn that is done, with the fields that it carries on. */
import { LRUCache } from "lru-cache";
import { frozen } from "../base/frozen.ts";
import { refusal } from "../base/issues.ts";
import { mappingOf } from "../base/mapping.ts";
import { type Redacted, together } from "../base/secrets/redact.ts";
import type { State } from "../base/types.ts";
import { PackedLog } from "../results/log.ts";
import type { Graph } from "../graph/graph.ts";
import type { Backend } from "./backend.ts";
import { resolved } from "./carried.ts";
import type { Mark } from "./entries.ts";

interface Turn extends Redacted<State> {
  /** The key of its run, which marks its references. */
  readonly key: string;
}

/** What a thread carries after some turns. */
export interface Thread extends Redacted<State> {
  readonly turns: number;
}

export const NEW_THREAD: Thread = { turns: 0, value: {} };

/** What is kept in memory between turns, in characters of the threads' logs. */
const MAX_CACHED = 50_000_000;

/** The fields that a graph carries from turn to turn. */
export function carriedFields({ settings: { state } }: Graph): string[] {
  return ["messages", ...Object.keys(state).filter((name) => state[name]!.carry && name !== "messages")];
}

export function picked(state: State, fields: readonly string[]): State {
  const keys = fields.filter((key) => Object.hasOwn(state, key));
  return mappingOf(keys, (key) => state[key]);
}

/** The line that a run adds to its thread, from its last entry. */
export function turnLine(key: string, { run, carries, redacted }: Mark & { redacted?: readonly string[] }): string {
  const turn: Turn = { key, value: picked(run.state!, carries!), ...redacted && { names: redacted } };
  return new PackedLog().write(turn);
}

export class Threads {
  readonly #backend: Backend;
  readonly #cache = new LRUCache<string, { thread: Thread; lastLine: string; size: number }>({
    maxSize: MAX_CACHED,
    sizeCalculation: ({ size }) => size,
  });

  constructor(backend: Backend) {
    this.#backend = backend;
  }

  /** The thread as it stands, or as it stood after so many turns. */
  async read(name: string, turns = Infinity): Promise<Thread> {
    if (turns === 0) return NEW_THREAD;
    const known = this.#cache.get(name);
    let { thread, size, lastLine } = known && known.thread.turns <= turns
      ? known
      : { thread: NEW_THREAD, size: 0, lastLine: "" };
    const lines = await this.#backend.turns(name, Math.max(0, thread.turns - 1));
    // Another process may have deleted the thread, and begun a new one of that name.
    if (thread.turns > 0 && lines.shift()?.body !== lastLine) return (this.#cache.delete(name), this.read(name, turns));
    for (const { body } of lines.slice(0, turns - thread.turns)) {
      const turn = new PackedLog().read<Turn>(body);
      const { values: [before, changes], names } = together([thread, { ...turn, value: frozen(turn.value) }]);
      const value = { ...before, ...resolved(changes, before!, turn.key) };
      [thread, size, lastLine] = [{ turns: thread.turns + 1, value, ...names && { names } }, size + body.length, body];
    }
    if (thread.turns > (this.#cache.peek(name)?.thread.turns ?? 0)) this.#cache.set(name, { thread, size, lastLine });
    if (turns === Infinity || thread.turns === turns) return thread;
    throw refusal("invalid_value", ["thread"], `The store lacks earlier turns of the thread ${name}`);
  }

  /** Whether the thread has had a turn since it had this many. */
  async hasMovedOn(name: string, turns: number): Promise<boolean> {
    return (await this.read(name)).turns !== turns;
  }
}
