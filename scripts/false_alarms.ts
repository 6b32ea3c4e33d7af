/**
 * Counts what the scanner takes for secrets where there are none: in each text of the YAML and JSON files and each
 * paragraph of the Markdown and text files below the given folders, and in generated ids and hashes.
 *
 * @module
 */
import { Buffer } from "node:buffer";
import { createHash } from "node:crypto";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { guessesIn } from "../lib/base/secrets/guess.ts";
import { mapAllTexts } from "../lib/base/secrets/walk.ts";
import { parseText } from "../lib/syntax/text.ts";

function report(title: string, values: Iterable<unknown>): void {
  let [texts, alarms] = [0, 0];
  for (const value of values) {
    mapAllTexts(value, (text, { under, form, path }) => {
      const [guess] = guessesIn(text, under);
      if (form !== "key") texts++;
      if (guess) {
        alarms++;
        console.error(`  ${path.at(-1)}: ${JSON.stringify(text.slice(Math.max(0, guess.start - 30), guess.end + 10))}`);
      }
      return text;
    });
  }
  console.log(`${title}: ${alarms} of ${texts} texts`);
}

function* filesBelow(folder: string): Generator<unknown> {
  for (const name of readdirSync(folder, { recursive: true, encoding: "utf8" })) {
    const read = (): string => readFileSync(join(folder, name), "utf8");
    if (/\.(md|txt)$/.test(name)) yield read().split(/\n\s*\n/).map((text) => ({ text }));
    if (/\.(ya?ml|json)$/.test(name)) yield parseText(read()).value;
  }
}

const NAMES = "id key cache_key idempotency_key next_page_token etag sha256 commit session_id author tokens".split(" ");

function* idsAndHashes(): Generator<unknown> {
  for (let seed = 0; seed < 10_000; seed++) {
    const bytes = createHash("sha512").update(`${seed}`).digest();
    const [hex, base64url] = [bytes.toString("hex"), bytes.toString("base64url")];
    const name = NAMES[seed % NAMES.length]!;
    const ids = [
      hex.slice(0, 32).replace(/(.{8})(.{4})(.{4})(.{4})/, "$1-$2-$3-$4-"),
      hex.slice(0, 40),
      `sha512-${bytes.toString("base64")}`,
      base64url.slice(0, 21),
      `call_${base64url.slice(0, 24)}`,
    ];
    for (const id of ids) {
      yield { [name]: id, text: `See ${name}: ${id}, at https://example.com/items/${id}?ref=${id}` };
    }
    if (seed % 10 === 0) yield { image: Buffer.concat(Array(100).fill(bytes)).toString("base64") };
  }
}

for (const folder of Deno.args) report(folder, filesBelow(folder));
report("Ids and hashes", idsAndHashes());
