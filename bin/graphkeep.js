#!/usr/bin/env node
// The command of an npm install. Node 20 has no `import.meta.main`, so the module cannot start itself.
import { mainAndExit } from "@graphkeep/graphkeep/cli";

mainAndExit();
