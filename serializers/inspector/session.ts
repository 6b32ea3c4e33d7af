/** The V8 inspector, pointed at this process: what a live value holds that JavaScript cannot read. */
import { type Debugger, type Profiler, type Runtime, Session } from "node:inspector";
import type { Internals, ScriptInfo } from "./internals.ts";

/** Evaluates an expression where a function's variables, `this` and private names are in scope. */
export type Evaluate = (code: string) => unknown;

/** Runs `call`, and calls `look` at the start of the watched function, before any of its body. */
export type Enter = <T>(call: () => unknown, look: (evaluate: Evaluate) => T) => T | undefined;

interface Properties extends Runtime.GetPropertiesReturnType {
  privateProperties?: { name: string; value?: Runtime.RemoteObject }[];
}

const VALUES_PER_CALL = 2000;
const GROUP = "inspected";
/** The global through which a breakpoint hands over its frame. */
const ON_ENTER = "$graphkeepOnEnter";
let sessions = 0;

/** One connection. Close it, or the process stays alive. */
export class Inspector {
  readonly #session = new Session();
  // A pending reply does not keep the event loop running by itself.
  readonly #keepAlive: ReturnType<typeof setInterval>;
  /** Values cross between this code and the protocol through this object. */
  readonly #bridge: { items: readonly unknown[] } = { items: [] };
  #bridgeId: Promise<string | undefined> | undefined;
  #scripts: Promise<ReadonlyMap<string, ScriptInfo>> | undefined;

  constructor() {
    this.#session.connect();
    this.#keepAlive = setInterval(() => {}, 60_000);
  }

