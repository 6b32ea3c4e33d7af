/** Loads packages afresh in a worker, to learn what they hold before a program has touched them. */
import { isMainThread, parentPort, Worker, workerData } from "node:worker_threads";
import { getOrCreate } from "../../collections.ts";
import { Inspector } from "../../inspector/session.ts";
import type { PackageImport } from "../origins.ts";
import { globalsRoot, rootOf, type Snapshot, takeSnapshot } from "./snapshot.ts";

const TIMEOUT_MS = 120_000;
const MAX_KEPT = 4;

const snapshots = new Map<string, Promise<Snapshot>>();

/** The snapshot of these modules as installed. Another `trial` is another load, in which random values differ. */
export function pristineSnapshot(modules: readonly PackageImport[], trial = 0): Promise<Snapshot> {
  const imports = modules.map(({ id, url, how }) => ({ id, url, how }));
  const key = JSON.stringify([imports, trial]);
  if (!snapshots.has(key) && snapshots.size >= MAX_KEPT) snapshots.delete(snapshots.keys().next().value!);
  const snapshot = getOrCreate(snapshots, key, () => snapshotInWorker(imports));
  snapshot.catch(() => snapshots.delete(key));
  return snapshot;
}

async function snapshotInWorker(graphkeepImports: readonly PackageImport[]): Promise<Snapshot> {
  const worker = new Worker(new URL(import.meta.url), { workerData: { graphkeepImports } });
  let timer: ReturnType<typeof setTimeout> | undefined;
  try {
    return await new Promise((resolve, reject) => {
      timer = setTimeout(() => reject(new Error("it took too long")), TIMEOUT_MS);
      worker.on("message", (reply) => {
        // A package may post messages of its own.
        if (reply?.graphkeepSnapshot) resolve(reply.graphkeepSnapshot);
        if (reply?.graphkeepFailure) reject(new Error(reply.graphkeepFailure));
      });
      worker.on("error", reject).on("exit", () => reject(new Error("it ended the worker")));
    });
  } finally {
    clearTimeout(timer);
    await worker.terminate();
  }
}

/** The globals, and the members of those that packages add to. */
function globalNames(): string[] {
  const membersOf = (name: string) =>
    Object.getOwnPropertyNames(Reflect.get(globalThis, name)).map((key) => `${name}.${key}`);
  return [...Object.getOwnPropertyNames(globalThis), ...["Object", "Promise", "Reflect"].flatMap(membersOf)];
}

async function answer(imports: readonly PackageImport[]): Promise<void> {
  const inspector = new Inspector();
  try {
    const roots = [];
    const before = new Set(globalNames());
    for (const module of imports) roots.push(await rootOf(module));
    roots.push(globalsRoot(globalNames().filter((name) => !before.has(name))));
    parentPort!.postMessage({ graphkeepSnapshot: await takeSnapshot(roots, inspector) });
  } catch (error) {
    parentPort!.postMessage({ graphkeepFailure: String(error) });
  } finally {
    inspector.close();
  }
}

if (!isMainThread && workerData?.graphkeepImports) answer(workerData.graphkeepImports);
