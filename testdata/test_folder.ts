import { dirname, join } from "node:path";

/** For tests: a temporary folder that holds `files` until it is disposed. */
export function testFolder(files: Record<string, string | Uint8Array> = {}): Disposable & {
  path: (name?: string) => string;
} {
  const root = Deno.makeTempDirSync();
  const path = (name = ""): string => join(root, name);
  for (const [name, content] of Object.entries(files)) {
    Deno.mkdirSync(dirname(path(name)), { recursive: true });
    Deno.writeFileSync(path(name), typeof content === "string" ? new TextEncoder().encode(content) : content);
  }
  return { path, [Symbol.dispose]: () => Deno.removeSync(root, { recursive: true }) };
}
