import assert from "node:assert/strict";
import { generateKeyPairSync } from "node:crypto";
import { z } from "zod";
import * as gk from "../../mod.ts";
import { bundledSource } from "../../serializers/bundled_source.ts";
import { options as frozenOptions } from "../../testdata/formats/frozen_graph.ts";
import { testFolder } from "../../testdata/test_folder.ts";
import { assertRoundTrip } from "../testing/mod.ts";

const newKeys = (extractable = true) => crypto.subtle.generateKey("Ed25519", extractable, ["sign", "verify"]);
const nameOf = async ({ publicKey }) =>
  `ed25519:${new Uint8Array(await crypto.subtle.exportKey("raw", publicKey)).toHex()}`;
const [ours, theirs] = [await newKeys(), await newKeys()];
const signing = (keys = ours, more = {}) => ({ serializer: bundledSource({ signWith: keys.privateKey, ...more }) });
const trusting = { serializer: bundledSource({ trust: [ours.publicKey] }) };

function refunds() {
  const limit = 12345;
  return new gk.Graph("refunds", { metadata: { team: "billing" } })
    .addNode("allow", () => ({ limit }))
    .addNode("deny", () => ({ limit: 0 }))
    .addNode(gk.promptNode("write", { instructions: "Be brief", temperature: 0.25 }))
    .addEdge("deny", "write")
    .setEntry("allow");
}

function edited(text, from, to) {
  assert.notEqual(text.replace(from, to), text, `${from} is not in the text`);
  return text.replace(from, to);
}

/** Source that counts in a global as soon as it is evaluated. */
const TRAP = '"class { static { globalThis.trapped = true } }"';
const trapped = (text) => edited(text, /kind: function\n( +)source: .*(\n\1 .*)*/, `kind: class\n$1source: ${TRAP}`);

Deno.test("signed code loads under its key, and saves again as the same bytes", async () => {
  const text = await gk.stringifyGraph(refunds(), signing());
  const both = { serializer: bundledSource({ trust: [theirs.publicKey, ours.publicKey], signWith: ours.privateKey }) };
  const graph = await gk.parseGraph(text, both);
  assert.equal((await gk.runGraph(graph)).state.limit, 12345);
  assert.equal(await gk.stringifyGraph(graph, both), text);
  await assertRoundTrip(refunds(), { ...both, freshProcess: true, formats: ["yaml"] });
});

Deno.test("comments, layout, spelling and the format keep a signature good", async () => {
  const text = await gk.stringifyGraph(refunds(), signing());
  const json = await gk.convertGraph({ text }, { format: "json" });
  const { nodes, code, ...rest } = JSON.parse(json);
  const variants = [
    `\uFEFF# Reviewed\n${text}\n# The end\n`.replaceAll("\n", "\r\n"),
    edited(text, "temperature: 0.25", 'temperature: "0.250" # Low\n    tool_choice: auto'),
    edited(text, "type: prompt", "type: PROMPT"),
    edited(text, /written_by: .*/, "written_by: a formatter"),
    json,
    await gk.convertGraph({ text: json }, { format: "yaml" }),
    JSON.stringify({ code, nodes, ...rest }),
    JSON.stringify({ graph: { ...rest, nodes, code } }),
  ];
  for (const variant of variants) {
    assert.equal((await gk.runGraph(await gk.parseGraph(variant, trusting))).state.limit, 12345);
  }
  await gk.graphFromConfig(JSON.parse(json), trusting);
  await gk.parseGraph(JSON.stringify(await gk.graphToConfig(refunds(), signing())), trusting);
});

Deno.test("any change to the code, a captured value or a setting is refused", async () => {
  const text = await gk.stringifyGraph(refunds(), signing());
  const changes = [
    ["12345", "99999"],
    ["12345", '"12345"'],
    ["limit: 0", "limit: 1"],
    ["entry: allow", "entry: deny"],
    [/ {2}(allow|deny):\n/g, (_, name) => `  ${name === "allow" ? "deny" : "allow"}:\n`],
    ["Be brief", "Be rude"],
    ["0.25", "0.5"],
    ["team: billing", "team: sales"],
    ["from: deny", "from: allow"],
    ["nodes:\n", "nodes:\n  extra: {type: code_action}\n"],
    ["  shared:\n", "  shared:\n    imports: {left-pad@1.0.0: {}}\n"],
  ];
  for (const [from, to] of changes) {
    await assert.rejects(gk.parseGraph(edited(text, from, to), trusting), /has changed since it was signed/, `${from}`);
  }
});

