// Each refusal is followed by what its advice says to do.
import process from "node:process";
import { lazy } from "@graphkeep/graphkeep/bundled-source";
import { Client, Connection, Entry, Mailer, provider, searchWith } from "./node_modules/remote/index.mjs";
import { ownName } from "./node_modules/rooted/index.mjs";

const holding = (value) => () => value;
const KEY = (name) => new RegExp(`^Variable value comes from the package remote, and its property ${name} holds a key.*\`lazy\\(`);
const client = lazy(() => new Client({ apiKey: process.env.OPENAI_API_KEY })), connection = lazy(() => new Connection());
client(), connection();
const keyless = new Client({}), entry = new Entry("order-17", 3);

export const refused = (packages) => ({
  "an ordinary key": [holding(new Client({ apiKey: "abc" })), KEY("apiKey")],
  "a key in a private field": [holding(new Client({ token: "letmein" })), KEY("#token")],
  "a key in a header": [holding(new Client({ headers: { "X-Api-Key": "abc" } })), KEY("X-Api-Key")],
  "a key in a query": [holding(new Client({ headers: { link: "https://a.invalid/?key=abc" } })), KEY("link")],
  "a key in a closure": [holding(provider({ apiKey: "abc" })), KEY("apiKey")],
  "a key that its name gives away": [holding(new Client({ headers: { Authorization: "Bearer abc1" } })), KEY("Authorization")],
  "a bare key in a client": [holding(new Mailer("plain")), KEY("#key")],
  "a bare key in a closure": [holding(searchWith("plain")), /package remote, and its variable key holds a key/],
  "an open handle": [holding(new Connection()), /package remote, and its property opened is a pending promise.*`lazy\(/],
  ...packages === "bundle" && {
    "a package's own files": [() => ownName(), /^Variable ownName comes from the package rooted.*packages: "import"/],
  },
});

export const faithful = (packages) => ({
  "a lazy client": () => [client().call(), client() === client()],
  "a lazy handle": () => connection().ping(),
  "a key that opens nothing": () => entry.key,
  "a client with no key": () => keyless.call(),
  ...packages === "import" && { "a package's own files": () => ownName() },
});
