/** Signing documents that hold code, and checking their signatures before any of it runs. */
import { Cursor } from "../base/cursor.ts";
import { byOption, issueOf, type Path, type Reason, refusal, throwIfAny } from "../base/issues.ts";
import type { Mapping } from "../base/mapping.ts";
import { UnquotedScalar } from "../codec/bare.ts";
import type { CodeSection, GraphDocument, Reading } from "../codec/document.ts";
import type { Ed25519Key } from "../codec/serializer.ts";
import { SignedDocument, withSignatures } from "../codec/signature.ts";
import { encodeValue } from "../codec/value_encoder.ts";
import { BUILT_IN_CATALOG } from "../dialects/all.ts";
import { type Source, sourceOf } from "../syntax/text.ts";
import { readSource, validDocument } from "./read.ts";

/**
 * What a graph's signatures cover: its canonical document, so that comments, layout and format count for nothing. It is
 * read with the built-in types alone, so that it is the same for everyone, and takes none of the file's own code.
 */
export async function signedGraph(source: Source): Promise<SignedDocument> {
  const reading = await readSource(source, BUILT_IN_CATALOG);
  const { version: _, written_by: __, ...document } = validDocument(reading);
  throwIfAny(reading.place(reading.dialect === "native" ? reading.untypedScalars : [NOT_NATIVE]));
  return await SignedDocument.of(document, "code");
}

const NOT_NATIVE = issueOf("serializer", [], ["Only a native file can be signed", "Convert it first"]);

/** The canonical document of a graph that holds code, with a signature by this key beside those that hold. */
export async function signGraphDocument(
  document: GraphDocument,
  key: Ed25519Key,
): Promise<{ document: GraphDocument; signer: string }> {
  const { signatures, signer } = await (await signedGraph(sourceOf(document))).sign(key);
  return { document: { ...document, code: withSignatures(document.code!, signatures) }, signer };
}

/** The same for a node, a component or a function. These are only ever JSON, so they are signed as they stand. */
export async function signPart(part: Mapping, sectionKey: string, key: Ed25519Key): Promise<Mapping> {
  const { signatures } = await (await signedPart(part, sectionKey)).sign(key);
  return { ...part, [sectionKey]: withSignatures(part[sectionKey] as CodeSection, signatures) };
}

export function signedPart(part: Mapping, sectionKey: string): Promise<SignedDocument> {
  const cursor = new Cursor();
  const plain = (value: unknown): unknown =>
    value instanceof UnquotedScalar ? value.value : cursor.mapChildren(value, plain);
  // JSON alone would write -0 as 0, and Infinity as null.
  const encoded = encodeValue(plain(part), cursor) as Mapping;
  throwIfAny(cursor.issues);
  return SignedDocument.of(encoded, sectionKey);
}

export const CHANGED = "The code or a setting has changed since it was signed";

/** The trusted key that has signed a reading's document. Throws if none has. */
export async function trustedSigner(
  signed: SignedDocument,
  trust: readonly Ed25519Key[],
  reading: Reading<unknown>,
): Promise<Ed25519Key> {
  const verdicts = await Promise.all(trust.map((key) => signed.isSignedBy(key)));
  const key = trust[verdicts.indexOf(true)];
  if (key === undefined) throw refusal("serializer", sectionPath(reading), await whyUntrusted(signed));
  return key;
}

async function whyUntrusted(signed: SignedDocument): Promise<Reason> {
  if (signed.claimed.length === 0) {
    return ["The code is not signed, and none of it was run", "Have it signed with a key that you trust"];
  }
  const signers = await signed.signers();
  if (signers.length === 0) return [`${CHANGED}, and none of it was run`, "Restore it, or have it signed again"];
  return [
    `The code is signed by ${signers.join(" and ")}, and by no key that you trust. None of it was run`,
    "If you know whose key that is, add it to trust",
    byOption("trust", signers[0]),
  ];
}

/** The path of a reading's code section. */
export function sectionPath({ needs }: Reading<unknown>): Path {
  return needs.find(({ kind }) => kind === "serializer")!.path.slice(0, -1);
}
