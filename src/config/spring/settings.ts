/** Properties by name, from the files and the environment, with their placeholders filled in. */
import { fold } from '../spelling';
import { quote } from '../wording';
import { problemAt, splitList } from './property';
import type { Property } from './property';

export type Variables = Readonly<Record<string, string | undefined>>;

const MAX_PLACEHOLDER_DEPTH = 32;
/** Characters of work for one value. Placeholders that repeat each other double it at each step. */
const MAX_EXPANSION = 4 * 2 ** 20;

export class Settings {
  private readonly byName = new Map<string, Property>();

  /** Of two properties with one name, the later wins. */
  constructor(
    readonly properties: readonly Property[],
    private readonly env: Variables,
  ) {
    for (const property of properties) this.byName.set(fold(property.name), property);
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
    const upper = name.toUpperCase().replaceAll('.', '_');
    for (const variable of [name, upper.replaceAll('-', '_'), upper.replaceAll('-', '')]) {
      const value = Object.hasOwn(this.env, variable) ? this.env[variable] : undefined;
      if (value !== undefined) return { name: variable, value, where: 'environment' };
    }
    return undefined;
  }

  /** Undefined for a blank value, which sets nothing. */
  filled(property: Property | undefined): Property | undefined {
    if (!property) return undefined;
    const value = this.expand(property.value, { property, work: 0 }, 0).trim();
    if (value.includes('\uFFFD')) {
      throw problemAt(property, 'the value is not UTF-8; save the file as UTF-8, or use \\uXXXX');
    }
    return value === '' ? undefined : { ...property, value };
  }

  private find(name: string): Property | undefined {
    return this.fromEnvironment(name) ?? this.byName.get(fold(name));
  }

  private expand(text: string, job: { property: Property; work: number }, depth: number): string {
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
      const value = this.find(name)?.value ?? fallback;
      if (value === undefined) {
        const fix = 'set it in the environment, or write ${NAME:default}';
        throw problemAt(job.property, `the placeholder ${quote(name)} has no value; ${fix}`);
      }
      result += text.slice(done, start) + this.expand(value, job, depth + 1).trim();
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
