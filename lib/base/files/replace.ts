import { open, rename, rm } from "node:fs/promises";
import { dirname, sep } from "node:path";

/** Replaces a file in one step: a reader, or a crash, finds the old text or the new. `mode` is the old file's. */
export async function replaceFile(path: string, text: string, mode: number | undefined): Promise<void> {
  const temporary = `${dirname(path)}${sep}.graphkeep-${crypto.randomUUID()}.tmp`;
  const handle = await open(temporary, "wx", mode);
  try {
    try {
      await handle.writeFile(text);
      if (mode !== undefined) await handle.chmod(mode);
      await handle.sync();
    } finally {
      await handle.close();
    }
    await rename(temporary, path);
  } catch (error) {
    // The first failure is the one to report.
    await rm(temporary, { force: true }).catch(() => {});
    throw error;
  }
}
