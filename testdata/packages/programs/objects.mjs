import legacy from "./node_modules/legacy/index.cjs";
import * as shop from "./node_modules/shop/index.mjs";
import { Account, isTag, Money, Price } from "./node_modules/shop/index.mjs";

class Discount extends Price {
  #rate = 0.5;
  get rate() { return this.#rate; }
}
const [tag, money, account] = [shop.tag("sale"), new Money({ cents: 5 }), new Account("Ada")];
const discount = new Discount({ cents: 8, currency: "EUR" });
account.post("first");
money.bump();
let calls = 0;
const slow = shop.memoize((key) => [key, ++calls]), next = shop.numbered("n");
slow("a"), next();
const render = legacy("a + 1"), failure = new legacy.Failure("no");
const mark = Symbol("mark"), byHash = { [shop.hashOf(mark)]: "mark", [shop.hashOf("word")]: "word" };
const codes = ["a", "b"].map(shop.codeOf), isZone = shop.zoneCheck();

export const faithful = {
  "numbers that a package has given out": () => [byHash[shop.hashOf("word")], byHash[shop.hashOf(mark)], shop.codeOf("b"), codes],
  "a package's constant that looks like a key": () => isZone("com"),
  "a class and a symbol that are not exported": () => [tag.label(), isTag(tag)],
  "private fields": () => [money.plus(new Money({ cents: 1 })), money.bump(), money.bumps(), money instanceof Money],
  "private fields of three classes": () => [discount.rate, discount.currency, new Money({ cents: 1 }).plus(discount)],
  "state in a WeakMap": () => account.post("next"),
  "a closure that a package made": () => [slow("a"), slow("b")],
  "a closure that shares the package's variable": () => [next(), shop.lastSerial()],
  "a handle of the runtime": () => shop.within("store", (store) => store),
  "CommonJS": () => [render({ a: 1 }), failure instanceof legacy.Failure, legacy.say("yes"), legacy.optional()],
};
