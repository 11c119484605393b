/** Ribbon's keys for `methodConfig[].ribbon`. */
import { status } from '@grpc/grpc-js';
import type * as v from 'valibot';
import type { callPolicySchema } from '../method-schema';
import { statusCodes } from '../status-codes';
import type { ClientSettings } from './client-settings';
import { splitList } from './property';
import type { Property } from './property';
import { booleanOf, checked, countOf, millisecondsOf, read } from './values';

const FROM_HTTP: Readonly<Record<string, readonly status[]>> = {
  404: [status.NOT_FOUND],
  429: [status.RESOURCE_EXHAUSTED],
  500: [status.INTERNAL, status.UNKNOWN],
  502: [status.UNAVAILABLE],
  503: [status.UNAVAILABLE],
  504: [status.DEADLINE_EXCEEDED],
};

export function callPolicyOf(client: ClientSettings): v.InferInput<typeof callPolicySchema> {
  const policy = {
    readTimeout: read(client.get('ReadTimeout'), millisecondsOf),
    maxAutoRetries: read(client.get('MaxAutoRetries'), countOf),
    maxAutoRetriesNextServer: read(client.get('MaxAutoRetriesNextServer'), countOf),
    okToRetryOnAllOperations: read(client.get('OkToRetryOnAllOperations'), (property) => {
      const isOn = booleanOf(property);
      if (isOn) client.remark(property, 'a write may run twice; prefer "idempotent" by method');
      return isOn;
    }),
    retryableStatusCodes: read(client.get('retryableStatusCodes'), (codes) =>
      grpcCodes(codes, client),
    ),
  };
  const retries = client.settings.get('spring.cloud.loadbalancer.retry.enabled');
  if (!retries || booleanOf(retries)) return policy;
  client.remark(retries, 'retries are off, so both retry counts are 0');
  return { ...policy, maxAutoRetries: 0, maxAutoRetriesNextServer: 0 };
}

function grpcCodes(property: Property, client: ClientSettings): string[] {
  const codes = new Set<status>();
  for (const item of new Set(splitList(property.value))) {
    const mapped = /^[1-5]\d\d$/.test(item)
      ? FROM_HTTP[item]
      : checked(property, statusCodes, [item]);
    if (!mapped) client.remark(property, `left out ${item}, which has no gRPC code to retry on`);
    for (const code of mapped ?? []) codes.add(code);
  }
  if (!codes.has(status.UNAVAILABLE)) {
    client.remark(property, 'added UNAVAILABLE, since Ribbon always retries a lost connection');
  }
  return Array.from(codes.add(status.UNAVAILABLE), (code) => status[code]);
}
