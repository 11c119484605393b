/** Reads Spring's files, and those of their profiles, into one list of properties. */
import { existsSync, readdirSync } from 'node:fs';
import { basename, dirname, extname, resolve } from 'node:path';
import { ConfigError } from '../../support/config-error';
import { readTextFile } from '../text-file';
import { printable, quote } from '../wording';
import {
  activeDocuments,
  checkConditions,
  expandProfiles,
  profileConditionOf,
  selectedProfiles,
} from './profiles';
import { parseProperties } from './properties-file';
import { joinLists, withoutBrackets } from './property';
import type { Document, Note, Property } from './property';
import { Settings } from './settings';
import type { Variables } from './settings';
import { parseYaml } from './yaml-file';

const MAX_FILE_BYTES = 2 ** 20;
const MAX_DOCUMENTS = 1000;

/** The weakest first, as Spring ranks files that differ only in this. */
const PARSERS = new Map([
  ['.yaml', parseYaml],
  ['.yml', parseYaml],
  ['.properties', parseProperties],
]);

export function loadSettings(
  paths: readonly string[],
  chosen: readonly string[],
  env: Variables,
  note: Note,
): Settings {
  const loaded = new Map<string, Document[]>();
  const load = (path: string): Document[] => {
    if (!loaded.has(path)) loaded.set(path, readDocuments(path));
    return loaded.get(path)!;
  };
  const documentsFor = (profiles: readonly string[]): Document[] =>
    withProfileFiles(paths, profiles).flatMap((path) => activeDocuments(load(path), profiles, env));

  const given = paths.flatMap(load);
  const base = new Settings(given.filter((document) => !profileConditionOf(document)).flat(), env);
  const profilesMatter =
    given.some(profileConditionOf) || paths.some((path) => profileFilesOf(path)?.length !== 0);
  const selected = chosen.length > 0 || !profilesMatter ? chosen : selectedProfiles(base);
  const profiles = expandProfiles(selected, base, documentsFor);
  const settings = new Settings(documentsFor(profiles).flat(), env);

  const found = [...loaded.keys()].filter((path) => !paths.includes(path));
  for (const path of found) note(`${printable(path)}: also read, as its profile is active`);
  const conditions = given.map((document) => profileConditionOf(document)?.value).join();
  for (const name of selected) {
    const hasFile = [...loaded.keys()].some((path) => stemOf(path).endsWith(`-${name}`));
    if (!hasFile && !conditions.includes(name) && !base.get(`spring.profiles.group.${name}`)) {
      note(`no file or document is for the profile ${quote(name)}`);
    }
  }
  if (selected.length === 0) noteUnselected(given, [...loaded.keys()], settings, note);
  return settings;
}

/** With no profile chosen, what is missing from the result may well be under one. */
function noteUnselected(
  documents: readonly Document[],
  paths: readonly string[],
  settings: Settings,
  note: Note,
): void {
  const used = new Set(settings.properties);
  const isMissed = (property: Property): boolean =>
    /ribbon\.|^eureka\./i.test(property.name) && !used.has(property);
  const conditions = documents
    .filter((document) => document.some(isMissed))
    .flatMap((document) => profileConditionOf(document)?.value ?? []);
  const read = new Set(paths.map((path) => basename(path)));
  const files = paths.flatMap((path) => profileFilesOf(path) ?? []);
  const left = [...conditions, ...files.filter((name) => !read.has(name))];
  if (left.length > 0) {
    const names = [...new Set(left)].slice(0, 10).map(quote).join(', ');
    note(`no profile is chosen; choose one to read the settings of ${names}`);
  }
}

function readDocuments(path: string): Document[] {
  const parse = PARSERS.get(extname(path).toLowerCase());
  const file = printable(path);
  if (!parse) throw new ConfigError(file, 'expected a .yml, .yaml or .properties file');
  // Files that were joined keep a byte-order mark each.
  const documents = parse(readTextFile(path, MAX_FILE_BYTES).replace(/^\uFEFF/gm, ''), file);
  if (documents.length > MAX_DOCUMENTS) {
    throw new ConfigError(file, `it has more than ${MAX_DOCUMENTS} documents`);
  }
  const flat = documents.map((document) => joinLists(document.map(withoutBrackets)));
  checkConditions(flat);
  return flat;
}

/** Puts `application-dev.yml` after `application.yml`, unless the caller has placed it. */
function withProfileFiles(paths: readonly string[], profiles: readonly string[]): string[] {
  const given = new Set(paths.map((path) => resolve(path)));
  const stems = paths.map(stemOf);
  return stems.flatMap((stem, index) => {
    const ofProfiles = (stems.lastIndexOf(stem) === index ? profiles : [])
      .flatMap((profile) => [...PARSERS.keys()].map((ending) => `${stem}-${profile}${ending}`))
      .filter((path) => !given.has(resolve(path)) && existsSync(path));
    return [paths[index]!, ...ofProfiles];
  });
}

/** Undefined for a folder that cannot be listed, which may still hold some. */
function profileFilesOf(path: string): string[] | undefined {
  const start = `${basename(stemOf(path))}-`;
  try {
    return readdirSync(dirname(path)).filter(
      (name) => name.startsWith(start) && PARSERS.has(extname(name)),
    );
  } catch {
    return undefined;
  }
}

function stemOf(path: string): string {
  return path.slice(0, path.length - extname(path).length);
}
