/** The stores' tests on a real PostgreSQL. `deno task test:postgres` starts one. */
import assert from "node:assert/strict";
import pg from "pg";
import postgres from "postgres";
import { FormatNewerError, Graph, runGraph } from "@graphkeep/graphkeep";
import { postgresStore } from "@graphkeep/graphkeep/store";
import { testStore } from "@graphkeep/graphkeep/testing";
import { killAtRandom } from "./kills.ts";
import { checkSample, sampleStatements } from "./sample.ts";

assert.ok(Deno.env.get("PGHOST"), "Run this with deno task test:postgres");

const test = (name, fn) => Deno.test({ name, fn, sanitizeOps: false, sanitizeResources: false });
const pool = new pg.Pool({ allowExitOnIdle: true }).on("error", () => {});
const sql = postgres({ transform: postgres.camel });

/** A pool whose tables are in a new schema. */
async function poolIn(schema) {
  await pool.query(`CREATE SCHEMA ${schema}`);
  const settings = { options: `-c search_path=${schema}`, application_name: schema, allowExitOnIdle: true };
  return new pg.Pool(settings).on("error", () => {});
}

testStore("PostgreSQL through pg", { open: (options) => postgresStore(pool, options), test });
testStore("PostgreSQL through postgres", { open: (options) => postgresStore(sql, options), test });

test("processes that make the tables at once do not collide, and tables of a later release are refused", async () => {
  const own = await poolIn("at_once");
  await Promise.all(Array.from({ length: 8 }, () => postgresStore(own)));
  await own.query("INSERT INTO graphkeep_schema VALUES (99)");
  await assert.rejects(postgresStore(own), FormatNewerError);
});

test("tables of version 1 still open, and their runs go on", async () => {
  const own = await poolIn("sample");
  await own.query(sampleStatements("postgres"));
  await own.query("SELECT setval(pg_get_serial_sequence('graphkeep_runs', 'number'), 100)");
  await checkSample(await postgresStore(own));
});

test("a run outlasts the loss of its connections", async () => {
  const own = await poolIn("dropped");
  let drops = 0;
  // Each third statement of the steps reaches the server, and its reply does not come back.
  const flaky = {
    async query(text, values) {
      const result = await own.query(text, values);
      if (!text.startsWith("INSERT INTO graphkeep_entries") || ++drops % 3 > 0) return result;
      throw new Error("Connection terminated unexpectedly");
    },
  };
  const cut = () =>
    pool.query("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE application_name = 'dropped'");
  const graph = new Graph("drops", { state: { n: "integer" } })
    .addNode("tick", async ({ n }) => (n < 3 && await cut(), { n: n + 1 }))
    .addRouter("tick", ({ n }) => n < 6 ? "tick" : "last", ["tick", "last"]).addNode("last", () => {}).setEntry("tick");
  const result = await runGraph(graph, { store: await postgresStore(flaky), id: "r" });
  assert.deepEqual([result.state.n, await (await postgresStore(own)).read("r")], [6, result]);
});

test("runs on PostgreSQL that are killed at random end right, and repeat nothing that had finished", () =>
  killAtRandom("postgres", () => postgresStore(pool)));
