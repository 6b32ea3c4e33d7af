/** A real Restate server and worker processes, for the cluster tests and the benchmark. */
import { generateKeyPairSync } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";

export const pathOf = (path: string): string => fileURLToPath(new URL(path, import.meta.url));

export const INGRESS = "http://127.0.0.1:18080";
export const ADMIN = "http://127.0.0.1:19070";
export const WORKER_PORT = 19080;

/** Polls until the check gives something. */
export async function until<T>(what: string, check: () => T | Promise<T>, seconds = 60): Promise<NonNullable<T>> {
  let failure: unknown;
  for (const end = Date.now() + seconds * 1000; Date.now() < end; await sleep(25)) {
    try {
      const found = await check();
      if (found) return found;
    } catch (error) {
      failure = error;
    }
  }
  throw new Error(`Gave up waiting for ${what}`, { cause: failure });
}

/** A process whose output is kept. */
export class Program {
  output = "";
  readonly pid: number;
  readonly ended: Promise<number>;
  readonly #child: Deno.ChildProcess;
  #hasEnded = false;

  constructor(command: string, args: string[], env: Record<string, string> = {}, cwd = ".") {
    const options = {
      args,
      cwd,
      env: { NO_COLOR: "1", ...env },
      stdin: "null",
      stdout: "piped",
      stderr: "piped",
    } as const;
    const child = this.#child = new Deno.Command(command, options).spawn();
    this.pid = child.pid;
    const read = async (stream: typeof child.stdout) => {
      for await (const text of stream.pipeThrough(new TextDecoderStream())) this.output += text;
    };
    const status = child.status.finally(() => this.#hasEnded = true);
    this.ended = Promise.all([status, read(child.stdout), read(child.stderr)]).then(([{ code }]) => code);
  }

  async prints(pattern: RegExp): Promise<RegExpExecArray> {
    await until(`${pattern}`, () => this.#hasEnded || pattern.test(this.output)).catch(() => {});
    if (this.#hasEnded) await this.ended;
    const match = pattern.exec(this.output);
    if (!match) throw new Error(`Expected ${pattern} in:\n${this.output}`);
    return match;
  }

  kill(signal: Deno.Signal = "SIGKILL"): Promise<number> {
    if (!this.#hasEnded) this.#child.kill(signal);
    return this.ended;
  }
}

export class Cluster {
  readonly folder = Deno.makeTempDirSync();
  /** The public half of the key that the server signs its requests with. */
  signingKey = "";
  server: Program | undefined;
  workers: Program[] = [];
  /** More settings for the server. */
  settings: Record<string, string> = {};

  static async start(settings: Record<string, string> = {}): Promise<Cluster> {
    const cluster = Object.assign(new Cluster(), { settings });
    const { privateKey } = generateKeyPairSync("ed25519");
    Deno.writeTextFileSync(`${cluster.folder}/key.pem`, privateKey.export({ type: "pkcs8", format: "pem" }) as string);
    await cluster.startServer();
    return cluster;
  }

  async startServer(): Promise<void> {
    const binary = Deno.env.get("RESTATE_SERVER");
    if (!binary || Deno.networkInterfaces().some(({ name }) => name !== "lo")) {
      throw new Error("The server starts only where there is no network. Run this through scripts/with_restate.sh");
    }
    this.server = new Program(binary, ["--no-logo", "--base-dir", `${this.folder}/data`], {
      DO_NOT_TRACK: "1",
      RESTATE_DISABLE_TELEMETRY: "true",
      RESTATE_LISTEN_MODE: "tcp",
      RESTATE_NODE_NAME: "n1",
      RESTATE_DEFAULT_NUM_PARTITIONS: "1",
      RESTATE_BIND_IP: "127.0.0.1",
      RESTATE_BIND_ADDRESS: "127.0.0.1:15122",
      RESTATE_ADVERTISED_HOST: "127.0.0.1",
      RESTATE_ADVERTISED_ADDRESS: "http://127.0.0.1:15122",
      RESTATE_INGRESS__BIND_ADDRESS: new URL(INGRESS).host,
      RESTATE_ADMIN__BIND_ADDRESS: new URL(ADMIN).host,
      RESTATE_ADMIN__DISABLE_WEB_UI: "true",
      RESTATE_REQUEST_IDENTITY_PRIVATE_KEY_PEM_FILE: `${this.folder}/key.pem`,
      ...this.settings,
    });
    [this.signingKey] = await this.server.prints(/publickeyv1_\w+/);
    await until("the server", () => this.query("select count(*) from sys_invocation"));
  }

  /** Starts a Deno program as a worker, and waits until it says that it is ready. */
  async spawn(args: string[], env: Record<string, string> = {}, cwd?: string): Promise<Program> {
    const worker = new Program(
      Deno.execPath(),
      [
        "run",
        "-A",
        "--unstable-net",
        "--config",
        pathOf("../../deno.json"),
        ...args,
      ],
      env,
      cwd,
    );
    this.workers.push(worker);
    await worker.prints(/Ready/);
    return worker;
  }

  async stopWorkers(): Promise<void> {
    await Promise.all(this.workers.splice(0).map((worker) => worker.kill()));
  }

  /** Asks the server's own tables. */
  // deno-lint-ignore no-explicit-any
  async query(query: string): Promise<any[]> {
    const headers = { "content-type": "application/json", accept: "application/json" };
    const response = await fetch(`${ADMIN}/query`, { method: "POST", headers, body: JSON.stringify({ query }) });
    if (!response.ok) throw new Error(await response.text());
    return (await response.json()).rows;
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.stopWorkers();
    await this.server?.kill();
    Deno.removeSync(this.folder, { recursive: true });
  }
}
