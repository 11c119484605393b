import * as v from 'valibot';
import type { Source, SourceContext } from '../source';
import { consulSchema, consulSource } from './consul';
import { dnsSchema, dnsSource } from './dns';
import { eurekaSchema, eurekaSource } from './eureka';
import { fileSchema, fileSource } from './file';
import { kubernetesSchema, kubernetesSource } from './kubernetes';

export const discoverySchema = v.variant('type', [
  fileSchema,
  dnsSchema,
  eurekaSchema,
  consulSchema,
  kubernetesSchema,
]);

export type DiscoverySettings = v.InferOutput<typeof discoverySchema>;

export function createSource(settings: DiscoverySettings, context: SourceContext): Source {
  switch (settings.type) {
    case 'file':
      return fileSource(settings, context);
    case 'dns':
      return dnsSource(settings);
    case 'eureka':
      return eurekaSource(settings, context);
    case 'consul':
      return consulSource(settings, context);
    case 'kubernetes':
      return kubernetesSource(settings, context);
  }
}
