/** The V8 inspector, pointed at this process: what a live value holds that JavaScript cannot read. */
import { type Debugger, type Profiler, type Runtime, Session } from "node:inspector";

/** A script or module that V8 has compiled. Code from `eval` has no URL. */
export interface ScriptInfo {
  readonly id: string;
  readonly url: string;
  readonly isModule: boolean;
}

/** A copy of the variables of one scope. Reading one that is not yet initialised throws. */
export interface Scope {
  readonly description: string;
  readonly object: Readonly<Record<string, unknown>>;
}

/** Where a function's parameters start, from 0. */
export interface Location {
  readonly scriptId: string;
  readonly lineNumber: number;
  readonly columnNumber?: number;
}

/** The hidden parts of one value. */
export interface Internals {
  /** Internal slots by name, such as `[[Scopes]]` or `[[BoundThis]]`. */
  readonly slots: Map<string, unknown>;
  /** Private fields in the order of their creation, so a base class's come first. */
  readonly privateFields: [name: string, value: unknown][];
  /** Own string keys that are not indices. */
  readonly keys: readonly string[];
  hasPrivateMethods: boolean;
}

interface Properties extends Runtime.GetPropertiesReturnType {
  privateProperties?: { name: string; value?: Runtime.RemoteObject }[];
}

const VALUES_PER_CALL = 2000;
const GROUP = "inspected";
let sessions = 0;

/** One connection. Close it, or the process stays alive. */
export class Inspector {
  readonly #session = new Session();
  // A pending reply does not keep the event loop running by itself.
  readonly #keepAlive: ReturnType<typeof setInterval>;
  /** Values cross between this code and the protocol through this object. */
  readonly #tray: { items: readonly unknown[] } = { items: [] };
  #trayId: Promise<string | undefined> | undefined;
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

  async #callOnTray(functionDeclaration: string, args: Runtime.CallArgument[] = []): Promise<Runtime.RemoteObject> {
    const objectId = await (this.#trayId ??= this.#findTray());
    const params = { objectId, functionDeclaration, arguments: args, objectGroup: GROUP };
    return (await this.#post<Runtime.CallFunctionOnReturnType>("Runtime.callFunctionOn", params)).result;
  }

  // The protocol can only start from a global, so the tray is one for a moment.
  async #findTray(): Promise<string | undefined> {
    const expression = `$graphkeepTray${++sessions}`;
    Object.defineProperty(globalThis, expression, { value: this.#tray, configurable: true });
    try {
      return (await this.#post<Runtime.EvaluateReturnType>("Runtime.evaluate", { expression })).result.objectId;
    } finally {
      Reflect.deleteProperty(globalThis, expression);
    }
  }

  async #idsOf(values: readonly object[]): Promise<string[]> {
    this.#tray.items = values;
    const list = await this.#callOnTray("function () { return this.items; }");
    const { result } = await this.#properties(list.objectId!, false);
    return result.slice(0, values.length).map(({ value }) => value!.objectId!);
  }

  async #liveValues(remotes: readonly Runtime.RemoteObject[]): Promise<unknown[]> {
    const live: unknown[] = [];
    for (let start = 0; start < remotes.length; start += VALUES_PER_CALL) {
      const args = remotes.slice(start, start + VALUES_PER_CALL).map(toArgument);
      await this.#callOnTray("function (...items) { this.items = items; }", args);
      live.push(...this.#tray.items);
      this.#tray.items = [];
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

/** Where the function is defined. Native and bound functions have no location. */
export function locationOf(internals: Internals): Location | undefined {
  return internals.slots.get("[[FunctionLocation]]") as Location | undefined;
}

/** A function's scopes, innermost first. */
export function scopesOf(internals: Internals): readonly Scope[] {
  return internals.slots.get("[[Scopes]]") as Scope[] | undefined ?? [];
}

/** The innermost scope of a function that holds this variable. Globals have none. */
export function scopeOf(internals: Internals, name: string): Scope | undefined {
  return scopesOf(internals).find(({ description, object }) => description !== "Global" && Object.hasOwn(object, name));
}

/** A variable's value, or `undefined` if it has none yet. */
export function peek(scope: Scope | undefined, name: string): unknown {
  try {
    return scope?.object[name];
  } catch {
    return undefined;
  }
}
