/** Bundles the exports of packages that saved functions use. */
import { readFileSync } from "node:fs";
import { isBuiltin } from "node:module";
import { matchesGlob } from "node:path";
import type * as Esbuild from "esbuild-wasm";
import { packageFolder } from "../../inspector/homes.ts";
import { bundleKey } from "../format.ts";
import { manifestIn, portableName, resolveFile } from "./resolve.ts";

/** One value to export: a path from a file's exports. */
export interface PackageExport {
  readonly url: string;
  readonly path: readonly string[];
  readonly commonJs: boolean;
}

// What is left of these after tree shaking shows that the package reads files beside itself.
const OWN_LOCATION = "$graphkeepOwnLocation";
const LOCATION_NAMES = [
  "__dirname",
  "__filename",
  ...["url", "dirname", "filename"].map((key) => `import.meta.${key}`),
];

let wasm: Promise<WebAssembly.Module> | undefined;
let lastBuild: Promise<unknown> = Promise.resolve();
let cached: { entry: string; code: Promise<string> } | undefined;

/** Gives a CommonJS module. `entryPoints` run first, where their packages declare side effects. */
export function bundle(wanted: readonly PackageExport[], entryPoints: readonly string[]): Promise<string> {
  const lines = entryPoints.map((url) => `import ${JSON.stringify(url)};`);
  wanted.forEach(({ url, path, commonJs }, index) => {
    const from = JSON.stringify(url);
    const key = JSON.stringify(bundleKey({ module: portableName(url), path }));
    const members = path.map((name) => `[${JSON.stringify(name)}]`).join("");
    const value = commonJs ? `require(${from})` : `m${index}`;
    if (!commonJs) lines.push(`import * as m${index} from ${from};`);
    lines.push(`const v${index} = ${value}${members}; export { v${index} as ${key} };`);
  });
  const entry = lines.join("\n");
  // A graph is often saved again with the same packages. esbuild runs one build at a time.
  if (cached?.entry !== entry) cached = { entry, code: lastBuild.then(() => build(entry)) };
  lastBuild = cached.code.catch(() => cached = undefined);
  return cached.code;
}

async function build(entry: string): Promise<string> {
  const esbuild = await import("esbuild-wasm/esm/browser.js") as unknown as typeof Esbuild;
  wasm ??= WebAssembly.compile(readFileSync(new URL(import.meta.resolve("esbuild-wasm/esbuild.wasm"))));
  await esbuild.initialize({ wasmModule: await wasm, worker: false });
  try {
    const { outputFiles } = await esbuild.build({
      stdin: { contents: entry },
      bundle: true,
      write: false,
      format: "cjs",
      platform: "neutral",
      minify: true,
      keepNames: true,
      lineLimit: 500,
      legalComments: "eof",
      logLevel: "silent",
      logOverride: { "unsupported-require-call": "error", "unsupported-dynamic-import": "error" },
      define: Object.fromEntries(LOCATION_NAMES.map((name) => [name, OWN_LOCATION])),
      plugins: [packageFiles()],
    });
    const code = outputFiles[0]!.text;
    if (code.includes(OWN_LOCATION)) throw new Error("it looks for files in its own folder");
    return code;
  } catch (error) {
    const [first] = (error as Partial<Esbuild.BuildFailure>).errors ?? [];
    throw first
      ? new Error([first.location?.file.replace(/^package:/, ""), first.text].filter(Boolean).join(": "))
      : error;
  } finally {
    await esbuild.stop();
  }
}

/** esbuild has no file system here. It sees each file under a portable name, so no path reaches the output. */
function packageFiles(): Esbuild.Plugin {
  const urls = new Map<string, string>();
  return {
    name: "package-files",
    setup(build) {
      build.onResolve({ filter: /./ }, ({ path: specifier, importer, kind }) => {
        if (isBuiltin(specifier)) return { path: specifier.replace(/^(node:)?/, "node:"), external: true };
        const how = kind.startsWith("require") ? "require" : "import";
        let url = specifier;
        try {
          if (urls.has(importer)) url = resolveFile(specifier, urls.get(importer)!, how);
        } catch {
          // An optional dependency that is not installed fails in the bundle just as it does here.
          if (kind === "require-call") return { path: specifier, external: true };
          return { errors: [{ text: `Cannot find ${specifier}` }] };
        }
        if (url.endsWith(".node")) return { errors: [{ text: `${specifier} is a native addon` }] };
        const path = portableName(url);
        urls.set(path, url);
        return { path, namespace: "package", sideEffects: hasSideEffects(url) };
      });
      build.onLoad({ filter: /./ }, ({ path }) => ({
        contents: readFileSync(new URL(urls.get(path)!)),
        loader: path.endsWith(".json") ? "json" : "js",
      }));
    },
  };
}

function hasSideEffects(url: string): boolean {
  const folder = packageFolder(url)!;
  const { sideEffects = true } = manifestIn(folder);
  if (!Array.isArray(sideEffects)) return sideEffects;
  const file = url.slice(folder.length);
  return sideEffects.some((glob) => matchesGlob(file, glob.includes("/") ? glob.replace(/^\.\//, "") : `**/${glob}`));
}
