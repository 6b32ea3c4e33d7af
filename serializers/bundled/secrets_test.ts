import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { saved } from "../../testdata/closures/copy.ts";
import { inFreshProcess, issuesOf } from "../../testdata/refusals.ts";

// Put together here, so that no scanner takes this file for a leak.
const OPAQUE = ["q8Zr2LmX", "0vTb7YwK", "4nPd9HsJ"].join("");
const SHAPED = ["sk", "proj", OPAQUE].join("-");
const holding = (value) => () => value;

const REFUSED = {
  "a key shape": [holding(`Bearer ${SHAPED}`), /Variable value holds what looks like an API key/],
  "a key shape used as a key": [holding({ [SHAPED]: [new WeakRef(Math)] }), /Variable value > a key holds/],
  "a URL with a password": [holding(new URL(`postgres://me:${OPAQUE}@db.invalid/x`)), /URL with a password/],
  "a query that names a key": [holding(`https://a.invalid/?api_key=${OPAQUE}`), /opaque/],
  "a variable so named": [((apiKey) => () => apiKey)(OPAQUE), /Variable apiKey holds a long opaque string/],
  "a property so named": [holding({ db: { PASSWORD: OPAQUE } }), /property db > property PASSWORD holds/],
  "a list so named": [holding({ tokens: [OPAQUE] }), /property tokens > item 0 holds/],
  "a table so named": [holding({ apiKeys: { first: OPAQUE } }), /property first holds/],
  "a map's entry": [holding(new Map([["secret", OPAQUE]])), /property secret holds/],
  "a header": [holding(new Headers({ authorization: `Bearer ${OPAQUE}` })), /property authorization holds/],
  "a private field": [
    holding(
      new class {
        #token = OPAQUE;
      }(),
    ),
    /property #token holds/,
  ],
  "a literal in the source": [new Function(`return () => "${SHAPED}"`)(), /Its source holds/],
};

for (const [name, [fn, message]] of Object.entries(REFUSED)) {
  Deno.test(`bundledSource() refuses a secret in ${name}, without showing it`, async () => {
    const [issue] = await issuesOf(saved(fn));
    assert.match(issue.message, message);
    assert.ok(!issue.message.includes(OPAQUE));
  });
}

Deno.test("bundledSource() refuses a value from `secrets`, even in bytes and even when allowed", async () => {
  for (const value of ["say open sesame", Buffer.from("open sesame"), /open sesame/, Symbol("open sesame")]) {
    const [issue] = await issuesOf(saved(holding(value), { secrets: { DOOR: "open sesame" }, notSecret: ["value"] }));
    assert.match(issue.message, /holds the secret DOOR/);
  }
});

Deno.test("bundledSource() accepts ordinary strings with such names, and a named false alarm", async () => {
  await saved(holding({
    sortKey: "customer_lifetime_value_2024",
    apiKeyName: "OPENAI_API_KEY_PRODUCTION",
    tokenUrl: "https://login.example.invalid/oauth2/token",
    stopToken: "<|end_of_turn_marker_1|>",
    tokenizer: "cl100k_base_extended_v2",
    author: OPAQUE,
    step: "risk-assessment-for-every-new-customer",
  }));
  await saved(holding({ cacheKey: OPAQUE }), { notSecret: ["cacheKey"] });
});

Deno.test("bundledSource() saves no neighbour of a Buffer and no stack frame", async () => {
  Buffer.from("NEIGHBOUR_IN_POOL");
  const text = await saved(holding([Buffer.from("mine"), new Error("no")]));
  assert.ok(text.includes(`"${btoa("mine")}"`) && !text.includes(import.meta.dirname));
});

Deno.test("bundledSource() knows the environment's secrets, and does without them", async () => {
  const script = (setUp) => `
    import { saved } from "${import.meta.resolve("../../testdata/closures/copy.ts")}";
    ${setUp}
    for (const value of ["a plain phrase", "10000000", "${SHAPED}"]) {
      console.log(await saved(() => value).then(() => "saved", (error) => error.message.split(". ")[0]));
    }`;
  const setUp = `Deno.env.set("MY_TOKEN", "plain phrase"); Deno.env.set("MAX_TOKENS", "10000000");`;
  assert.match(
    await inFreshProcess(script(setUp), ["--allow-sys", "--allow-env"]),
    /environment variable MY_TOKEN\nsaved\n.*API key$/,
  );
  assert.match(await inFreshProcess(script(""), ["--allow-sys", "--allow-env=HOME"]), /^saved\nsaved\n.*API key$/);
  assert.match(
    await inFreshProcess(script(setUp), ["--allow-sys", "--allow-env=MY_TOKEN,MAX_TOKENS"]),
    /environment variable MY_TOKEN\nsaved\n.*API key$/,
  );
});
