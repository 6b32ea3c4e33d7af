/** The first `maxLength` UTF-16 units of `text`, without half of a character at the end. */
export function clip(text: string, maxLength: number): string {
  return text.length <= maxLength ? text : text.slice(0, maxLength).replace(/[\uD800-\uDBFF]$/, "");
}

/**
 * Splits a stream of bytes at each `marker`, into pieces of text. A piece that `isLast` is followed by a marker. The
 * text between two markers may come in several pieces, so that none has to be held in memory whole.
 */
export async function* splitAt(
  stream: AsyncIterable<Uint8Array>,
  marker: string,
): AsyncGenerator<{ text: string; isLast: boolean }> {
  const decoder = new TextDecoder("utf-8", { ignoreBOM: true });
  let held = "";
  for await (const bytes of stream) {
    const pieces = (held + decoder.decode(bytes, { stream: true })).split(marker);
    const rest = pieces.pop()!;
    for (const text of pieces) yield { text, isLast: true };
    // The end may be the start of a marker, so it waits for the next chunk.
    const text = clip(rest, Math.max(0, rest.length - marker.length));
    held = rest.slice(text.length);
    yield { text, isLast: false };
  }
  yield { text: held, isLast: false };
}
