import assert from "node:assert/strict";
import { GraphSerializationError } from "../mod.ts";

/** The issues that a call is refused with. Fails if it succeeds, or throws anything else. */
export async function issuesOf(call) {
  try {
    await (typeof call === "function" ? call() : call);
  } catch (error) {
    if (error instanceof GraphSerializationError) return error.issues;
    throw error;
  }
  assert.fail("Expected a refusal");
}

/** Asserts that a call is refused for exactly one reason. */
export async function assertRefused(call, code, path, message) {
  const issues = await issuesOf(call);
  assert.deepEqual(issues.map((issue) => [issue.code, issue.path.join(".")]), [[code, path]]);
  assert.match(issues[0].message, message);
}

/** Runs a module's source in a fresh Deno process, with only these flags. */
export async function inFreshProcess(source, flags = []) {
  const child = new Deno.Command(Deno.execPath(), {
    args: ["run", "--quiet", "--no-prompt", "--config", `${import.meta.dirname}/../deno.json`, ...flags, "-"],
    stdin: "piped",
    stdout: "piped",
    stderr: "piped",
    env: { NO_COLOR: "1" },
  }).spawn();
  await new Blob([source]).stream().pipeTo(child.stdin);
  const { stdout, stderr } = await child.output();
  return (new TextDecoder().decode(stdout) + new TextDecoder().decode(stderr)).trim();
}
