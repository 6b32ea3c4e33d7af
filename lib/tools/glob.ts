/** Globs, on the linear-time engine. A model writes them, and `*a*a*a*a*a*a*b` takes JavaScript's for ever. */
import { re2 } from "../base/pattern.ts";

const TOKEN = /\\.|(?<=^|[/{,])(?:\*\*\/)+|\/\*\*$|\*+|\[[!^]?\]?(?:\[:\w+:\]|[^\]/])*\]|\{\w\.\.\w\}|[^]/gu;

const WILDCARDS: Readonly<Record<string, string>> = { "/**": "(?:/.*)?", "?": "[^/]" };

/** Takes `*`, `**`, `?`, `[a-z]` and `{a,b}`. Names that start with a dot match like any other. */
export async function globMatcher(glob: string): Promise<(path: string) => boolean> {
  const { RE2JS } = await re2();
  const whole = glob.replace(/^(?:\.\/)+/, "");
  const tokens = whole.match(TOKEN) ?? [];
  const parts = tokens.map((token, index) => {
    if (token.startsWith("**/")) return "(?:.*/)?";
    if (token[0] === "*") return index === 0 && token === "**" ? ".*" : "[^/]*";
    if (token.length > 2 && token[0] === "[") return token.replace(/^\[[!^]/, "[^/");
    if (token.length > 2 && token[0] === "{") return `[${token[1]}-${token[4]}]`;
    return WILDCARDS[token] ?? RE2JS.quote(token.replace(/^\\(?=.)/, ""));
  });
  // Braces are a choice only if they close, and have a comma.
  const open: number[][] = [];
  tokens.forEach((token, index) => {
    if (token === "{") open.push([index]);
    if (token === ",") open.at(-1)?.push(index);
    const [first, ...commas] = token === "}" && open.pop() || [];
    if (commas.length === 0) return;
    [parts[first!], parts[index]] = ["(?:", ")"];
    for (const comma of commas) parts[comma] = "|";
  });
  try {
    const pattern = RE2JS.compile(parts.join(""), RE2JS.DOTALL);
    return (path) => path === whole || pattern.testExact(path);
  } catch {
    throw new SyntaxError(`The pattern ${glob} is not a glob. Check what stands in its square brackets`);
  }
}
