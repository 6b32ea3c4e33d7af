/** Gives each value that travels by name its entry, and bundles the packages among them. */
import { messageOf } from "../../../lib/graph/issues.ts";
import { packageFolder } from "../../inspector/homes.ts";
import { bundle } from "../packages/bundle.ts";
import { portableName } from "../packages/resolve.ts";
import type { Pass } from "./context.ts";
import type { Node } from "./graph.ts";
import { loadedCommonJs } from "./names.ts";

/** Gives the document's bundles. There is more than one only when a loaded graph has gained packages. */
export async function describeNames({ named, names, graph }: Pass, nodes: ReadonlySet<Node>): Promise<string[]> {
  const used = nodes.values().filter((node) => named.has(node)).map((node) => ({ node, name: named.get(node)! }))
    .toArray();
  const fresh = used.flatMap(({ node, name }) => name.kind === "package" ? [{ node, ...name }] : []);
  let code = "";
  if (fresh.length > 0) {
    const folders = new Set(fresh.map(({ url }) => packageFolder(url)));
    const entryPoints = [...names.entryPoints].filter((url) => folders.has(packageFolder(url)));
    let reason: string | undefined;
    try {
      code = await bundle(fresh.map(({ url, path }) => ({ url, path, commonJs: !!loadedCommonJs(url) })), entryPoints);
      reason = graph.secrets.knownIn(code);
    } catch (error) {
      reason = `comes from a package that cannot be bundled (${messageOf(error)}). Pass the package in \`modules\``;
    }
    if (reason) { for (const { node } of fresh) node.refuse(reason); }
  }

  const bundles = new Map<string, number>();
  const indexOf = (text: string) => bundles.getOrInsert(text, bundles.size);
  for (const { node, name } of used) {
    const { path } = name;
    if (name.kind === "package") {
      node.entry = { kind: "package", bundle: indexOf(code), module: portableName(name.url), path };
    } else if (name.kind === "bundled") {
      node.entry = { kind: "package", bundle: indexOf(name.bundle), module: name.module, path };
    } else node.entry = name;
  }
  return [...bundles.keys()];
}
