import * as grpc from '@grpc/grpc-js';
import { createChannel, register, ribbon } from 'grpc-ribbon';
import { Echo } from '../../test/support/echo';
import type { Setup } from './client-process';

const DEADLINE_MS = 60_000;
const insecure = grpc.credentials.createInsecure();
const roomy = { 'grpc.max_receive_message_length': -1 };

function wideService(methods: number): any {
  const names = Array.from({ length: methods }, (_, index) => `Method${index}`);
  return Object.fromEntries(
    names.map((name) => [
      name,
      { ...Echo.service.Read, originalName: undefined, path: `/bench.Wide/${name}` },
    ]),
  );
}

export function clientFor({ through, addresses, balancer, policy }: Setup, methods: number): any {
  const service = methods > 1 ? wideService(methods) : Echo.service;
  const Client = methods > 1 ? grpc.makeClientConstructor(service, 'Wide') : Echo;
  const loadBalancingConfig = [
    { ribbon: { listOfServers: addresses, connectTimeout: '30s', ...balancer } },
  ];
  const config: any = { loadBalancingConfig, methodConfig: [{ name: [{}], ribbon: policy ?? {} }] };
  const plain = (json: object) => ({ ...roomy, 'grpc.service_config': JSON.stringify(json) });
  const bare = [
    `ipv4:${addresses.join()}`,
    insecure,
    plain({ loadBalancingConfig: [{ round_robin: {} }] }),
  ] as const;
  const nice = (channel: grpc.Channel) => {
    const { createClient, Metadata } = require('nice-grpc');
    return { nice: createClient(service, channel), Metadata };
  };
  switch (through) {
    case 'bare':
      return new Client(...bare);
    case 'ribbon':
      return new Client('ribbon:///bench', insecure, { ...roomy, ...ribbon(config) });
    case 'register':
      register();
      return new Client('ribbon:///bench', insecure, plain({ loadBalancingConfig }));
    case 'bare nice-grpc':
      return nice(new grpc.Channel(...bare));
    case 'nice-grpc':
      return nice(
        createChannel('ribbon:///bench', insecure, config, {
          services: [service],
          channelOptions: roomy,
        }),
      );
  }
}

/** Every call has a key for the rules and limits that need one, and a deadline where it can. */
export function callUnary(
  client: any,
  method: string,
  request: object,
  number: number,
): Promise<unknown> {
  const user = `user${number & 1023}`;
  if (client.nice)
    return client.nice[method](request, { metadata: client.Metadata({ 'x-user': user }) });
  const metadata = new grpc.Metadata();
  metadata.set('x-user', user);
  return new Promise((resolve, reject) => {
    client[method](
      request,
      metadata,
      { deadline: Date.now() + DEADLINE_MS },
      (error: Error | null) => (error ? reject(error) : resolve(null)),
    );
  });
}
