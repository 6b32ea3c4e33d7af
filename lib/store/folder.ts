/**
 * Runs as files in a folder, for the command on a runtime without SQLite. It keeps no conversations.
 *
 * Each run has a folder, with a file for each claim and for each batch of its log. A hard link gives such a file its
 * name only if no other process has used that name, which is all the locking that it takes.
 *
 * @module
 */
import * as fs from "node:fs";
import { join } from "node:path";
import { refusal } from "../base/issues.ts";
import { checkVersion } from "../codec/version.ts";
import { digestOf } from "../runner/frame.ts";
import type { RunResult } from "../runner/options.ts";
import type { Backend, Batch, Claim, Hold, NewRun, RowFilter, RunRow } from "./backend.ts";
import { SCHEMA_VERSION } from "./backend.ts";

/** What a claim's file holds. The one with the highest fence counts, and only its holder changes it. */
interface ClaimFile extends RunRow {
  readonly schema: number;
  readonly version: string;
  readonly earlier?: string | undefined;
  readonly expiresAt: number;
}

/** Gives nothing if the file system refuses with one of these codes. */
function unless<T>(codes: readonly string[], work: () => T): T | undefined {
  try {
    return work();
  } catch (error) {
    if (codes.includes((error as { code?: string }).code ?? "")) return undefined;
    throw error;
  }
}

const MISSING = ["ENOENT"];
const TAKEN = ["EEXIST", "ENOTEMPTY", "ENOENT"];

export class FolderBackend implements Backend {
  readonly #root: string;
  /** The folder of each run that has been made or found, by its key. */
  readonly #folders = new Map<string, string>();

  constructor(root: string) {
    this.#root = root;
    for (const name of ["runs", "graphs"]) fs.mkdirSync(join(root, name), { recursive: true, mode: 0o700 });
  }

  #temporary(): string {
    return join(this.#root, `${crypto.randomUUID()}.tmp`);
  }

