/** Parses a branch's condition: a short form such as `contains:yes`, or a Python-style expression. */
import { suggest } from "../../../base/issues.ts";
import { parseLongInteger } from "../../../base/words.ts";
import { ARITHMETIC, COMPARISONS, FUNCTIONS, itemAt, METHODS, slice } from "./operations.ts";
import { compilePattern, searchEach } from "./pattern.ts";
import { str, truthy } from "./python.ts";
import { parseReference } from "./reference.ts";

/** The value under test, and the way to read references. */
export interface Subject {
  readonly value: unknown;
  read(reference: string): unknown;
}

export interface BranchCondition {
  /** The references in it. */
  readonly references: readonly string[];
  holds(subject: Subject): boolean | Promise<boolean>;
}

type Term = (subject: Subject) => unknown;

const SHORT_FORMS = new Map<string, (text: string, argument: string) => boolean | Promise<boolean>>([
  ["contains", (text, part) => text.includes(part)],
  ["equals", (text, other) => text === other],
  ["startswith", (text, start) => text.startsWith(start)],
  ["endswith", (text, end) => text.endsWith(end)],
  ["matches", async (text, pattern) => (await searchEach(compilePattern(pattern), [text]))[0]!],
]);

/** Throws a `SyntaxError` for a condition that could never be tested. */
export function parseCondition(source: string): BranchCondition {
  const condition = parseTest(source);
  if (NAMES_HEADER.test(source)) return condition;
  return { ...condition, holds: (subject) => condition.holds({ ...subject, value: withoutHeader(subject.value) }) };
}

