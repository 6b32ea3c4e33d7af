// The closures that the peers save. They match those in closures_ours.ts.
"use strict";
const routeBy = (field, table) => (state) => table[String(state[field])] ?? "end";
exports.routers = (count) =>
  Array.from(
    { length: count },
    (_, i) => routeBy(`field${i}`, { yes: `node${i}` }),
  );
exports.holding = (functions) => () => functions;
