/** Decoding what a file holds, and replacing it. */
import { open, rename, rm } from "node:fs/promises";
import { dirname, sep } from "node:path";

const UTF_16_BY_MARK: Record<string, string> = { "255,254": "utf-16le", "254,255": "utf-16be" };

/**
 * The text of a file: UTF-8, or UTF-16 with a byte order mark. Undefined for any other bytes, since reading them
 * would be a guess. With `partial`, a character that was cut at the end is left out.
 */
export function decodeText(bytes: Uint8Array, partial = false): string | undefined {
  const decoder = new TextDecoder(UTF_16_BY_MARK[`${bytes[0]},${bytes[1]}`], { fatal: true });
  try {
    const text = decoder.decode(bytes, { stream: partial });
    return text.includes("\0") ? undefined : text;
  } catch {
    return undefined;
  }
}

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