Deno.test("nothing is evaluated or imported before the signature is checked", async () => {
  using folder = testFolder({ "trap.js": "globalThis.trapped = true; export const run = () => {};" });
  const signed = await gk.stringifyGraph(refunds(), signing());
  const byThem = await gk.stringifyGraph(refunds(), signing(theirs));
  const unsigned = await gk.stringifyGraph(refunds(), { serializer: bundledSource() });
  const cases = [
    [trapped(signed), /g\.yaml:\d+:\d+: code: The code or a setting has changed/],
    [trapped(unsigned), /The code is not signed/],
    [byThem, new RegExp(`signed by ${await nameOf(theirs)}, and by no key that you trust`)],
    [edited(byThem, await nameOf(theirs), await nameOf(ours)), /has changed/],
    [edited(signed, "nodes:\n", "nodes:\n  extra: {type: './trap.js:run'}\n"), /has changed/],
    [edited(signed, "nodes:\n", "nodes:\n  extra: {type: function, run: './trap.js:run'}\n"), /has changed/],
    [edited(signed, /[\da-f]{128}/, "abc"), /Expected up to 100 public keys/],
  ];
  for (const [text, message] of cases) {
    Deno.writeTextFileSync(folder.path("g.yaml"), text);
    await assert.rejects(gk.loadGraph(folder.path("g.yaml"), { ...trusting, allowImports: true }), message);
    await gk.checkGraph(folder.path("g.yaml"));
  }
  await assert.rejects(gk.parseGraph(signed, { serializer: bundledSource({ trust: [] }) }), /no key that you trust/);
  const wrapper = { name: "bundled-source", save: trusting.serializer.save, load: trusting.serializer.load };
  await assert.rejects(gk.parseGraph(trapped(signed), { serializer: wrapper }), /No signature was checked/);
  assert.equal(globalThis.trapped, undefined);
  await gk.parseGraph(trapped(signed), { serializer: bundledSource() });
  assert.equal(globalThis.trapped, true);
  delete globalThis.trapped;
});

Deno.test("a file without code needs no signature, and gets none", async () => {
  const graph = new gk.Graph().addNode(gk.promptNode("a", {}));
  const text = await gk.stringifyGraph(graph, signing());
  assert.equal(text, await gk.stringifyGraph(graph));
  assert.deepEqual(await gk.parseGraph(text, trusting), await gk.parseGraph(text));
  assert.equal("signedBy" in await gk.checkGraph({ text }), false);
});

