import { existsSync, readdirSync, readFileSync } from 'node:fs';
import GithubSlugger from 'github-slugger';
import { marked } from 'marked';
import { fromRoot } from '../support/paths';

export interface Block {
  language: string;
  /** From an info string such as `yaml title="application.yml"`. */
  fileName: string | undefined;
  text: string;
  /** The line of its opening fence. */
  line: number;
}

export interface Page {
  /** From the root of the checkout. */
  path: string;
  blocks: Block[];
  links: string[];
  /** What GitHub makes of its headings. */
  anchors: string[];
}

const plainText = (token: any): string => token.tokens?.map(plainText).join('') ?? token.text;

export function readPage(path: string): Page {
  const source = readFileSync(fromRoot(path), 'utf8');
  const lines = source.split('\n');
  const page: Page = { path, blocks: [], links: [], anchors: [] };
  const slugger = new GithubSlugger();
  let line = 0;
  void marked.walkTokens(marked.lexer(source), (token) => {
    if (token.type === 'link' || token.type === 'image') page.links.push(token.href);
    if (token.type === 'heading') page.anchors.push(slugger.slug(plainText(token)));
    if (token.type === 'code' && token.lang) {
      const fence = '```' + token.lang;
      line = lines.findIndex((text, index) => index >= line && text.trim().endsWith(fence)) + 1;
      const fileName = /title="([\w.-]+)"/.exec(token.lang)?.[1];
      page.blocks.push({ language: token.lang.split(' ')[0], fileName, text: token.text, line });
    }
  });
  return page;
}

export function readPages(): Page[] {
  const docs = readdirSync(fromRoot('docs')).filter((name) => name.endsWith('.md'));
  return ['README.md', ...docs.map((name) => `docs/${name}`)]
    .filter((p) => existsSync(fromRoot(p)))
    .map(readPage);
}
