/** Reading and replacing files. Every failure is an issue that names the file. */
import type { FileHandle } from "node:fs/promises";
import { dirname, isAbsolute, sep } from "node:path";
import { MAX_BYTES, tooLarge } from "../base/cursor.ts";
import { fileError, type FilePath, fileProblem, pathOf } from "../base/files/paths.ts";
import { byOption, GraphSerializationError } from "../base/issues.ts";

// Loading the file system module takes Deno about as long as all of the codec, and text calls never need it.
const fileSystem = (): Promise<typeof import("node:fs/promises")> => import("node:fs/promises");

export function readTextFile(file: FilePath, maxBytes: number = MAX_BYTES): Promise<string> {
  return readText(file, maxBytes, { keepMark: false });
}

async function readText(file: FilePath, maxBytes: number, { keepMark }: { keepMark: boolean }): Promise<string> {
  const path = pathOf(file);
  const bytes = await explained(path, "read", () =>
    withFile(path, "read", async (handle) => {
      const stats = await handle.stat();
      if (stats.size > maxBytes) throw fileError(path, "limit", tooLarge(maxBytes));
      if (stats.isCharacterDevice()) throw fileError(path, "file", ["This is a device", "Name a file"]);
      return await handle.readFile();
    }));
  try {
    return new TextDecoder("utf-8", { fatal: true, ignoreBOM: keepMark }).decode(bytes);
  } catch {
    throw fileError(path, "syntax", ["The file is not UTF-8", "Save it again with that encoding"]);
  }
}

/** The text of a file that is about to be replaced, with any byte order mark, or `undefined` if there is none. */
export async function readIfPresent(file: FilePath): Promise<string | undefined> {
  return await modeOf(file) === undefined ? undefined : await readText(file, MAX_BYTES, { keepMark: true });
}

/** For a caller that may write a new file, but not replace one. */
export async function refuseIfPresent(file: FilePath): Promise<void> {
  if (await modeOf(file) === undefined) return;
  throw fileError(pathOf(file), "file", [
    "The file exists",
    "Name another, or pass overwrite: true",
    byOption("overwrite"),
  ]);
}

/** The permission bits of the file, or `undefined` if there is none. */
async function modeOf(file: FilePath): Promise<number | undefined> {
  const path = pathOf(file);
  return await explained(path, "write", async () => {
    try {
      // Opening also finds a read-only file, which a rename would replace without a word.
      const stats = await withFile(path, "write", (handle) => handle.stat());
      if (stats.isFile()) return stats.mode & 0o7777;
      throw fileError(path, "file", ["This is not a regular file, so it cannot be replaced safely", "Name a file"]);
    } catch (error) {
      if (codeOf(error) !== "ENOENT") throw error;
    }
  });
}

/** Replaces a file in one step, keeping its mode and any link to it. */
export async function writeTextFile(file: FilePath, text: string): Promise<void> {
  const path = pathOf(file);
  const mode = await modeOf(path);
  const { replaceFile } = await import("../base/files/replace.ts");
  await explained(path, "write", async () => await replaceFile(await followLinks(path), text, mode));
}

async function followLinks(path: string): Promise<string> {
  let link: string;
  try {
    link = await (await fileSystem()).readlink(path);
  } catch (error) {
    if (codeOf(error) === "EINVAL" || codeOf(error) === "ENOENT") return path;
    throw error;
  }
  return await followLinks(isAbsolute(link) ? link : dirname(path) + sep + link);
}

async function withFile<T>(
  path: string,
  access: "read" | "write",
  use: (handle: FileHandle) => Promise<T>,
): Promise<T> {
  const { open, constants: { O_RDONLY, O_WRONLY, O_NONBLOCK } } = await fileSystem();
  const handle = await open(path, access === "read" ? O_RDONLY : O_WRONLY | O_NONBLOCK);
  try {
    return await use(handle);
  } finally {
    await handle.close();
  }
}

async function explained<T>(path: string, verb: string, act: () => Promise<T>): Promise<T> {
  try {
    return await act();
  } catch (cause) {
    if (cause instanceof GraphSerializationError) throw cause;
    throw fileError(path, "file", `Cannot ${verb} the file: ${fileProblem(cause)}`, cause);
  }
}

function codeOf(error: unknown): string {
  return (error as { code?: string }).code ?? "";
}
