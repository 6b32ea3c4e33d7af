/** Paths, `file:` URLs and the wording of file errors. Nothing here touches the file system. */
import { isAbsolute, relative, resolve, sep } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { GraphSerializationError, type IssueCode, issueOf, messageOf, type Reason } from "../issues.ts";

/** A path, or a `file:` URL. */
export type FilePath = string | URL;

export function pathOf(file: FilePath): string {
  const name = String(file);
  if (name.startsWith("file:")) return fileURLToPath(file);
  if (file instanceof URL || /^https?:\/\//.test(name)) {
    throw fileError(name, "file", ["Only local files are opened", "Fetch the text yourself, and parse that"]);
  }
  return name;
}

export function urlOf(file: FilePath): URL {
  return pathToFileURL(pathOf(file));
}

export function fileError(file: string, code: IssueCode, reason: Reason, cause?: unknown): GraphSerializationError {
  return new GraphSerializationError([{ ...issueOf(code, [], reason), file }], cause ? { cause } : undefined);
}

/** Rewrites a path that is relative to the folder of `from`, to be relative to the folder of `to`. */
export function rebasePath(path: string, from: URL | undefined, to: URL | undefined): string {
  if (from?.protocol !== "file:" || to?.protocol !== "file:" || isAbsolute(path)) return path;
  const [source, target] = [from, to].map((file) => fileURLToPath(new URL(".", file))) as [string, string];
  return source === target ? path : relative(target, resolve(source, path)).replaceAll(sep, "/") || ".";
}

const PROBLEMS: Record<string, string> = {
  ENOENT: "It does not exist, or its folder does not",
  ENOTDIR: "A file stands where a folder is needed",
  EISDIR: "It is a folder",
  EACCES: "The system denies access to it",
  EROFS: "The disk is read-only",
  ENOSPC: "The disk is full",
};

/** Why the file system refused, in words. Deno's own message for a missing permission names the flag. */
export function fileProblem(cause: unknown): string {
  return PROBLEMS[(cause as { code?: string }).code ?? ""] ?? messageOf(cause);
}

/** Runs `work`, and words a failure of the file system as `Cannot <what>: <why>`. */
export async function withFileErrors<T>(what: string, work: () => T | Promise<T>): Promise<T> {
  try {
    return await work();
  } catch (cause) {
    const code = (cause as { code?: unknown } | undefined)?.code;
    if (typeof code !== "string") throw cause;
    throw new Error(`Cannot ${what}: ${fileProblem(cause)}`, { cause });
  }
}
