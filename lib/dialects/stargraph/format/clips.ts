/** Reads the CLIPS conditions that edges can say: which node has just run, and which words the state's fields hold. */
import type { Reason } from "../../../base/issues.ts";

/** One way for a condition to hold. */
export interface Match {
  /** Absent for any node. */
  readonly node?: string | undefined;
  readonly fields: ReadonlyMap<string, string>;
  /** Whether it tests nothing but `(initial-fact)`, and so holds once, after the first node. */
  readonly isInitial?: boolean;
}

/** A token as it was typed, or a list in brackets. */
type Form = string | Form[];

const TOKEN = /"(?:[^"\\]|\\[^])*"|;.*|[()&|~"]|[^\s()&|~";]+/g;
const MAX_LENGTH = 10_000;
const MAX_DEPTH = 20;
const MAX_MATCHES = 100;
const ANY: Match = { fields: new Map() };
const FIX = "Test a node and fields for equal words, as in when: {node: NAME, verdict: VALUE}";

class ClipsError extends Error {}

/** Every way in which the condition holds, or why it cannot be read. */
export function readClips(text: string): { matches: Match[] } | { problem: Reason } {
  try {
    const matches = allOf(patternsIn(parse(text)));
    return matches.length > 0 ? { matches } : { problem: ["The condition can never hold", "Join choices with |"] };
  } catch (error) {
    if (error instanceof ClipsError) return { problem: [error.message, FIX] };
    throw error;
  }
}

function unsupported(what: string): never {
  throw new ClipsError(`In CLIPS, ${what} is not supported`);
}

function parse(text: string): Form[] {
  if (text.length > MAX_LENGTH) unsupported(`a condition of over ${MAX_LENGTH} characters`);
  const open: Form[][] = [[]];
  for (const token of text.match(TOKEN) ?? []) {
    if (token === '"' || (token === ")" && open.length === 1)) throw new ClipsError(`The CLIPS has a stray ${token}`);
    if (token === "(") {
      if (open.push([]) > MAX_DEPTH) unsupported(`nesting over ${MAX_DEPTH} deep`);
    } else if (token[0] !== ";") {
      const form = token === ")" ? open.pop()! : token;
      open.at(-1)!.push(form);
    }
  }
  if (open.length > 1) throw new ClipsError("The CLIPS lacks a )");
  return open[0]!;
}

/** The matches of each pattern. A binding such as `?n <-` changes nothing, since no action here can use it. */
function patternsIn(forms: readonly Form[]): Match[][] {
  const isBinding = (at: number): boolean => forms[at + 1] === "<-" && /^\?./.test(String(forms[at]));
  const patterns = forms.filter((_, at) => !isBinding(at) && !isBinding(at - 1));
  if (patterns.length === 0) throw new ClipsError("The CLIPS has no pattern");
  return patterns.map(matchesOf);
}

function matchesOf(pattern: Form): Match[] {
  if (typeof pattern === "string") throw new ClipsError(`Expected a CLIPS pattern in brackets, found ${pattern}`);
  const [name, ...rest] = pattern;
  if (typeof name !== "string") throw new ClipsError("A CLIPS pattern must start with a name");
  if (name === "and") return allOf(patternsIn(rest));
  if (name === "or") return limited(patternsIn(rest).flat());
  if (name === "initial-fact" && rest.length === 0) return [{ ...ANY, isInitial: true }];
  if (/^(not|test|exists|forall|logical|declare)$/.test(name) || rest.length === 0) unsupported(`(${name})`);
  return allOf(rest.map((form) => {
    const [slot, ...constraint] = typeof form === "string" ? unsupported(`the ordered fact (${name})`) : form;
    const field = slot === "value" ? name : name === "state" && typeof slot === "string" ? slot : undefined;
    if (field !== undefined) return wordsIn(constraint).map((word) => ({ fields: new Map([[field, word]]) }));
    if (name !== "node-id" || slot !== "id") unsupported(`the slot ${slot} of ${name}`);
    return constraint.join() === "?" ? [ANY] : wordsIn(constraint).map((node) => ({ ...ANY, node }));
  }));
}

/** The words of a constraint such as `"pass" | "skip"`. */
function wordsIn(constraint: readonly Form[]): string[] {
  for (const form of constraint) {
    if (typeof form !== "string") unsupported("a call of a function");
    if (/^(?:[&~]|\$?\?)/.test(form)) unsupported(form.length > 1 ? `the variable ${form}` : form);
  }
  if (constraint.length % 2 === 0 || constraint.some((form, at) => (form === "|") !== (at % 2 === 1))) {
    throw new ClipsError("A CLIPS slot takes one word, or several joined with |");
  }
  return (constraint as string[]).filter((_, at) => at % 2 === 0)
    .map((word) => word[0] === '"' ? word.slice(1, -1).replace(/\\([^])/g, "$1") : word);
}

/** The ways in which every one of several patterns holds. */
function allOf(patterns: readonly Match[][]): Match[] {
  return patterns.reduce((all, next) => limited(all.flatMap((first) => next.flatMap((second) => both(first, second)))));
}

/** The match that needs both, or none if they contradict each other. */
function both(first: Match, second: Match): Match[] {
  const node = first.node ?? second.node;
  const agree = (second.node ?? node) === node &&
    [...second.fields].every(([field, word]) => (first.fields.get(field) ?? word) === word);
  const isInitial = Boolean(first.isInitial && second.isInitial);
  return agree ? [{ node, fields: new Map([...first.fields, ...second.fields]), isInitial }] : [];
}

function limited(matches: Match[]): Match[] {
  return matches.length > MAX_MATCHES ? unsupported(`a condition with over ${MAX_MATCHES} choices`) : matches;
}
