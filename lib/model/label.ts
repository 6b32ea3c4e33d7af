// Chinese and Japanese have no spaces, so each of their characters counts as a word.
const WORD =
  /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}]|(?:(?![\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}])[\p{L}\p{N}\p{M}])+/gu;

function wordsOf(text: string): string {
  return ` ${text.normalize("NFKC").toLowerCase().match(WORD)?.join(" ") ?? ""} `;
}

/**
 * The one label that a reply names, in any case and as whole words, so "unsafe" and "not safe" do not name
 * `safe`. A reply that names none, or several, gives `undefined`.
 */
export function labelIn(reply: string, labels: readonly string[]): string | undefined {
  const bare = reply.trim();
  const exact = labels.find((label) => label === bare) ??
    labels.find((label) => label.toLowerCase() === bare.toLowerCase());
  if (exact !== undefined) return exact;
  const spelled = labels.map((label) => [label, wordsOf(label)] as const).filter(([, words]) => words.trim() !== "");
  const named: string[] = [];
  let rest = wordsOf(reply);
  // Longest first, so that "needs work" does not also name "work".
  for (const [label, words] of spelled.sort(([, a], [, b]) => b.length - a.length)) {
    rest = rest.replaceAll(` not${words}`, " | ");
    if (!rest.includes(words)) continue;
    named.push(label, ...spelled.filter((other) => other[0] !== label && other[1] === words).map(([twin]) => twin));
    while (rest.includes(words)) rest = rest.replaceAll(words, " | ");
  }
  return named.length === 1 ? named[0] : undefined;
}
