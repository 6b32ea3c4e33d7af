/** Reading and replacing files. Every failure is an issue that names the file. */
import { constants, type FileHandle, open, readlink, rename, rm } from "node:fs/promises";
import { basename, dirname, isAbsolute, sep } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { MAX_BYTES, tooLarge } from "../codec/limits.ts";
import { GraphSerializationError, type IssueCode, messageOf } from "../graph/issues.ts";

/** A path, or a `file:` URL. */
export type FilePath = string | URL;

export function pathOf(file: FilePath): string {
  const name = String(file);
  if (name.startsWith("file:")) return fileURLToPath(file);
  if (file instanceof URL || /^https?:\/\//.test(name)) {
    throw fileError(name, "file", "Only local files are opened. Fetch the text yourself, and parse that");
  }
  return name;
}

export function urlOf(file: FilePath): URL {
  return pathToFileURL(pathOf(file));
}

export async function readTextFile(file: FilePath, maxBytes: number = MAX_BYTES): Promise<string> {
  const path = pathOf(file);
  const bytes = await explained(path, "read", () =>
    withFile(path, constants.O_RDONLY, async (handle) => {
      const stats = await handle.stat();
      if (stats.size > maxBytes) throw fileError(path, "limit", tooLarge(maxBytes));
      if (stats.isCharacterDevice()) throw fileError(path, "file", "This is a device. Name a file");
      return await handle.readFile();
    }));
  try {
    // The mark is kept, so that a caller can write the file back as it was.
    return new TextDecoder("utf-8", { fatal: true, ignoreBOM: true }).decode(bytes);
  } catch {
    throw fileError(path, "syntax", "The file is not UTF-8. Save it again with that encoding");
  }
}

/** The permission bits of the file, or `undefined` if there is none. It needs write access only. */
export async function modeOf(file: FilePath): Promise<number | undefined> {
  const path = pathOf(file);
  return await explained(path, "write", async () => {
    try {
      // Opening also finds a read-only file, which a rename would replace without a word.
      const stats = await withFile(path, constants.O_WRONLY | constants.O_NONBLOCK, (handle) => handle.stat());
      if (stats.isFile()) return stats.mode & 0o7777;
      throw fileError(path, "file", "This is not a regular file, so it cannot be replaced safely. Name a file");
    } catch (error) {
      if (codeOf(error) !== "ENOENT") throw error;
    }
  });
}

/** Replaces a file in one step: a reader, or a crash, finds the old text or the new. Mode and links are kept. */
export async function writeTextFile(file: FilePath, text: string): Promise<void> {
  const path = pathOf(file);
  const mode = await modeOf(path);
  await explained(path, "write", async () => {
    const target = await followLinks(path, mode !== undefined);
    const draft = `${dirname(target)}${sep}.${basename(target).slice(0, 40)}.${crypto.randomUUID()}.tmp`;
    const handle = await open(draft, "wx", mode);
    try {
      try {
        await handle.writeFile(text);
        if (mode !== undefined) await handle.chmod(mode);
        await handle.sync();
      } finally {
        await handle.close();
      }
      await rename(draft, target);
    } catch (error) {
      await rm(draft, { force: true }).catch(() => {});
      throw error;
    }
  });
}

async function followLinks(path: string, exists: boolean): Promise<string> {
  let link: string;
  try {
    link = await readlink(path);
  } catch (error) {
    // A new file needs no read access.
    if (codeOf(error) === "EINVAL" || !exists) return path;
    throw error;
  }
  return await followLinks(isAbsolute(link) ? link : dirname(path) + sep + link, exists);
}

async function withFile<T>(path: string, flags: number, use: (handle: FileHandle) => Promise<T>): Promise<T> {
  const handle = await open(path, flags);
  try {
    return await use(handle);
  } finally {
    await handle.close();
  }
}

const REASONS: Readonly<Record<string, string>> = {
  ENOENT: "it, or its folder, does not exist. Check the path",
  EISDIR: "it is a folder. Name a file",
  EACCES: "the system denies access. Check the permissions of the file and its folder",
  EROFS: "the disk is read-only",
  ENOSPC: "the disk is full. Nothing was changed",
};

async function explained<T>(path: string, verb: string, act: () => Promise<T>): Promise<T> {
  try {
    return await act();
  } catch (cause) {
    if (cause instanceof GraphSerializationError) throw cause;
    // Deno's own message for a missing permission names the flag.
    throw fileError(path, "file", `Cannot ${verb} the file: ${REASONS[codeOf(cause)] ?? messageOf(cause)}`, cause);
  }
}

function codeOf(error: unknown): string {
  return (error as { code?: string }).code ?? "";
}

function fileError(file: string, code: IssueCode, message: string, cause?: unknown): GraphSerializationError {
  return new GraphSerializationError([{ code, path: [], message, file }], cause ? { cause } : undefined);
}
