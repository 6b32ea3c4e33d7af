/** The store that the command keeps its runs in. */
import { existsSync } from "node:fs";
import { join } from "node:path";
import { fileProblem } from "../../base/files/paths.ts";
import { FormatNewerError, GraphSerializationError } from "../../base/issues.ts";
import type { Store } from "../../runner/store.ts";
import { FolderBackend } from "../../store/folder.ts";
import { sqliteStore } from "../../store/mod.ts";
import { checkIsNoAddress, IN_MEMORY, isOtherDatabase, sqliteModule } from "../../store/sqlite.ts";
import { storeOn } from "../../store/store.ts";
import { paint, type Terminal } from "../terminal.ts";
import { type FlagValues, RunLost, UsageError } from "../verb.ts";
import { RUNS_FOLDER, runsFolder } from "./saving.ts";

export const STORE_FLAG = {
  store: {
    value: "FILE",
    help: `The SQLite file that keeps runs. Default: $GRAPHKEEP_STORE, or one in ${RUNS_FOLDER}/`,
  },
} as const;

type Flags = FlagValues<typeof STORE_FLAG> & { readonly "not-secret"?: readonly string[] };

/** Node 22 warns that the module is experimental, which the command's user can do nothing about. */
function hasSqlite(): boolean {
  const { process } = globalThis;
  const { emitWarning } = process;
  process.emitWarning = () => {};
  try {
    return sqliteModule() !== undefined;
  } finally {
    process.emitWarning = emitWarning;
  }
}

function namedFile(flags: Flags, { process }: Terminal): string | undefined {
  const file = flags.store ?? (process.env.GRAPHKEEP_STORE || undefined);
  if (file !== undefined) checkIsNoAddress(file);
  return file;
}

async function open(file: string | undefined, flags: Flags): Promise<Store> {
  const options = { notSecret: flags["not-secret"] };
  if (hasSqlite() || file !== undefined) return await sqliteStore(file ?? join(runsFolder(), "runs.db"), options);
  return storeOn(new FolderBackend(runsFolder()), options);
}

/** Makes no store where there is none. */
export async function existingStore(flags: Flags, terminal: Terminal): Promise<Store | undefined> {
  const file = namedFile(flags, terminal);
  if (file !== undefined && hasSqlite() && isOtherDatabase(file)) {
    throw new UsageError(`${file} is a database with no store of runs in it`);
  }
  if (existsSync(file ?? join(RUNS_FOLDER, hasSqlite() ? "runs.db" : "runs"))) return await open(file, flags);
  if (flags.store !== undefined) throw new UsageError(`There is no file ${file}`);
  return undefined;
}

/** Where the working folder cannot be written, a run that nothing names goes without a store. */
export async function storeForRun(flags: Flags, terminal: Terminal, isNamed: boolean): Promise<Store | undefined> {
  const file = namedFile(flags, terminal);
  if (file === IN_MEMORY && !hasSqlite()) return undefined;
  try {
    return await open(file, flags);
  } catch (error) {
    if (file !== undefined || error instanceof FormatNewerError) throw error;
    const problem = `Cannot keep runs in ${RUNS_FOLDER}/: ${fileProblem((error as Error).cause ?? error)}`;
    // A store that is there may know that an answer has been acted on.
    if (isNamed || existsSync(join(RUNS_FOLDER, "runs.db"))) throw new UsageError(`${problem}. Pass --store FILE`);
    terminal.log(paint("yellow", "warning: "), `${problem}. If this run is killed, its work is lost. See --store`);
    return undefined;
  }
}

/** A store that fails in mid-run is no misuse, whose exit code says that nothing ran. */
export function asLost(error: unknown): never {
  if (!(error instanceof GraphSerializationError) || error.issues[0]!.code !== "file") throw error;
  throw new RunLost(`${error.message}. graphkeep runs lists the run, to resume it by its id`);
}

/** Says why the command is about to wait. */
export async function noteIfHeld(store: Store | undefined, id: string | undefined, terminal: Terminal): Promise<void> {
  if (id === undefined || !(await store?.list({ status: "running" }))?.some((run) => run.id === id)) return;
  terminal.log("Another process holds this run. Waiting for it, or up to 10 s if it has died");
}
