/** Decides which suspected texts are secrets. That depends on whether a package holds them. */
import { createHash } from "node:crypto";
import { authorOf } from "../../inspector/authors.ts";
import { origins } from "../origins.ts";
import { classOf, ownValue } from "../reflect.ts";
import { reachable, type ValueNode } from "./graph.ts";
import type { Pass } from "./pass.ts";
import { type Suspicion, words } from "./secrets.ts";

/** An object with more properties is a table, such as one of file types, which may have any word for a key. */
const MAX_SETTINGS = 200;
const CLIENT = /(?:^|_)(?:client|api|sdk|credentials?|auth|config|options|opts|settings)$/;
const CONNECTION =
  /(?:^|_)(?:ur[li]|endpoint|host(?:name)?|region|username|secret|headers|fetch|axios|https?|timeout)$/;

export async function checkSecrets(pass: Pass): Promise<void> {
  const nodes = [...pass.graph.nodes.values()];
  const suspects = nodes.filter((node) => node.suspicions);
  if (suspects.length === 0) return;
  // A client is an instance of a package's class, a closure that a package made, or an object with such methods.
  const isPackages = (node: ValueNode) =>
    node.package !== undefined ||
    (!node.isProjectCode &&
      node.edges.some(({ step, to }) => step.kind === "property" && to.package && to.entry && "source" in to.entry));
  const held = reachable(nodes.filter(isPackages), (node) => node.isProjectCode);
  for (const node of suspects) {
    const isHeld = held.has(node) && !node.isProjectCode;
    for (const suspicion of node.suspicions!) {
      const { evidence, refusal, step, isCredential } = suspicion;
      if (evidence === "client" ? !isHeld : evidence === "bare" && !(isHeld && looksLikeClient(pass, node))) continue;
      const digest = evidence !== "known" && isHeld && digestOf(suspicion);
      if (digest && (origins.constants.has(digest) || await isConstantOfPackage(pass, suspicion))) {
        pass.constants.add(digest);
      } else node.refuse({ ...refusal, ...isHeld && isCredential && { problem: "holds a key" }, step });
    }
  }
}

/** A cache's entry and a syntax tree have a `key` too. A client is named as one, or says where and how to connect. */
function looksLikeClient({ program, bindings }: Pass, node: ValueNode): boolean {
  const holder = node.value as object;
  const kinds = [node.label, ownValue(classOf(holder) ?? {}, "name")].filter((name) => typeof name === "string");
  const neighbours = typeof holder === "function" && bindings.has(node) ? [...program.syntaxOf(holder).uses.keys()] : [
    ...Object.getOwnPropertyNames(holder),
    ...node.entry?.private?.flatMap(({ fields }) => Object.keys(fields)) ?? [],
  ];
  if (neighbours.length > MAX_SETTINGS) return false;
  return kinds.some((name) => CLIENT.test(words(name))) || neighbours.some((name) => CONNECTION.test(words(name)));
}

function digestOf({ text }: Suspicion): string {
  return createHash("sha256").update(text).digest("base64url").slice(0, 12);
}

/** What a package's own source spells out is public. A plain word counts only where the source gives it that name. */
async function isConstantOfPackage(
  { program: { scripts }, copied }: Pass,
  { text, name, evidence }: Suspicion,
): Promise<boolean> {
  const escape = (plain: string) => plain.replace(/[^\w\s]/g, "\\$&");
  const named = evidence !== "shape" && name !== undefined
    ? new RegExp(`${escape(name)}["']?\\s*[:=]\\s*["'\`]${escape(text)}["'\`]`)
    : undefined;
  // A package may keep its tables in one case, and look things up in the other.
  const spellings = [
    text,
    JSON.stringify(text),
    ...evidence === "shape" ? [text.toUpperCase(), text.toLowerCase()] : [],
  ];
  const isIn = (source: string) => named?.test(source) ?? spellings.some((spelling) => source.includes(spelling));
  for (const script of [...copied.values()].flatMap((own) => [...own])) {
    if (isIn(await scripts.text(script))) return true;
  }
  for (const script of await scripts.all()) {
    if (authorOf(script.url) === "package" && isIn(await scripts.text(script))) return true;
  }
  return false;
}
