// deno-lint-ignore-file no-import-prefix -- these packages are not dependencies of the project
import _ from "npm:lodash@4.18.1";
import { LRUCache } from "npm:lru-cache@11.6.9";
import pLimit from "npm:p-limit@7.3.3";
import PQueue from "npm:p-queue@10.0.0";

const cache = new LRUCache({ max: 2, ttl: 600_000 }).set("a", 1).set("b", 2);
const slug = _.memoize((text) => _.kebabCase(text)), limit = pLimit(2), queue = new PQueue({ concurrency: 3 });
let key = 0;

async function mostAtOnce(run) {
  let now = 0, most = 0;
  await Promise.all([1, 2, 3, 4].map(() => run(async () => { most = Math.max(most, ++now); await new Promise((go) => setTimeout(go)); now--; })));
  return most;
}

export const faithful = {
  "lru-cache": () => [[...cache.set(++key, 0).keys()], cache instanceof LRUCache],
  lodash: () => slug("Hello World"),
  "p-limit and p-queue": async () => [await mostAtOnce(limit), await mostAtOnce((job) => queue.add(job))],
};
