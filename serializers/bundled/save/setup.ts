/**
 * Saves what has been done to the imported packages since they were loaded, whoever did it and wherever.
 * A difference from the installed package is left behind only where it is known not to be set-up.
 */
import { getOrCreate } from "../../collections.ts";
import type { SetupStep, SlotKey } from "../format.ts";
import { origins } from "../origins.ts";
import { type Difference, type Match, pathTo, type WeakEntry } from "../packages/compare.ts";
import type { Package } from "../packages/resolve.ts";
import { type Held, labelOf } from "../packages/snapshot.ts";
import { constructorOf, entriesOf, isFunction, isObject, ownValue, textOf } from "../reflect.ts";
import { ownKeyOf, pathText, propertyKeyOf, shortened, summaryOf } from "../slots.ts";
import { changedVariable } from "./environment_setup.ts";
import { capturePatch, languagePatches, REACHES_GLOBAL } from "./globals.ts";
import { part, property, type Refusal, type Step, type ValueNode, variable } from "./graph.ts";
import { usersOf, variableNode } from "./imported_variables.ts";
import {
  authorOfMatch,
  isIncidental,
  isZodConfig,
  mayBeSeeded,
  mayVaryByLoad,
  TwoLoads,
  writesTo,
} from "./incidental.ts";
import { isStandardGlobal } from "./names.ts";
import type { Pass } from "./pass.ts";
import { describeProperty } from "./properties.ts";
import { defaultLocale, isZod4 } from "./zod.ts";

/** What a step says before it is known whether it is needed. */
type Place = Pick<SetupStep<ValueNode>, "at"> & {
  readonly was: Held | undefined;
  readonly now: PropertyDescriptor | undefined;
};

const SEEDED: Refusal = {
  problem: "is a random generator, which may have been seeded",
  fix: "",
  step: part(""),
  cause: "code",
};
const UNNAMED: Step = { ...part(""), deferred: true };

export class PackageSetup {
  readonly #pass: Pass;
  /** The node with the steps for each package. */
  readonly #nodes = new Map<Package, ValueNode>();
  /** The properties and variables that have their step. */
  readonly #done = new Set<string | ValueNode>();
  /** Weak entries matter only once their keys turn out to be saved. */
  #weak: readonly WeakEntry[] | undefined;

  constructor(pass: Pass) {
    this.#pass = pass;
  }

  /** Call it whenever the graph is idle. It may reach more values. */
  async describe(): Promise<void> {
    const { compared } = this.#pass.imported;
    if (!compared) return;
    if (!this.#weak) {
      await this.#describeDifferences(compared.differences);
      await this.#describeGlobals();
      await this.#checkEnvironment();
    }
    await this.#describeWeakEntries(this.#weak ?? compared.weakEntries);
  }

