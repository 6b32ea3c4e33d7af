/** Imports a module without the risk of waiting for ever. */

/** Gives nothing once `patienceMs` is over: a module that is itself waiting for this save never finishes. */
export async function importWithin(patienceMs: number, url: string, type?: string): Promise<object | undefined> {
  const patience = Promise.withResolvers<undefined>();
  const timer = setTimeout(() => patience.resolve(undefined), patienceMs);
  try {
    return await Promise.race([import(url, type ? { with: { type } } : undefined), patience.promise]);
  } finally {
    clearTimeout(timer);
  }
}
