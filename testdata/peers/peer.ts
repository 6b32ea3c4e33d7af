/** Calls into one of the Python systems, which scripts/with_peers.sh has installed. */
import { spawn } from "node:child_process";
import { createHash } from "node:crypto";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";

/** An exception in Python. `name` is its class. */
export class PeerError extends Error {}

export interface Peer extends AsyncDisposable {
  /** Calls a function of the system's driver.py, which may be async. Arguments and results are JSON. */
  call<Result>(name: string, ...args: unknown[]): Promise<Result>;
}

/** Starts the system in the folder of that name. Its imports take seconds, so share it between a test's steps. */
export function startPeer(system: string): Peer {
  const cache = Deno.env.get("PEERS_CACHE");
  if (!cache) throw new Error("Run this through scripts/with_peers.sh, as `deno task test:peers` does");
  const here = import.meta.dirname!;
  const env = createHash("sha256").update(readFileSync(join(here, system, "requirements.txt"))).digest("hex");
  const child = spawn(join(cache, env.slice(0, 16), "bin/python"), ["-I", join(here, "serve.py"), system], {
    cwd: tmpdir(),
    stdio: ["pipe", "pipe", "inherit"],
  });
  const closed = once(child, "close");
  const replies = createInterface({ input: child.stdout })[Symbol.asyncIterator]();
  return {
    async call(name, ...args) {
      child.stdin.write(JSON.stringify([name, args]) + "\n");
      const line = await replies.next();
      if (line.done) throw new Error(`${system} stopped during ${name}. Its own error is above`);
      const { value, type, message, trace } = JSON.parse(line.value);
      if (type) throw Object.assign(new PeerError(message, { cause: trace }), { name: type });
      return value;
    },
    async [Symbol.asyncDispose]() {
      child.stdin.end();
      await closed;
    },
  };
}
