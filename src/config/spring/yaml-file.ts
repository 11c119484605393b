/** Flattens YAML into dotted names, as Spring does, keeping each value's position. */
import type * as Yaml from 'yaml';
import { ConfigError } from '../../support/config-error';
import { checkDepth } from '../bounds';
import { printable, quote } from '../wording';
import type { Document, Property } from './property';

const MAX_NAME_LENGTH = 1000;
/** Characters after aliases are expanded, which a small file can make enormous. */
const MAX_EXPANDED = 16 * 2 ** 20;

export function parseYaml(text: string, file: string): Document[] {
  return new YamlReader(file).read(text);
}

class YamlReader {
  // It takes longer to load than the rest of the package.
  private readonly yaml = require('yaml') as typeof Yaml;
  private readonly lines = new this.yaml.LineCounter();
  private readonly targets = new Map<Yaml.Alias, Yaml.Node | undefined>();
  private expanded = 0;

  constructor(private readonly file: string) {}

  read(written: string): Document[] {
    const text = written.replace(/\r\n?/g, '\n');
    const composer = new this.yaml.Composer({
      // Every value stays text, so that a zone called `no` is not false.
      schema: 'failsafe',
      // Its check takes quadratic time.
      uniqueKeys: false,
    });
    return Array.from(composer.compose(this.tokens(text)), (document) => {
      const error = document.errors.find((found) => !isHarmless(found, text));
      if (error) throw new ConfigError(this.at(error.pos[0]), `not valid YAML: ${cause(error)}`);
      this.findAnchors(document);
      const properties: Property[] = [];
      this.flatten(document.contents, '', this.file, 0, properties);
      return properties;
    });
  }

  /** Stops at deep nesting, which the library would follow until its stack overflows. */
  private *tokens(text: string): Generator<Yaml.CST.Token> {
    const parser = new this.yaml.Parser(this.lines.addNewLine);
    this.lines.addNewLine(0);
    for (const lexeme of new this.yaml.Lexer().lex(text)) {
      yield* parser.next(lexeme);
      checkDepth(parser.stack.length, this.file);
    }
    yield* parser.end();
  }

  /** The library's own look-up walks the whole document for each alias. */
  private findAnchors(document: Yaml.Document): void {
    const anchors = new Map<string, Yaml.Node>();
    this.yaml.visit(document, {
      Node: (_, node) => {
        if (this.yaml.isAlias(node)) this.targets.set(node, anchors.get(node.source));
        else if (node.anchor) anchors.set(node.anchor, node);
      },
    });
  }

  private flatten(
    written: unknown,
    name: string,
    where: string,
    depth: number,
    into: Property[],
  ): void {
    if (name.length > MAX_NAME_LENGTH) {
      throw new ConfigError(where, `a key is longer than ${MAX_NAME_LENGTH} characters`);
    }
    const node = this.resolve(written, depth);
    if (this.yaml.isMap(node)) {
      for (const [key, pair] of this.pairsOf(node, depth)) {
        const inner = name === '' || key.startsWith('[') ? name + key : `${name}.${key}`;
        this.flatten(pair.value, inner, this.positionOf(pair.key), depth + 1, into);
      }
    } else if (this.yaml.isSeq(node)) {
      if (node.items.length === 0) into.push({ name, value: '', where });
      for (const [index, item] of node.items.entries()) {
        this.flatten(item, `${name}[${index}]`, where, depth + 1, into);
      }
    } else {
      const value = this.textOf(node);
      this.spend(name.length + value.length);
      into.push({ name, value, where });
    }
  }

  /** A map's pairs by key, with those that `<<` merges in. */
  private pairsOf(map: Yaml.YAMLMap, depth: number): Map<string, Yaml.Pair> {
    const pairs = new Map<string, Yaml.Pair>();
    for (const pair of map.items) {
      const key = this.textOf(this.resolve(pair.key, depth));
      if (pairs.has(key)) {
        throw new ConfigError(this.positionOf(pair.key), `${quote(key)} stands twice; keep one`);
      }
      pairs.set(key, pair);
    }
    const merged = this.resolve(pairs.get('<<')?.value, depth);
    pairs.delete('<<');
    for (const item of this.yaml.isSeq(merged) ? merged.items : [merged]) {
      const source = this.resolve(item, depth);
      if (!this.yaml.isMap(source)) continue;
      for (const [key, pair] of this.pairsOf(source, depth + 1)) {
        if (!pairs.has(key)) pairs.set(key, pair);
      }
    }
    return pairs;
  }

  private resolve(node: unknown, depth: number): unknown {
    checkDepth(depth, this.file);
    this.spend(10);
    if (!this.yaml.isAlias(node)) return node;
    const target = this.targets.get(node);
    if (target) return target;
    throw new ConfigError(this.positionOf(node), 'an alias with no anchor; put a * in quotes');
  }

  private spend(characters: number): void {
    this.expanded += characters;
    if (this.expanded > MAX_EXPANDED) {
      throw new ConfigError(this.file, `it expands to more than ${MAX_EXPANDED} characters`);
    }
  }

  private textOf(node: unknown): string {
    if (!this.yaml.isScalar(node)) return '';
    const text = node.source ?? '';
    // An unquoted `!prod` is a tag to YAML, and would leave its document with no condition.
    if (node.tag?.startsWith('!')) return `${node.tag} ${text}`;
    return node.type === 'PLAIN' && /^(~|null)$/i.test(text) ? '' : text;
  }

  private positionOf(node: unknown): string {
    return this.yaml.isNode(node) && node.range ? this.at(node.range[0]) : this.file;
  }

  private at(offset: number): string {
    const { line, col } = this.lines.linePos(offset);
    return `${this.file}:${line}:${col}`;
  }
}

/**
 * Maven fills in `@name@` later, so it matters only in a key that we use. And Spring's parser takes
 * a `#` right after a quote or bracket for a comment.
 */
function isHarmless({ code, pos: [start] }: Yaml.YAMLError, text: string): boolean {
  const found = text[start];
  return (
    (code === 'BAD_SCALAR_START' && found === '@') || (code === 'MISSING_CHAR' && found === '#')
  );
}

/** Some messages go on to quote the file, which may hold a password. */
function cause(error: Yaml.YAMLError): string {
  return printable(error.message.split(/(?<! ): |\n/)[0]!.slice(0, 200));
}
