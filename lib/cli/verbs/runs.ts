/** The verb that looks after stored runs. */
import { saveResult, stringifyResult } from "../../results/write.ts";
import type { RunFilter, Store, StoredRun } from "../../runner/store.ts";
import { STATUSES } from "../../store/store.ts";
import { printJson } from "../../syntax/json.ts";
import { checkDestination, deleteSaved, RUNS_FOLDER } from "../running/saving.ts";
import { existingStore, STORE_FLAG } from "../running/store.ts";
import { plural, type Terminal } from "../terminal.ts";
import { NOT_SECRET_FLAG } from "../user_code.ts";
import { defineVerb, type FlagValues, lookUp, parseCount, UsageError, type Verb } from "../verb.ts";

const FLAGS = {
  status: { value: "STATUS", choices: STATUSES, help: "list, delete: only the runs with this status" },
  thread: {
    value: "NAME",
    help: "list, delete: only this conversation's runs. Alone, delete takes the conversation too",
  },
  "older-than": { value: "AGE", help: "list, delete: only the runs last active longer ago, as in 30d, 12h or 15m" },
  limit: { value: "N", help: "list: only the newest N" },
  json: { help: "list: print JSON" },
  out: { short: "o", value: "FILE", help: "show: save the result here" },
  step: { value: "ID", help: "fork: the id of the first step to run again" },
  "run-id": { value: "ID", help: "fork: the new run's id" },
  ...STORE_FLAG,
  ...NOT_SECRET_FLAG,
} as const;

type Flags = FlagValues<typeof FLAGS>;

interface Action {
  readonly flags: readonly (keyof Flags)[];
  /** There is no store if nothing has been run here. */
  run(store: Store | undefined, id: string | undefined, flags: Flags, terminal: Terminal): Promise<void>;
}

const CONDITIONS = ["status", "thread", "older-than"] as const;
const UNITS: Readonly<Record<string, number>> = { s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 };

function filterOf({ status, thread, "older-than": age }: Flags): RunFilter {
  const [, count, unit] = /^(\d{1,6})([smhd])$/.exec(age ?? "") ?? [];
  if (age !== undefined && !unit) throw new UsageError(`--older-than takes an age such as 30d, 12h or 15m, not ${age}`);
  const before = unit === undefined ? undefined : Date.now() - Number(count) * UNITS[unit]!;
  const conditions = Object.entries({ status, thread, before });
  return Object.fromEntries(conditions.filter(([, value]) => value !== undefined));
}

async function resultOf(store: Store | undefined, id: string | undefined) {
  if (id === undefined) throw new UsageError("Missing ID. graphkeep runs lists them");
  const result = await store?.read(id);
  if (!result) throw new UsageError(`There is no run ${id}. graphkeep runs lists them`);
  return result;
}

function tableOf(runs: readonly StoredRun[]): string {
  const time = (at: number): string => new Date(at).toISOString().replace(/\.\d+/, "");
  const rows = [
    ["ID", "STATUS", "STARTED", "GRAPH", "THREAD"],
    ...runs.map(({ id, status, startedAt, graph, thread = "" }) => [id, status, time(startedAt), graph, thread]),
  ];
  const widths = rows[0]!.map((_, column) => rows.reduce((most, row) => Math.max(most, row[column]!.length), 0));
  return rows.map((row) => row.map((cell, column) => cell.padEnd(widths[column]!)).join("  ").trimEnd()).join("\n");
}

const ACTIONS: Readonly<Record<string, Action>> = {
  list: {
    flags: [...CONDITIONS, "limit", "json"],
    async run(store, id, flags, terminal) {
      if (id !== undefined) throw new UsageError(`Unexpected argument ${id}. Use runs show for one run`);
      const filter = { ...filterOf(flags), limit: parseCount("limit", flags.limit) };
      const runs = await store?.list(filter) ?? [];
      if (!flags.json) return runs.length > 0 ? terminal.out(tableOf(runs)) : terminal.log("No runs");
      const rows = runs.map(({ startedAt, updatedAt, ...run }) => ({
        ...run,
        started_at: startedAt,
        updated_at: updatedAt,
      }));
      terminal.out(printJson(rows));
    },
  },
  show: {
    flags: ["out", "not-secret"],
    async run(store, id, { out, "not-secret": notSecret }, terminal) {
      const result = await resultOf(store, id);
      if (out === undefined) return terminal.out(await stringifyResult(result, { notSecret }));
      await checkDestination(out);
      await saveResult(result, out, { notSecret });
    },
  },
  delete: {
    flags: CONDITIONS,
    async run(store, id, flags, terminal) {
      const [filter, given] = [filterOf(flags), CONDITIONS.filter((name) => flags[name] !== undefined)];
      if ((id === undefined) === (given.length === 0)) {
        throw new UsageError("Give either an ID, or some of --status, --thread and --older-than");
      }
      if (id !== undefined) await resultOf(store, id);
      const before = await store?.list(filter) ?? [];
      const count = await store?.delete(id ?? filter) ?? 0;
      const left = new Set((await store?.list())?.map(({ id }) => id));
      deleteSaved(before.filter(({ id }) => !left.has(id)));
      if (id !== undefined && count === 0) throw new UsageError(`The run ${id} is running. Stop it first`);
      if (given.join() === "thread") await store?.deleteThread(flags.thread!);
      terminal.log(`Deleted ${plural(count, "run")}`);
    },
  },
  fork: {
    flags: ["step", "run-id"],
    async run(store, id, flags, terminal) {
      const { steps, unfinished } = await resultOf(store, id);
      const all = [...steps, ...unfinished];
      const step = all.find(({ id }) => String(id) === flags.step)?.id;
      if (step === undefined) {
        const last = all.slice(-10).map(({ id, node }) => `${id} (${node})`).join(", ");
        throw new UsageError(`Give --step the id of one of the run's steps, such as ${last}`);
      }
      terminal.out(await store!.fork(id!, { step, id: flags["run-id"] }));
    },
  },
};

const runs = defineVerb({
  summary: "List, show, delete and fork stored runs",
  details: [
    `Every run is kept in ${RUNS_FOLDER}/, step by step, until you delete it. ACTION is one of:`,
    [
      "  list    Print the runs, newest first. This is the default",
      "  show    Print the run ID as a result",
      "  delete  Delete the run ID, or those that the flags pick. A running one is left",
      "  fork    Make a new run of the steps before one of ID's, and print its id",
    ].join("\n"),
    "graphkeep resume [FILE] ID goes on with a run that is paused, failed, interrupted or forked.",
  ],
  operands: ["[ACTION]", "[ID]"],
  flags: FLAGS,
  examples: [
    ["See what waits for an answer", "runs --status paused"],
    ["Clear out last month's finished runs", "runs delete --status done --older-than 30d"],
    ["Run again from the third step", "runs fork order-17 --step 2 --run-id order-17b"],
  ],
  async run({ operands: [name = "list", id], flags, terminal }) {
    const action = lookUp(ACTIONS, "action", name);
    for (const [flag, value] of Object.entries(flags)) {
      const isGiven = Array.isArray(value) ? value.length > 0 : Boolean(value);
      if (!isGiven || flag === "store" || action.flags.includes(flag as keyof Flags)) continue;
      throw new UsageError(`runs ${name} does not take --${flag}`);
    }
    const store = await existingStore(flags, terminal);
    await action.run(store, id, flags, terminal).finally(() => store?.close());
  },
});

export const VERBS: Record<string, Verb> = { runs };
