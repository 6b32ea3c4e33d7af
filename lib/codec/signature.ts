/** Ed25519 keys, and signatures over a document. A signature is stored under the public key that checks it. */
import { Buffer } from "node:buffer";
import type { Mapping } from "../base/mapping.ts";
import { type CodeSection, PUBLIC_KEY } from "./document.ts";
import { toPlainData } from "./markers.ts";
import type { Ed25519Key } from "./serializer.ts";

const ALGORITHM = "Ed25519";
const PUBLIC_PREFIX = "ed25519:";
const PEM = /^-----BEGIN (PRIVATE|PUBLIC) KEY-----([\sA-Za-z\d+/=]+)-----END \1 KEY-----$/;

/** Starts what is signed, so that a signature which the same key made for another purpose is worth nothing here. */
const PURPOSE = "graphkeep signature 1\n";

export type Signatures = NonNullable<CodeSection["signatures"]>;

/** A new private key in PEM, and its public key as files and messages write it. */
export async function generateKeys(): Promise<{ privateKey: string; publicKey: string }> {
  const { privateKey } = await crypto.subtle.generateKey(ALGORITHM, true, ["sign", "verify"]) as CryptoKeyPair;
  const base64 = Buffer.from(await crypto.subtle.exportKey("pkcs8", privateKey)).toString("base64");
  return {
    privateKey: `-----BEGIN PRIVATE KEY-----\n${base64}\n-----END PRIVATE KEY-----\n`,
    publicKey: await publicKeyOf(privateKey),
  };
}

/** Throws a `TypeError` unless the key is of the wanted type. No message quotes the key. */
export async function importKey(given: Ed25519Key, wanted: "private" | "public"): Promise<CryptoKey> {
  const key = typeof given === "string" ? await parseKey(given.trim()).catch(() => undefined) : given as CryptoKey;
  if (key?.algorithm?.name !== ALGORITHM) {
    const forms = wanted === "private"
      ? "unencrypted PEM, as keygen and OpenSSL write it"
      : `PEM or ${PUBLIC_PREFIX} and 64 hex digits`;
    throw new TypeError(`Expected a ${wanted} Ed25519 key. As text, that is ${forms}`);
  }
  if (key.type !== wanted) throw new TypeError(`Expected a ${wanted} key, and this is a ${key.type} one`);
  return key;
}

async function parseKey(text: string): Promise<CryptoKey> {
  if (PUBLIC_KEY.test(text)) {
    const bytes = Buffer.from(text.slice(PUBLIC_PREFIX.length), "hex");
    return await crypto.subtle.importKey("raw", bytes, ALGORITHM, true, ["verify"]);
  }
  const [, label, base64 = ""] = PEM.exec(text) ?? [];
  const [format, usage] = label === "PRIVATE" ? ["pkcs8", "sign"] as const : ["spki", "verify"] as const;
  return await crypto.subtle.importKey(format, Buffer.from(base64, "base64"), ALGORITHM, true, [usage]);
}

/** Also works for a private key that cannot be extracted. */
async function publicKeyOf(privateKey: CryptoKey): Promise<string> {
  const subtle: { getPublicKey?(key: CryptoKey, usages: ["verify"]): Promise<CryptoKey> } = crypto.subtle as object;
  // Node has no getPublicKey before version 24, and then prints a warning that it is experimental.
  const publicKey = privateKey.extractable ? undefined : await subtle.getPublicKey?.(privateKey, ["verify"]);
  if (publicKey) return PUBLIC_PREFIX + hex(await crypto.subtle.exportKey("raw", publicKey));
  const { createPublicKey, KeyObject } = await import("node:crypto");
  const { x } = createPublicKey(KeyObject.from(privateKey)).export({ format: "jwk" });
  return PUBLIC_PREFIX + Buffer.from(x!, "base64url").toString("hex");
}

/** Base64 could by chance look like an API key, which saving refuses and the command hides. */
function hex(bytes: ArrayBuffer): string {
  return Buffer.from(bytes).toString("hex");
}

/** A document with a code section, as signatures see it: everything in it, in order, but the signatures themselves. */
export class SignedDocument {
  readonly #message: Uint8Array<ArrayBuffer>;
  readonly #signatures: Signatures;

  private constructor(message: string, signatures: Signatures) {
    this.#message = new TextEncoder().encode(message);
    this.#signatures = signatures;
  }

  /** The document must be in its canonical form, and is changed in place to plain data. */
  static async of(document: Mapping, sectionKey: string): Promise<SignedDocument> {
    const { serializer, modules, signatures = {}, ...stored } = document[sectionKey] as CodeSection;
    const content = JSON.stringify(toPlainData({ ...document, [sectionKey]: { serializer, modules, ...stored } }));
    const digest = await crypto.subtle.digest("SHA-256", new TextEncoder().encode(content));
    return new SignedDocument(PURPOSE + hex(digest), signatures);
  }

  /** The keys that the document says have signed it. */
  get claimed(): string[] {
    return Object.keys(this.#signatures);
  }

  /** Those of them whose signatures hold. */
  async signers(): Promise<string[]> {
    const verdicts = await Promise.all(
      this.claimed.map((name) => parseKey(name).then((key) => this.#verify(key, this.#signatures[name]!), () => false)),
    );
    return this.claimed.filter((_, index) => verdicts[index]);
  }

  /** Tries each signature, since a key that cannot be extracted has no name to look one up by. */
  async isSignedBy(publicKey: Ed25519Key): Promise<boolean> {
    const key = await importKey(publicKey, "public");
    const verdicts = await Promise.all(Object.values(this.#signatures).map((text) => this.#verify(key, text)));
    return verdicts.includes(true);
  }

  #verify(key: CryptoKey, signature: string): Promise<boolean> {
    return crypto.subtle.verify(ALGORITHM, key, Buffer.from(signature, "hex"), this.#message);
  }

  /** The signatures that hold, and one by this key, which is named `signer`. */
  async sign(privateKey: Ed25519Key): Promise<{ signatures: Signatures; signer: string }> {
    const key = await importKey(privateKey, "private");
    const signer = await publicKeyOf(key);
    const signatures = Object.fromEntries((await this.signers()).map((name) => [name, this.#signatures[name]!]));
    signatures[signer] = hex(await crypto.subtle.sign(ALGORITHM, key, this.#message));
    return { signatures, signer };
  }
}

/** The section with these signatures in place of its own, ahead of the bulky parts. */
export function withSignatures(section: CodeSection, signatures: Signatures | undefined): CodeSection {
  const { serializer, modules, signatures: _, ...stored } = section;
  return { serializer, ...modules && { modules }, ...signatures && { signatures }, ...stored };
}
