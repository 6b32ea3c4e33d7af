/** Signs a graph file where it stands, and says who has signed one. Neither runs any of its code. */
import type { Cursor } from "../base/cursor.ts";
import type { FilePath } from "../base/files/paths.ts";
import { GraphSerializationError, type Issue, issueOf, throwIfAny } from "../base/issues.ts";
import type { GraphDocument } from "../codec/document.ts";
import type { Ed25519Key } from "../codec/serializer.ts";
import { withSignatures } from "../codec/signature.ts";
import { BUILT_IN_CATALOG } from "../dialects/all.ts";
import { type GraphReading, readGraphFile, validDocument } from "../io/read.ts";
import { saveFile } from "../io/replace.ts";
import { graphWriting } from "../io/save.ts";
import { CHANGED, sectionPath, signedGraph, signGraphDocument, trustedSigner } from "../io/signing.ts";
import { sourceOf } from "../syntax/text.ts";

/**
 * Keeps the file's comments, and the signatures that still hold. Returns the public key that checks the new one, or
 * `undefined` if the file holds no code.
 */
export async function signFile(path: FilePath, key: Ed25519Key, overwrite = false): Promise<string | undefined> {
  const reading = await readGraphFile(path, BUILT_IN_CATALOG);
  const unsigned = validDocument(reading);
  if (!unsigned.code) return undefined;
  throwIfAny(reading.place(reading.untypedScalars));
  const { document, signer } = await signGraphDocument(unsigned, key);
  const options = { format: reading.source.format, catalog: BUILT_IN_CATALOG, loaded: reading, replace: overwrite };
  await saveFile(path, async () => ({ ...await graphWriting(document, reading.value, options), option: "overwrite" }));
  return signer;
}

/** Who has signed a graph that holds code. With `trust`, the errors are those that loading would give. */
export async function checkSignatures(
  reading: GraphReading,
  trust: readonly Ed25519Key[] | undefined,
): Promise<{ signedBy: string[]; errors: readonly Issue[]; warnings: readonly Issue[] }> {
  if (!trust && !reading.code!.signatures) return { signedBy: [], errors: [], warnings: [] };
  let signedBy: string[] = [];
  try {
    const signed = await signedGraph(reading.source);
    signedBy = await signed.signers();
    if (trust) await trustedSigner(signed, trust, reading);
    const reason = [CHANGED, "Have it signed again, or remove this signature"] as const;
    const warnings = signed.claimed.filter((name) => !signedBy.includes(name))
      .map((name) => issueOf("serializer", [...sectionPath(reading), "signatures", name], reason));
    return { signedBy, errors: [], warnings };
  } catch (error) {
    if (!(error instanceof GraphSerializationError)) throw error;
    return { signedBy, errors: trust ? error.issues : [], warnings: trust ? [] : error.issues };
  }
}

/** A signed document that was written anew, with the signatures that hold for it. Warns of those that this cost. */
export async function keepingSignatures(
  document: GraphDocument,
  before: GraphReading,
  losses: Cursor,
): Promise<GraphDocument> {
  const [held, holding] = await Promise.all(
    [before.source, sourceOf(document)].map((source) =>
      signedGraph(source).then((signed) => signed.signers(), () => [])
    ),
  );
  if (held!.length <= holding!.length) return document;
  losses.warn(
    [
      "The signature is left out, since it covers paths or settings that the new text writes differently",
      "Sign the new file",
    ],
    ...sectionPath(before),
    "signatures",
  );
  return { ...document, code: withSignatures(document.code!, undefined) };
}
