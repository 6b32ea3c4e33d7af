import { sqliteStore } from "@graphkeep/graphkeep/store";
import { testStore } from "@graphkeep/graphkeep/testing";

const shared = `${Deno.makeTempDirSync()}/runs.db`;
testStore("SQLite", { open: (options) => sqliteStore(shared, options), test: Deno.test });
