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
