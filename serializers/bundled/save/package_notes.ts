/** What a document says of packages as a whole: which to import, and the licences of those that it copies from. */
import type { ScriptInfo } from "../../inspector/internals.ts";
import type { Shared } from "../format.ts";
import { licenceOf } from "../packages/licences.ts";
import { type Package, packageAt, resolveImport } from "../packages/resolve.ts";
import { isHidden } from "../slots.ts";
import type { ValueNode } from "./graph.ts";
import type { Pass } from "./pass.ts";

export async function describePackages(
  pass: Pass,
  nodes: ReadonlySet<ValueNode>,
): Promise<Pick<Shared, "imports" | "licences" | "constants">> {
  const { copied, constants, imported } = pass;
  const own = [...nodes].filter((node) => node.package && imported.isImported(node.package));
  const exact = new Set(own.filter(isInternal).map((node) => node.package!));
  // What `modules` exports needs no import.
  const imports = exact.size > 0 || own.some(({ entry }) => entry!.kind === "import")
    ? await imported.imports(exact)
    : {};
  const licences: Record<string, string> = {};
  for (const [owner, scripts] of [...copied].sort(([a], [b]) => a.id < b.id ? -1 : 1)) {
    // The few closures that are copied from an imported package run beside it, and it has its own notices.
    if (!imported.isImported(owner)) licences[owner.id] = await noticesOf(pass, owner, [...scripts]);
  }
  return {
    ...Object.keys(imports).length > 0 && { imports },
    ...constants.size > 0 && { constants: [...constants].sort() },
    ...Object.keys(licences).length > 0 && { licences },
  };
}

/** Whether another version of the node's package may not understand it. */
function isInternal({ entry, package: owner }: ValueNode): boolean {
  if (entry!.kind === "import") return entry!.path.some(isHidden);
  // The closures in a zod schema use only exports.
  return entry!.kind !== "registered" && (owner!.name !== "zod" || entry!.kind === "setup");
}

/** Data does not tell which package it came from, so a dependency that gives no function is listed here too. */
async function noticesOf({ program, copied }: Pass, owner: Package, scripts: readonly ScriptInfo[]): Promise<string> {
  const texts: string[] = [];
  const dependencies = new Set<Package | undefined>();
  for (const script of owner.folder ? scripts : []) {
    texts.push(await program.scripts.text(script));
    for (const { specifier, how } of (await program.scripts.hints(script)).imports) {
      if (/^[@\w][^:]*$/.test(specifier)) {
        dependencies.add(packageAt(resolveImport(specifier, script.url, how)[0] ?? ""));
      }
    }
  }
  const others = [...dependencies].flatMap((other) =>
    other && !copied.has(other) ? [`${other.id}:\n${licenceOf(other, [])}`] : []
  );
  return [licenceOf(owner, texts), ...others.sort()].join("\n\n");
}
