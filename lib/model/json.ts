/** Finds the JSON in a reply, which models wrap in prose and code fences. */

function parse(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** The contents of each fenced block, with its language. */
export function fencedBlocks(text: string): { language: string; body: string }[] {
  return [...text.matchAll(/^[ \t]*(`{3,})[ \t]*(\w*)[^\n`]*\n([\s\S]*?)\1[ \t\r]*$/gm)]
    .map(([, , language, body]) => ({ language: language!.toLowerCase(), body: body! }));
}

/** The reply as JSON, or else its last object (or list), or `undefined`. */
export function jsonIn(text: string, wanted: "object" | "array" = "object"): unknown {
  const whole = parse(text);
  if (whole !== undefined) return whole;
  const last = lastSpan(text, wanted === "array" ? /\[/g : /\{\s*(?:["'}]|\w+\s*:)/g);
  // A broken last object is no reason to trust an earlier draft, or a part of it.
  return parse(last ?? fencedBlocks(text).at(-1)?.body ?? "");
}

function lastSpan(text: string, opening: RegExp): string | undefined {
  let last: string | undefined;
  for (let start; (start = opening.exec(text)?.index) !== undefined;) {
    let end = start;
    let depth = 0;
    let quoted = false;
    do {
      const char = text[end++]!;
      if (char === '"') quoted = !quoted;
      else if (quoted) end += Number(char === "\\");
      else depth += Number("{[".includes(char)) - Number("}]".includes(char));
    } while (depth > 0 && end < text.length);
    last = text.slice(start, end);
    opening.lastIndex = end;
  }
  return last;
}

/** The JavaScript in a reply: its last block in that language, or else its last block, or else all of it. */
export function programIn(reply: string): string {
  const blocks = fencedBlocks(reply);
  return (blocks.findLast(({ language }) => /^(m?js|javascript)$/.test(language)) ?? blocks.at(-1))?.body ?? reply;
}
