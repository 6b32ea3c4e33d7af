const HEADER_NAMES = { apiKey: "x-api-key" };
class t {
  #token;
  constructor({ apiKey, token, headers }) { this.apiKey = apiKey; this.#token = token; this.headers = headers; }
  call() { return [HEADER_NAMES.apiKey, (this.apiKey ?? this.#token ?? "").length]; }
}
export { t as Client };
export const provider = (options) => (model) => [model, options.apiKey?.length];
export class Connection {
  opened = new Promise(() => {});
  ping() { return "pong"; }
}
export const shared = { headers: {}, send: () => Object.keys(shared.headers) };
export class Mailer {
  #key;
  constructor(key) { this.#key = key; this.url = "https://mail.invalid"; }
}
export const searchWith = (key) => (query) => fetch("https://search.invalid", { body: query, headers: { id: key } });
export class Entry {
  constructor(key, value) { this.key = key; this.value = value; }
}
