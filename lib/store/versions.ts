/** What a store keeps of a graph, once for each version of it. */
import { LRUCache } from "lru-cache";
import { Cursor } from "../base/cursor.ts";
import { deepClone, frozen } from "../base/frozen.ts";
import { GraphSerializationError, refusal } from "../base/issues.ts";
import { mappingOf } from "../base/mapping.ts";
import { BLOT } from "../base/secrets/guess.ts";
import { blotGuesses, scannerOf } from "../base/secrets/scanner.ts";
import { mapAllTexts } from "../base/secrets/walk.ts";
import type { State } from "../base/types.ts";
import { decodeValue } from "../codec/value_decoder.ts";
import { encodeValue } from "../codec/value_encoder.ts";
import { SHARED_LISTS } from "../dialects/all.ts";
import type { Graph } from "../graph/graph.ts";
import type { StateField } from "../graph/state.ts";
import type { Run } from "../graph/step.ts";
import { textOfLoaded } from "../io/loaded_text.ts";
import { digestOf } from "../runner/frame.ts";
import type { RunResult } from "../runner/options.ts";
import { outlineGraph } from "../runner/outline.ts";
import type { Program } from "../runner/program.ts";
import { StateRules } from "../runner/state/updates.ts";
import type { Backend } from "./backend.ts";
import { hasLedOn } from "./entries.ts";

interface Kept {
  readonly outline: NonNullable<RunResult["outline"]>;
  /** The state fields in stored form, with `update` null where it is a function. */
  readonly fields: unknown;
  /** For a graph that was loaded: its text, and the file that its relative paths start at. */
  readonly source?: { readonly text: string; readonly base?: string };
  /** Why a graph that was loaded has no `source`. */
  readonly unsaved?: string;
}

export interface Version extends Kept {
  readonly digest: string;
  /** What the database holds. */
  readonly json: string;
}

const MAX_CACHED = 50_000_000;

function versionOf(kept: Kept): Version {
  const json = JSON.stringify(kept);
  return { ...kept, json, digest: digestOf(json) };
}

export class Versions {
  readonly #backend: Backend;
  readonly #notSecret: readonly string[];
  readonly #stored = new LRUCache<string, Version>({ maxSize: MAX_CACHED, sizeCalculation: ({ json }) => json.length });
  /** A graph can be changed, so its version stands only while its outline does. */
  readonly #live = new WeakMap<Graph, { readonly outline: string; readonly version: Version }>();

  constructor(backend: Backend, notSecret: readonly string[]) {
    this.#backend = backend;
    this.#notSecret = notSecret;
  }

  /** A graph that was built in code takes over the text of the version that it goes on from. */
  async of(program: Program, before?: Version): Promise<Version> {
    const version = await this.#ofLive(program);
    const { outline, fields, source, unsaved } = version;
    return source || unsaved || !before?.source ? version : versionOf({ outline, fields, source: before.source });
  }

  async #ofLive({ source: graph, secrets }: Program): Promise<Version> {
    const outline = outlineGraph(graph);
    const [text, known, scanner] = [JSON.stringify(outline), this.#live.get(graph), scannerOf(secrets)];
    if (known?.outline === text) return known.version;
    // A blotted setting still passes for the graph's own, but a blotted key or edge would not.
    const hidden = mapAllTexts({ outline, fields: fieldsOf(graph) }, (it) => scanner.replace(it, () => BLOT));
    const safe = blotGuesses(hidden, { notSecret: [...this.#notSecret, "edges"], keepsKeys: true });
    let loaded: Pick<Kept, "source" | "unsaved"> = {};
    try {
      const source = await textOfLoaded(graph, { secrets: Object.fromEntries(secrets), notSecret: this.#notSecret });
      if (source) loaded = { source };
    } catch (error) {
      if (!(error instanceof GraphSerializationError)) throw error;
      loaded = { unsaved: error.message };
    }
    const version = versionOf({ ...safe, ...loaded });
    this.#live.set(graph, { outline: text, version });
    return version;
  }

  async keep(version: Version): Promise<void> {
    await this.#backend.keepGraph(version.digest, version.json);
  }

  async read(digest: string): Promise<Version> {
    if (this.#stored.has(digest)) return this.#stored.get(digest)!;
    const json = await this.#backend.graph(digest);
    if (json === undefined) throw refusal("invalid_value", ["id"], "The store lacks the graph of this run");
    const version = { ...frozen(JSON.parse(json) as Kept), json, digest };
    this.#stored.set(digest, version);
    return version;
  }
}

type Field = Pick<StateField, "type" | "default"> & { readonly update: StateField["update"] | null };

function fieldsOf({ settings: { state } }: Graph): unknown {
  const fields = mappingOf(Object.keys(state), (name): Field => {
    const { type, default: start, update } = state[name]!;
    return { type, default: start, update: typeof update === "function" ? null : update };
  });
  return encodeValue(fields, new Cursor(), { maxValues: Infinity });
}

/**
 * The state of a run that has not ended, as far as it can be told without the graph: changes are applied in the order
 * in which their steps finished, and a field with an update function is left out.
 */
export function stateSoFar({ inputs, initial, steps }: Run, version: Version): State {
  const fields = decodeValue(version.fields, new Cursor()) as Record<string, Field>;
  const unchecked = mappingOf(Object.keys(fields), (name) => {
    const { type, update } = fields[name]!;
    return { ...fields[name], type: update ? type : "any", items: "any", schema: null, update: update ?? "overwrite" };
  });
  const rules = new StateRules(unchecked as Record<string, StateField>, SHARED_LISTS);
  let state = rules.initialState({ ...inputs, ...initial });
  for (const step of steps) if (hasLedOn(step)) state = rules.apply(state, step);
  return deepClone(state.pick(state.keys.filter((name) => fields[name]?.update !== null)).toObject());
}
