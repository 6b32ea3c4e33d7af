import { readFileSync } from "node:fs";
export const ownName = () => JSON.parse(readFileSync(new URL("package.json", import.meta.url), "utf8")).name;
