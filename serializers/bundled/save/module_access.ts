/** What a function takes from its module without a variable: `import.meta`, and the modules that it imports. */
import { basename, dirname } from "node:path";
import { fileURLToPath } from "node:url";
import { messageOf } from "../../../lib/base/issues.ts";
import { isMainScript } from "../../inspector/runtime.ts";
import { IMPORT_META } from "../syntax/functions.ts";
import type { Use } from "../syntax/uses.ts";
import { capture } from "./captures.ts";
import type { Subject } from "./functions.ts";
import { part, variable } from "./graph.ts";
import type { Pass } from "./pass.ts";

export function captureImportMeta({ graph }: Pass, { node, script, entry }: Subject, use: Use): void {
  const filename = script.url.startsWith("file:") ? fileURLToPath(script.url) : undefined;
  const meta = {
    url: script.url,
    filename,
    dirname: filename && dirname(filename),
    main: script.isModule && "main" in import.meta ? isMainScript(script.url) : undefined,
  };
  const used = Object.fromEntries(Object.entries(meta).filter(([key]) => use.members.has(key)));
  const isLocated = ["url", "filename", "dirname"].some((key) => key in used);
  if (use.whole || use.members.has("resolve") || (node.package && isLocated)) {
    const problem = node.package
      ? "looks for files beside its module"
      : `uses import.meta of ${basename(script.url)} for more than its url, filename, dirname or main`;
    return node.refuse({ problem, fix: "Read only those", cause: "code" });
  }
  (entry.captures ??= {})[IMPORT_META] = graph.link(node, used, variable(IMPORT_META));
}

/** Each `import()` is saved as if it were an `import * as` at the top of the module. */
export async function captureImports(pass: Pass, { node, script, syntax, entry }: Subject): Promise<void> {
  for (const [name, { use, ...request }] of syntax.imports) {
    const { specifier } = request;
    const step = { ...part(`the module ${specifier}`), deferred: true, common: true };
    try {
      const value = await pass.program.scripts.importModule(request, script);
      if (value) {
        await capture(pass, { holder: node, name, value, written: false, scope: "Import", script }, {
          use,
          step,
          specifier,
        });
      } // An optional package that is not installed is missing after loading too.
      else if (node.package) (entry.captures ??= {})[name] = specifier;
      else throw new Error("it is not found");
    } catch (error) {
      const problem = `cannot be loaded (${messageOf(error)})`;
      return node.refuse({ problem, fix: "Install it, or remove the import()", step, cause: "code" });
    }
  }
}
