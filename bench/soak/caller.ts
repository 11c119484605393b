import { credentials } from '@grpc/grpc-js';
import type { StatusObject } from '@grpc/grpc-js';
import { ribbon, ribbonChannel } from 'grpc-ribbon';
import type { InstanceSnapshot } from '../../src/support/snapshot';
import { Echo } from '../../test/support/echo';
import type { Member } from './member';
import { METHODS } from './methods';
import type { Method } from './methods';

export interface Ending {
  status: StatusObject;
  /** The caller saw response headers. A stream cannot be retried after that. */
  hadBegun: boolean;
  /** The replies were the requests' own ids, in order. */
  isEcho: boolean;
}

/** One long-lived client of the whole fleet. */
export class Caller {
  /** Successful calls, by the server that answered. */
  readonly answers = new Map<string, number>();
  private readonly client;
  private readTimeout = '1s';

  constructor(
    private readonly members: readonly Member[],
    private readonly balancer: object,
    private readonly policy: object,
  ) {
    this.client = new Echo('ribbon:///soak', credentials.createInsecure(), ribbon(this.config()));
  }

  get instances(): InstanceSnapshot[] {
    return ribbonChannel(this.client).snapshot().instances;
  }

  /** Also picks up which members are listed. */
  update(readTimeout = this.readTimeout): void {
    this.readTimeout = readTimeout;
    ribbonChannel(this.client).updateConfig(this.config());
  }

  close(): void {
    this.client.close();
  }

  call({ name, requestStream, responseStream }: Method, number: number): Promise<Ending> {
    const ids = requestStream ? [`${number}a`, `${number}b`, `${number}c`] : [`${number}`];
    const replies: { id: string; server: string }[] = [];
    const onReply = (_error: unknown, reply: any) => reply && replies.push(reply);
    const call = this.client[name](
      ...(requestStream ? [] : [{ id: ids[0] }]),
      ...(responseStream ? [] : [onReply]),
    );
    if (requestStream) {
      for (const id of ids) call.write({ id });
      call.end();
    }
    return new Promise((resolve) => {
      let hadBegun = false;
      const end = (status: StatusObject) => {
        const server = replies[0]?.server;
        if (status.code === 0) this.answers.set(server, (this.answers.get(server) ?? 0) + 1);
        resolve({ status, hadBegun, isEcho: replies.map(({ id }) => id).join() === ids.join() });
      };
      call.on('metadata', () => (hadBegun = true));
      if (!responseStream) return void call.on('status', end);
      call.on('data', (reply: any) => replies.push(reply)).on('error', () => {});
      call.on('status', (status: StatusObject) =>
        status.code === 0 ? call.on('end', () => end(status)) : end(status),
      );
    });
  }

  private config(): any {
    const { members, balancer, policy, readTimeout } = this;
    const listOfServers = members.filter(({ listed }) => listed).map(({ address }) => address);
    // Short ejections bring a healed server back sooner, and so allow more faults a minute.
    const instanceBreaker = { baseEjection: '1s', maxEjection: '2s' };
    // A stream gets a read timeout only from an entry that names it.
    const name = METHODS.map((method) => ({ service: 'ribbon.test.Echo', method: method.name }));
    return {
      loadBalancingConfig: [{ ribbon: { listOfServers, instanceBreaker, ...balancer } }],
      methodConfig: [{ name, ribbon: { readTimeout, maxAutoRetriesNextServer: 3, ...policy } }],
    };
  }
}
