/** Makes a copy in a process that has none of this one's memory. Both ends of the exchange are here. */
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import process from "node:process";
import { text } from "node:stream/consumers";
import { pathToFileURL } from "node:url";
import { messageOf } from "../base/issues.ts";
import type { Modules } from "../codec/serializer.ts";
import type { GraphIoOptions } from "../io/options.ts";
import { type Copy, makeCopy, type Original } from "./copy.ts";

const TIMEOUT_MS = 120_000;

interface Request {
  readonly original: Original;
  /** The module that gives the options. */
  readonly setup: string | undefined;
  readonly base: string | undefined;
  /** The specifiers of the registered modules. */
  readonly modules: readonly string[];
  readonly secrets: GraphIoOptions["secrets"];
  readonly trust: boolean;
  /** Sets the reply apart from whatever the user's code prints. */
  readonly mark: string;
}

export async function copyInFreshProcess(original: Original, io: GraphIoOptions, setup: true | URL): Promise<Copy> {
  const request: Request = {
    original,
    setup: setup === true ? undefined : String(setup),
    base: io.base?.href,
    modules: Object.keys(io.modules ?? {}),
    secrets: io.secrets,
    trust: io.serializer?.name === "bundled-source",
    mark: crypto.randomUUID(),
  };
  // Evaluated code takes its import map from the working folder, as the test did.
  const code = `(await import(${JSON.stringify(import.meta.url)})).answerParent()`;
  const args = process.versions.deno ? ["eval", "--quiet", code] : ["--input-type=module", "--eval", code];
  const child = spawn(process.execPath, args, { timeout: TIMEOUT_MS });
  // A child that dies early is reported by what it printed.
  child.stdin.on("error", () => {}).end(JSON.stringify(request));
  const [output, errors] = await Promise.all([text(child.stdout), text(child.stderr), once(child, "close")]);
  const reply = output.split(request.mark)[1];
  if (reply === undefined) throw new Error(errors.trim() || `It ended, or ran ${TIMEOUT_MS / 1000} s, with no answer`);
  const { copy, problem } = JSON.parse(reply);
  if (problem === undefined) return copy;
  const fix = "\n  The new process has only what it can import. To give it options, set freshProcess to the URL of " +
    "a module whose default export they are";
  throw new Error(problem + (setup === true ? fix : ""));
}

export async function answerParent(): Promise<void> {
  const request: Request = JSON.parse(await text(process.stdin));
  let reply: object;
  try {
    const { graph: _, ...copy } = await makeCopy(request.original, await optionsFor(request));
    reply = { copy };
  } catch (error) {
    reply = { problem: messageOf(error) };
  }
  process.stdout.write(request.mark + JSON.stringify(reply) + request.mark, () => process.exit());
}

/** Imports the specifiers that name files. Registered, they also give their types and tools. */
async function importFiles(specifiers: readonly string[], base: URL = pathToFileURL("./")): Promise<Modules> {
  const modules: Record<string, Modules[string]> = {};
  for (const specifier of specifiers.filter((specifier) => /^(\.{0,2}\/|file:)/.test(specifier))) {
    const file = new URL(specifier, base);
    if (file.protocol === "file:" && existsSync(file)) modules[specifier] = await import(file.href);
  }
  return modules;
}

async function optionsFor({ setup, base, modules, secrets, trust }: Request): Promise<GraphIoOptions> {
  const inherited = { base: base === undefined ? undefined : new URL(base), secrets };
  if (setup === undefined) {
    const serializer = trust ? (await import("../../serializers/bundled_source.ts")).bundledSource() : undefined;
    return { ...inherited, allowImports: true, serializer, modules: await importFiles(modules, inherited.base) };
  }
  const { default: options } = await import(setup);
  if (typeof options === "object" && options !== null) return { ...inherited, ...options };
  throw new Error(`${setup} must have the options to load with as its default export`);
}
