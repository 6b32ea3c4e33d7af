/** Reading and replacing files. Every failure is an issue that names the file. */
import { Buffer } from "node:buffer";
import type { Stats } from "node:fs";
import type { FileHandle } from "node:fs/promises";
import { basename, dirname, isAbsolute, join, sep } from "node:path";
import { MAX_BYTES, tooLarge } from "../base/cursor.ts";
import { fileError, type FilePath, fileProblem, pathOf } from "../base/files/paths.ts";
import { GraphSerializationError } from "../base/issues.ts";

// Loading the file system module takes Deno about as long as all of the codec, and text calls never need it.
const fileSystem = (): Promise<typeof import("node:fs/promises")> => import("node:fs/promises");

/** Reads UTF-8. A byte order mark is dropped, unless `keepMark` is set. A pipe is read unless `onlyRegular` is. */
export async function readTextFile(
  file: FilePath,
  maxBytes: number = MAX_BYTES,
  { keepMark = false, onlyRegular = false } = {},
): Promise<string> {
  const path = pathOf(file);
  const bytes = await withFile(path, onlyRegular ? "peek" : "read", async (handle, stats) => {
    if (stats.isCharacterDevice()) throw fileError(path, "file", ["This is a device", "Name a file"]);
    if (onlyRegular && !stats.isFile()) throw fileError(path, "file", ["This is not a regular file", "Name one"]);
    const read = stats.size > maxBytes
      ? undefined
      : stats.isFile()
      ? await handle.readFile()
      : await drained(handle, maxBytes);
    if (!read) throw fileError(path, "limit", tooLarge(maxBytes));
    return read;
  }).catch(rethrow(path, "read"));
  try {
    return new TextDecoder("utf-8", { fatal: true, ignoreBOM: keepMark }).decode(bytes);
  } catch {
    throw fileError(path, "syntax", ["The file is not UTF-8", "Save it again with that encoding"]);
  }
}

/** All that a pipe gives, or `undefined` once that is too much. */
async function drained(handle: FileHandle, maxBytes: number): Promise<Uint8Array | undefined> {
  const chunks: Uint8Array[] = [];
  const buffer = new Uint8Array(65_536);
  for (let total = 0; total <= maxBytes;) {
    const { bytesRead } = await handle.read(buffer, 0, buffer.length, null);
    if (bytesRead === 0) return Buffer.concat(chunks);
    chunks.push(buffer.slice(0, bytesRead));
    total += bytesRead;
  }
  return undefined;
}

const START_BYTES = 4096;

/** A file that is about to be replaced. */
export interface OldFile {
  /** Its first few thousand characters, which are enough to tell most kinds. */
  readonly start: string;
  readonly isWhole: boolean;
  /** Its text with any byte order mark, or `undefined` if it is larger, or is not UTF-8. */
  text(maxBytes?: number): Promise<string | undefined>;
}

export async function oldFileAt(file: FilePath): Promise<OldFile | undefined> {
  const path = pathOf(file);
  if (await modeOf(path) === undefined) return undefined;
  const { buffer, bytesRead } = await withFile(
    path,
    "read",
    (handle) => handle.read(new Uint8Array(START_BYTES), 0, START_BYTES, 0),
  )
    .catch(rethrow(path, "read"));
  return {
    start: new TextDecoder().decode(buffer.subarray(0, bytesRead)),
    isWhole: bytesRead < START_BYTES,
    text: (maxBytes) => readTextFile(path, maxBytes, { keepMark: true }).catch(() => undefined),
  };
}

/** One name for a file, whatever links lead to it. The file need not exist. */
export async function realPathOf(file: FilePath): Promise<string> {
  const { realpath } = await fileSystem();
  const path = await followLinks(pathOf(file)).catch(() => pathOf(file));
  return await realpath(dirname(path)).then((folder) => join(folder, basename(path)), () => path);
}

/** The permission bits of the file, or `undefined` if there is none. */
async function modeOf(file: FilePath): Promise<number | undefined> {
  const path = pathOf(file);
  // Opening it to write also finds a read-only file, which a rename would silently replace.
  return await withFile(path, "write", (_, stats) => {
    if (stats.isFile()) return stats.mode & 0o7777;
    throw fileError(path, "file", ["This is not a regular file, so it cannot be replaced safely", "Name a file"]);
  }).catch((error) => error.code === "ENOENT" ? undefined : rethrow(path, "write")(error));
}

/** Replaces a file in one step, keeping any link to it, and its mode unless it is private. */
export async function writeTextFile(file: FilePath, text: string, isPrivate = false): Promise<void> {
  const path = pathOf(file);
  const oldMode = await modeOf(path);
  const mode = isPrivate ? 0o600 : oldMode;
  const { replaceFile } = await import("../base/files/contents.ts");
  await followLinks(path).then((target) => replaceFile(target, text, mode)).catch(rethrow(path, "write"));
}

const MAX_LINKS = 40;

/** As `realpath`, but the last link's target need not exist. */
async function followLinks(path: string, followed = 0): Promise<string> {
  if (followed > MAX_LINKS) return path;
  const link = await (await fileSystem()).readlink(path)
    .catch((error) => error.code === "EINVAL" || error.code === "ENOENT" ? undefined : Promise.reject(error));
  return link === undefined
    ? path
    : await followLinks(isAbsolute(link) ? link : dirname(path) + sep + link, followed + 1);
}

type Access = "read" | "write";

async function withFile<T>(
  path: string,
  access: Access | "peek",
  use: (handle: FileHandle, stats: Stats) => T,
): Promise<Awaited<T>> {
  const { open, constants: { O_RDONLY, O_WRONLY, O_NONBLOCK } } = await fileSystem();
  // Opening a pipe waits for its other end, unless told not to.
  const handle = await open(
    path,
    { read: O_RDONLY, peek: O_RDONLY | O_NONBLOCK, write: O_WRONLY | O_NONBLOCK }[access],
  );
  try {
    return await use(handle, await handle.stat());
  } finally {
    await handle.close();
  }
}

/** Returns a handler that throws a file system's error again, as an issue. */
function rethrow(path: string, access: Access): (cause: unknown) => never {
  return (cause) => {
    if (cause instanceof GraphSerializationError) throw cause;
    throw fileError(path, "file", `Cannot ${access} the file: ${fileProblem(cause)}`, cause);
  };
}
