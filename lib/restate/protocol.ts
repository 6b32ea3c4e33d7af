/**
 * What clients, workers and the journal exchange. A run is one Restate workflow until it ends or pauses. That
 * stretch is a leg, and each answer starts the next.
 *
 * @module
 */
import { Buffer } from "node:buffer";
import { Cursor } from "../base/cursor.ts";
import { refusal, throwIfAny } from "../base/issues.ts";
import { isMapping, type Mapping } from "../base/mapping.ts";
import type { State } from "../base/types.ts";
import { Packer } from "../codec/packed/packer.ts";
import { Unpacker } from "../codec/packed/unpacker.ts";
import { decodeValue } from "../codec/value_decoder.ts";
import { checkVersion } from "../codec/version.ts";
import type { Failure, Step } from "../graph/step.ts";
import { PackedLog } from "../results/log.ts";
import { Repeats } from "../results/repeats.ts";
import { upgradeRun, upgradeStep } from "../results/upgrade.ts";
import type { ResumeOptions, RunLimits, RunResult } from "../runner/options.ts";
import { parseJson } from "../syntax/json.ts";

export const RUNS = "Graphkeep";
export const PAUSES = "GraphkeepPause";

/** The server keeps paused runs without limit, so every later release has to read every version. */
export const VERSION = 2;

export const MIB = 1024 * 1024;
/** By default the server takes no message over 32 MiB, and retries the handler that sends one. */
export const MAX_MESSAGE_BYTES = 30 * MIB;

export type Answer = Pick<ResumeOptions, "answer" | "answers" | "timedOut" | "upgrade">;

/** Starts a leg. */
export interface Submission {
  /** The saved graph's text. */
  readonly graph: string;
  readonly inputs?: State | undefined;
  /** What schemas made of the inputs. The first worker adds it, so that all start from the same state. */
  readonly converted?: Pick<RunResult, "initial" | "redacted"> | undefined;
  /** The result to go on from, in place of `inputs`. */
  readonly earlier?: RunResult | undefined;
  readonly answer?: Answer | undefined;
  readonly limits: RunLimits;
  /** Whether to publish each step as it ends, for a client that shows progress. */
  readonly follow: boolean;
  /** When it was sent, by the client's clock. */
  readonly sentAt: number;
  /** A hash of the work, if the caller chose the id. It tells a repeat from another run with the same id. */
  readonly digest?: string | undefined;
}

/** Continues a paused run. Without a graph, it goes on with the one that it paused on. */
export type AnswerSubmission = Omit<Submission, "graph" | "inputs" | "earlier"> & {
  readonly graph?: string | undefined;
};

/** What a leg returns. */
export interface LegResult {
  readonly result: RunResult;
  /** How many of its steps come from earlier legs. */
  readonly restored: number;
  /** The submission's digest. */
  readonly digest?: string | undefined;
}

/** What the journal holds of one task. */
export interface Entry {
  readonly began: number;
  readonly ended: number;
  /** Absent when the run was stopped before the task began. */
  readonly step?: Step;
  /** The secrets that were taken out of the step. */
  readonly redacted?: readonly string[];
  readonly stopped?: Failure;
  /** Set if the step stopped because its share ran out. The task is executed again, from this step. */
  readonly deferred?: true;
}

/** A piece of a leg's progress. Pages count from 0. */
export interface Page {
  /** Encoded entries, in the order of the journal. */
  readonly entries: readonly string[];
  /** The nodes that start after them. */
  readonly starting: readonly string[];
  /** The ids of their steps. A worker of release 0.1.0 leaves them out. */
  readonly ids?: readonly number[];
}

/** The number of the page that holds the submission. */
export const SUBMISSION_PAGE = -1;

/** What a request for a page gets when there is none. */
export const NO_MORE_PAGES = "false";
export const NO_PAGE_YET = "null";

/** What a task may use of each limit that is set, while others run beside it. */
export interface Share {
  readonly steps?: number;
  readonly modelCalls?: number;
  readonly tokens?: number;
  readonly slots?: number;
}

/** Asks another worker to execute a task, once it has read this many pages. */
export interface TaskRequest {
  /** Tells the leg from an older one whose key was used again. */
  readonly leg: string;
  readonly task: number;
  readonly pages: number;
  readonly share?: Share | undefined;
}

/** The entries of one leg's journal. Each may refer to what those before it hold. */
export class Entries {
  readonly #log = new PackedLog();
  readonly #repeats = new Repeats();

  /** Throws with the path of each value that cannot be kept exactly. The entry counts once its text is read. */
  draft(entry: Entry): string {
    return this.#log.draft(entry);
  }

  read(text: string): Entry {
    if (!text.startsWith('{"began"')) return this.#log.read(text);
    const { step, known = 0, ...entry } = decodeVersion1(parseJson(text).value) as Entry & { known?: number };
    return { ...entry, ...step && { step: upgradeStep(this.#repeats.unpack([step], known)[0]!) } };
  }
}

/** Packs a record, with its table under `shared`. Throws with the path of each value that cannot be kept exactly. */
export function encode(record: object): string {
  const { value, shared } = new Packer({ isOpen: false }).pack(record);
  return JSON.stringify({ ...value as Mapping, ...shared.length > 0 && { shared } });
}

export function decode<T>(text: string): T {
  return unpacked(parseJson(text).value as Mapping) as T;
}

function unpacked({ shared, ...record }: Mapping): Mapping {
  return new Unpacker().unpack(record, shared) as Mapping;
}

function decodeVersion1(stored: unknown): unknown {
  const cursor = new Cursor();
  const value = decodeValue(stored, cursor);
  throwIfAny(cursor.issues);
  return value;
}

/** Encodes what passes between a client and a worker, which may be of different releases. */
export function encodeMessage(message: Submission | AnswerSubmission | LegResult): string {
  const text = encode({ ...message, version: VERSION });
  const problem = oversize(text, MAX_MESSAGE_BYTES);
  if (problem) throw refusal("limit", [], [`The run takes ${problem}`, "Keep bulky data in a store, and pass its key"]);
  return text;
}

export function decodeMessage<T extends Submission | AnswerSubmission | LegResult>(text: string): T {
  const stored = parseJson(text).value;
  if (!isMapping(stored) || typeof stored.version !== "number") {
    const fix = "Use RestateEngine, or graphkeep run --engine";
    throw refusal("invalid_value", [], ["This is not a Graphkeep message", fix]);
  }
  if (checkVersion(stored.version, { newest: VERSION }) > 1) return unpacked(stored) as unknown as T;
  const message = decodeVersion1(stored) as Mapping;
  for (const key of ["earlier", "result"]) if (message[key]) message[key] = upgradeRun(message[key] as RunResult);
  return message as unknown as T;
}

/** Says how large a text is, if it is too large. */
export function oversize(text: string, limit: number): string | undefined {
  const bytes = Buffer.byteLength(text);
  return bytes > limit ? `${(bytes / MIB).toFixed(1)} MiB, and the limit on Restate is ${limit / MIB} MiB` : undefined;
}
