/** Properties by name, from the files and the environment, with their placeholders filled in. */
import { fold } from '../spelling';
import { quote } from '../wording';
import { problemAt, splitList } from './property';
import type { Property } from './property';

export type Variables = Readonly<Record<string, string | undefined>>;

const MAX_PLACEHOLDER_DEPTH = 32;
/** Characters of work for one value. Placeholders that repeat each other double it at each step. */
const MAX_EXPANSION = 4 * 2 ** 20;

/** The filling in of one value. */
interface Job {
  readonly property: Property;
  /** The properties whose values are being filled in. */
  readonly open: Set<Property>;
  work: number;
}

export class Settings {
  private readonly byExactName = new Map<string, Property>();
  private readonly byName = new Map<string, Property>();

  /** Of two properties with one name, the later wins. */
  constructor(
    readonly properties: readonly Property[],
    private readonly env: Variables,
  ) {
    for (const property of properties) {
      this.byExactName.set(property.name, property);
      this.byName.set(fold(property.name), property);
    }
  }

  /** The first of these names that has a value, with its placeholders filled in. */
  get(...names: string[]): Property | undefined {
    for (const name of names) {
      const property = this.filled(this.find(name));
      if (property) return property;
    }
    return undefined;
  }

  list(name: string): string[] {
    return splitList(this.get(name)?.value ?? '');
  }

  /** As in Spring, `A_B_C` in the environment stands for `a.b.c`, and wins over the files. */
  fromEnvironment(name: string): Property | undefined {
    const joined = name.replaceAll('.', '_');
    const forms = [name, joined, joined.replaceAll('-', '_'), joined.replaceAll('-', '')];
    for (const variable of [...forms, ...forms.map((form) => form.toUpperCase())]) {
      const value = Object.hasOwn(this.env, variable) ? this.env[variable] : undefined;
      if (value !== undefined) return { name: variable, value, where: 'environment' };
    }
    return undefined;
  }

  /** Undefined for a blank value, which sets nothing. */
  filled(property: Property | undefined): Property | undefined {
    if (!property) return undefined;
    const job = { property, open: new Set([property]), work: 0 };
    const value = this.expand(property.value, job, 0).trim();
    if (/\s#/.test(value)) throw problemAt(property, 'here a comment needs a line of its own');
    if (value.includes('\uFFFD')) {
      throw problemAt(property, 'the value is not UTF-8; save the file as UTF-8, or use \\uXXXX');
    }
    return value === '' ? undefined : { ...property, value };
  }

  private find(name: string): Property | undefined {
    return this.fromEnvironment(name) ?? this.byName.get(fold(name));
  }

  /**
   * Spring finds a key in another spelling only for a name in its canonical form. So beside `port`,
   * `${PORT:80}` is 80. Without a default there is nothing else that the name could mean.
   */
  private referredTo(name: string, hasDefault: boolean): Property | undefined {
    const exact = this.fromEnvironment(name) ?? this.byExactName.get(name);
    const found = /^[a-z\d.-]+$/.test(name) ? this.find(name) : exact;
    const [, listName, index] = /^(.+)\[(\d+)\]$/.exec(name) ?? [];
    const list = listName === undefined ? undefined : this.find(listName);
    const item = list && splitList(list.value)[Number(index)];
    return found ?? (item ? { ...list, value: item } : hasDefault ? undefined : this.find(name));
  }

  private expand(text: string, job: Job, depth: number): string {
    job.work += text.length + 20;
    if (depth > MAX_PLACEHOLDER_DEPTH || job.work > MAX_EXPANSION) {
      throw problemAt(job.property, 'its placeholders refer to each other, or expand too far');
    }
    let [result, done] = ['', 0];
    for (let start = text.indexOf('${'); start >= 0; start = text.indexOf('${', done)) {
      const { colon, end } = placeholderAt(text, start);
      if (end === undefined) throw problemAt(job.property, 'a placeholder has no closing }');
      const name = this.expand(text.slice(start + 2, colon ?? end), job, depth + 1).trim();
      const fallback = colon === undefined ? undefined : text.slice(colon + 1, end);
      let source = this.referredTo(name, fallback !== undefined);
      // `a: ${a:1}` leaves `a` to the command line, and has a default for when there is none.
      if (source && job.open.has(source) && fallback !== undefined) source = undefined;
      const value = source?.value ?? fallback;
      if (value === undefined) {
        const fix = 'set it in the environment, or write ${NAME:default}';
        throw problemAt(job.property, `the placeholder ${quote(name)} has no value; ${fix}`);
      }
      if (source) job.open.add(source);
      result += text.slice(done, start) + this.expand(value, job, depth + 1).trim();
      if (source) job.open.delete(source);
      done = end + 1;
    }
    return result + text.slice(done);
  }
}

/** The closing brace and the colon before the default. Inner placeholders have their own. */
function placeholderAt(text: string, start: number): { colon?: number; end?: number } {
  let colon: number | undefined;
  for (let at = start + 1, open = 0; at < text.length; at++) {
    if (text[at] === '{') open++;
    else if (text[at] === ':' && open === 1) colon ??= at;
    else if (text[at] === '}' && --open === 0) return { colon, end: at };
  }
  return {};
}
