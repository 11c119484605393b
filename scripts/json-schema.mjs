// Prints the JSON Schema of the service config, from the schema that validates it.
import { toJsonSchema } from '@valibot/to-json-schema';
import { serviceConfigSchema } from '../src/config/schema.ts';
import { RULE_NAMES } from '../src/rules/index.ts';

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
console.log(JSON.stringify({ title: 'grpc-ribbon service config', ...schema }, null, 2));
