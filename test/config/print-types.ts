/**
 * Prints `src/config/types` from the schema. A type that is inferred from it has no doc comments,
 * so an editor would show no key's meaning, unit or default.
 */
import { isDeepStrictEqual } from 'node:util';
import { toJsonSchema } from '@valibot/to-json-schema';
import { serviceConfigSchema } from '../../src/config/schema';

const HEADER = '// Printed from the schema. To update it: UPDATE_TYPES=1 npm test';
const DURATION = 'A duration: milliseconds, or text such as `"0.5s"`.';

export const jsonSchema: any = toJsonSchema(serviceConfigSchema([]), {
  typeMode: 'input',
  errorMode: 'ignore',
});

const resolved = (node: any) =>
  node.$ref ? resolved(jsonSchema.$defs[node.$ref.split('/').at(-1)]) : node;
const choicesOf = (node: any): any[] =>
  (resolved(node).anyOf ?? resolved(node).oneOf)?.flatMap(choicesOf) ?? [resolved(node)];

const { loadBalancingConfig, methodConfig } = jsonSchema.properties;
const balancer = loadBalancingConfig.items.properties.ribbon;
const rule = resolved(balancer.properties.rule);
const policy = methodConfig.items.properties.ribbon.properties;
const NAMED: [node: any, name: string, summary: string][] = [
  [jsonSchema, 'ServiceConfig', 'A gRPC service config with `ribbon` blocks.'],
  [balancer, 'BalancerConfig', 'Where a call goes.'],
  [rule, 'RuleConfig', 'A rule by its name, alone or with options.'],
  [methodConfig.items, 'MethodConfig', 'How calls to some methods are made.'],
  [policy.limits.items, 'LimitConfig', 'One limit.'],
  [choicesOf(policy.limits.items)[0].properties.per, 'KeyConfig', 'The part of a call to read.'],
  [policy.retryableStatusCodes.items, 'StatusCode', 'A gRPC status code, by name or number.'],
];

const fileOf = (name: string) => name.replace(/\B[A-Z]/g, '-$&').toLowerCase();

/** The text of each file, unformatted, by its name. */
export function printTypes(): [file: string, text: string][] {
  return NAMED.map(([node, name, summary]) => {
    const ownRule =
      node === rule ? ' | { readonly name: string; readonly [option: string]: unknown }' : '';
    const body = printShape(node) + ownRule;
    const imports = NAMED.map(([, other]) => other)
      .filter((other) => other !== name && new RegExp(`\\b${other}\\b`).test(body))
      .map((other) => `import type { ${other} } from './${fileOf(other)}';`);
    const type = `/** ${summary} */\nexport type ${name} = ${body};`;
    return [`${fileOf(name)}.ts`, [HEADER, ...imports, '', type].join('\n')];
  });
}

function print(node: any): string {
  const named = NAMED.find(([other]) => isDeepStrictEqual(choicesOf(other), choicesOf(node)));
  return named?.[1] ?? printShape(node);
}

function printShape(node: any): string {
  const parts = new Set(choicesOf(node).flatMap(printChoice));
  // TypeScript widens the literals of an object held in a `const`, so any string must pass.
  if (parts.delete('(string & {})') && !parts.has('string')) parts.add('(string & {})');
  return [...parts].join(' | ');
}

function printChoice(node: any): string[] {
  const words = node.enum ?? (node.const === undefined ? [] : [node.const]);
  if (typeof words[0] === 'string') return [...words.map((word) => `'${word}'`), '(string & {})'];
  if (node.type === 'array') return [`readonly (${print(node.items)})[]`];
  if (node.type === 'object') return [printObject(node)];
  return [node.type === 'integer' ? 'number' : node.type];
}

function printObject({ properties = {}, required = [], additionalProperties: rest }: any): string {
  const keys = Object.entries<any>(properties).map(([key, node]) => {
    const isDuration = choicesOf(node).some(({ pattern }) => pattern?.includes('ms|s'));
    const comment = node.description
      ? `/** ${node.description}${isDuration ? ` ${DURATION}` : ''} */\n`
      : '';
    const type = required.includes(key) ? `: ${print(node)}` : `?: ${print(node)} | undefined`;
    return `\n${comment}readonly ${key}${type};`;
  });
  if (rest !== false) keys.push(`readonly [key: string]: ${rest ? print(rest) : 'unknown'};`);
  return keys.length > 0 ? `{${keys.join('')}}` : 'Readonly<Record<string, never>>';
}
