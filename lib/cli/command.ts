/** Picks the verb, prints the help, and turns whatever is thrown into a message and an exit code. */
import { GraphSerializationError, messageOf, suggest } from "../base/issues.ts";
import { RELEASE } from "../codec/version.ts";
import { printIssues } from "./report.ts";
import { type ProcessLike, table, Terminal, wrap } from "./terminal.ts";
import { EXIT, type FlagSpec, parseArguments, RunLost, UsageError, type Verb } from "./verb.ts";

/** The verbs in the order of the help, by module. Only the module that is asked for is loaded. */
const MODULES: readonly (readonly [names: readonly string[], load: () => Promise<{ VERBS: Record<string, Verb> }>])[] =
  [
    [["run", "resume"], () => import("./verbs/run.ts")],
    [["runs"], () => import("./verbs/runs.ts")],
    [["worker"], () => import("./verbs/worker.ts")],
    [["new"], () => import("./verbs/new.ts")],
    [["keygen", "sign"], () => import("./verbs/signing.ts")],
    [["compile", "check", "diff", "draw", "convert", "schema"], () => import("./verbs/workbench.ts")],
  ];

export const VERB_NAMES: readonly string[] = MODULES.flatMap(([names]) => names);

export async function runCommand(args: readonly string[], process: ProcessLike): Promise<number> {
  const terminal = new Terminal(process);
  try {
    return await dispatch(args, terminal) ?? EXIT.done;
  } catch (error) {
    // Deno's own message for a missing permission names the flag.
    const isExplained = error instanceof UsageError || error instanceof RunLost ||
      (error instanceof Error && error.name === "NotCapable");
    if (error instanceof GraphSerializationError) await printIssues(terminal, error.issues);
    else if (isExplained) terminal.error(error.message);
    else {
      terminal.error("Graphkeep did not expect this. Please report it, with these lines:");
      terminal.log(error instanceof Error && error.stack || String(error));
      return EXIT.fault;
    }
    return error instanceof RunLost ? EXIT.failed : EXIT.misuse;
  }
}

async function dispatch([name, ...args]: readonly string[], terminal: Terminal): Promise<number | void> {
  const isHelp = (arg: string): boolean => arg === "--help" || arg === "-h";
  if (name === undefined) {
    terminal.log(await overview());
    return EXIT.misuse;
  }
  if (name === "--version" || name === "-V") return terminal.out(`graphkeep ${RELEASE}`);
  if (name === "help" && args[0] !== undefined) return await dispatch([args[0], "--help"], terminal);
  if (name === "help" || isHelp(name)) return terminal.out(await overview());
  const verb = await verbNamed(name);
  const flagsEnd = args.includes("--") ? args.indexOf("--") : undefined;
  if (args.slice(0, flagsEnd).some(isHelp)) return terminal.out(verbHelp(name, verb));
  let call;
  try {
    call = parseArguments(verb, args);
  } catch (error) {
    if (error instanceof UsageError) error.message += `\n${usage(name, verb)}\nSee graphkeep ${name} --help`;
    throw error;
  }
  return await watchingForErrors(terminal, () => verb.run({ ...call, terminal }), verb.outlivesErrors);
}

/** Reports each error that the user's code leaves uncaught, from its import to the end. The verb has then failed. */
async function watchingForErrors(
  terminal: Terminal,
  run: () => Promise<number | void>,
  outlives = false,
): Promise<number | void> {
  let hasFailed = false;
  const report = (error: unknown): void => {
    hasFailed = !outlives;
    terminal.error(`Code outside any step threw: ${messageOf(error)}`);
  };
  const events = ["uncaughtException", "unhandledRejection"];
  for (const event of events) terminal.process.on?.(event, report);
  try {
    const code = await run();
    // A rejection in the last step is noticed only on the event loop's next turn.
    await new Promise((resolve) => setTimeout(resolve));
    return hasFailed && !code ? EXIT.failed : code;
  } finally {
    for (const event of events) terminal.process.off?.(event, report);
  }
}

export async function verbNamed(name: string): Promise<Verb> {
  const [, load] = MODULES.find(([names]) => names.includes(name)) ?? [];
  if (load) return (await load()).VERBS[name]!;
  if (name.startsWith("-")) throw new UsageError(`Put the verb before ${name}. See graphkeep --help`);
  if (/\.(ya?ml|json)$/i.test(name)) throw new UsageError(`Put a verb before the file, as in graphkeep run ${name}`);
  throw new UsageError(`Unknown verb ${name}${suggest(name, VERB_NAMES)}`);
}

async function overview(): Promise<string> {
  const rows = await Promise.all(VERB_NAMES.map(async (name) => [name, (await verbNamed(name)).summary] as const));
  return [
    "Save, check and run LLM agent graphs.",
    "Usage: graphkeep VERB [arguments]",
    `Verbs:\n${table(rows)}`,
    "Run graphkeep VERB --help for its flags and examples, or graphkeep --version.",
  ].join("\n\n");
}

function usage(name: string, verb: Verb): string {
  return ["Usage: graphkeep", name, ...verb.operands, "[flags]"].join(" ");
}

function verbHelp(name: string, verb: Verb): string {
  const flags = Object.entries({ ...verb.flags, help: { short: "h", help: "Show this help" } });
  return [
    `${verb.summary}.`,
    usage(name, verb),
    ...verb.details.map((text) => text.startsWith(" ") ? text : wrap(text, 0)),
    `Flags:\n${table(flags.map(flagRow))}`,
    `Examples:\n${verb.examples.map(([purpose, args]) => `  # ${purpose}\n  graphkeep ${args}`).join("\n\n")}`,
  ].join("\n\n");
}

function flagRow([name, { short, value, help, choices, many }]: [string, FlagSpec]): [string, string] {
  const notes = [help, choices && `One of: ${choices.join(", ")}`, many && "Repeatable"];
  return [`${short ? `-${short}, ` : "    "}--${name}${value ? ` ${value}` : ""}`, notes.filter(Boolean).join(". ")];
}
