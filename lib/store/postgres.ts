/** The connection to PostgreSQL, through the user's own client. */
import { refusal } from "../base/issues.ts";
import type { Mapping } from "../base/mapping.ts";
import { checkSchema, type Database, type Parameter, SCHEMA } from "./sql.ts";

/** A `Pool` or `Client` of the `pg` package, or what the `postgres` package gives. */
export type PostgresClient =
  | { query(text: string, values: (string | number | null)[]): PromiseLike<{ readonly rows: readonly unknown[] }> }
  | { unsafe(text: string, values: (string | number | null)[]): PromiseLike<readonly unknown[]> };

const UNIQUE_VIOLATION = "23505";

export async function openPostgres(client: PostgresClient): Promise<Database> {
  if (!("query" in Object(client) || "unsafe" in Object(client))) {
    throw refusal("invalid_value", ["store"], ["Expected a client", "Pass a pg Pool, or what postgres() gives"]);
  }
  const send = async (text: string, values: Parameter[] = []): Promise<Mapping[]> =>
    [..."unsafe" in client ? await client.unsafe(text, values) : (await client.query(text, values)).rows] as Mapping[];
  const all: Database["all"] = (statement, parameters) => {
    let count = 0;
    return send(statement.replaceAll("?", () => `$${++count}`), [...parameters]);
  };
  const database: Database = {
    now: "CAST(extract(epoch FROM statement_timestamp()) * 1000 AS bigint)",
    lock: "FOR SHARE",
    all,
    run: async (statement, parameters) => (await all(`${statement} RETURNING 1`, parameters)).length,
    isUniqueViolation: (error) => (error as { code?: unknown } | undefined)?.code === UNIQUE_VIOLATION,
    close: () => {},
  };
  // Once the tables are there, the role needs no right to make any.
  if ((await send("SELECT 1 WHERE to_regclass('graphkeep_schema') IS NULL")).length > 0) {
    // Without the lock, two processes that make the same table at once collide.
    await send(`DO $$ BEGIN PERFORM pg_advisory_xact_lock(hashtext('graphkeep_schema'));
      SET LOCAL client_min_messages = warning; ${SCHEMA} END $$`);
  }
  await checkSchema(database);
  return database;
}
