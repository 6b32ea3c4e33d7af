/**
 * The protocol between the codec and whatever stores functions. The codec never looks inside a
 * function: it collects each live value with its path and hands over the batch.
 *
 * @module
 */
import type { Path } from "../base/issues.ts";

/** A value that JSON holds exactly. */
export type Json = null | boolean | number | string | readonly Json[] | { readonly [key: string]: Json };

/** Any function or class. */
// deno-lint-ignore no-explicit-any
export type AnyFunction = (...args: any[]) => any;

/** Registered modules: each specifier with its named exports. */
export type Modules = Readonly<Record<string, object>>;

/** An Ed25519 key: a `CryptoKey`, its text in PEM, or a public key as `graphkeep keygen` prints it. */
export type Ed25519Key = string | { readonly type: string; readonly algorithm: { readonly name: string } };

/** A function, class or schema that a graph holds. Each distinct value is in a batch once. */
export interface LiveValue {
  /** The value itself. */
  readonly value: object;
  /** The first setting that holds it. */
  readonly path: Path;
}

/** What a serializer knows while loading. */
export interface LoadContext {
  /** The caller's registered modules. */
  readonly modules: Modules;
  /** The graph file, when there is one. Relative specifiers start from its folder. */
  readonly base?: URL | undefined;
  /** The functions that Graphkeep's recipes call, where no export will do. Save each by its name in here. */
  readonly builders: object;
  /** While loading: the key in the serializer's `trust` that has signed the document. */
  readonly signedBy?: Ed25519Key | undefined;
}

/** The scanner that keeps secrets out of every file. The codec searches a serializer's data for given secrets only. */
export interface SecretScanner {
  /** The name of a given secret that the text or bytes hold, in any form that the scanner knows. */
  find(content: string | Uint8Array): string | undefined;
  /**
   * What in a text looks like a secret, in words that follow "holds", and whether only a name says so. `name` is the
   * variable or property that holds the text, and `within` is the name of what has that.
   */
  guess(
    text: string,
    name?: string,
    within?: string,
  ): { readonly what: string; readonly isByName: boolean } | undefined;
  /** Whether a name marks what it holds as a key, token, secret or password. */
  isSecretName(name: string): boolean;
  /** The same scanner for other secrets. */
  with(secrets: Readonly<Record<string, string>>): SecretScanner;
}

/** What a serializer knows while saving. */
export interface SaveContext extends LoadContext {
  /** Every known secret, by name. None of these values may be saved. */
  readonly secrets: Readonly<Record<string, string>>;
  /** Finds those, and guesses at others. */
  readonly scanner: SecretScanner;
  /** The tools, node types and components that the document names, each under what a message calls it. */
  readonly byName?: Readonly<Record<string, object>> | undefined;
  /** The `specifier:export` that loads as this value, if the codec knows one. */
  referenceTo(value: unknown): string | undefined;
  /** For a graph, a node or another object that Graphkeep made: the call that makes it again, or why none does. */
  recipeFor(value: object):
    | { readonly rebuild: AnyFunction; readonly args: readonly unknown[] }
    | { readonly problem: string; readonly fix: string }
    | undefined;
}

/**
 * The outcome for one live value: a `specifier:export` that the codec resolves on load, data that
 * this serializer loads, or the reason why it cannot be saved and what to do about it.
 */
export type SavedValue = { readonly reference: string } | { readonly data: Json } | { readonly refusal: string };

/** The outcome for a whole document. */
export interface SavedBatch {
  /** One outcome for each live value, in order. */
  readonly values: readonly SavedValue[];
  /** Data that the values have in common. It is stored once. */
  readonly shared?: Json | undefined;
  /** Registered modules that the data needs. Loading names a missing one before it calls the serializer. */
  readonly modules?: readonly string[] | undefined;
}

/** What a serializer stored in a document. */
export interface StoredBatch {
  /** The `data` of each value, in the file's order. A value that two settings hold may appear twice. */
  readonly values: readonly Json[];
  /** The batch's `shared` data. */
  readonly shared?: Json | undefined;
}

/** A serializer that sees all of a document's live values at once, and so can keep what they share. */
export interface BatchSerializer {
  /** Written to the file. Only a serializer of the same name may load the data. */
  readonly name: string;
  /** Whether the batch also has the graph's tools, node types and components, and nothing is left to `modules`. */
  readonly selfContained?: boolean;
  /** The private key with which the codec signs each document that holds this serializer's data. */
  readonly signWith?: Ed25519Key | undefined;
  /** Public keys. The codec refuses a document that holds data, unless one of them has signed it as it stands. */
  readonly trust?: readonly Ed25519Key[] | undefined;
  /** Saves every value, or refuses those that it cannot save exactly. */
  save(values: readonly LiveValue[], context: SaveContext): SavedBatch | Promise<SavedBatch>;
  /** Rebuilds the values, in order. A serializer that only writes references needs none. */
  load?(batch: StoredBatch, context: LoadContext): readonly unknown[] | Promise<readonly unknown[]>;
}

/** A serializer that takes one function at a time. Schemas stay references to registered exports. */
export interface SimpleSerializer {
  /** Written to the file. Only a serializer of the same name may load the data. Default `"custom"`. */
  readonly name?: string;
  /** Gives JSON-safe data for the function, or throws to refuse it. */
  serialize(fn: AnyFunction): Json | Promise<Json>;
  /** Rebuilds the function from that data. */
  deserialize(data: Json): AnyFunction | Promise<AnyFunction>;
}

/** Decides how a graph's functions are stored. The caller picks it; a file cannot. */
export type FunctionSerializer = BatchSerializer | SimpleSerializer;
