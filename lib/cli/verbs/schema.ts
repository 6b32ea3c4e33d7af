import { type FormatName, formatsWith } from "../../dialects/all.ts";
import { graphSchema } from "../../workbench/mod.ts";
import { deliver, OUT_FLAGS, printSchema } from "../product.ts";
import { loadUserCode, MODULE_FLAG } from "../user_code.ts";
import { defineVerb, EXIT, type Verb } from "../verb.ts";

export const verb: Verb = defineVerb({
  summary: "Print the JSON Schema of graph files, for editors",
  details: [
    "For completion and checks as you type, start a YAML file with this line:",
    "  # yaml-language-server: $schema=./graphkeep.schema.json",
  ],
  operands: [],
  flags: {
    dialect: {
      value: "NAME",
      choices: ["native", ...formatsWith("schema")] as FormatName[],
      help: "The format to describe. Default: native",
    },
    ...OUT_FLAGS,
    ...MODULE_FLAG,
  },
  examples: [["Include your own node types", "schema --module ./types.ts --out graphkeep.schema.json"]],
  async run({ flags, terminal }) {
    await deliver(
      terminal,
      printSchema(await graphSchema({ ...await loadUserCode(flags), dialect: flags.dialect })),
      flags,
    );
    return EXIT.done;
  },
});