Deno.test("a signature covers your own types' settings, and what a self-contained file carries", async () => {
  const scale = gk.defineComponent({
    type: "scale",
    role: "guard",
    settings: { by: z.number(), label: z.unknown(), next: gk.setting.fn() },
    create: ({ by, next }) => ({ checkOutput: () => next(by * 1000) }),
  });
  const step = 7;
  const guard = scale({ by: 1e-7, label: { 404: "12345678901234567890", 200: "no" }, next: (n) => n + step });
  const graph = new gk.Graph().addNode(gk.promptNode("a", { guards: [guard], tools: { lookUp: () => "found 4321" } }));
  for (const selfContained of [false, true]) {
    const options = selfContained ? trusting : { ...trusting, components: [scale], tools: { lookUp: () => "" } };
    const text = await gk.stringifyGraph(graph, signing(ours, { selfContained }));
    assert.equal((await gk.parseGraph(text, options)).node("a").settings.guards[0].settings.next(1), 8);
    await gk.graphFromConfig(await gk.graphToConfig(graph, signing(ours, { selfContained })), options);
    await gk.parseGraph(await gk.convertGraph({ text }, { format: "json" }), options);
    assert.deepEqual((await gk.checkGraph({ text })).signedBy, [await nameOf(ours)]);
    const carried = selfContained ? [["found 4321", "found 1"], ["by * 1", "by * 2"]] : [];
    for (const [from, to] of [["e-7", "e-6"], ["step: 7", "step: 8"], ...carried]) {
      await assert.rejects(gk.parseGraph(edited(text, from, to), options), /has changed/);
    }
    // Without its quotes the text would load as a bigint.
    const unquoted = edited(text, /["'](12345678901234567890)["']/, "$1");
    await assert.rejects(gk.parseGraph(unquoted, options), /depends on the type scale/);
  }
});

Deno.test("a node and a function are signed by themselves", async () => {
  const zero = 0, run = () => ({ zero });
  const text = await gk.serializeFunction(run, signing());
  assert.deepEqual((await gk.deserializeFunction(JSON.stringify(JSON.parse(text)), trusting))(), { zero: 0 });
  await assert.rejects(gk.deserializeFunction(edited(text, '"zero": 0', '"zero": -0'), trusting), /has changed/);
  const unsigned = await gk.serializeFunction(run, { serializer: bundledSource() });
  await assert.rejects(gk.deserializeFunction(unsigned, trusting), /not signed/);

  const config = await gk.nodeToConfig(gk.functionNode("a", run), signing());
  assert.equal((await gk.nodeFromConfig(config, trusting)).name, "a");
  await assert.rejects(gk.nodeFromConfig({ ...config, name: "b" }, trusting), /has changed/);
});

Deno.test("keys may be text, or CryptoKeys that cannot be extracted", async () => {
  const locked = await newKeys(false);
  const raw = await crypto.subtle.exportKey("raw", locked.publicKey);
  const pem = generateKeyPairSync("ed25519", {
    publicKeyEncoding: { type: "spki", format: "pem" },
    privateKeyEncoding: { type: "pkcs8", format: "pem" },
  });
  const pairs = [
    [locked.privateKey, await crypto.subtle.importKey("raw", raw, "Ed25519", false, ["verify"])],
    [locked.privateKey, `${await nameOf(locked)}\n`],
    [pem.privateKey.replaceAll("\n", "\r\n"), pem.publicKey],
  ];
  for (const [signWith, key] of pairs) {
    await assertRoundTrip(refunds(), { serializer: bundledSource({ signWith, trust: [key] }) });
  }
  const { publicKey, privateKey } = ours;
  for (const options of [{ signWith: publicKey }, { signWith: ours }, { signWith: pem.publicKey }, { signWith: "" }]) {
    assert.throws(() => bundledSource(options), /signWith must be an Ed25519 private key/);
  }
  for (const trust of [publicKey, null, true, [privateKey], [undefined], [pem.privateKey]]) {
    assert.throws(() => bundledSource({ trust }), /trust must be a list of Ed25519 public keys/);
  }
  const text = await gk.stringifyGraph(refunds(), signing());
  await assert.rejects(
    gk.parseGraph(text, { serializer: bundledSource({ trust: ["team.pub"] }) }),
    /Expected a public/,
  );
});

Deno.test("the private key does not travel inside a captured serializer", async () => {
  const { privateKey } = generateKeyPairSync("ed25519");
  for (const signWith of [ours.privateKey, privateKey.export({ type: "pkcs8", format: "pem" })]) {
    const serializer = bundledSource({ signWith });
    await assert.rejects(gk.serializeFunction(() => serializer, { serializer }), gk.GraphSerializationError);
  }
});

Deno.test("checkGraph() says who has signed, and with trust gives the errors of a load", async () => {
  const text = await gk.stringifyGraph(refunds(), signing());
  const verdict = async (text, options) => {
    const { signedBy, errors, warnings } = await gk.checkGraph({ text }, options);
    return [signedBy, errors.length, warnings.filter(({ code }) => code === "serializer").length];
  };
  const byThem = await gk.stringifyGraph(refunds(), signing(theirs));
  const unsigned = await gk.stringifyGraph(refunds(), { serializer: bundledSource() });
  assert.deepEqual(await verdict(text, trusting), [[await nameOf(ours)], 0, 0]);
  assert.deepEqual(await verdict(byThem), [[await nameOf(theirs)], 0, 0]);
  assert.deepEqual(await verdict(byThem, trusting), [[await nameOf(theirs)], 1, 0]);
  assert.deepEqual(await verdict(edited(text, "12345", "1")), [[], 0, 1]);
  assert.deepEqual(await verdict(edited(text, "12345", "1"), trusting), [[], 1, 0]);
  assert.deepEqual(await verdict(unsigned), [[], 0, 0]);
  assert.deepEqual(await gk.diffGraphs({ text }, { text: unsigned }), []);
});

Deno.test("converting leaves out, with a warning, a signature that moved references would break", async () => {
  using folder = testFolder({ "steps.js": "export const first = () => ({});", "other/keep": "" });
  const steps = await import(`file://${folder.path("steps.js")}`);
  const graph = refunds().addNode("first", steps.first);
  await gk.saveGraph(graph, folder.path("g.yaml"), { ...signing(), modules: { "./steps.js": steps } });
  for (const [to, signatures] of [["g.json", 1], ["other/g.json", 0]]) {
    const warnings = [];
    await gk.convertGraph(folder.path("g.yaml"), { to: folder.path(to), onWarning: (it) => warnings.push(it) });
    assert.equal(warnings.filter(({ message }) => /signature is left out/.test(message)).length, 1 - signatures);
    assert.equal((await gk.checkGraph(folder.path(to))).signedBy.length, signatures);
  }
});

Deno.test("a file that an earlier release signed stays signed", async () => {
  const file = new URL("../../testdata/formats/signed-1.yaml", import.meta.url);
  const [key] = /ed25519:\w+/.exec(Deno.readTextFileSync(file));
  const graph = await gk.loadGraph(file, { ...frozenOptions, serializer: bundledSource({ trust: [key] }) });
  assert.equal(graph.node("signed").settings.run().limit, 12345);
});
