import { SCAFFOLDS } from "../lib/dialects/stargraph/scaffolds/mod.ts";
import { testFolder } from "./test_folder.ts";

/** Every template on disk until it is disposed, with the path of each one's graph. */
export function templateFiles() {
  const all = Object.entries(SCAFFOLDS);
  const files = all.flatMap(([name, { files }]) =>
    Object.entries(files).map(([path, text]) => [`${name}/${path}`, text])
  );
  const folder = testFolder(Object.fromEntries(files));
  const graphs = all.map(([name, { files, folder: isFolder }]) =>
    folder.path(`${name}/${isFolder ? "graph.yaml" : Object.keys(files)[0]}`)
  );
  return Object.assign(folder, { graphs });
}
