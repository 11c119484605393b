import { readRibbonConfig } from '../../../src/config/spring';
import { parse, writeFiles } from '../helpers';

/** Reads the client `stock`, checks that the result is a valid config, and flattens it. */
export function readPaths(
  paths: string[],
  { client = 'stock', validate = true, ...options }: any = {},
) {
  const notes: string[] = [];
  const onNote = (note: string) => notes.push(note);
  const config: any = readRibbonConfig(paths, client, { env: {}, onNote, ...options });
  if (validate) parse(config);
  const keys = { ...config.loadBalancingConfig[0].ribbon, ...config.methodConfig[0].ribbon };
  return { config, keys, notes: notes.join('\n') };
}

export const readFiles = (files: Record<string, string | Buffer>, options?: object) =>
  readPaths(writeFiles(files), options);

export const readYaml = (text: string | Buffer, options?: object) =>
  readFiles({ 'app.yml': text }, options);

export const readProperties = (text: string | Buffer, options?: object) =>
  readFiles({ 'app.properties': text }, options);