  /** Writes a whole file or none. With `linkSync`, it fails if the file exists. */
  #write(path: string, text: string, place: (from: string, to: string) => void): boolean {
    const temporary = this.#temporary();
    fs.writeFileSync(temporary, text, { mode: 0o600 });
    try {
      return unless(TAKEN, () => (place(temporary, path), true)) ?? false;
    } finally {
      fs.rmSync(temporary, { force: true });
    }
  }

  #read(folder: string): ClaimFile | undefined {
    return unless(MISSING, () => {
      let fence = 0;
      while (fs.existsSync(join(folder, `claim-${fence + 1}`))) fence++;
      const row: ClaimFile = JSON.parse(fs.readFileSync(join(folder, `claim-${fence}`), "utf8"));
      checkVersion(row.schema, { newest: SCHEMA_VERSION });
      this.#folders.set(row.key, folder);
      return row.status === "running" && row.expiresAt <= Date.now() ? { ...row, status: "interrupted" } : row;
    });
  }

  /** The run's claim, if it is still this one. */
  #current({ key, fence }: Hold): ClaimFile | undefined {
    const row = this.#read(this.#folders.get(key)!);
    return row?.key === key && row.fence === fence ? row : undefined;
  }

  #isHeld(hold: Hold): boolean {
    const status = this.#current(hold)?.status;
    return status === "running" || status === "interrupted";
  }

  #change(hold: Hold, changes: Partial<ClaimFile>, place = fs.renameSync): boolean {
    const row = this.#current(hold);
    if (!row) return false;
    const changed = { ...row, ...changes, updatedAt: Date.now() };
    return this.#write(join(this.#folders.get(hold.key)!, `claim-${changed.fence}`), JSON.stringify(changed), place);
  }

  create(run: NewRun, { version, milliseconds }: Claim): boolean {
    if (run.thread !== undefined) {
      throw refusal("invalid_value", ["thread"], ["A thread needs SQLite", "Use Deno, or Node 22.13 or later"]);
    }
    const [draft, folder, now] = [this.#temporary(), join(this.#root, "runs", digestOf(run.id)), Date.now()];
    const hold = { fence: 0, status: "running", updatedAt: now, expiresAt: now + milliseconds } as const;
    const row: ClaimFile = { ...run, ...hold, version, schema: SCHEMA_VERSION };
    fs.mkdirSync(draft, 0o700);
    fs.writeFileSync(join(draft, "claim-0"), JSON.stringify(row), { mode: 0o600 });
    // Windows refuses with EPERM to rename a folder over another.
    unless([...TAKEN, "EPERM"], () => fs.renameSync(draft, folder));
    fs.rmSync(draft, { recursive: true, force: true });
    return this.#read(folder)?.key === run.key;
  }

  claim(seen: Hold, { version, earlier, milliseconds }: Claim): boolean {
    const status = this.#current(seen)?.status;
    const changes = {
      fence: seen.fence + 1,
      status: "running",
      version,
      earlier,
      expiresAt: Date.now() + milliseconds,
    } as const;
    return status !== "running" && status !== "done" && this.#change(seen, changes, fs.linkSync);
  }

  renew(hold: Hold, milliseconds: number): boolean {
    return this.#isHeld(hold) && this.#change(hold, { status: "running", expiresAt: Date.now() + milliseconds });
  }

  release(hold: Hold, status: RunResult["status"]): boolean {
    return this.#change(hold, { status });
  }

  append(hold: Hold, { seq, body }: Batch): boolean {
    return this.#isHeld(hold) && this.#write(join(this.#folders.get(hold.key)!, String(seq)), body, fs.linkSync);
  }

  #numbers(key: string): number[] {
    const names = unless(MISSING, () => fs.readdirSync(this.#folders.get(key)!)) ?? [];
    return names.map(Number).filter(Number.isInteger).sort((a, b) => a - b);
  }

  truncate({ key }: Hold, seq: number): void {
    // The last goes first, so that what a crash leaves can still be read from its start.
    const earlier = this.#numbers(key).filter((number) => number < seq).reverse();
    for (const number of earlier) fs.rmSync(join(this.#folders.get(key)!, String(number)), { force: true });
  }

  batches(key: string, from: number): Batch[] {
    const read = (seq: number): Batch => ({
      seq,
      body: fs.readFileSync(join(this.#folders.get(key)!, String(seq)), "utf8"),
    });
    return unless(MISSING, () => this.#numbers(key).filter((seq) => seq >= from).map(read)) ?? this.batches(key, from);
  }

  #rows({ id, key, thread, statuses, before = Infinity }: RowFilter): ClaimFile[] {
    const names = id === undefined ? fs.readdirSync(join(this.#root, "runs")) : [digestOf(id)];
    return names.flatMap((name) => this.#read(join(this.#root, "runs", name)) ?? []).filter((row) =>
      thread === undefined && (key ?? row.key) === row.key && row.updatedAt < before &&
      (statuses?.includes(row.status) ?? true)
    );
  }

  find(filter: RowFilter): RunRow[] {
    const rows = this.#rows(filter).sort((a, b) => b.startedAt - a.startedAt).slice(0, filter.limit);
    return rows.map(({ schema: _, version: __, expiresAt: ___, earlier: ____, ...row }) => row);
  }

  remove(filter: RowFilter): number {
    const removed = this.#rows(filter).filter(({ key, status }) => {
      const bin = this.#temporary();
      if (status === "running" || !unless(MISSING, () => (fs.renameSync(this.#folders.get(key)!, bin), true))) {
        return false;
      }
      fs.rmSync(bin, { recursive: true });
      return true;
    });
    // A run names its graph before that is kept, so the graphs are listed first.
    const graphs = fs.readdirSync(join(this.#root, "graphs"));
    const used = new Set(this.#rows({}).flatMap(({ version, earlier }) => [version, earlier]));
    for (const name of graphs) if (!used.has(name)) fs.rmSync(join(this.#root, "graphs", name), { force: true });
    return removed.length;
  }

  keepGraph(version: string, text: string): void {
    this.#write(join(this.#root, "graphs", version), text, fs.renameSync);
  }

  graph(version: string): string | undefined {
    return unless(MISSING, () => fs.readFileSync(join(this.#root, "graphs", version), "utf8"));
  }

  appendTurn(): boolean {
    return false;
  }

  turns(): Batch[] {
    return [];
  }

  removeTurns(): void {}

  close(): void {}
}
