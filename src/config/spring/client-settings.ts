/** One client's Ribbon keys: `CLIENT.ribbon.KEY`, else `ribbon.KEY`. */
import { ConfigError } from '../../support/config-error';
import { fold } from '../spelling';
import { printable } from '../wording';
import { findMisplaced } from './misplaced';
import { remarkAt } from './property';
import type { Note, Property } from './property';
import { javaOnlyKeys, likelyKey, MAPPED_KEYS, mappedKey } from './ribbon-keys';
import type { MappedKey } from './ribbon-keys';
import type { Settings } from './settings';

const MAX_STRAY_KEYS = 200;

export class ClientSettings {
  private readonly own = new Map<MappedKey, Property>();
  private readonly shared = new Map<MappedKey, Property>();
  /** Keys for this client that have no meaning here, by their folded name. */
  private readonly strays = new Map<string, { property: Property; key: string }>();
  private readonly misspelt: [property: Property, rightName: string][] = [];
  /** Every client that the files have keys for. */
  readonly clients = new Set<string>();
  /** This client is one of them. */
  readonly isListed: boolean;

  constructor(
    readonly settings: Settings,
    readonly client: string,
    readonly note: Note,
  ) {
    const parts = settings.properties.map(({ name }) => /^(?:(.+)\.)?ribbon\.(.+)$/is.exec(name));
    for (const part of parts) if (part?.[1]) this.clients.add(part[1]);
    const isOwn = this.clientMatcher();
    for (const [index, property] of settings.properties.entries()) {
      const [, owner, key] = parts[index] ?? [];
      if (key === undefined) continue;
      if (owner === undefined) this.add(this.shared, property, key);
      else if (isOwn(owner)) this.add(this.own, property, key);
    }
    for (const { property, rightName, isCertain } of findMisplaced(settings.properties, isOwn)) {
      if (isCertain) this.misspelt.push([property, rightName]);
      else this.remark(property, `left out: Ribbon would read it only as ${rightName}`);
    }
    this.reportStrays(isOwn);
    this.isListed = [...this.clients].some(isOwn);
  }

  get isEmpty(): boolean {
    return this.strays.size === 0 && MAPPED_KEYS.every((key) => this.sources(key).length === 0);
  }

  get(key: MappedKey): Property | undefined {
    for (const source of this.sources(key)) {
      const property = this.settings.filled(source);
      if (property) return property;
    }
    return undefined;
  }

  remark(property: Property, remark: string): void {
    this.note(remarkAt(property, remark));
  }

  private sources(key: MappedKey): Property[] {
    return [
      this.settings.fromEnvironment(`${this.client}.ribbon.${key}`),
      this.own.get(key),
      this.settings.fromEnvironment(`ribbon.${key}`),
      this.shared.get(key),
    ].filter((property) => property !== undefined);
  }

  /** `user-api` stands for `userApi` too, unless the files have both as clients of their own. */
  private clientMatcher(): (name: string) => boolean {
    const isSame = (name: string): boolean => name.toLowerCase() === this.client.toLowerCase();
    return [...this.clients].some(isSame) ? isSame : (name) => fold(name) === fold(this.client);
  }

  private add(into: Map<MappedKey, Property>, property: Property, key: string): void {
    const mapped = mappedKey(key);
    if (mapped) into.set(mapped, property);
    else this.strays.set(fold(property.name), { property, key });
  }

  private reportStrays(isOwn: (name: string) => boolean): void {
    if (this.strays.size + this.misspelt.length > MAX_STRAY_KEYS) {
      throw new ConfigError('', `more than ${MAX_STRAY_KEYS} keys under ribbon are not Ribbon's`);
    }
    const javaOnly = javaOnlyKeys();
    for (const { property, key } of this.strays.values()) {
      const likely = likelyKey(key, javaOnly.keys()) ?? this.meantFor(key, isOwn);
      if (likely === undefined) this.remark(property, 'left out: not a key of Ribbon');
      else if (fold(likely) !== fold(key)) this.misspelt.push([property, likely]);
      else this.remark(property, `left out: ${javaOnly.get(likely)}`);
    }
    const lines = this.misspelt.map(([property, name]) =>
      remarkAt(property, `unknown key; did you mean ${printable(name)}?`),
    );
    if (lines.length > 0) throw new ConfigError('', lines.join('\n'));
  }

  /** Catches `ribbon.stock.ReadTimeout`, and a list of objects under a key. */
  private meantFor(key: string, isOwn: (name: string) => boolean): string | undefined {
    const dot = key.lastIndexOf('.');
    const last = mappedKey(key.slice(dot + 1));
    if (last && isOwn(key.slice(0, dot))) return `${this.client}.ribbon.${last}`;
    const first = mappedKey(key.split(/[.[]/)[0]!);
    return first && `${first} with a plain value`;
  }
}
