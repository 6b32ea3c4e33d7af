/** Stands in for the `require` of a CommonJS file that is not here. */
import { createRequire, isBuiltin } from "node:module";
import { join, posix } from "node:path";
import process from "node:process";
import { builtinModule } from "../named.ts";
import { origins } from "../origins.ts";

/** The error of a `require` that finds nothing. An `import()` puts `ERR_` before the code. */
export function notFound(specifier: string, prefix = ""): Error {
  return Object.assign(new Error(`Cannot find module '${specifier}'`), { code: `${prefix}MODULE_NOT_FOUND` });
}

/** What the owner of `file`'s folder would write for a specifier in that file. */
export function specifierFrom(file: string, specifier: string): string {
  return specifier.startsWith(".") ? `./${posix.join(file, "..", specifier)}` : specifier;
}

/** `modules` may be filled later. */
export function makeRequire(
  modules: Map<string, unknown>,
  { files = {}, open }: { files?: Readonly<Record<string, string>>; open?: true },
): (specifier: string) => unknown {
  const installed = () => createRequire(join(process.cwd(), "_"));
  const require = (specifier: string): unknown => {
    if (isBuiltin(specifier)) {
      origins.builtins.add(specifier);
      return builtinModule(specifier);
    }
    if (!modules.has(specifier) && Object.hasOwn(files, specifier)) {
      const module = { exports: {} };
      const run = new Function("module", "exports", "require", files[specifier]!);
      run.call(module.exports, module, module.exports, (inner: string) => require(specifierFrom(specifier, inner)));
      modules.set(specifier, module.exports);
    }
    if (modules.has(specifier)) return modules.get(specifier);
    if (open && !specifier.startsWith(".")) return installed()(specifier);
    throw notFound(specifier);
  };
  origins.requires.set(require, files);
  return open ? Object.assign(require, { resolve: (specifier: string) => installed().resolve(specifier) }) : require;
}
