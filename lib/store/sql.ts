/** The tables and statements that SQLite and PostgreSQL share. */
import { isThenable } from "../base/async.ts";
import type { Mapping } from "../base/mapping.ts";
import type { Awaitable } from "../base/types.ts";
import { checkVersion } from "../codec/version.ts";
import type { RunResult } from "../runner/options.ts";
import type { StoredStatus } from "../runner/store.ts";
import type { Backend, Batch, Claim, Hold, NewRun, RowFilter, RunRow } from "./backend.ts";
import { SCHEMA_VERSION } from "./backend.ts";

export type Parameter = string | number | null;

/** A connection. Statements mark their parameters with `?`. */
export interface Database {
  /** The time in milliseconds since 1970, as an expression. */
  readonly now: string;
  /** Ends a `SELECT` whose rows nobody may change until the statement is over. Empty if writes take turns. */
  readonly lock: string;
  all(statement: string, parameters: readonly Parameter[]): Awaitable<Mapping[]>;
  /** Gives the number of rows changed. */
  run(statement: string, parameters: readonly Parameter[]): Awaitable<number>;
  isUniqueViolation(error: unknown): boolean;
  /** Clears what deleted rows have left in the database's files. */
  wipe?(): void;
  close(): Awaitable<void>;
}

/**
 * An entry's `place` is its run's number times this, plus its own. With one integer as the key, a step changes one page
 * of an SQLite file, and no index.
 */
export const PLACES_PER_RUN = 2 ** 26;

/**
 * `serial` is the type of a key that the database counts up, and `entries` makes the table of that name, whose rows are
 * to go with their run.
 */
export function schemaStatements({ serial, entries }: { serial: string; entries: string }): string {
  return `
    CREATE TABLE IF NOT EXISTS graphkeep_schema (version integer PRIMARY KEY);
    CREATE TABLE IF NOT EXISTS graphkeep_runs (
      number ${serial} PRIMARY KEY, key text NOT NULL UNIQUE, id text NOT NULL UNIQUE, thread text,
      turn integer NOT NULL, graph text NOT NULL, version text NOT NULL, earlier text, status text NOT NULL,
      fence integer NOT NULL, started bigint NOT NULL, updated bigint NOT NULL, expires bigint NOT NULL
    );
    CREATE INDEX IF NOT EXISTS graphkeep_runs_by_start ON graphkeep_runs (started);
    CREATE INDEX IF NOT EXISTS graphkeep_runs_by_status ON graphkeep_runs (status, started);
    CREATE INDEX IF NOT EXISTS graphkeep_runs_by_thread ON graphkeep_runs (thread, started) WHERE thread IS NOT NULL;
    CREATE INDEX IF NOT EXISTS graphkeep_runs_by_version ON graphkeep_runs (version);
    CREATE INDEX IF NOT EXISTS graphkeep_runs_by_earlier ON graphkeep_runs (earlier) WHERE earlier IS NOT NULL;
    CREATE UNIQUE INDEX IF NOT EXISTS graphkeep_open_turn ON graphkeep_runs (thread)
      WHERE thread IS NOT NULL AND status IN ('running', 'paused');
    ${entries};
    CREATE TABLE IF NOT EXISTS graphkeep_turns (
      thread text NOT NULL, seq integer NOT NULL, body text NOT NULL, PRIMARY KEY (thread, seq)
    );
    CREATE TABLE IF NOT EXISTS graphkeep_graphs (version text PRIMARY KEY, used bigint NOT NULL, body text NOT NULL);
    INSERT INTO graphkeep_schema VALUES (${SCHEMA_VERSION}) ON CONFLICT DO NOTHING;`;
}

/** Throws if a later release made the tables. */
export async function checkSchema(database: Database): Promise<void> {
  const [row] = await database.all("SELECT max(version) AS version FROM graphkeep_schema", []);
  checkVersion(row!.version, { newest: SCHEMA_VERSION });
}

const HELD = "key = ? AND fence = ? AND status = 'running'";
const FIRST_PLACE = `number * ${PLACES_PER_RUN}`;

export class SqlBackend implements Backend {
  readonly #database: Database;
  readonly #status: string;
  /** Built once, as it runs for every step. */
  readonly #append: string;

