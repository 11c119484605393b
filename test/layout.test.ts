import assert from 'node:assert/strict';
import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join, sep } from 'node:path';
import * as api from '../src';
import { fromRoot } from './support/paths';

/** As in docs/architecture.md. A folder may import from earlier rows only. */
const LAYERS = [
  ['support'],
  ['rules', 'limits', 'resolver'],
  ['config'],
  ['balancer', 'telemetry'],
  ['interceptors'],
  ['channel'],
  ['cli', 'index.ts'],
];

const folderOf = (file: string) => file.split(sep)[0];
const layerOf = (file: string) => LAYERS.findIndex((layer) => layer.includes(folderOf(file)));

describe('the source', () => {
  const imports = readdirSync(fromRoot('src'), { recursive: true, encoding: 'utf8' })
    .filter((file) => file.endsWith('.ts'))
    .flatMap((file) => {
      const text = readFileSync(fromRoot('src', file), 'utf8');
      const found = text.matchAll(/(?:from |import\(|require\()'([^']+)'/g);
      return [...found].map(([, name]) => ({ file, name }));
    });

  it('imports in one direction', () => {
    const crossings = imports
      .filter(({ name }) => name.startsWith('.'))
      .map(({ file, name }) => [file, join(dirname(file), name)])
      .filter(([from, to]) => folderOf(from) !== folderOf(to));
    assert.ok(crossings.length > 100);
    assert.deepEqual(
      crossings.filter(([from, to]) => layerOf(to) < 0 || layerOf(to) >= layerOf(from)),
      [],
    );
  });

  it('keeps grpc-js out of the rules and the limits', () => {
    const ofGrpc = imports.filter(({ name }) => /^@grpc\/|grpc-internals$/.test(name));
    assert.deepEqual(
      ofGrpc.filter(({ file }) => ['rules', 'limits'].includes(folderOf(file))),
      [],
    );
  });

  it('exports only what is meant to be public', () => {
    assert.deepEqual(Object.keys(api).sort(), [
      'ConfigError',
      'RibbonChannel',
      'createChannel',
      'readRibbonConfig',
      'register',
      'ribbon',
      'ribbonChannel',
      'wrapChannel',
    ]);
  });
});
