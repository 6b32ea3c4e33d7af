/** A store, on any backend. */
import { deepClone } from "../base/frozen.ts";
import { byOption, refusal, suggest } from "../base/issues.ts";
import { isMapping } from "../base/mapping.ts";
import { BLOT } from "../base/secrets/guess.ts";
import type { Graph } from "../graph/graph.ts";
import { parseRemoteGraph } from "../io/load.ts";
import type { GraphIoOptions } from "../io/options.ts";
import { asText } from "../model/messages.ts";
import { visitSteps } from "../runner/history.ts";
import { checkName, type RunFilter, type Store, storeDrivers, type StoredStatus } from "../runner/store.ts";
import type { Backend, RowFilter } from "./backend.ts";
import { Call } from "./call.ts";
import { hasLedOn, markOf } from "./entries.ts";
import { noSuchRun, type Opened, resultOfStored, Runs, type StoreOptions } from "./runs.ts";
import type { Version } from "./versions.ts";

export const STATUSES: readonly StoredStatus[] = ["running", "interrupted", "paused", "failed", "done"];

/** For the contract suite, which has to make a lease run out. */
export const backends: WeakMap<Store, Backend> = new WeakMap();

export function storeOn(backend: Backend, options: StoreOptions): Store {
  const runs = new Runs(backend, options);
  const calls = new Set<Promise<unknown>>();
  /** The last call on each thread, so that this process's turns keep the order in which they were asked for. */
  const turns = new Map<string, Promise<unknown>>();
  let closing: Promise<void> | undefined;

  /** Runs some work, which closing waits for. */
  async function tracked<T>(work: () => Promise<T>): Promise<T> {
    if (closing) throw refusal("invalid_value", ["store"], "The store is closed");
    const call = work();
    calls.add(call);
    return await call.finally(() => calls.delete(call));
  }

  async function withRun<T>(id: string, use: (opened: Opened) => T | Promise<T>): Promise<T | undefined> {
    checkName("id", id);
    const row = await runs.find(id);
    return row && await runs.open(row, use);
  }

  async function withKnownRun<T>(id: string, use: (opened: Opened) => Promise<T>): Promise<T> {
    const outcome = await withRun(id, use);
    if (outcome === undefined) throw noSuchRun(id);
    return outcome;
  }

  const store: Store = {
    list: (filter = {}) =>
      tracked(async () => {
        const rows = await backend.find(rowFilter(filter, ["limit"]));
        return rows.map(({ key: _, fence: __, turn: ___, ...run }) => run);
      }),
    read: (id) => tracked(() => withRun(id, resultOfStored)),
    delete: (which) =>
      tracked(async () => {
        if (typeof which === "string") return (checkName("id", which), await backend.remove({ id: which }));
        const filter = rowFilter(which);
        const [unset] = Object.entries(which).find(([, value]) => value === undefined) ?? [];
        if (unset !== undefined) {
          throw refusal("missing_value", [unset], ["This is undefined", "Give a value, or leave it out to pick any"]);
        }
        return await backend.remove(filter);
      }),
    fork: (id, options) => tracked(() => withKnownRun(id, (opened) => fork(runs, opened, options))),
    readThread: (name) =>
      tracked(async () => {
        checkName("thread", name);
        const { turns, value } = await runs.threads.read(name);
        return turns > 0 ? deepClone(value) : undefined;
      }),
    deleteThread: (thread) =>
      tracked(async () => {
        checkName("thread", thread);
        const checkNone = async (statuses?: StoredStatus[]): Promise<void> => {
          if ((await backend.find({ thread, statuses, limit: 1 })).length === 0) return;
          throw refusal("conflict", ["thread"], ["A turn of the thread is running", "Delete it when that has ended"]);
        };
        await checkNone(["running"]);
        await backend.remove({ thread });
        await backend.removeTurns(thread);
        await checkNone();
      }),
    close: () => closing ??= Promise.allSettled(calls).then(() => backend.close()),
  };

  storeDrivers.set(store, {
    run: (program, options) =>
      tracked(() => {
        const { thread } = options;
        const before = thread === undefined ? undefined : turns.get(thread);
        const call = new Call(runs, program, options).run(before);
        if (thread === undefined) return call;
        const turn: Promise<unknown> = Promise.allSettled([before, call])
          .then(() => turns.get(thread) === turn && turns.delete(thread));
        turns.set(thread, turn);
        return call;
      }),
    resume: (program, run, options) =>
      tracked(() => {
        if (typeof run === "string" || run?.id !== undefined) checkName("id", typeof run === "string" ? run : run.id);
        return new Call(runs, program, options).resume(run);
      }),
    sourceOf: (id) => tracked(() => withKnownRun(id, (opened) => Promise.resolve(keptSource(opened)))),
    graphOf: (id, options) => tracked(() => withKnownRun(id, (opened) => keptGraph(opened, options))),
  });
  backends.set(store, backend);
  return store;
}

