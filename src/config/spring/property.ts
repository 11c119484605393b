import { ConfigError } from '../../support/config-error';
import { printable } from '../wording';

/** One setting, as Spring sees it once a file is flattened. */
export interface Property {
  /** As written: `stock.ribbon.ReadTimeout`. */
  readonly name: string;
  /** A list is joined by commas. */
  readonly value: string;
  /** `application.yml:4:5` */
  readonly where: string;
}

/** One part of a file. A file has several when it holds settings for several profiles. */
export type Document = readonly Property[];

/** Takes a remark on what did not carry over as it was. */
export type Note = (note: string) => void;

export function problemAt(property: Property, problem: string): ConfigError {
  return new ConfigError(property.where, `${nameOf(property)}${problem}`);
}

export function remarkAt(property: Property, remark: string): string {
  return `${property.where}: ${nameOf(property)}${remark}`;
}

function nameOf({ name }: Property): string {
  return name && `${printable(name.slice(0, 200))}: `;
}

export function splitList(value: string): string[] {
  return value
    .split(/[,\n]/)
    .map((item) => item.trim())
    .filter((item) => item !== '');
}

/** `map[key]` is `map.key`: Spring's brackets only keep a key's odd characters. */
export function withoutBrackets(property: Property): Property {
  const name = property.name.replace(/\.?\[([^\d[\]][^[\]]*)\]/g, '.$1').replace(/^\./, '');
  return { ...property, name };
}

/** Turns `name[0]`, `name[1]` and `name[]` into one `name`, which a later document replaces whole. */
export function joinLists(properties: Document): Document {
  const plain: Property[] = [];
  const lists = new Map<string, Map<number, Property>>();
  for (const property of properties) {
    const index = /\[(\d{0,9})\]$/.exec(property.name);
    if (!index) {
      plain.push(property);
      continue;
    }
    const name = property.name.slice(0, index.index);
    lists.set(
      name,
      (lists.get(name) ?? new Map<number, Property>()).set(Number(index[1]), property),
    );
  }
  const joined = Array.from(lists, ([name, byIndex]) => {
    const items = [...byIndex].toSorted(([a], [b]) => a - b).map(([, item]) => item);
    return { name, value: items.map((item) => item.value).join(), where: items[0]!.where };
  });
  return [...plain, ...joined];
}
