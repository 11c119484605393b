/** Registry replies, cut down to the fields that matter. */

export function consulInstance(ip: string, service: object = {}, status = 'passing') {
  return {
    Node: { Address: '10.9.9.9', Meta: {} },
    Service: {
      Address: ip,
      Port: 7001,
      Meta: null,
      Weights: { Passing: 1, Warning: 1 },
      ...service,
    },
    Checks: [{ Status: 'passing' }, { Status: status }],
  };
}

export function eurekaInstance(ip: string, fields: object = {}) {
  return {
    hostName: 'stock.test',
    ipAddr: ip,
    status: 'UP',
    port: { $: 7001, '@enabled': 'true' },
    securePort: { $: 443, '@enabled': 'false' },
    metadata: { '@class': 'java.util.Collections$EmptyMap' },
    ...fields,
  };
}

export function eurekaApplication(instance: unknown) {
  return { application: { name: 'STOCK', instance } };
}

/** An endpoint is an IP address, or `{ ip, ...fields }`. */
export function slice(name: string, endpoints: any[], fields: object = {}) {
  return {
    metadata: { name, resourceVersion: '2' },
    addressType: 'IPv4',
    ports: [{ name: '', port: 7001, protocol: 'TCP' }],
    endpoints: endpoints.map((endpoint) => {
      const { ip, ...rest } = typeof endpoint === 'string' ? { ip: endpoint } : endpoint;
      return { addresses: [ip], conditions: {}, ...rest };
    }),
    ...fields,
  };
}

export function sliceList(...items: unknown[]) {
  return { kind: 'EndpointSliceList', metadata: { resourceVersion: '1' }, items };
}

export function watchEvent(type: string, object: unknown): string {
  return `${JSON.stringify({ type, object })}\n`;
}
