/** The signing keys that flags name. */
import { existsSync } from "node:fs";
import { messageOf } from "../base/issues.ts";
import { importKey } from "../codec/signature.ts";
import { readTextFile } from "../io/file.ts";
import { UsageError } from "./verb.ts";

const MAX_KEY_BYTES = 1024 * 1024;

type KeyType = "private" | "public";

/** `where` starts the message if it is no such key. */
export async function keyFromText(where: string, text: string, type: KeyType): Promise<CryptoKey> {
  try {
    return await importKey(text, type);
  } catch (error) {
    throw new UsageError(`${where}: ${messageOf(error)}`);
  }
}

export async function keyFromFile(flag: string, file: string, type: KeyType): Promise<CryptoKey> {
  // What is no file's name may be the private key itself, given by mistake, so it is not quoted.
  if (!existsSync(file)) {
    throw new UsageError(`The file that ${flag} names does not exist. Give it a ${type} key's file`);
  }
  return await keyFromText(`${flag} ${file}`, await readTextFile(file, MAX_KEY_BYTES), type);
}

/** Each value of `--trust-key` is a public key as `check` prints it, or a file that holds one. */
export function trustedKeys(values: readonly string[]): Promise<CryptoKey[]> {
  const flag = "--trust-key";
  return Promise.all(
    values.map((value) => (/^ed25519:/.test(value) ? keyFromText : keyFromFile)(flag, value, "public")),
  );
}
