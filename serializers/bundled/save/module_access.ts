/** What a function takes from its module without a variable: `import.meta`, and the modules that it imports. */
import { basename, dirname } from "node:path";
import { fileURLToPath } from "node:url";
import { messageOf } from "../../../lib/base/issues.ts";
import type { ScriptInfo } from "../../inspector/session.ts";
import { type FunctionSyntax, IMPORT_META } from "../syntax/functions.ts";
import type { Use } from "../syntax/uses.ts";
import { capture } from "./captures.ts";
import { capturesOf, type Pass } from "./context.ts";
import { type Node, part } from "./graph.ts";

interface Site {
  readonly node: Node;
  readonly script: ScriptInfo;
}

export function captureImportMeta({ graph }: Pass, { node, script }: Site, use: Use): void {
  const filename = script.url.startsWith("file:") ? fileURLToPath(script.url) : undefined;
  const meta = {
    url: script.url,
    filename,
    dirname: filename && dirname(filename),
    main: script.url === Deno.mainModule,
  };
  if (use.whole || use.members.has("resolve")) {
    const file = basename(script.url);
    return node.refuse(`uses import.meta of ${file} for more than its url, filename, dirname or main. Read only those`);
  }
  const used = Object.fromEntries(Object.entries(meta).filter(([key]) => use.members.has(key)));
  const step = { kind: "variable", name: IMPORT_META, deferred: true } as const;
  (capturesOf(node).captures ??= {})[IMPORT_META] = graph.link(node, used, step);
}

/** Each `import()` is saved as if it were an `import * as` at the top of the module. */
export async function captureImports(pass: Pass, { node, script }: Site, syntax: FunctionSyntax): Promise<void> {
  for (const [name, { use, ...request }] of syntax.imports) {
    const step = { ...part(`the module ${request.specifier}`), deferred: true };
    let value: object;
    try {
      value = await pass.program.importModule(request, script);
    } catch (error) {
      return node.refuse(`cannot be loaded (${messageOf(error)}). Install it, or remove the import()`, { step });
    }
    const imported = { specifier: request.specifier, name: "*" };
    const binding = { holder: node, name, value, written: false, scope: "Import" };
    await capture(pass, binding, { use, script, isForeign: false, imported, step });
  }
}
