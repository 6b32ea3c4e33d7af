/** The application's own data. Graphkeep knows nothing of it. */
import { DatabaseSync } from "node:sqlite";

export class Shop {
  readonly #db: DatabaseSync;

  constructor(path: string) {
    this.#db = new DatabaseSync(path);
    this.#db.exec(`
      CREATE TABLE IF NOT EXISTS orders (id TEXT PRIMARY KEY, customer TEXT, item TEXT, refund_key TEXT);
      INSERT OR IGNORE INTO orders VALUES ('A-17', 'customer-1', 'kettle', NULL), ('B-20', 'customer-2', 'lamp', NULL);
    `);
  }

  ordersOf(customer: string): unknown[] {
    return this.#db.prepare("SELECT id, item, refund_key NOT NULL AS refunded FROM orders WHERE customer = ?")
      .all(customer);
  }

  /** A repeat with the same `key` succeeds, and changes nothing. */
  refund(customer: string, order: string, key: string): void {
    const { changes } = this.#db.prepare(
      "UPDATE orders SET refund_key = :key WHERE id = :order AND customer = :customer AND ifnull(refund_key, :key) = :key",
    ).run({ key, order, customer });
    if (changes === 0) throw new Error(`You have no order ${order} that can be refunded`);
  }
}
