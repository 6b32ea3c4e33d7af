/** Picks the verb, and turns whatever it throws into a message and an exit code. */
import { GraphSerializationError, suggest } from "../base/issues.ts";
import { RELEASE } from "../codec/version.ts";
import { parseArguments } from "./arguments.ts";
import { overview, usage, verbHelp } from "./help.ts";
import { type Host, paint, Terminal } from "./terminal.ts";
import { EXIT, RunLost, UsageError, type Verb } from "./verb.ts";

/** The verbs, in the order of the help. Each loads on first use, so none pays for another. */
export const VERBS: Readonly<Record<string, () => Promise<{ readonly verb: Verb }>>> = {
  run: () => import("./verbs/run.ts"),
  resume: () => import("./verbs/resume.ts"),
  worker: () => import("./verbs/worker.ts"),
  new: () => import("./verbs/new.ts"),
  compile: () => import("./verbs/compile.ts"),
  check: () => import("./verbs/check.ts"),
  diff: () => import("./verbs/diff.ts"),
  draw: () => import("./verbs/draw.ts"),
  convert: () => import("./verbs/convert.ts"),
  schema: () => import("./verbs/schema.ts"),
};

export async function runCommand(args: readonly string[], host: Host): Promise<number> {
  const terminal = new Terminal(host);
  try {
    return await dispatch(args, terminal);
  } catch (error) {
    if (error instanceof GraphSerializationError) {
      await (await import("./report.ts")).printIssues(terminal, error.issues);
    } else if (error instanceof UsageError || error instanceof RunLost || isMissingPermission(error)) {
      terminal.say(paint("red", "error: "), error.message);
    } else {
      terminal.say(paint("red", "error: "), "Graphkeep did not expect this. Please report it, with these lines:");
      terminal.say(error instanceof Error && error.stack || String(error));
      return EXIT.fault;
    }
    return error instanceof RunLost ? EXIT.failed : EXIT.misuse;
  }
}

/** Deno's own message names the flag. */
function isMissingPermission(error: unknown): error is Error {
  return error instanceof Error && error.name === "NotCapable";
}

async function dispatch([name, ...args]: readonly string[], terminal: Terminal): Promise<number> {
  if (name === "--version" || name === "-V") {
    terminal.out(`graphkeep ${RELEASE}`);
    return EXIT.done;
  }
  if (name === "help" && args[0] !== undefined) return await dispatch([args[0], "--help"], terminal);
  if (name === undefined || name === "help" || isHelp(name)) {
    const verbs = await Promise.all(Object.keys(VERBS).map(async (name) => [name, await verbNamed(name)] as const));
    terminal[name ? "out" : "say"](overview(new Map(verbs)));
    return name ? EXIT.done : EXIT.misuse;
  }
  const verb = await verbNamed(name);
  if (args.slice(0, args.includes("--") ? args.indexOf("--") : undefined).some(isHelp)) {
    terminal.out(verbHelp(name, verb));
    return EXIT.done;
  }
  let call;
  try {
    call = parseArguments(verb, args);
  } catch (error) {
    if (error instanceof UsageError) error.message += `\n${usage(name, verb)}\nSee graphkeep ${name} --help`;
    throw error;
  }
  return await verb.run({ ...call, terminal });
}

function isHelp(arg: string): boolean {
  return arg === "--help" || arg === "-h";
}

async function verbNamed(name: string): Promise<Verb> {
  if (Object.hasOwn(VERBS, name)) return (await VERBS[name]!()).verb;
  if (name.startsWith("-")) throw new UsageError(`Put the verb before ${name}. See graphkeep --help`);
  if (/\.(ya?ml|json)$/i.test(name)) throw new UsageError(`Put a verb before the file, as in graphkeep run ${name}`);
  throw new UsageError(`Unknown verb ${name}${suggest(name, Object.keys(VERBS))}`);
}
