/** Finds the environment variables that may hold secrets and can be read without a prompt. */
import process from "node:process";
import type { LiveValue, SecretScanner } from "../../../lib/codec/serializer.ts";
import { authorOf } from "../../inspector/authors.ts";
import { isGranted } from "../../inspector/runtime.ts";
import type { Program } from "./program.ts";
import { words } from "./secrets.ts";

const mentioned = new Set<string>();
const scanned = new Set<string>();

/** Variables that were granted one by one cannot be listed, so each name that the project's code has is tried. */
export async function readableEnvironment(
  program: Program,
  values: readonly LiveValue[],
  scanner: SecretScanner,
): Promise<[string, string][]> {
  if (isGranted({ name: "env" })) return Object.entries(process.env as Record<string, string>);
  await program.inspect(values.map(({ value }) => value).filter((value) => typeof value === "function"));
  const scripts = (await program.scripts.known())
    .filter(({ id, url }) => url !== "" && authorOf(url) === "project" && !scanned.has(id));
  // A script that has been collected since it was listed has no source.
  const sources = await Promise.all(scripts.map(({ id }) => program.inspector.source(id).catch(() => "")));
  for (const name of new Set(sources.flatMap((source) => source.match(/\b[A-Za-z_]\w{2,79}\b/g) ?? []))) {
    if (scanner.isSecretName(name)) mentioned.add(name).add(words(name).toUpperCase());
  }
  for (const { id } of scripts) scanned.add(id);
  return [...mentioned].filter((variable) => isGranted({ name: "env", variable }))
    .map((variable) => [variable, process.env[variable] ?? ""]);
}
