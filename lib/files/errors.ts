import { messageOf } from "../graph/issues.ts";

const PROBLEMS: Record<string, string> = {
  ENOENT: "It does not exist",
  ENOTDIR: "A file stands where a folder is needed",
  EISDIR: "It is a folder",
  EACCES: "The system denies access to it",
};

/** Runs `work`, and words a failure of the file system as `Cannot <what>: <why>`. Deno's own names its flag. */
export async function explainingFileErrors<T>(what: string, work: () => T | Promise<T>): Promise<T> {
  try {
    return await work();
  } catch (cause) {
    const code = (cause as { code?: unknown } | undefined)?.code;
    if (typeof code !== "string") throw cause;
    throw new Error(`Cannot ${what}: ${PROBLEMS[code] ?? messageOf(cause)}`, { cause });
  }
}
