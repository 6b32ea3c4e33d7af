// One measurement of a peer under Node, in a process of its own. Prints milliseconds.
const process = require("node:process");
const [peer, task, path] = process.argv.slice(2);
// Pulumi is slow enough that more rounds would tell nothing new.
const ROUNDS = peer === "livepack" ? 31 : 5;
const start = performance.now();

let save;
if (peer === "livepack") {
  // livepack instruments code as it is required.
  require("livepack/register");
  const { serialize } = require("livepack");
  save = (functions) => serialize(functions);
} else {
  const { serializeFunction } = require("@pulumi/pulumi").runtime;
  save = (functions) => serializeFunction(require("./closures_subjects.cjs").holding(functions));
}
const { routers } = require("./closures_subjects.cjs");

(async () => {
  await save(routers(1));
  if (task === "first") {
    return console.log(JSON.stringify([performance.now() - start]));
  }
  if (task === "module") {
    const before = performance.now();
    const { steps } = require(`${path}.cjs`);
    const loaded = performance.now();
    await save(steps);
    return console.log(JSON.stringify([performance.now() - before, performance.now() - loaded]));
  }
  const functions = routers(100);
  const times = [];
  for (let round = 0; round < ROUNDS; round++) {
    const before = performance.now();
    await save(functions);
    times.push(performance.now() - before);
  }
  console.log(JSON.stringify([times.sort((a, b) => a - b)[times.length >> 1]]));
})();
