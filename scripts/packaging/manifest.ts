/** The package.json that lets npm install the repository. deno.json is the source of all that it says. */
import { execFileSync } from "node:child_process";
import config from "../../deno.json" with { type: "json" };

export const EXPORTS: readonly string[] = Object.values(config.exports);

/** Large packages that few programs need. npm leaves them out, and the code that needs one says what to install. */
const OPTIONAL_PEERS: readonly string[] = ["@modelcontextprotocol/client", "@restatedev/restate-sdk"];

export function packageJson(): string {
  const { name, version, license, exports, imports } = config;
  const built = (source: string, ending: string): string => source.replace(/^\.\/(.*)\.ts$/, `./dist/$1${ending}`);
  const used = new Set(EXPORTS.flatMap(packagesUnder));
  // With a package.json present, `deno add` writes there, and this would undo it.
  const stray = [...used].find((name) => !Object.hasOwn(imports, name));
  if (stray) throw new Error(`Add ${stray} to the imports of deno.json`);
  const ranges = Object.entries(imports).filter(([name]) => used.has(name))
    .map(([name, target]) => [name, target.split("@").at(-1)] as const);
  return JSON.stringify(
    {
      "//": "Written by deno task generate. Change deno.json or scripts/packaging/manifest.ts",
      name,
      version,
      description:
        "Saves LLM agent graphs, functions included, as readable files that load back exactly, and runs them",
      license,
      type: "module",
      engines: { node: ">=20.19" },
      bin: { graphkeep: "bin/graphkeep.js" },
      exports: Object.fromEntries(
        Object.entries(exports).map(([path, source]) => [
          path,
          {
            types: built(source, ".d.ts"),
            deno: built(source, ".js"),
            module: built(source, ".js"),
            require: built(source, ".cjs"),
            default: built(source, ".js"),
          },
        ]),
      ),
      files: ["bin", "dist"],
      // Deno is fetched by npx. As a dev dependency it would replace the installed Deno in every task.
      scripts: { prepare: "npx --yes deno@2 run -A scripts/packaging/build.ts" },
      dependencies: Object.fromEntries(ranges.filter(([name]) => !OPTIONAL_PEERS.includes(name))),
      peerDependencies: Object.fromEntries(ranges.filter(([name]) => OPTIONAL_PEERS.includes(name))),
      peerDependenciesMeta: Object.fromEntries(OPTIONAL_PEERS.map((name) => [name, { optional: true }])),
    },
    null,
    2,
  );
}

/** The npm packages that a module's graph imports itself, on first use and for types too. */
function packagesUnder(module: string): string[] {
  const info = execFileSync(Deno.execPath(), ["info", "--json", module], { encoding: "utf8", maxBuffer: 2 ** 28 });
  const { modules } = JSON.parse(info) as { modules: { npmPackage?: string }[] };
  return modules.flatMap(({ npmPackage }) => npmPackage?.replace(/(?<=.)@.*/, "") ?? []);
}
