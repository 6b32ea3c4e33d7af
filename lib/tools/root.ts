import { realpathSync, statSync } from "node:fs";
import { relative, resolve, sep } from "node:path";
import { fileURLToPath } from "node:url";
import { isHidden, isInside, realPathInside } from "../base/files/confine.ts";
import { refused } from "./tool.ts";

/** A path that the file tools may use. */
export interface Place {
  readonly realRoot: string;
  readonly real: string;
  /** The path from the root, which is all that a model is shown. */
  readonly shown: string;
}

/** The folder that the file tools stay inside. */
export class Root {
  readonly #named: string | URL | null | undefined;

  constructor(named: string | URL | null | undefined) {
    this.#named = named;
  }

  /** A folder that nobody chose is often a project or a home, whose hidden files hold keys. */
  hides(realRoot: string, real: string): boolean {
    return this.#named === undefined && isHidden(relative(realRoot, real));
  }

  locate(path: string): Place {
    if (this.#named === null) throw refused("The file tools have no folder", "root", "To name one");
    const folder = resolve(this.#named instanceof URL ? fileURLToPath(this.#named) : this.#named ?? ".");
    if (!statSync(folder, { throwIfNoEntry: false })?.isDirectory()) {
      throw refused(`There is no folder ${folder}`, "root", "To name one");
    }
    const realRoot = realpathSync(folder);
    const wanted = resolve(folder, path);
    // The names are checked first, so that an error never tells what exists outside.
    const base = [folder, realRoot].find((base) => isInside(base, wanted));
    const real = base && realPathInside(realRoot, wanted);
    if (!base || !real) {
      const problem = `The path ${path} leads outside the folder of the file tools, or through a broken link`;
      throw refused(problem, "root", "To use another folder");
    }
    if (this.hides(realRoot, real)) {
      throw refused(`The path ${path} is hidden, and no folder was named`, "root", "To name one");
    }
    return { realRoot, real, shown: relative(base, wanted).replaceAll(sep, "/") || "." };
  }
}
