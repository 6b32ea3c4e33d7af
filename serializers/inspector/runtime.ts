/** What differs between Deno and Node. */
import { createRequire } from "node:module";
import process from "node:process";
import { pathToFileURL } from "node:url";

export const IS_DENO: boolean = process.versions.deno !== undefined;

/** Whether a permission is already granted. It never prompts. Node limits a program only under `--permission`. */
export function isGranted(permission: Deno.PermissionDescriptor): boolean {
  if (IS_DENO) return Deno.permissions.querySync(permission).state === "granted";
  if (permission.name === "import") return false;
  if (process.permission === undefined || permission.name === "env") return true;
  return permission.name === "read"
    ? process.permission.has("fs.read", `${permission.path}`)
    : process.permission.has("inspector");
}

/** Whether this is the script that the process was started with. */
export function isMainScript(url: string): boolean {
  if (IS_DENO) return url === Deno.mainModule;
  try {
    // The command line may leave out the ending, or name a link.
    return url === pathToFileURL(createRequire(url).resolve(process.argv[1]!)).href;
  } catch {
    return false;
  }
}
