/** A stand-in for JSR on loopback. It takes one upload from `deno publish`, and serves it as the registry would. */
import { createHash } from "node:crypto";
import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join, relative } from "node:path";
import config from "../../deno.json" with { type: "json" };
import { programIn } from "./program.ts";

/** Keeps the package in `folder`. Give Deno the server's address as `JSR_URL`. */
export function serveJsr(folder: string): Deno.HttpServer<Deno.NetAddr> {
  const { name, version, exports } = config;
  return Deno.serve({ hostname: "127.0.0.1", port: 0, onListen() {} }, async (request) => {
    const path = decodeURIComponent(new URL(request.url).pathname);
    if (request.method === "POST") {
      mkdirSync(folder);
      writeFileSync(`${folder}.tgz`, await request.bytes());
      await programIn(folder)(["tar", "-xzf", `${folder}.tgz`]);
      return Response.json({ id: "upload", status: "success", error: null });
    }
    if (path === `/${name}/meta.json`) return Response.json({ latest: version, versions: { [version]: {} } });
    if (path === `/${name}/${version}_meta.json`) return Response.json({ exports, manifest: manifestOf(folder) });
    // Before it uploads, Deno asks whether the package exists, and whether this version does.
    if (/^\/api\/.*\/packages\/[^/]+$/.test(path)) return Response.json({ latestVersion: null });
    const file = join(folder, path.replace(`/${name}/${version}/`, ""));
    return existsSync(file)
      ? new Response(readFileSync(file))
      : Response.json({ code: "packageVersionNotFound", message: "Not found" }, { status: 404 });
  });
}

function manifestOf(folder: string): object {
  const files = readdirSync(folder, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
  return Object.fromEntries(files.map(({ parentPath, name }) => {
    const bytes = readFileSync(join(parentPath, name));
    const checksum = `sha256-${createHash("sha256").update(bytes).digest("hex")}`;
    return [`/${relative(folder, join(parentPath, name))}`, { size: bytes.length, checksum }];
  }));
}
