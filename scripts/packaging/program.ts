import assert from "node:assert/strict";

/** Runs a command, checks its exit code and gives what it printed. */
export type Program = (
  command: readonly string[],
  options?: { readonly exitCode?: number; readonly read?: "stdout" | "stderr" },
) => Promise<string>;

export function programIn(cwd: string, variables: Readonly<Record<string, string>> = {}): Program {
  const env = { NO_COLOR: "1", ...variables };
  return async ([program, ...args], { exitCode = 0, read = "stdout" } = {}) => {
    const output = await new Deno.Command(program!, { args, cwd, env, stdin: "null" }).output();
    const text = (stream: typeof read): string => new TextDecoder().decode(output[stream]);
    assert.equal(output.code, exitCode, `${program} ${args.join(" ")}\n${text("stdout")}${text("stderr")}`);
    return text(read);
  };
}
