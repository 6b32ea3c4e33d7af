/** Writes the help from the verbs' declarations. */
import type { Flag, Verb } from "./verb.ts";

const WIDTH = 100;

export function overview(verbs: ReadonlyMap<string, Verb>): string {
  return [
    "Save, check and run LLM agent graphs.",
    "Usage: graphkeep VERB [arguments]",
    `Verbs:\n${table([...verbs].map(([name, verb]) => [name, verb.summary]))}`,
    "Run graphkeep VERB --help for its flags and examples, or graphkeep --version.",
  ].join("\n\n");
}

export function usage(name: string, verb: Verb): string {
  return ["Usage: graphkeep", name, ...verb.operands, "[flags]"].join(" ");
}

export function verbHelp(name: string, verb: Verb): string {
  const flags: [string, Flag][] = [...Object.entries(verb.flags), ["help", { short: "h", help: "Show this help" }]];
  return [
    `${verb.summary}.`,
    usage(name, verb),
    ...(verb.details ?? []).map((text) => text.startsWith(" ") ? text : wrap(text, 0)),
    `Flags:\n${table(flags.map(([flagName, flag]) => [spelling(flagName, flag), explanation(flag)]))}`,
    `Examples:\n${verb.examples.map(([purpose, args]) => `  # ${purpose}\n  graphkeep ${args}`).join("\n\n")}`,
  ].join("\n\n");
}

function spelling(name: string, { short, value }: Flag): string {
  return `${short ? `-${short}, ` : "    "}--${name}${value ? ` ${value}` : ""}`;
}

function explanation({ help, choices, many }: Flag): string {
  return [help, choices && `One of: ${choices.join(", ")}`, many && "Repeatable"].filter(Boolean).join(". ");
}

export function table(rows: readonly (readonly [string, string])[]): string {
  const width = Math.max(...rows.map(([left]) => left.length));
  return rows.map(([left, right]) => `  ${left.padEnd(width)}  ${wrap(right, width + 4)}`).join("\n");
}

function wrap(text: string, indent: number): string {
  const lines = text.match(new RegExp(`\\S.{0,${WIDTH - indent - 1}}(?= |$)|\\S+`, "g")) ?? [];
  return lines.join(`\n${" ".repeat(indent)}`);
}