  /** Makes the steps a part of whatever holds a package's value, so that a refusal is reported there. */
  async attach(): Promise<void> {
    const { graph, imported } = this.#pass;
    const steps = [...this.#nodes.values()];
    for (const node of graph.nodes.values()) {
      if (!node.package || !imported.isImported(node.package) || steps.includes(node)) continue;
      for (const to of steps) node.edges.push({ step: { ...part("its set-up"), deferred: true, common: true }, to });
      // Nothing tells which built-ins an imported package calls.
      for (const patch of await languagePatches(this.#pass)) {
        if (!patch.isAddition) capturePatch(this.#pass, node, patch);
      }
      if (imported.failure === undefined) continue;
      const problem = `cannot be loaded a second time, to see how it was set up (${imported.failure})`;
      node.refuse({ problem, fix: "", cause: "code" });
    }
  }

  async #describeDifferences(all: readonly Difference[]): Promise<void> {
    const pass = this.#pass;
    const differences: [Difference, Package][] = [];
    for (const difference of all) {
      const { package: owner } = await authorOfMatch(pass, difference.holder);
      if (!this.#isLeftToLoader(difference.holder, owner) && !await isIncidental(pass, difference)) {
        differences.push([difference, owner]);
      }
    }
    const { snapshot, matches } = pass.imported.compared!;
    const loads = differences.some(([difference]) => mayVaryByLoad(difference))
      ? new TwoLoads(snapshot, await pass.imported.compared!.secondSnapshot(), matches)
      : undefined;
    for (const [difference, owner] of differences) {
      if (loads?.differAt(difference)) {
        if (await mayBeSeeded(pass, difference)) this.#nodeOf(owner).refuse(SEEDED);
        continue;
      }
      const step = await this.#stepFor(difference, this.#nodeOf(owner));
      if (step) {
        stepsOf(this.#nodeOf(owner)).push(loads?.differNear(difference.holder) ? { ...step, optional: true } : step);
      }
    }
  }

  /** A package may make a global for its state when it first needs one. */
  async #describeGlobals(): Promise<void> {
    const { imported, program } = this.#pass;
    const { matches } = imported.compared!;
    const added = Object.keys(globalThis).filter((key) =>
      !isStandardGlobal(key) && !matches.has(ownValue(globalThis, key))
    );
    for (const [fn, match] of added.length > 0 ? matches : []) {
      if (!isFunction(fn) || !REACHES_GLOBAL.test(textOf(fn))) continue;
      for (const key of added.filter((key) => textOf(fn).includes(key) && program.syntaxOf(fn).mentions.has(key))) {
        const { package: owner } = await authorOfMatch(this.#pass, match);
        const descriptor = Object.getOwnPropertyDescriptor(globalThis, key)!;
        const patch = { holder: globalThis, path: "", key, descriptor, isAddition: true };
        if (!this.#isLeftToLoader(match, owner)) capturePatch(this.#pass, this.#nodeOf(owner), patch);
      }
    }
  }

  async #checkEnvironment(): Promise<void> {
    for (const [fn, match] of this.#pass.imported.compared!.matches) {
      const name = isFunction(fn) ? await changedVariable(this.#pass.program, fn) : undefined;
      if (name === undefined) continue;
      const { package: owner } = await authorOfMatch(this.#pass, match);
      if (this.#isLeftToLoader(match, owner)) continue;
      const problem = `is kept in the environment variable ${name}, whose value is never saved`;
      this.#nodeOf(owner).refuse({ problem, fix: "", cause: "code" });
    }
  }

  /** A package may keep an object's private state in a weak collection. */
  async #describeWeakEntries(entries: readonly WeakEntry[]): Promise<void> {
    const { graph, names } = this.#pass;
    const isSaved = ({ key }: WeakEntry) => graph.nodes.get(key)?.seen === true && !names.of(key);
    this.#weak = entries.filter((entry) => !isSaved(entry));
    const saved = entries.filter(isSaved).sort((a, b) => graph.nodeOf(a.key).order - graph.nodeOf(b.key).order);
    for (const { holder, key, value } of saved) {
      const { url, package: owner } = await authorOfMatch(this.#pass, holder);
      // The reducer has saved what zod knows of a schema.
      if (isZod4(url)) continue;
      const node = this.#nodeOf(owner);
      // It is reported as a part of its object, for which `lazy` is the way out.
      const now = {
        value: graph.link(graph.nodeOf(key), value, { ...variable(pathText([holder.via!.slot])), deferred: true }),
      };
      if (typeof now.value === "object" && graph.nodes.has(value)) this.#link(node, value as WeakKey);
      stepsOf(node).push({
        of: this.#link(node, holder.value),
        at: { entry: this.#link(node, key) },
        now,
        optional: true,
      });
    }
  }

  async #stepFor(difference: Difference, node: ValueNode): Promise<SetupStep<ValueNode> | undefined> {
    const { graph, imported, program } = this.#pass;
    const { holder, slot } = difference;
    if (typeof slot === "object" && "variable" in slot) return this.#variableStep(difference, node, slot.variable);
    const key = propertyKeyOf(slot);
    const place = key === undefined
      ? await this.#otherPlace(difference, node)
      : this.#propertyPlace(difference, node, key);
    if (!place) return undefined;
    const step = { ...property(pathText([slot])), deferred: true };
    const locale = isZodConfig(holder) && slot === "localeError" &&
      await defaultLocale(program, imported.compared!.matches.values());
    return {
      of: this.#link(node, holder.value),
      ...place.at && { at: place.at },
      ...this.#was(place.was),
      ...locale && { or: summaryOf(locale) },
      ...this.#same(place.now?.get ?? place.now?.set ?? place.now?.value),
      ...place.now && { now: describeProperty(graph, node, { descriptor: place.now, step }) },
    };
  }

  /** A property's value, getter and setter are three slots, and one step. */
  #propertyPlace({ holder }: Difference, node: ValueNode, key: SlotKey): Place | undefined {
    const ownKey = ownKeyOf(holder.value as object, key);
    const id = `${holder.place} ${labelOf(key)}`;
    if (ownKey === undefined || this.#done.has(id)) return undefined;
    this.#done.add(id);
    const pristine = this.#pass.imported.compared!.snapshot[holder.place]!.slots!;
    return {
      at: { key: this.#pass.graph.link(node, ownKey, UNNAMED) },
      was: pristine.get(labelOf({ getter: key })) ?? pristine.get(labelOf({ setter: key })) ??
        pristine.get(labelOf(key)),
      now: Object.getOwnPropertyDescriptor(holder.value, ownKey),
    };
  }

  async #otherPlace({ holder, slot, now, was }: Difference, node: ValueNode): Promise<Place | undefined> {
    const object = holder.value as object;
    const entryAt = (key: unknown) => ({ at: { entry: this.#pass.graph.link(node, key, UNNAMED) }, was, now });
    const { entry, item, private: field } = slot as { entry?: unknown; item?: number; private?: string };
    if (entry !== undefined) return entryAt(entry);
    // Keys and values take turns. A new key comes with its value.
    if (item !== undefined && now && (was === undefined || item % 2 === 1)) {
      return item % 2 === 1
        ? entryAt(entriesOf(object).filter(([key]) => typeof key !== "string")[item >> 1]![0])
        : undefined;
    }
    const owner = field === undefined ? undefined : await this.#classDeclaring(object, field);
    if (owner) return { at: { private: field!, class: this.#link(node, owner) }, was, now };
    node.refuse({ problem: "was changed in a way that cannot be repeated", fix: "", step: UNNAMED, cause: "code" });
    return undefined;
  }

  async #variableStep(
    { holder, now, was }: Difference,
    node: ValueNode,
    name: string,
  ): Promise<SetupStep<ValueNode> | undefined> {
    const pass = this.#pass;
    const users = await usersOf(pass, holder.value as object, name);
    const target = await variableNode(pass, users, name);
    if (this.#done.has(target)) return undefined;
    this.#done.add(target);
    node.edges.push({ step: variable(name), to: target });
    const writes = writesTo(pass, users, name);
    const isCounter = typeof now!.value === "number" && writes.every(({ kind }) => kind === "count");
    // What a function assigns without being told is the package's own choice, here as in the loading process.
    const isOwnChoice = !writes.some(({ fromCaller }) => fromCaller);
    return {
      of: target,
      ...isCounter ? { counter: true } : this.#was(was),
      ...!isCounter && isOwnChoice && { optional: true },
      ...this.#same(now!.value),
      now: { value: pass.graph.link(node, now!.value, variable(name)) },
    };
  }

  /** The imported class that declares a private field of the object, if loading can enter it. */
  async #classDeclaring(object: object, field: string): Promise<object | undefined> {
    const { program, imported } = this.#pass;
    const classes: (object | undefined)[] = typeof object === "function" ? [object] : [];
    for (let type = Object.getPrototypeOf(object); type; type = Object.getPrototypeOf(type)) {
      classes.push(constructorOf(type));
    }
    const owner = classes.find((type) =>
      type && imported.nameOf(type) && program.syntaxOf(type).class?.privateNames.has(field)
    );
    return owner && await imported.canOpen(owner, []) ? owner : undefined;
  }

  /** Whoever passes a package in `modules` sets it up, with the packages behind it. */
  #isLeftToLoader(match: Match, owner: Package): boolean {
    const { imported } = this.#pass;
    const through = imported.compared!.modules[pathTo(match).root]?.package;
    return imported.isRegistered(owner) || (through !== undefined && imported.isRegistered(through));
  }

  /** A copy's source may be rewritten, so the original cannot be told from the copy's summary. */
  #same(value: unknown): { same?: string } {
    return isObject(value) ? { same: origins.summaries.get(value) ?? summaryOf(value) } : {};
  }

  #was(was: Held | undefined): { was?: string } {
    if (was === undefined) return {};
    return { was: typeof was === "number" ? this.#pass.imported.compared!.snapshot[was]!.summary : shortened(was) };
  }

  #nodeOf(owner: Package): ValueNode {
    return getOrCreate(this.#nodes, owner, () => {
      const entry = { kind: "setup" as const, package: owner.id, steps: [] };
      return Object.assign(this.#pass.graph.claim(owner), { entry, package: owner });
    });
  }

  #link(node: ValueNode, value: WeakKey): ValueNode {
    return this.#pass.graph.linkObject(node, value, UNNAMED);
  }
}

function stepsOf({ entry }: ValueNode): SetupStep<ValueNode>[] {
  return (entry as { steps: SetupStep<ValueNode>[] }).steps;
}