  constructor(database: Database) {
    this.#database = database;
    this.#status = `CASE WHEN status = 'running' AND expires <= ${database.now} THEN 'interrupted' ELSE status END`;
    this.#append = this.#appendTo("graphkeep_entries", "place", `${FIRST_PLACE} + CAST(? AS integer)`);
  }

  /** The lock makes a claim wait for the write, so a new holder reads all that the old one wrote. */
  #appendTo(table: string, columns: string, values: string): string {
    return `INSERT INTO ${table} (${columns}, body) SELECT ${values}, CAST(? AS text) FROM graphkeep_runs
      WHERE ${HELD} ${this.#database.lock} ON CONFLICT (${columns}) DO UPDATE SET body = excluded.body`;
  }

  #changes(statement: string, ...parameters: Parameter[]): Awaitable<boolean> {
    const count = this.#database.run(statement, parameters);
    return isThenable(count) ? count.then(Boolean) : count !== 0;
  }

  create({ key, id, thread, turn, graph, startedAt }: NewRun, { version, milliseconds }: Claim): Awaitable<boolean> {
    const { now } = this.#database;
    return this.#changes(
      `INSERT INTO graphkeep_runs (key, id, thread, turn, graph, version, status, fence, started, updated, expires)
        VALUES (?, ?, ?, ?, ?, ?, 'running', 0, ?, ${now}, ${now} + ?) ON CONFLICT DO NOTHING`,
      ...[key, id, thread ?? null, turn, graph.replaceAll("\0", ""), version, startedAt, milliseconds],
    );
  }

  async claim({ key, fence }: Hold, { version, earlier, milliseconds }: Claim): Promise<boolean> {
    const { now } = this.#database;
    try {
      return await this.#changes(
        `UPDATE graphkeep_runs SET status = 'running', fence = fence + 1, version = ?, earlier = ?, updated = ${now},
          expires = ${now} + ? WHERE key = ? AND fence = ? AND ${this.#status} NOT IN ('running', 'done')`,
        ...[version, earlier ?? null, milliseconds, key, fence],
      );
    } catch (error) {
      if (this.#database.isUniqueViolation(error)) return false;
      throw error;
    }
  }

  renew({ key, fence }: Hold, milliseconds: number): Awaitable<boolean> {
    const { now } = this.#database;
    const statement = `UPDATE graphkeep_runs SET updated = ${now}, expires = ${now} + ? WHERE ${HELD}`;
    return this.#changes(statement, milliseconds, key, fence);
  }

  release({ key, fence }: Hold, status: RunResult["status"]): Awaitable<boolean> {
    const statement =
      `UPDATE graphkeep_runs SET status = ?, updated = ${this.#database.now} WHERE key = ? AND fence = ?`;
    return this.#changes(statement, status, key, fence);
  }

  append({ key, fence }: Hold, { seq, body }: Batch): Awaitable<boolean> {
    return this.#changes(this.#append, seq, body, key, fence);
  }

  async truncate({ key, fence }: Hold, seq: number): Promise<void> {
    const first = `(SELECT ${FIRST_PLACE} FROM graphkeep_runs WHERE ${HELD})`;
    const statement = `DELETE FROM graphkeep_entries WHERE place >= ${first} AND place < ${first} + ?`;
    await this.#changes(statement, key, fence, key, fence, seq);
    this.#database.wipe?.();
  }

  async batches(key: string, seq: number): Promise<Batch[]> {
    const statement =
      `SELECT CAST(place - ${FIRST_PLACE} AS integer) AS seq, body FROM graphkeep_runs, graphkeep_entries
      WHERE key = ? AND place >= ${FIRST_PLACE} + ? AND place < ${FIRST_PLACE} + ${PLACES_PER_RUN} ORDER BY place`;
    return await this.#database.all(statement, [key, seq]) as unknown[] as Batch[];
  }

  async find(filter: RowFilter): Promise<RunRow[]> {
    const { limit = Number.MAX_SAFE_INTEGER, statuses } = filter;
    if (statuses && statuses.length > 1 && filter.limit) {
      // An index has the runs of one status in order. For several, the database would sort them all.
      const each = await Promise.all([...new Set(statuses)].map((it) => this.find({ ...filter, statuses: [it] })));
      const rows = new Map(each.flat().map((row) => [row.key, row]));
      return [...rows.values()].sort((a, b) => b.startedAt - a.startedAt || b.turn - a.turn).slice(0, limit);
    }
    const [where, parameters] = this.#where(filter);
    const rows = await this.#database.all(
      `SELECT key, id, thread, turn, graph, fence, started, updated, ${this.#status} AS status FROM graphkeep_runs
        WHERE ${where} ORDER BY started DESC, turn DESC LIMIT ?`,
      [...parameters, limit],
    );
    // PostgreSQL's clients give a bigint as text.
    return rows.map(({ thread, started, updated, ...row }) =>
      ({ ...row, ...thread !== null && { thread }, startedAt: Number(started), updatedAt: Number(updated) }) as RunRow
    );
  }

  async remove(filter: RowFilter): Promise<number> {
    const [where, parameters] = this.#where(filter);
    const database = this.#database;
    const count = await database.run(
      `DELETE FROM graphkeep_runs WHERE ${where} AND ${this.#status} <> 'running'`,
      parameters,
    );
    // A run that begins during this statement is not seen by it, but marks its graph as used.
    await this.#changes(`DELETE FROM graphkeep_graphs WHERE used <= ${database.now}
      AND NOT EXISTS (SELECT 1 FROM graphkeep_runs WHERE graphkeep_runs.version = graphkeep_graphs.version)
      AND NOT EXISTS (SELECT 1 FROM graphkeep_runs WHERE earlier = graphkeep_graphs.version)`);
    if (count > 0) database.wipe?.();
    return count;
  }

  #where({ id, key, thread, statuses, before }: RowFilter): [string, Parameter[]] {
    const tests = { "id = ?": id, "key = ?": key, "thread = ?": thread, "updated < ?": before };
    const given = Object.entries(tests).filter(([, value]) => value !== undefined);
    const [terms, parameters] = [given.map(([test]) => test), given.map(([, value]) => value!)];
    if (statuses) {
      const marks = statuses.map(() => "?").join() || "NULL";
      // The first test is the one that an index can answer.
      terms.push(`status IN (${marks})`, `${this.#status} IN (${marks})`);
      parameters.push(...statuses.map((it): StoredStatus => it === "interrupted" ? "running" : it), ...statuses);
    }
    return [terms.join(" AND ") || "TRUE", parameters];
  }

  async keepGraph(version: string, text: string): Promise<void> {
    const { now, lock } = this.#database;
    // Only where statements run side by side can `remove` overlook the run that has just named the graph.
    const isKept = lock
      ? await this.#changes(`UPDATE graphkeep_graphs SET used = ${now} WHERE version = ?`, version)
      : (await this.#database.all("SELECT 1 FROM graphkeep_graphs WHERE version = ?", [version])).length > 0;
    if (isKept) return;
    await this.#changes(`INSERT INTO graphkeep_graphs VALUES (?, ${now}, ?) ON CONFLICT DO NOTHING`, version, text);
  }

  async graph(version: string): Promise<string | undefined> {
    const [row] = await this.#database.all("SELECT body FROM graphkeep_graphs WHERE version = ?", [version]);
    return row?.body as string | undefined;
  }

  appendTurn({ key, fence }: Hold, { seq, body }: Batch): Awaitable<boolean> {
    const statement = this.#appendTo("graphkeep_turns", "thread, seq", "thread, CAST(? AS integer)");
    return this.#changes(statement, seq, body, key, fence);
  }

  async turns(thread: string, seq: number): Promise<Batch[]> {
    const statement = "SELECT seq, body FROM graphkeep_turns WHERE thread = ? AND seq >= ? ORDER BY seq";
    return await this.#database.all(statement, [thread, seq]) as unknown[] as Batch[];
  }

  async removeTurns(thread: string): Promise<void> {
    await this.#changes(
      "DELETE FROM graphkeep_turns WHERE thread = ? AND NOT EXISTS (SELECT 1 FROM graphkeep_runs WHERE thread = ?)",
      ...[thread, thread],
    );
    this.#database.wipe?.();
  }

  close(): Awaitable<void> {
    return this.#database.close();
  }
}
