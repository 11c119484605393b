// Writes the JSON Schema of the service config, from the compiled schema that validates it.
import { writeFileSync } from 'node:fs';
import { toJsonSchema } from '@valibot/to-json-schema';
import { serviceConfigSchema } from '../dist/config/schema.js';
import { RULE_NAMES } from '../dist/rules/index.js';

const schema = toJsonSchema(serviceConfigSchema([]), {
  typeMode: 'input',
  // Checks that are code, such as those across keys, are left to `grpc-ribbon check`.
  errorMode: 'ignore',
  overrideSchema({ jsonSchema }) {
    if (!jsonSchema.enum?.includes('RoundRobinRule')) return undefined;
    const pattern = `^com\\.netflix\\.loadbalancer\\.(${RULE_NAMES.join('|')})$`;
    return { anyOf: [jsonSchema, { type: 'string', pattern }] };
  },
});
writeFileSync(
  new URL('../dist/schema.json', import.meta.url),
  `${JSON.stringify({ title: 'grpc-ribbon service config', ...schema }, null, 2)}\n`,
);
