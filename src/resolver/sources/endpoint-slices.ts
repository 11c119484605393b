/** What a Service's EndpointSlices add up to. */
import { joinHostPort } from '../address';
import { listAt, textAt, valueAt } from '../json';
import { SourceError, quote, valueOrError } from '../source';
import type { DiscoveredServers } from '../source';

interface Endpoint {
  readonly address: string;
  readonly zone: string | undefined;
  readonly isIPv6: boolean;
  /** Pairs the two addresses of a dual-stack pod. */
  readonly pod: string | undefined;
  readonly isTerminating: boolean;
}

export class EndpointSlices {
  /** Each slice's serving endpoints, by the slice's name. */
  private readonly slices = new Map<string | undefined, (Endpoint | Error)[]>();

  constructor(private readonly portName: string | undefined) {}

  replaceAll(slices: readonly unknown[]): void {
    this.slices.clear();
    for (const slice of slices) this.set(slice);
  }

  set(slice: unknown): void {
    const endpoints = valueOrError(() => readSlice(slice, this.portName));
    this.slices.set(nameOf(slice), endpoints instanceof Error ? [endpoints] : endpoints);
  }

  delete(slice: unknown): void {
    this.slices.delete(nameOf(slice));
  }

  servers(): DiscoveredServers {
    const all = [...this.slices.values()].flat();
    const serving = all.filter((entry): entry is Endpoint => !(entry instanceof Error));
    const staying = serving.filter((endpoint) => !endpoint.isTerminating);
    // As kube-proxy does, use pods that are shutting down only when there are no others.
    const servers = onePerPod(staying.length > 0 ? staying : serving);
    return [...servers, ...all.filter((entry) => entry instanceof Error)];
  }
}

function onePerPod(endpoints: readonly Endpoint[]): DiscoveredServers {
  const main = endpoints.filter((endpoint) => !endpoint.isIPv6);
  const v6 = endpoints.filter((endpoint) => endpoint.isIPv6);
  if (main.length === 0 || v6.length === 0) {
    return endpoints.map(({ address, zone }) => ({ address, zone }));
  }
  // An IPv6 endpoint that names no pod may be any of the others over again.
  const named = v6.filter(({ pod }) => pod !== undefined);
  const alternates = new Map(named.map(({ pod, address }) => [pod, address]));
  const pods = new Set(main.map(({ pod }) => pod));
  return [
    ...main.map(({ address, zone, pod }) => ({
      address,
      zone,
      alternateAddress: alternates.get(pod),
    })),
    ...named.filter(({ pod }) => !pods.has(pod)).map(({ address, zone }) => ({ address, zone })),
  ];
}

function nameOf(slice: unknown): string | undefined {
  return textAt(slice, 'metadata', 'name');
}

function readSlice(slice: unknown, portName: string | undefined): (Endpoint | Error)[] {
  if (nameOf(slice) === undefined) throw new SourceError('an EndpointSlice has no name');
  const serving = (listAt(slice, 'endpoints') ?? []).filter(isServing);
  if (serving.length === 0) return [];
  const port = choosePort(listAt(slice, 'ports') ?? [], portName);
  const isIPv6 = textAt(slice, 'addressType') === 'IPv6';
  return serving.map((endpoint) => {
    // Further addresses of one endpoint have no defined meaning.
    const host = textAt(endpoint, 'addresses', '0');
    if (host === undefined) return new SourceError('an endpoint has no address');
    return {
      address: joinHostPort(host, port),
      zone: textAt(endpoint, 'zone'),
      isIPv6,
      pod: textAt(endpoint, 'targetRef', 'uid') ?? textAt(endpoint, 'targetRef', 'name'),
      isTerminating: isTerminating(endpoint),
    };
  });
}

function isTerminating(endpoint: unknown): boolean {
  return valueAt(endpoint, 'conditions', 'terminating') === true;
}

function isServing(endpoint: unknown): boolean {
  const ready = valueAt(endpoint, 'conditions', 'ready');
  const serving = valueAt(endpoint, 'conditions', 'serving') ?? ready;
  // A condition that is absent counts as true.
  return (isTerminating(endpoint) ? serving : ready) !== false;
}

function choosePort(all: readonly unknown[], portName: string | undefined): string {
  const ports = all.filter((port) => (textAt(port, 'protocol') ?? 'TCP') === 'TCP');
  const chosen =
    portName === undefined && ports.length === 1
      ? ports[0]
      : ports.find((port) => textAt(port, 'name') === (portName ?? 'grpc'));
  const number = textAt(chosen, 'port');
  if (number !== undefined) return number;
  if (ports.length === 0) throw new SourceError('the Service has no TCP port');
  const names = ports.map((port) => quote(textAt(port, 'name') ?? '')).join(', ');
  const wanted = quote(portName ?? 'grpc');
  throw new SourceError(`no port is named ${wanted}: set "portName" to one of ${names}`);
}
