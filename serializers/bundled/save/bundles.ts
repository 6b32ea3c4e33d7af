/** Gives each value that travels by name its entry, and bundles the packages among them. */
import { messageOf } from "../../../lib/base/issues.ts";
import { packageFolder } from "../../inspector/homes.ts";
import { bundle } from "../packages/bundle.ts";
import { portableName } from "../packages/resolve.ts";
import type { Pass } from "./context.ts";
import type { Node } from "./graph.ts";
import { loadedCommonJs } from "./names.ts";
import { findSetup } from "./package_setup.ts";

/** Gives the document's bundles. There is more than one only when a loaded graph has gained packages. */
export async function describeNames(pass: Pass, nodes: ReadonlySet<Node>): Promise<string[]> {
  const used = [...nodes].filter((node) => pass.named.has(node)).map((node) => ({ node, name: pass.named.get(node)! }));
  const fresh = used.flatMap(({ node, name }) => name.kind === "package" ? [{ node, ...name }] : []);
  const { code = "", reason } = fresh.length > 0 ? await bundleOrExplain(pass, fresh) : {};
  if (reason) { for (const { node } of fresh) node.refuse(reason); }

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

async function bundleOrExplain(
  { program, names, graph }: Pass,
  wanted: readonly { url: string; path: string[] }[],
): Promise<{ code?: string; reason?: string | undefined }> {
  const folders = new Set(wanted.map(({ url }) => packageFolder(url)));
  const { imports, change } = await findSetup(program, folders);
  if (change) {
    return {
      reason: `comes from a package that ${change} sets up, and a bundle would start without that. ` +
        "Do it inside the function, or pass the package in `modules`",
    };
  }
  const entryPoints = [...names.entryPoints].filter((url) => folders.has(packageFolder(url)));
  try {
    const exports = wanted.map(({ url, path }) => ({ url, path, commonJs: loadedCommonJs(url) !== undefined }));
    const code = await bundle(exports, [...entryPoints, ...imports]);
    return { code, reason: graph.secrets.knownIn(code) };
  } catch (error) {
    return {
      reason: `comes from a package that cannot be bundled (${messageOf(error)}). Pass the package in \`modules\``,
    };
  }
}
