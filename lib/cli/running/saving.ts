/** Where a run's result is saved. */
import { accessSync, constants, mkdirSync, mkdtempSync, readdirSync, rmSync, statSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, parse } from "node:path";
import { fileProblem } from "../../base/files/paths.ts";
import { GraphSerializationError } from "../../base/issues.ts";
import { checkReplaceable } from "../../io/replace.ts";
import { lossOver, saveResult } from "../../results/write.ts";
import { digestOf } from "../../runner/frame.ts";
import type { RunResult } from "../../runner/options.ts";
import { printIssues } from "../report.ts";
import type { Terminal } from "../terminal.ts";
import { UsageError } from "../verb.ts";
import type { RunFlags } from "./options.ts";

/** Hidden, so the file tools do not show one run to the model of the next. */
export const RUNS_FOLDER = ".graphkeep";

/** Refuses a place that cannot take the result before the run starts, so no work is lost. Only a saved result is ever replaced. */
export async function checkDestination(path: string): Promise<void> {
  let stats;
  try {
    stats = statSync(path, { throwIfNoEntry: false });
    accessSync(dirname(path), constants.W_OK);
    if (stats) accessSync(path, constants.W_OK);
  } catch (error) {
    throw new UsageError(`Cannot write ${path}: ${fileProblem(error)}`);
  }
  if (/[/\\]$/.test(path) || (stats && !stats.isFile())) {
    throw new UsageError(`${path} is not a file. Give --out a file`);
  }
  await checkReplaceable(path, { over: async (old) => await lossOver(old, "result") ?? { text: "" } }).catch(
    (error) => {
      if (!(error instanceof GraphSerializationError)) throw error;
      throw new UsageError(
        `${path} exists and is not a saved run that this can replace. ${
          error.issues[0]!.problem
        }. Give --out another name`,
      );
    },
  );
}

/** Saves to `out`, or else under a new name, and returns the path. If that fails, it tries the temporary folder. */
export async function saveRun(
  result: RunResult,
  { graphFile, out, terminal, flags }: {
    graphFile: string;
    out: string | undefined;
    terminal: Terminal;
    flags: RunFlags;
  },
): Promise<string | undefined> {
  const time = new Date().toISOString().slice(0, 19).replace(/[-:]/g, "").replace("T", "-");
  const name = `${parse(graphFile).name}-${time}-${crypto.randomUUID().slice(0, 4)}${endingOf(result)}`;
  const places = [() => out ?? join(runsFolder(), name), () => join(mkdtempSync(join(tmpdir(), "graphkeep-")), name)];
  for (const place of places) {
    try {
      const path = place();
      await saveResult(result, path, { notSecret: flags["not-secret"] });
      return path;
    } catch (error) {
      const issues = error instanceof GraphSerializationError
        ? error.issues
        : [{ code: "file" as const, path: [], message: `Cannot make a folder for the run: ${fileProblem(error)}` }];
      await printIssues(terminal, issues);
      if (issues[0]!.code !== "file") break;
    }
  }
  return undefined;
}

type RunName = Pick<RunResult, "id" | "startedAt">;

/** How the names that `saveRun` gives to one run's files end. */
function endingOf({ id, startedAt }: RunName): string {
  return `-${digestOf([id, startedAt]).slice(0, 12)}.json`;
}

/** Deletes the files that `saveRun` named for these runs. They hold as much as the store did, and could be resumed. */
export function deleteSaved(runs: readonly RunName[]): void {
  if (!statSync(RUNS_FOLDER, { throwIfNoEntry: false })?.isDirectory()) return;
  const endings = new Set(runs.map(endingOf));
  for (const name of readdirSync(RUNS_FOLDER)) {
    if (endings.has(name.slice(name.lastIndexOf("-")))) rmSync(join(RUNS_FOLDER, name), { force: true });
  }
}

/** Runs hold prompts and tool results, so the folder is private and stays out of git. */
export function runsFolder(): string {
  if (!statSync(RUNS_FOLDER, { throwIfNoEntry: false })) {
    mkdirSync(RUNS_FOLDER, { recursive: true, mode: 0o700 });
    writeFileSync(join(RUNS_FOLDER, ".gitignore"), "*\n");
  }
  return RUNS_FOLDER;
}
