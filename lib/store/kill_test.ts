import { sqliteStore } from "@graphkeep/graphkeep/store";
import { killAtRandom } from "../../testdata/store/kills.ts";
import { testFolder } from "../../testdata/test_folder.ts";

Deno.test("runs on SQLite that are killed at random end right, and repeat nothing that had finished", async () => {
  using folder = testFolder();
  await killAtRandom(folder.path("runs.db"), () => sqliteStore(folder.path("runs.db")));
});
