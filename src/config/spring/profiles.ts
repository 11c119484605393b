/** Works out the active profiles, and which documents they switch on. */
import { ConfigError } from '../../support/config-error';
import { closest, fold } from '../spelling';
import { quote } from '../wording';
import { matchesProfiles } from './profile-expression';
import { problemAt, splitList } from './property';
import type { Document, Property } from './property';

import type { Settings, Variables } from './settings';

const ON_PROFILE = 'spring.config.activate.on-profile';
const ON_PLATFORM = 'spring.config.activate.on-cloud-platform';
/** The form of `ON_PROFILE` up to Spring Boot 2.3. */
const OLD_ON_PROFILE = 'spring.profiles';
const ACTIVE = 'spring.profiles.active';
const MAX_PROFILES = 64;

function propertyOf(document: Document, name: string): Property | undefined {
  const wanted = fold(name);
  return document.findLast(
    (property) =>
      /^spring\./i.test(property.name) && fold(property.name) === wanted && property.value,
  );
}

export function profileConditionOf(document: Document): Property | undefined {
  return propertyOf(document, ON_PROFILE) ?? propertyOf(document, OLD_ON_PROFILE);
}

/** A document whose condition is misspelt would apply under every profile. */
export function checkConditions(documents: readonly Document[]): void {
  if (documents.length < 2) return;
  for (const property of documents.flat()) {
    const { name } = property;
    const likely = /^spring\./i.test(name) && closest(name, [ON_PROFILE, OLD_ON_PROFILE, ACTIVE]);
    if (likely && fold(likely) !== fold(name)) {
      throw problemAt(property, `unknown key; did you mean ${likely}?`);
    }
  }
}

/** The profiles that the files or the environment select. */
export function selectedProfiles(base: Settings): string[] {
  const active = base.get(ACTIVE);
  if (active && /[@#]/.test(active.value)) {
    throw problemAt(active, `the Java build fills in ${quote(active.value)}; name the profile`);
  }
  return splitList(active?.value ?? '');
}

/**
 * Adds the profiles that groups and `spring.profiles.include` bring in, the weakest first.
 * `documentsFor` gives every document that a list of profiles switches on.
 */
export function expandProfiles(
  selected: readonly string[],
  base: Settings,
  documentsFor: (profiles: readonly string[]) => Document[],
): string[] {
  const profiles = new Set([...base.list('spring.profiles.include'), ...selected]);
  if (profiles.size === 0) {
    const defaults = base.list('spring.profiles.default');
    for (const name of defaults.length > 0 ? defaults : ['default']) profiles.add(name);
  }
  const ordered = new Set<string>();
  const add = (name: string): void => {
    if (ordered.has(name)) return;
    if (ordered.add(name).size > MAX_PROFILES) {
      throw new ConfigError('', `more than ${MAX_PROFILES} profiles are active`);
    }
    base.list(`spring.profiles.group.${name}`).forEach(add);
  };
  profiles.forEach(add);
  for (let known = 0; known < ordered.size;) {
    known = ordered.size;
    for (const document of documentsFor([...ordered])) {
      const included = base.filled(propertyOf(document, 'spring.profiles.include'));
      splitList(included?.value ?? '').forEach(add);
    }
  }
  return [...ordered];
}

/** One file's documents that apply, the weakest first. */
export function activeDocuments(
  documents: readonly Document[],
  profiles: readonly string[],
  env: Variables,
): Document[] {
  const active = new Set(profiles);
  const applying = documents.filter((document) => {
    const condition = profileConditionOf(document);
    return isOnPlatform(document, env) && (!condition || matchesProfiles(condition, active));
  });
  if (documents.some((document) => propertyOf(document, ON_PROFILE))) return applying;
  // With the old key, the order of the profiles counts, not the order in the file.
  const ranked = applying.map((document) => {
    const names = new Set(profileConditionOf(document)?.value.split(/[\s,()&|]+/));
    return { document, rank: profiles.findLastIndex((profile) => names.has(profile)) };
  });
  return ranked.toSorted((a, b) => a.rank - b.rank).map(({ document }) => document);
}

function isOnPlatform(document: Document, env: Variables): boolean {
  const wanted = propertyOf(document, ON_PLATFORM);
  const platform = env.KUBERNETES_SERVICE_HOST === undefined ? 'none' : 'kubernetes';
  return !wanted || fold(wanted.value.trim()) === platform;
}
