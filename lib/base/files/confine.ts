/** Keeps paths inside a folder, whatever links they go through. */
import { lstatSync, realpathSync, statSync } from "node:fs";
import { readdir } from "node:fs/promises";
import { basename, dirname, isAbsolute, join, relative, sep } from "node:path";

/** Whether `path` is `folder` or lies below it, going by the names alone. */
export function isInside(folder: string, path: string): boolean {
  const below = relative(folder, path);
  return below.split(sep)[0] !== ".." && !isAbsolute(below);
}

/**
 * Where the absolute `path`, which need not exist, really leads. Undefined when that is outside `realFolder`, or
 * when it goes through a broken link, whose target a write would create.
 */
export function realPathInside(realFolder: string, path: string): string | undefined {
  const missing: string[] = [];
  let existing = path;
  while (lstatSync(existing, { throwIfNoEntry: false }) === undefined) {
    missing.unshift(basename(existing));
    existing = dirname(existing);
  }
  try {
    const real = join(realpathSync(existing), ...missing);
    return isInside(realFolder, real) ? real : undefined;
  } catch {
    return undefined;
  }
}

/** Something that {@linkcode walkInside} found. */
export interface WalkEntry {
  /** Its path from the start of the walk, with `/` between the parts. */
  readonly name: string;
  /** Undefined for a link that is broken or leads out. */
  readonly real: string | undefined;
  readonly isFolder: boolean;
}

/**
 * Everything below `start`, entering the folders that `enter` accepts and never leaving `realFolder`. Links come
 * after all that is reached without them, and no folder is entered twice.
 */
export async function* walkInside(
  realFolder: string,
  start: string,
  enter: (name: string) => boolean,
): AsyncGenerator<WalkEntry> {
  const entered = new Set<string>();
  const links: WalkEntry[] = [];
  async function* visit(found: WalkEntry): AsyncGenerator<WalkEntry> {
    const queue = [found];
    for (const { name, real, isFolder } of queue) {
      if (name !== "") yield { name, real, isFolder };
      if (!isFolder || real === undefined || entered.has(real) || (name !== "" && !enter(name))) continue;
      entered.add(real);
      const entries = await readdir(real, { withFileTypes: true });
      for (const entry of entries.sort((a, b) => a.name < b.name ? -1 : 1)) {
        const inner = name === "" ? entry.name : `${name}/${entry.name}`;
        const path = join(real, entry.name);
        if (entry.isSymbolicLink()) {
          const target = realPathInside(realFolder, path);
          links.push({ name: inner, real: target, isFolder: target !== undefined && statSync(target).isDirectory() });
        } else queue.push({ name: inner, real: path, isFolder: entry.isDirectory() });
      }
    }
  }
  yield* visit({ name: "", real: start, isFolder: true });
  for (const link of links) yield* visit(link);
}

/** Whether any part of a path starts with a dot, as `.env` and `.git/config` do. */
export function isHidden(path: string): boolean {
  return /(^|[\\/])\./.test(path);
}
