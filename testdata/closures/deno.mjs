// Cases that need Deno, or more of the language than Node 20 has.
const holding = (value, look) => () => look(value);

export const deno = {
  "using declarations"() {
    const log = [];
    return () => { { using _ = { [Symbol.dispose]: () => log.push("closed") }; } return log.length; };
  },
  "a class with an iterator base"() {
    class Count extends Iterator { n = 0; next() { return { value: this.n++, done: false }; } }
    const count = new Count();
    return () => count.take(2).toArray();
  },
  "a decoder of another encoding": () => holding(new TextDecoder("latin1"), (decoder) => decoder.decode(Uint8Array.of(233))),
  "a duration": () => holding(Temporal.Duration.from("PT5M"), (duration) => duration.minutes),
  "Deno's own values": () => holding([Deno.env, new Deno.errors.NotFound("gone")], ([env, error]) => [env === Deno.env, error.name, error instanceof Deno.errors.NotFound, Error.isError(error)]),
};

export const refusedOnDeno = {
  "an arrow in a field of a proxy that the parent gave": [/`this` that is a primitive or a proxy/, () => {
    class Watched { constructor() { return new Proxy(this, { get: (target, key) => key === "name" ? "trapped" : target[key] }); } }
    class Child extends Watched { name = "plain"; run = () => this.name; }
    return new Child().run;
  }],
  "an iterator helper": [/is an? Iterator Helper/, () => holding([1].values().map(String))],
};
