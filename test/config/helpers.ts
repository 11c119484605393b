import assert from 'node:assert/strict';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { parseConfig, resolvePolicy } from '../../src/config';
import { ConfigError } from '../../src/support/config-error';
import { afterTest } from '../support/cleanup';

export function parse(input: unknown, context = {}) {
  const isPolicyRegistered = (name: string) => name === 'outlier_detection';
  return parseConfig(input, { customRules: [], hasRedis: false, isPolicyRegistered, ...context });
}

export function method(fullName = 'shop.Stock/Get', traits = {}) {
  const [service, name] = fullName.split('/');
  const unary = { requestStream: false, responseStream: false, idempotent: false };
  return { path: `/${fullName}`, service, name, ...unary, ...traits };
}

export const ALL = [{}];
export const STOCK = [{ service: 'shop.Stock' }];
export const GET = [{ service: 'shop.Stock', method: 'Get' }];

export const RETRY_POLICY = {
  maxAttempts: 4,
  initialBackoff: '0.1s',
  maxBackoff: '1.5s',
  backoffMultiplier: 3,
  retryableStatusCodes: ['ABORTED'],
};

export const inBalancer = (ribbon: unknown) => ({ loadBalancingConfig: [{ ribbon }] });
export const inEntry = (entry: object) => ({ methodConfig: [{ name: ALL, ...entry }] });
export const inPolicy = (ribbon: unknown) => inEntry({ ribbon });

export function policyOf(methodConfig: object[], of = method()) {
  return resolvePolicy(parse({ methodConfig }), of);
}

/** The message of the ConfigError that `action` must throw. */
export function refusal(action: () => unknown): string {
  try {
    action();
  } catch (error) {
    if (error instanceof ConfigError) return error.message;
    throw error;
  }
  return assert.fail('It was accepted');
}

/** Writes files to a folder that goes when the test ends, and returns their paths. */
export function writeFiles(files: Record<string, string | Buffer>): string[] {
  const folder = mkdtempSync(join(tmpdir(), 'ribbon-config-'));
  afterTest(() => rmSync(folder, { recursive: true }));
  return Object.entries(files).map(([name, content]) => {
    writeFileSync(join(folder, name), content);
    return join(folder, name);
  });
}
