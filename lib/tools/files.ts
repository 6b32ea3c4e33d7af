/** The file tools, which stay inside one folder. */
import { Buffer } from "node:buffer";
import { createReadStream, realpathSync, type Stats, statSync } from "node:fs";
import { appendFile, mkdir } from "node:fs/promises";
import { dirname, join, relative, resolve, sep } from "node:path";
import { buffer } from "node:stream/consumers";
import { fileURLToPath } from "node:url";
import { z } from "zod";
import { isHidden, isInside, realPathInside, walkInside } from "../base/files/confine.ts";
import { decodeText, replaceFile } from "../base/files/contents.ts";
import { withFileErrors } from "../base/files/paths.ts";
import { globMatcher } from "./glob.ts";
import { clampedNumber, defineTool, refused } from "./tool.ts";
import type { FileEntry, StandardTools } from "./types.ts";

const MAX_ENTRIES = 500;
const MAX_VISITED = 100_000;
const PATH = z.string().describe("Relative to the working folder");

/** The folder that the user named, `null` for none, or `undefined` for the working folder. */
type Root = string | URL | null | undefined;

/** A folder that nobody chose is often a project or a home, whose hidden files hold keys. */
function hides(root: Root, realRoot: string, real: string): boolean {
  return root === undefined && isHidden(relative(realRoot, real));
}

/** Refuses a path that the tools may not use. `shown` is the path from the root, which is all that a model sees. */
function locate(root: Root, path: string): { realRoot: string; real: string; shown: string } {
  const noRoot = (problem: string): Error => refused(problem, "root", "To name one");
  if (root === null) throw noRoot("The file tools have no folder");
  const folder = resolve(root instanceof URL ? fileURLToPath(root) : root ?? ".");
  if (!statSync(folder, { throwIfNoEntry: false })?.isDirectory()) throw noRoot(`There is no folder ${folder}`);
  const realRoot = realpathSync(folder);
  const wanted = resolve(folder, path);
  // The names are checked first, so that an error never tells what exists outside.
  const base = [folder, realRoot].find((base) => isInside(base, wanted));
  const real = base && realPathInside(realRoot, wanted);
  if (!base || !real) {
    const problem = `The path ${path} leads outside the folder of the file tools, or through a broken link`;
    throw refused(problem, "root", "To use another folder");
  }
  if (hides(root, realRoot, real)) throw noRoot(`The path ${path} is hidden, and no folder was named`);
  return { realRoot, real, shown: relative(base, wanted).replaceAll(sep, "/") || "." };
}

/** Opening a pipe or a device could wait for ever. */
function requireFile(stats: Stats, path: string): void {
  if (stats.isDirectory()) throw new Error(`The path ${path} is a folder. Name a file`);
  if (!stats.isFile()) throw new Error(`The path ${path} is not a regular file`);
}

export function fileRead(root: Root): StandardTools["std.file_read"] {
  return defineTool("Read a text file.", {
    path: PATH,
    max_bytes: clampedNumber("Bytes to read", { min: 1, fallback: 1_000_000, max: 1_000_000 }),
  }, ({ path, max_bytes }, signal) =>
    withFileErrors(`read ${path}`, async () => {
      const { real, shown } = locate(root, path);
      requireFile(statSync(real), path);
      const bytes = await buffer(createReadStream(real, { end: max_bytes, signal })); // One more, to see a cut.
      const truncated = bytes.length > max_bytes;
      const content = decodeText(bytes.subarray(0, max_bytes), truncated);
      if (content === undefined) throw new Error(`The file ${path} is binary or not UTF-8. Save it as UTF-8 text`);
      return { path: shown, content, truncated };
    }));
}

export function fileList(root: Root): StandardTools["std.file_list"] {
  return defineTool("List the files and folders in a folder.", {
    path: PATH.default("."),
    pattern: z.string().min(1).max(256).default("*").describe("A glob, such as *.md, or **/*.md for subfolders too"),
  }, ({ path, pattern }, signal) =>
    withFileErrors(`list ${path}`, async () => {
      const { realRoot, real: start, shown } = locate(root, path);
      const matches = await globMatcher(pattern);
      const depth = pattern.includes("**") ? Infinity : pattern.split("/").length;
      const enter = (name: string): boolean =>
        name.split("/").length < depth && !hides(root, realRoot, join(start, name));
      const entries: FileEntry[] = [];
      let visited = 0;
      let truncated = false;
      for await (const { name, real, isFolder } of walkInside(realRoot, start, enter)) {
        signal?.throwIfAborted();
        const listed = real !== undefined && matches(name) && !hides(root, realRoot, real);
        truncated = ++visited > MAX_VISITED || (listed && entries.length === MAX_ENTRIES);
        if (truncated) break;
        if (listed) entries.push({ name, is_dir: isFolder, size: isFolder ? 0 : statSync(real).size });
      }
      return { path: shown, entries: entries.sort((a, b) => a.name < b.name ? -1 : 1), truncated };
    }));
}

export function fileWrite(root: Root, allowed: boolean): StandardTools["std.file_write"] {
  return defineTool("Write a text file, making its folders as needed.", {
    path: PATH,
    content: z.string(),
    append: z.boolean().default(false).describe("Add to the end of the file instead of replacing it"),
  }, ({ path, content, append }) =>
    withFileErrors(`write ${path}`, async () => {
      if (!allowed) throw refused("Writing files is not allowed", "allowWrite");
      const { real, shown } = locate(root, path);
      const old = statSync(real, { throwIfNoEntry: false });
      if (old !== undefined) requireFile(old, path);
      await mkdir(dirname(real), { recursive: true });
      await (append ? appendFile(real, content) : replaceFile(real, content, old?.mode));
      return { path: shown, bytes_written: Buffer.byteLength(content) };
    }));
}
