const pool = new Uint8Array(64);
let used = pool.length;
export function byte() {
  if (used === pool.length) crypto.getRandomValues(pool), used = 0;
  return pool[used++];
}
const draw = () => crypto.getRandomValues(new Uint8Array(64)).join("").slice(0, 64);
export function maker() {
  let stock = "", at = 0;
  return () => {
    if (at + 16 > stock.length) stock = draw(), at = 0;
    return stock.substring(at, at += 16);
  };
}
