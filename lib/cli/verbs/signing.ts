/** The verbs that make a key and sign with it. */
import { rmSync, writeFileSync } from "node:fs";
import { fileProblem } from "../../base/files/paths.ts";
import { generateKeys } from "../../codec/signature.ts";
import { signFile } from "../../workbench/sign.ts";
import { keyFromFile, keyFromText } from "../keys.ts";
import { commandLine, pathArgument } from "../shell.ts";
import { defineVerb, requireEnv, UsageError, type Verb } from "../verb.ts";

const keygen = defineVerb({
  summary: "Make a key to sign the code in graph files",
  details: [
    "It writes an Ed25519 private key to NAME.key, which only you can read, and its public key to NAME.pub. It prints " +
    "the public key, and never overwrites.",
  ],
  operands: ["NAME"],
  flags: {},
  examples: [["Write team.key and team.pub", "keygen team"]],
  async run({ operands: [given], terminal }) {
    const name = pathArgument(given!.replace(/\.(key|pem|pub)$/, ""));
    const [keyFile, publicFile] = [`${name}.key`, `${name}.pub`];
    const { privateKey, publicKey } = await generateKeys();
    create(publicFile, `${publicKey}\n`, 0o666);
    try {
      create(keyFile, privateKey, 0o600);
    } catch (error) {
      rmSync(publicFile);
      throw error;
    }
    terminal.out(publicKey);
    const [sign, run] = [["sign", "FILE", "--key", keyFile], ["run", "FILE", "--trust-key", publicFile]]
      .map((args) => commandLine(terminal.process, args));
    terminal.log(`Keep ${keyFile} secret, and out of version control. Sign with:\n  ${sign}`);
    terminal.log(`Give ${publicFile} to those who run your files:\n  ${run}`);
  },
});

function create(path: string, text: string, mode: number): void {
  try {
    writeFileSync(path, text, { flag: "wx", mode });
  } catch (error) {
    const exists = (error as { code?: unknown }).code === "EEXIST";
    throw new UsageError(
      exists
        ? `${path} exists, and no key was made. Choose another name`
        : `Cannot write ${path}: ${fileProblem(error)}`,
    );
  }
}

const sign = defineVerb({
  summary: "Sign the code and the settings of graph files",
  details: [
    "It adds your signature to each file, beside any others that still hold. Comments stay, and none of the code is " +
    "run. Read a file before you sign it: whoever trusts your key runs its code.",
  ],
  operands: ["FILE..."],
  flags: {
    key: { value: "FILE", help: "Your private key, as keygen wrote it" },
    "key-env": { value: "NAME", help: "The environment variable that holds the key's text, in place of --key" },
    overwrite: { help: "Write a file afresh, if its comments cannot be kept" },
  },
  examples: [["Sign one file", "sign agent.yaml --key team.key"], [
    "Sign in CI",
    "sign graphs/*.yaml --key-env TEAM_KEY",
  ]],
  async run({ operands, flags: { key: file, "key-env": variable, overwrite }, terminal }) {
    if ((file === undefined) === (variable === undefined)) {
      throw new UsageError("Give either --key FILE or --key-env NAME. graphkeep keygen makes a key");
    }
    const key = file === undefined
      ? await keyFromText("--key-env", requireEnv("key-env", variable!, terminal.process.env), "private")
      : await keyFromFile("--key", file, "private");
    for (const path of operands) {
      const signer = await signFile(path, key, overwrite);
      terminal.log(`${path}: ${signer ? `signed by ${signer}` : "not signed, since it holds no code"}`);
    }
  },
});

export const VERBS: Record<string, Verb> = { keygen, sign };