/** A condition that spells out part of a history entry's header means to test it. */
const NAMES_HEADER = /Result:|Human input|\(answered\)|\bStep\b|\[[A-Z_]{3}/;
const HISTORY_ENTRY = /^Step -?\d+\. [^]*?\n(?:Result|Human input \(answered\)): ([^]*)\n$/;

/** A word in a step's title must not pick a branch, and `equals:yes` must be able to hold. */
function withoutHeader(value: unknown): unknown {
  return typeof value === "string" ? HISTORY_ENTRY.exec(value)?.[1] ?? value : value;
}

function parseTest(source: string): BranchCondition {
  if (source === "empty" || source === "nonempty") {
    return { references: [], holds: ({ value }) => (str(value).trim() === "") === (source === "empty") };
  }
  const [, form, argument = ""] = /^(\w+):([^]*)$/.exec(source) ?? [];
  if (form === undefined) return new Parser(source).parse();
  const test = SHORT_FORMS.get(form);
  if (!test) throw new SyntaxError(`No condition starts with ${form}${suggest(form, SHORT_FORMS)}`);
  // "$5" is a price, not a reference.
  const refers = argument.startsWith("$") && parseReference(argument).kind !== "unknown";
  if (form === "matches" && !refers) compilePattern(argument);
  return {
    references: refers ? [argument] : [],
    holds: ({ value, read }) => {
      const expected = refers ? read(argument) : argument;
      if (expected === null) throw new Error(`${argument} has no value`);
      return test(str(value), str(expected));
    },
  };
}

const TOKEN =
  /\s*(\$\w+(?:\[-?\d+\]|(?:\.[\p{L}\p{N}_]+(?![\p{L}\p{N}_(]))*)|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?|not\s+in\b|is\s+not\b|[\p{L}_][\p{L}\p{N}_]*|\*\*|\/\/|[<>=!]=|\S)/guy;
const CONSTANTS = new Map<string, unknown>([["True", true], ["False", false], ["None", null]]);
const ESCAPES: Readonly<Record<string, string>> = { n: "\n", r: "\r", t: "\t", "\\": "\\", "'": "'", '"': '"' };
// Bounds the depth of parsing and of evaluation alike.
const MAX_TOKENS = 500;
// Each level of str([...]) doubles the escapes in a text, so deep nesting could fill the memory.
const MAX_DEPTH = 16;

/** A recursive descent parser that compiles each expression to a function. */
class Parser {
  readonly #tokens: string[] = [];
  readonly #references: string[] = [];
  #at = 0;

  constructor(source: string) {
    let depth = 0;
    for (const [, token] of source.trim().matchAll(TOKEN)) {
      const count = this.#tokens.push(/^(not|is)\s/.test(token!) ? token!.replace(/\s+/, " ") : token!);
      if (count > MAX_TOKENS) throw new SyntaxError(`The condition has more than ${MAX_TOKENS} parts. Split it`);
      depth += Number(token === "(" || token === "[") - Number(token === ")" || token === "]");
      if (depth > MAX_DEPTH) throw new SyntaxError(`The condition has brackets more than ${MAX_DEPTH} deep. Split it`);
    }
  }

  parse(): BranchCondition {
    const term = this.#expression();
    if (this.#at < this.#tokens.length) this.#unexpected(this.#tokens[this.#at]);
    return { references: this.#references, holds: (subject) => truthy(term(subject)) };
  }

  #take(...wanted: string[]): string | undefined {
    return wanted.includes(this.#tokens[this.#at]!) ? this.#tokens[this.#at++] : undefined;
  }

  #unexpected(token: string | undefined): never {
    throw new SyntaxError(token === undefined ? "The condition ends too soon" : `The condition has a stray ${token}`);
  }

  #expect(token: string): void {
    if (!this.#take(token)) this.#unexpected(this.#tokens[this.#at]);
  }

  #expression(): Term {
    const term = this.#logic("or", () => this.#logic("and", () => this.#negation()));
    if (!this.#take("if")) return term;
    const test = this.#expression();
    this.#expect("else");
    const otherwise = this.#expression();
    return (subject) => (truthy(test(subject)) ? term : otherwise)(subject);
  }

  #logic(word: "and" | "or", operand: () => Term): Term {
    const left = operand();
    if (!this.#take(word)) return left;
    const right = this.#logic(word, operand);
    return (subject) => {
      const value = left(subject);
      return truthy(value) === (word === "or") ? value : right(subject);
    };
  }

  #negation(): Term {
    if (!this.#take("not")) return this.#comparison();
    const term = this.#negation();
    return (subject) => !truthy(term(subject));
  }

  /** `1 < v <= 5` compares each pair, and works out each operand once. */
  #comparison(): Term {
    const first = this.#sum();
    const links: [sign: string, operand: Term][] = [];
    for (let sign; (sign = this.#take(...COMPARISONS.keys()));) links.push([sign, this.#sum()]);
    if (links.length === 0) return first;
    return (subject) => {
      let left = first(subject);
      return links.every(([sign, operand]) => COMPARISONS.get(sign)!(left, left = operand(subject)));
    };
  }

  #sum(): Term {
    return this.#arithmetic(["+", "-"], () => this.#arithmetic(["*", "/", "//", "%"], () => this.#signed()));
  }

  #arithmetic(signs: string[], operand: () => Term): Term {
    let term = operand();
    for (let sign; (sign = this.#take(...signs));) term = binary(sign, term, operand());
    return term;
  }

  #signed(): Term {
    const sign = this.#take("-", "+");
    if (sign) return binary(sign, () => 0, this.#signed());
    const base = this.#postfix(this.#atom());
    return this.#take("**") ? binary("**", base, this.#signed()) : base;
  }

  #postfix(holder: Term): Term {
    if (this.#take("[")) {
      const bound = (end: string): Term => this.#tokens[this.#at] === end ? () => null : this.#expression();
      const from = bound(":");
      const to = this.#take(":") && bound("]");
      this.#expect("]");
      return this.#postfix((it) => to ? slice(holder(it), from(it), to(it)) : itemAt(holder(it), from(it)));
    }
    if (!this.#take(".")) return holder;
    const name = this.#tokens[this.#at++] ?? this.#unexpected(undefined);
    if (this.#take("(")) return this.#postfix(this.#call(METHODS, name, [holder]));
    return this.#postfix((subject) => itemAt(holder(subject), name));
  }

  #call(known: typeof FUNCTIONS, name: string, receiver: Term[]): Term {
    const [fewest, most, call] = known.get(name) ?? [0, 0];
    if (!call) throw new SyntaxError(`A condition cannot call ${name}${suggest(name, known)}`);
    const given = this.#list(")");
    if (given.length < fewest || given.length > most) {
      throw new SyntaxError(`Give ${name} ${given.length < fewest ? "more" : "fewer"} arguments`);
    }
    const args = [...receiver, ...given];
    return (subject) => call(...args.map((arg) => arg(subject)));
  }

  #list(closing: string): Term[] {
    const items: Term[] = [];
    while (!this.#take(closing)) {
      items.push(this.#expression());
      if (this.#tokens[this.#at] !== closing) this.#expect(",");
    }
    return items;
  }

  #atom(): Term {
    const token = this.#tokens[this.#at++] ?? this.#unexpected(undefined);
    if (token === "(" || token === "[") {
      const items = this.#list(token === "(" ? ")" : "]");
      const isGroup = token === "(" && items.length === 1 && this.#tokens[this.#at - 2] !== ",";
      return isGroup ? items[0]! : (subject) => items.map((item) => item(subject));
    }
    if (/^\$./.test(token)) {
      this.#references.push(token);
      return ({ read }) => read(token);
    }
    if (/^\.?\d/.test(token)) return () => parseLongInteger(token) ?? Number(token);
    if (/^["']./.test(token)) return () => token.slice(1, -1).replace(/\\(.)/g, (all, it) => ESCAPES[it] ?? all);
    if (CONSTANTS.has(token)) return () => CONSTANTS.get(token);
    if (token === "value" || token === "v") return ({ value }) => value;
    if (!/^[\p{L}_]/u.test(token)) this.#unexpected(token);
    if (this.#take("(")) return this.#call(FUNCTIONS, token, []);
    const names = ["value", ...CONSTANTS.keys(), "empty", "nonempty"];
    throw new SyntaxError(`A condition has no name ${token}. Quote it if it is text${suggest(token, names)}`);
  }
}

function binary(sign: string, left: Term, right: Term): Term {
  return (subject) => ARITHMETIC[sign]!(left(subject), right(subject));
}
