/** One of several processes under a shared limit. It offers more calls than the limit allows. */
import { setTimeout } from 'node:timers/promises';
import { credentials } from '@grpc/grpc-js';
import { answerParent } from '../../bench/support/child';
import { ribbon, ribbonChannel } from '../../src';
import { Echo, unary } from '../../test/support/echo';
import { LIBRARIES } from './valkey';

const CALLS_PER_SECOND = 300;
// Stack traces of refusals would be most of this process's work.
Error.stackTraceLimit = 0;
const [library, port, config] = process.argv.slice(2);

async function start() {
  const { redis } = await LIBRARIES[library](Number(port));
  const counts = { calls: 0, admitted: 0, trips: 0, warnings: 0 };
  const evaluate = redis.eval.bind(redis);
  redis.eval = (...values) => (counts.trips++, evaluate(...values));
  const onEvent = ({ type }) => void (counts.warnings += Number(type === 'warning'));
  const options = ribbon(config, { redis, onEvent });
  const client = new Echo('ribbon:///echo', credentials.createInsecure(), options);
  return { client, counts };
}

const started = start();

/** Offers calls until the time `until`, and counts those that succeed from `from` on. */
answerParent(async ({ from = 0, until = 0 }) => {
  const { client, counts } = await started;
  Object.assign(counts, { calls: 0, admitted: 0, trips: 0 });
  const startedAt = Date.now();
  const calls: Promise<unknown>[] = [];
  const succeeded = () => (counts.admitted += Number(Date.now() >= from && Date.now() < until));
  while (Date.now() < until) {
    const due = ((Date.now() - startedAt) * CALLS_PER_SECOND) / 1000;
    for (; counts.calls < due; counts.calls++) {
      calls.push(unary(client, 'Read').then(succeeded, refused));
    }
    await setTimeout(5);
  }
  await Promise.all(calls);
  return { ...counts, shared: ribbonChannel(client).snapshot().limits[0].shared };
});

function refused(error: Error): void {
  if (!error.message.includes('refused by limit')) throw error;
}
