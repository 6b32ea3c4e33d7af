import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";

/** Lowest first. A room imports only rooms before it. */
const ROOMS =
  "base settings graph codec serializers syntax tools nodes model dialects io runner results workbench testing mcp restate cli"
    .split(" ");

const sources = ["lib", "serializers"]
  .flatMap((folder) => readdirSync(folder, { recursive: true }).map((name) => join(folder, name)))
  .filter((path) => path.endsWith(".ts") && !path.endsWith("_test.ts") && !path.includes("/cluster/"));

const imports = new Map(sources.map((path) => {
  const found = readFileSync(path, "utf8").matchAll(
    /^(?:import|export)( type)? [^;]*?from "(\.[^"]+)"|import\("(\.[^"]+)"\)/gm,
  );
  return [
    path,
    [...found].map(([, isType, eager, lazy]) => ({
      to: join(dirname(path), eager ?? lazy),
      isEager: eager && !isType,
    })),
  ];
}));

const roomOf = (path) => path.split("/")[path.startsWith("lib/") ? 1 : 0];

// Dialects and the core still import each other, so their imports are not held to the order yet.
Deno.test("each room imports only the rooms below it", () => {
  const upward = [...imports].flatMap(([from, list]) => {
    assert.ok(ROOMS.includes(roomOf(from)), `Give ${roomOf(from)} its place in ROOMS`);
    const isAllowed = (to) => ROOMS.slice(0, ROOMS.indexOf(roomOf(from)) + 1).includes(roomOf(to));
    return list.filter(({ to }) => !isAllowed(to) && ![from, to].some((path) => roomOf(path) === "dialects")).map((
      { to },
    ) => `${from} -> ${to}`);
  });
  assert.deepEqual(upward, []);
});

Deno.test("serializers see only the protocol and the wording of issues", () => {
  const seen = [...imports].filter(([from]) => roomOf(from) === "serializers").flatMap(([, list]) =>
    list.map(({ to }) => to)
  );
  assert.deepEqual([...new Set(seen.filter((to) => to.startsWith("lib/")))].sort(), [
    "lib/base/issues.ts",
    "lib/codec/serializer.ts",
  ]);
});

Deno.test("no module's loading depends on itself", () => {
  const done = new Set();
  const visit = (path, trail) => {
    assert.ok(!trail.includes(path), [...trail.slice(trail.indexOf(path)), path].join(" -> "));
    if (done.has(path)) return;
    for (const { to, isEager } of imports.get(path) ?? []) if (isEager) visit(to, [...trail, path]);
    done.add(path);
  };
  for (const path of sources) visit(path, []);
});
