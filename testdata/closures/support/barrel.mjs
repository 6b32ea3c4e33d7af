export * from "./settings.mjs";
export { model as current } from "./settings.mjs";