  close(): void {
    clearInterval(this.#keepAlive);
    this.#session.disconnect();
  }

  /** Every script by id. The first call starts the debugger, which takes tens of milliseconds. */
  scripts(): Promise<ReadonlyMap<string, ScriptInfo>> {
    return this.#scripts ??= (async () => {
      const scripts = new Map<string, ScriptInfo>();
      this.#session.on("Debugger.scriptParsed", ({ params }) => {
        scripts.set(params.scriptId, { id: params.scriptId, url: params.url, isModule: params.isModule === true });
      });
      await Promise.all([this.#post("Debugger.enable"), this.#post("Debugger.setSkipAllPauses", { skip: true })]);
      return scripts;
    })();
  }

  /** The URLs of most scripts, by id. It tells less than {@linkcode scripts}, in a fifth of the time. */
  async scriptUrls(): Promise<ReadonlyMap<string, string>> {
    const { result } = await this.#post<Profiler.GetBestEffortCoverageReturnType>("Profiler.getBestEffortCoverage");
    return new Map(result.map(({ scriptId, url }) => [scriptId, url]));
  }

  /** The text that V8 compiled, so TypeScript comes back as JavaScript. */
  async source(scriptId: string): Promise<string> {
    await this.scripts();
    return (await this.#post<Debugger.GetScriptSourceReturnType>("Debugger.getScriptSource", { scriptId }))
      .scriptSource;
  }

  /** Looks inside the values, in a fixed number of round trips for each few thousand. Calls must not overlap. */
  async inspect(values: readonly object[]): Promise<Internals[]> {
    const all: Internals[] = [];
    for (let start = 0; start < values.length; start += VALUES_PER_CALL) {
      const ids = await this.#idsOf(values.slice(start, start + VALUES_PER_CALL));
      const replies = await Promise.all(ids.map((objectId) => this.#properties(objectId, true)));
      const remotes: Runtime.RemoteObject[] = [];
      const receivers: ((value: unknown) => void)[] = [];
      const fetch = (remote: Runtime.RemoteObject, receive: (value: unknown) => void) => {
        remotes.push(remote);
        receivers.push(receive);
      };
      for (const reply of replies) {
        const keys = reply.result.filter(({ symbol }) => symbol === undefined).map(({ name }) => name);
        const internals: Internals = { slots: new Map(), privateFields: [], keys, hasPrivateMethods: false };
        for (const { name, value } of reply.internalProperties ?? []) {
          if (name === "[[PrivateMethods]]") internals.hasPrivateMethods = true;
          else if (name === "[[FunctionLocation]]") internals.slots.set(name, value?.value);
          else if (name === "[[Scopes]]") fetch(value!, (live) => internals.slots.set(name, listOf(live)));
          else if (value && name !== "[[Prototype]]") fetch(value, (live) => internals.slots.set(name, live));
        }
        for (const { name, value } of reply.privateProperties ?? []) {
          if (value === undefined) internals.hasPrivateMethods = true;
          else fetch(value, (live) => internals.privateFields.push([name, live]));
        }
        all.push(internals);
      }
      (await this.#liveValues(remotes)).forEach((live, index) => receivers[index]!(live));
      // Until then the inspector keeps its copies of the scopes. Nothing waits for the reply.
      this.#session.post("Runtime.releaseObjectGroup", { objectGroup: GROUP });
    }
    return all;
  }

  /** Whether V8 can prove that calling the function with no arguments changes nothing. It may still throw. */
  async isHarmless(fn: object): Promise<boolean> {
    this.#bridge.items = [fn];
    const { result } = await this.#post<Runtime.CallFunctionOnReturnType>("Runtime.callFunctionOn", {
      objectId: await (this.#bridgeId ??= this.#findBridge()),
      functionDeclaration: "function () { const fn = this.items[0]; try { fn(); } catch {} return true; }",
      throwOnSideEffect: true,
    });
    return result.value === true;
  }

  /** Sets a breakpoint until the session closes. Its condition runs in the frame and gives false, so nothing pauses. */
  async watch(fn: object): Promise<Enter> {
    await this.scripts();
    const [objectId] = await this.#idsOf([fn]);
    const condition = `globalThis.${ON_ENTER}?.(($graphkeepCode) => eval($graphkeepCode)), false`;
    // Closures of one source share a breakpoint, so it may be set already.
    await this.#post("Debugger.setBreakpointOnFunctionCall", { objectId, condition }).catch(() => {});
    return <T>(call: () => unknown, look: (evaluate: Evaluate) => T) => {
      const seen: T[] = [];
      const onEnter = (evaluate: Evaluate) => seen.length > 0 || seen.push(look(evaluate));
      Object.defineProperty(globalThis, ON_ENTER, { value: onEnter, configurable: true });
      try {
        call();
      } catch {
        // Only the start of the call matters.
      }
      Reflect.deleteProperty(globalThis, ON_ENTER);
      return seen[0];
    };
  }

  /** Every live object that inherits from `Object.prototype`. It takes a tenth of the time of a snapshot. */
  async allObjects(): Promise<object[]> {
    const [prototypeObjectId] = await this.#idsOf([Object.prototype]);
    const { objects } = await this.#post<Runtime.QueryObjectsReturnType>("Runtime.queryObjects", {
      prototypeObjectId,
      objectGroup: GROUP,
    });
    const [list] = await this.#liveValues([objects]);
    this.#session.post("Runtime.releaseObjectGroup", { objectGroup: GROUP });
    return list as object[];
  }

  /** A snapshot of the whole heap, as pieces of JSON text. */
  async snapshot(): Promise<string[]> {
    const chunks: string[] = [];
    this.#session.on("HeapProfiler.addHeapSnapshotChunk", ({ params }) => chunks.push(params.chunk));
    await this.#post("HeapProfiler.takeHeapSnapshot", { captureNumericValue: true });
    this.#session.removeAllListeners("HeapProfiler.addHeapSnapshotChunk");
    return chunks;
  }

  /** The ids that these values have in the snapshot. */
  async heapIdsOf(values: readonly object[]): Promise<number[]> {
    type Reply = { heapSnapshotObjectId: string };
    const ids = await this.#idsOf(values);
    const replies = ids.map((objectId) => this.#post<Reply>("HeapProfiler.getHeapObjectId", { objectId }));
    return (await Promise.all(replies)).map((reply) => Number(reply.heapSnapshotObjectId));
  }

  /** The objects that have these ids in the snapshot. */
  async heapObjects(ids: readonly number[]): Promise<readonly unknown[]> {
    type Reply = { result: Runtime.RemoteObject };
    const replies = ids.map((id) => this.#post<Reply>("HeapProfiler.getObjectByHeapObjectId", { objectId: `${id}` }));
    return this.#liveValues((await Promise.all(replies)).map(({ result }) => result));
  }

  #post<Reply>(method: string, params: object = {}): Promise<Reply> {
    return new Promise((resolve, reject) => {
      this.#session.post(method, params, (error, reply) => error ? reject(error) : resolve(reply as Reply));
    });
  }

  #properties(objectId: string, nonIndexedPropertiesOnly: boolean): Promise<Properties> {
    return this.#post("Runtime.getProperties", { objectId, ownProperties: true, nonIndexedPropertiesOnly });
  }

  async #callOnBridge(functionDeclaration: string, args: Runtime.CallArgument[] = []): Promise<Runtime.RemoteObject> {
    const objectId = await (this.#bridgeId ??= this.#findBridge());
    const params = { objectId, functionDeclaration, arguments: args, objectGroup: GROUP };
    return (await this.#post<Runtime.CallFunctionOnReturnType>("Runtime.callFunctionOn", params)).result;
  }

  // The protocol can only start from a global, so the bridge is one for a moment.
  async #findBridge(): Promise<string | undefined> {
    const expression = `$graphkeepBridge${++sessions}`;
    Object.defineProperty(globalThis, expression, { value: this.#bridge, configurable: true });
    try {
      return (await this.#post<Runtime.EvaluateReturnType>("Runtime.evaluate", { expression })).result.objectId;
    } finally {
      Reflect.deleteProperty(globalThis, expression);
    }
  }

  async #idsOf(values: readonly object[]): Promise<string[]> {
    this.#bridge.items = values;
    const list = await this.#callOnBridge("function () { return this.items; }");
    const { result } = await this.#properties(list.objectId!, false);
    return result.slice(0, values.length).map(({ value }) => value!.objectId!);
  }

  async #liveValues(remotes: readonly Runtime.RemoteObject[]): Promise<unknown[]> {
    const live: unknown[] = [];
    for (let start = 0; start < remotes.length; start += VALUES_PER_CALL) {
      const args = remotes.slice(start, start + VALUES_PER_CALL).map(toArgument);
      await this.#callOnBridge("function (...items) { this.items = items; }", args);
      live.push(...this.#bridge.items);
      this.#bridge.items = [];
    }
    return live;
  }
}

/** The inspector's lists are arrays without a prototype. */
function listOf(live: unknown): unknown[] {
  return Object.setPrototypeOf(live, Array.prototype);
}

function toArgument({ objectId, unserializableValue, value }: Runtime.RemoteObject): Runtime.CallArgument {
  if (objectId !== undefined) return { objectId };
  return unserializableValue === undefined ? { value } : { unserializableValue };
}
