/** Prints what each export downloads into an empty Deno cache. It needs the npm registry. */
import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import config from "../../deno.json" with { type: "json" };

export interface Download {
  readonly packages: readonly string[];
  /** The size of their tarballs. */
  readonly fetchedBytes: number;
  readonly unpackedBytes: number;
}

/** Imports one export from a new project that links `clone`, with a cache of its own. */
export async function downloadOf(path: string, clone: string): Promise<Download> {
  const cwd = Deno.makeTempDirSync();
  try {
    Deno.writeTextFileSync(join(cwd, "deno.json"), JSON.stringify({ links: [clone] }));
    Deno.writeTextFileSync(join(cwd, "main.ts"), `import "${config.name}${path.slice(1)}";`);
    const env = { DENO_DIR: join(cwd, "cache"), NO_COLOR: "1" };
    const { success, stderr } = new Deno.Command(Deno.execPath(), { args: ["run", "-A", "main.ts"], cwd, env })
      .outputSync();
    const log = new TextDecoder().decode(stderr);
    if (!success) throw new Error(log);
    const tarballs = log.match(/(?<=^Download )\S+\.tgz$/gm) ?? [];
    const sizes = await Promise.all(tarballs.map(async (url) => (await (await fetch(url)).arrayBuffer()).byteLength));
    const { npm } = JSON.parse(Deno.readTextFileSync(join(cwd, "deno.lock")));
    return {
      packages: Object.keys(npm).map((id) => id.replace(/(?<=.)@.*/, "")),
      fetchedBytes: sum(sizes),
      unpackedBytes: sum(filesIn(join(cwd, "cache/npm")).filter(isUnpacked).map((file) => statSync(file).size)),
    };
  } finally {
    Deno.removeSync(cwd, { recursive: true });
  }
}

function filesIn(folder: string): string[] {
  return readdirSync(folder, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile()).map((entry) => join(entry.parentPath, entry.name));
}

/** Deno keeps each package's list of versions beside its files. */
function isUnpacked(file: string): boolean {
  return !file.endsWith("registry.json");
}

function sum(numbers: readonly number[]): number {
  return numbers.reduce((total, number) => total + number, 0);
}

if (import.meta.main) {
  const megabytes = (bytes: number): string => `${(bytes / 1e6).toFixed(1)} MB`;
  console.log("| Export | npm packages | Download | On disk |\n| --- | --- | --- | --- |");
  for (const path of Object.keys(config.exports)) {
    const { packages, fetchedBytes, unpackedBytes } = await downloadOf(
      path,
      fileURLToPath(import.meta.resolve("../..")),
    );
    console.log(`| \`${path}\` | ${packages.length} | ${megabytes(fetchedBytes)} | ${megabytes(unpackedBytes)} |`);
  }
}
