/** Whether a permission is already granted. It never prompts, and outside Deno the answer is no. */
export function isGranted(permission: Deno.PermissionDescriptor): boolean {
  return typeof Deno !== "undefined" && Deno.permissions.querySync(permission).state === "granted";
}
