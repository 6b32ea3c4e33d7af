/** The one rule for every writer: replace only an empty file, or one that is plainly of the same kind and not newer. */
import { fileError, type FilePath, pathOf } from "../base/files/paths.ts";
import { byOption } from "../base/issues.ts";
import { type OldFile, oldFileAt, realPathOf, writeTextFile } from "./file.ts";

/** The text that the file is to hold, and whether it holds it already, or what would be lost by writing any. */
export type Replacement = { readonly text: string; readonly isThere?: boolean } | { readonly loss: string };

export const NEWER: Replacement = { loss: "A newer release wrote the file" };

export interface Writing {
  /** The text for a new file. */
  readonly text: string;
  /** Judges a file that is not empty. `isOverlapped` says that another save wrote it after this one was called. */
  over(old: OldFile, isOverlapped: boolean): Replacement | Promise<Replacement>;
  /** Writes whatever the file holds. */
  readonly force?: boolean | undefined;
  /** The option that sets `force`, for messages. Default: `replace`. */
  readonly option?: "replace" | "overwrite";
  /** Whether only its owner may read the file. */
  readonly isPrivate?: boolean;
}

interface Target {
  /** Settles when the writes that have reached this file are over. */
  queue: Promise<unknown>;
  /** The number of the call that wrote it last, and how many calls had been made by then. */
  last?: { readonly call: number; readonly calls: number };
}

/** By real path, the files that were written while some save has been under way. */
const targets = new Map<string, Target>();
let [calls, underWay] = [0, 0];

/**
 * Makes a file's text with `prepare`, and writes it. Of overlapping calls for one file, the last wins, however long
 * each takes to prepare. Returns the file's new text, or `undefined` if a later call has written it.
 */
export async function saveFile(path: FilePath, prepare: () => Writing | Promise<Writing>): Promise<string | undefined> {
  const call = ++calls;
  underWay++;
  try {
    const writing = await prepare();
    const real = await realPathOf(path);
    const target = targets.get(real) ?? targets.set(real, { queue: Promise.resolve() }).get(real)!;
    const written = target.queue.then(async () => {
      if (target.last && target.last.call > call) return undefined;
      const { text, isThere } = await textFor(path, writing, target.last !== undefined && target.last.calls >= call);
      if (!isThere) await writeTextFile(path, text, writing.isPrivate);
      target.last = { call, calls };
      return text;
    });
    target.queue = written.catch(() => {});
    return await written;
  } finally {
    if (--underWay === 0) targets.clear();
  }
}

/** Throws what saving would, and writes nothing. */
export async function checkReplaceable(path: FilePath, writing: Omit<Writing, "text">): Promise<void> {
  await textFor(path, { ...writing, text: "" }, false);
}

async function textFor(
  path: FilePath,
  writing: Writing,
  isOverlapped: boolean,
): Promise<{ text: string; isThere?: boolean }> {
  const { force, option = "replace" } = writing;
  const old = force ? undefined : await oldFileAt(path);
  if (!old || (old.isWhole && old.start.trim() === "")) return writing;
  const outcome = await writing.over(old, isOverlapped);
  if ("loss" in outcome) {
    throw fileError(pathOf(path), "file", [
      outcome.loss,
      `Name another file, or pass ${option}: true`,
      byOption(option),
    ]);
  }
  return outcome;
}
