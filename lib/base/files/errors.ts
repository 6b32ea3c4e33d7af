import { messageOf } from "../issues.ts";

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
export async function explainingFileErrors<T>(what: string, work: () => T | Promise<T>): Promise<T> {
  try {
    return await work();
  } catch (cause) {
    const code = (cause as { code?: unknown } | undefined)?.code;
    if (typeof code !== "string") throw cause;
    throw new Error(`Cannot ${what}: ${fileProblem(cause)}`, { cause });
  }
}
