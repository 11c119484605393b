import assert from 'node:assert/strict';
import { status } from '@grpc/grpc-js';
import { startProxy } from '../support/driving';
import { startServers } from '../support/servers';
import type { Caller } from './model/caller';
import { Episode } from './model/episode';

// For a longer search: MODEL_SEEDS=2000
const SEEDS = Number(process.env.MODEL_SEEDS ?? 25);

const SHAPES = {
  'a unary call': ['Read', 'Write'],
  'a response stream': ['Watch', 'Drain'],
  'a request stream': ['Upload', 'Append'],
  'a two-way stream': ['Sync', 'Chat'],
} as const;

describe('in any order of events', () => {
  for (const [shape, methods] of Object.entries(SHAPES)) {
    it(`${shape} ends once, keeps its order and its policy, and leaves nothing`, async () => {
      const { servers, behave } = await startServers(3);
      const proxies = await Promise.all(servers.map(({ port }) => startProxy(port)));
      const callers: Caller[] = [];
      for (let seed = 1; seed <= SEEDS; seed++) {
        const episode = new Episode(seed, methods, proxies);
        behave((arrival) => episode.arrived(arrival));
        await episode.run().catch((cause) => {
          throw new Error(`Seed ${seed}: ${episode.log.join(', ')}`, { cause });
        });
        callers.push(...episode.callers);
      }

      // The invariants would also hold for calls that never got anywhere.
      const codes = new Set(callers.map(({ statuses }) => status[statuses[0].code]));
      for (const code of ['OK', 'CANCELLED', 'DEADLINE_EXCEEDED', 'UNAVAILABLE', 'NOT_FOUND']) {
        assert.ok(codes.has(code), `no call ended ${code}`);
      }
      assert.ok(callers.filter(({ attempts }) => attempts.length > 1).length >= 10);
    }).timeout(SEEDS * 2000);
  }
});