/** A misspelt condition must not widen what `delete` picks, so any key that is not known is refused. */
function rowFilter(filter: RunFilter & { limit?: number | undefined }, more: readonly string[] = []): RowFilter {
  if (!isMapping(filter as unknown)) throw refusal("invalid_value", [], "Give the conditions as an object");
  const known = ["status", "thread", "before", ...more];
  for (const key of Object.keys(filter).filter((key) => !known.includes(key))) {
    throw refusal("unknown_key", [key], `This is not a condition${suggest(key, known)}`);
  }
  const { status, thread, limit } = filter;
  const statuses = status === undefined ? undefined : [status].flat();
  if (statuses?.some((it) => !STATUSES.includes(it))) {
    throw refusal("invalid_value", ["status"], `Give one or more of ${STATUSES.join(", ")}`);
  }
  if (thread !== undefined) checkName("thread", thread);
  const time = filter.before instanceof Date ? filter.before.getTime() : filter.before;
  const before = typeof time === "number" ? Math.ceil(time) : time;
  if (before !== undefined && !Number.isSafeInteger(before)) {
    throw refusal("invalid_value", ["before"], "Give a Date, or milliseconds since 1970");
  }
  if (limit !== undefined && !(Number.isSafeInteger(limit) && limit >= 1)) {
    throw refusal("invalid_value", ["limit"], "Give a whole number from 1 up");
  }
  return { statuses, thread, before, limit };
}

function keptSource({ version: { source, unsaved } }: Opened): NonNullable<Version["source"]> {
  if (source) return source;
  const why = unsaved === undefined ? "it was built in code" : `it could not be saved. ${unsaved}`;
  const problem = `The store does not have this run's graph: ${why}`;
  throw refusal("missing_value", ["id"], [problem, "Use resumeGraph", byOption("graph")]);
}

async function keptGraph(opened: Opened, options: GraphIoOptions): Promise<Graph> {
  const source = keptSource(opened);
  const base = options.base ?? (source.base === undefined ? undefined : new URL(source.base));
  return await parseRemoteGraph(source.text, { ...options, base });
}

async function fork(runs: Runs, opened: Opened, options: Parameters<Store["fork"]>[1]): Promise<string> {
  const { step, id = crypto.randomUUID() } = options ?? {};
  checkName("id", id);
  const { version, log, run: { thread: _, error: __, redacted, ...run } } = opened;
  const index = [...run.steps, ...run.unfinished].findIndex(({ id }) => id === step);
  if (index < 0) throw refusal("invalid_value", ["step"], "Give the id of one of the run's steps");
  const steps = run.steps.slice(0, index).filter(hasLedOn);
  if (log.start > 0 && asText([run.inputs, run.initial, steps.map(({ deltas }) => deltas)]).includes(BLOT)) {
    const problem = "What looked like a secret was blotted out of this run's state when it was done";
    throw refusal("invalid_value", ["id"], [problem, "Start a new run"]);
  }
  const questionIds: string[] = [];
  visitSteps(steps, ({ questions = [] }) => questionIds.push(...questions.flatMap(({ id }) => id ?? [])));
  const start = { ...run, id, steps, unfinished: [], questionIds, startedAt: Date.now(), durationMs: 0 };
  const held = await runs.create(start, version, 0);
  if (!held) throw refusal("conflict", ["id"], [`The id ${id} is taken`, "Use another id"]);
  await runs.holding(held, async () => {
    await runs.versions.keep(version);
    const mark = markOf("begin", version.digest, { ...start, status: "failed" }, true);
    await held.lease.append(0, held.log.write({ ...mark, ...redacted && { redacted } }));
  });
  return id;
}
