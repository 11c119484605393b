/** Lists and watches a Service's EndpointSlices. */
import { readFile } from 'node:fs/promises';
import * as v from 'valibot';
import { text } from '../../support/values';
import { joinHostPort } from '../address';
import { StatusError, getJson, getJsonLines, registryUrl, urlUnder } from '../http';
import type { Request } from '../http';
import { listAt, textAt, valueAt } from '../json';
import { pause } from '../pause';
import { SourceError, quote, reasonOf } from '../source';
import type { DiscoveredServers, Source, SourceContext } from '../source';
import { EndpointSlices } from './endpoint-slices';

const SERVICE_ACCOUNT = '/var/run/secrets/kubernetes.io/serviceaccount';
const OBJECT_NAME = /^[a-z0-9](?:[a-z0-9-]{0,61}[a-z0-9])?$/;
/** The server ends each watch after this long, which is how a dead connection is told apart. */
const WATCH_SECONDS = 50;
const TIMEOUT_MS = 60_000;
const MIN_WATCH_GAP_MS = 500;
const EXPIRED = 410;

const optionalText = (description: string) => v.optional(v.pipe(text, v.description(description)));

export const kubernetesSchema = v.pipe(
  v.strictObject({
    type: v.literal('kubernetes'),
    namespace: v.optional(
      v.pipe(
        v.string(),
        v.regex(OBJECT_NAME, 'expected lower-case letters, digits and hyphens'),
        v.description('The namespace of the Service. Default: that of the pod, else "default".'),
      ),
    ),
    portName: optionalText(
      'The name of the port. Default: the only port, else the one named grpc.',
    ),
    url: v.optional(
      v.pipe(registryUrl, v.description('The API server. Default: the in-cluster one.')),
    ),
    tokenFile: optionalText(
      "A bearer token's file. Default: the pod's, for the in-cluster URL only.",
    ),
    caFile: optionalText(
      "The CA to trust, as PEM. Default: the pod's, for the in-cluster URL only.",
    ),
  }),
  v.forward(
    v.check(
      ({ url = '', caFile }) => caFile === undefined || !/^\s*http:/i.test(url),
      'a CA needs an https:// URL',
    ),
    ['caFile'],
  ),
);

type Settings = v.InferOutput<typeof kubernetesSchema>;
/** Prepares a request for the Service's slices. */
type Prepare = (query?: Record<string, string>) => Promise<Request>;

export function kubernetesSource(settings: Settings, { clock }: SourceContext): Source {
  return {
    async *discover(serviceName, { signal }) {
      const prepare = await locate(settings, serviceName, { clock, signal });
      const slices = new EndpointSlices(settings.portName);
      let version: string | undefined;
      for (;;) {
        const nextWatchAt = clock.now() + MIN_WATCH_GAP_MS;
        if (version === undefined) {
          version = await list(prepare, slices);
          yield slices.servers();
        }
        version = yield* watch(prepare, slices, version);
        await pause(nextWatchAt - clock.now(), clock, signal);
      }
    },
  };
}

/** Returns the version to watch from. */
async function list(prepare: Prepare, slices: EndpointSlices): Promise<string> {
  const { json } = await getJson(await prepare());
  const version = textAt(json, 'metadata', 'resourceVersion');
  if (!version) throw new SourceError('the reply is not a list of EndpointSlices');
  slices.replaceAll(listAt(json, 'items') ?? []);
  return version;
}

/** Returns the version to go on from, or nothing if the server no longer has it. */
async function* watch(
  prepare: Prepare,
  slices: EndpointSlices,
  from: string,
): AsyncGenerator<DiscoveredServers, string | undefined> {
  let version = from;
  const request = await prepare({
    watch: 'true',
    resourceVersion: version,
    allowWatchBookmarks: 'true',
    timeoutSeconds: String(WATCH_SECONDS),
  });
  try {
    for await (const events of getJsonLines(request)) {
      let isChanged = false;
      for (const event of events) {
        const type = textAt(event, 'type');
        const object = valueAt(event, 'object');
        if (type === 'ERROR') throw new StatusError(Number(textAt(object, 'code') ?? 500), request);
        if (type === 'ADDED' || type === 'MODIFIED') slices.set(object);
        else if (type === 'DELETED') slices.delete(object);
        else if (type !== 'BOOKMARK') throw new SourceError('the reply is not a watch event');
        isChanged ||= type !== 'BOOKMARK';
        version = textAt(object, 'metadata', 'resourceVersion') ?? version;
      }
      if (isChanged) yield slices.servers();
    }
    return version;
  } catch (error) {
    if (error instanceof StatusError && error.status === EXPIRED) return undefined;
    throw error;
  }
}

async function locate(
  settings: Settings,
  serviceName: string,
  context: Pick<Request, 'clock' | 'signal'>,
): Promise<Prepare> {
  if (!OBJECT_NAME.test(serviceName)) {
    const fix = 'use the bare name in the target, and "namespace" for the rest';
    throw new SourceError(`${quote(serviceName)} is not the name of a Service: ${fix}`);
  }
  const { base, tokenFile, caFile } = accessTo(settings);
  const namespace = settings.namespace ?? (await ownNamespace());
  const path = ['apis', 'discovery.k8s.io', 'v1', 'namespaces', namespace, 'endpointslices'];
  const advice = {
    401: tokenFile ? `the token in ${tokenFile} was refused` : 'set "tokenFile"',
    403:
      `the service account needs a Role in namespace ${namespace} that allows "list" and ` +
      '"watch" on "endpointslices" in the API group "discovery.k8s.io", and a RoleBinding to it',
  };
  return async (query) => {
    const url = urlUnder(base, ...path);
    const labelSelector = `kubernetes.io/service-name=${serviceName}`;
    url.search = new URLSearchParams({ labelSelector, ...query }).toString();
    // Both files are read each time, since they rotate.
    const token = tokenFile && (await readCredential(tokenFile)).toString().trim();
    const ca = caFile === undefined ? undefined : await readCredential(caFile);
    const headers = token ? { authorization: `Bearer ${token}` } : undefined;
    return { ...context, url, headers, ca, advice, timeoutMs: TIMEOUT_MS };
  };
}

function accessTo(settings: Settings): { base: string; tokenFile?: string; caFile?: string } {
  const { KUBERNETES_SERVICE_HOST: host, KUBERNETES_SERVICE_PORT: port = '443' } = process.env;
  const inCluster = host && `https://${joinHostPort(host, port)}`;
  const base = settings.url ?? inCluster;
  if (!base) throw new SourceError('this is not a pod (no KUBERNETES_SERVICE_HOST): set "url"');
  const isInCluster = inCluster && new URL(base).origin === new URL(inCluster).origin;
  const own = (file: string) => (isInCluster ? `${SERVICE_ACCOUNT}/${file}` : undefined);
  const { tokenFile = own('token'), caFile = own('ca.crt') } = settings;
  return { base, tokenFile, caFile };
}

function ownNamespace(): Promise<string> {
  return readFile(`${SERVICE_ACCOUNT}/namespace`, 'utf8').then(
    (name) => name.trim(),
    () => 'default',
  );
}

function readCredential(path: string): Promise<Buffer> {
  return readFile(path).catch((error: unknown) => {
    throw new SourceError(`cannot read ${path}: ${reasonOf(error)}`);
  });
}
