/** Decides which suspected texts are secrets. That depends on whether a package holds them. */
import { createHash } from "node:crypto";
import { authorOf } from "../../inspector/authors.ts";
import { origins } from "../origins.ts";
import { reachable, type ValueNode } from "./graph.ts";
import type { Pass } from "./pass.ts";
import type { Suspicion } from "./secrets.ts";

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
      const { evidence, refusal, step } = suspicion;
      if (evidence === "client" && !isHeld) continue;
      const digest = evidence !== "known" && isHeld && digestOf(suspicion);
      if (digest && (origins.constants.has(digest) || await isConstantOfPackage(pass, suspicion))) {
        pass.constants.add(digest);
      } else node.refuse({ ...refusal, step });
    }
  }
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
  const isIn = (source: string) =>
    named?.test(source) ?? (source.includes(text) || source.includes(JSON.stringify(text)));
  for (const script of [...copied.values()].flatMap((own) => [...own])) {
    if (isIn(await scripts.text(script))) return true;
  }
  for (const script of await scripts.all()) {
    if (authorOf(script.url) === "package" && isIn(await scripts.text(script))) return true;
  }
  return false;
}
