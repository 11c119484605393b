import assert from 'node:assert/strict';
import { EventEmitter, on } from 'node:events';
import { INTERVAL, startFeed } from './feed';

const A = '10.0.0.1:1';
const B = '10.0.0.2:1';

/** A polled source whose answer a test can swap. An Error is thrown. */
function poll(answer: unknown) {
  const source = { answer, signals: [] as AbortSignal[] };
  const discover = (_: string, { signal }: any) => {
    source.signals.push(signal);
    if (source.answer instanceof Error) throw source.answer;
    return source.answer;
  };
  return { source, ...startFeed({ discover }) };
}

function watch() {
  const emitter = new EventEmitter();
  async function* discover(_: string, { signal }: any) {
    for await (const [list] of on(emitter, 'list', { signal })) yield list;
  }
  const fed = startFeed({ discover });
  const send = async (value: unknown, event = 'list') => {
    await fed.advance(0);
    emitter.emit(event, value);
    await fed.advance(0);
  };
  return { emitter, send, ...fed };
}

describe('the server feed', () => {
  it('gives a fixed list once, later, and then needs no timer', async () => {
    const listOfServers = [{ address: A, weight: 2, zone: 'b' }, 'unix:/a.sock'];
    const { lists, clock, advance } = startFeed({ listOfServers });
    assert.deepEqual(lists, []);
    await advance(0);
    assert.deepEqual(lists, [
      [
        { address: A, sockets: [{ host: '10.0.0.1', port: 1 }], weight: 2, zone: 'b' },
        { address: 'unix:/a.sock', sockets: [{ path: '/a.sock' }], weight: 1 },
      ],
    ]);
    assert.equal(clock.timers, 0);
  });

  it('polls on the interval, and reports only differences', async () => {
    const { source, lists, advance } = poll([A, B]);
    await advance(INTERVAL - 1);
    assert.equal(source.signals.length, 1);
    const weighted = { address: B, weight: 2 };
    for (const answer of [[B, A, A], [A, weighted], [A, { ...weighted, zone: 'z' }], []]) {
      source.answer = answer;
      await advance(INTERVAL);
    }
    assert.deepEqual(
      lists.map((list) => list.map(({ weight, zone = '' }) => weight + zone).join()),
      ['1,1', '1,2', '1,2z', ''],
    );
  });

  it('leaves out bad entries, with one warning', async () => {
    const answer = [A, 'b', null, { address: B, weight: -1 }, { Address: B, wieght: 2 }];
    const { addresses, warnings, advance } = poll(answer);
    await advance(INTERVAL);
    assert.deepEqual(addresses(), [A, B]);
    assert.equal(warnings.length, 1);
    assert.match(warnings[0], /"b" is not an address.*weight of "10.0.0.2:1".*and 1 more/);
  });

  for (const [answer, reason] of [
    [undefined, /expected a list/],
    [['b'], /no entry can be used: "b"/],
    [['b', 'b'], /used: [^;]*; write host:port$/],
    [[{ address: A, alternateAddress: 7 }], /alternateAddress of "10.0.0.1:1" is not text/],
    [Array(50_001).fill(A), /more than 50000/],
    [new Error('no\nluck'), /^options.discover for stock: no luck$/],
  ] as const) {
    it(`fails with ${reason.source}`, async () => {
      const { firstFailure, lists } = poll(answer);
      assert.match(await firstFailure(), reason);
      assert.deepEqual(lists, []);
    });
  }

  it('backs off, and warns once per outage', async () => {
    const { source, clock, warnings, failures, addresses, advance } = poll(new Error('down'));
    await advance(0);
    const waits: number[] = [];
    while (waits.length < 20) {
      waits.push(Math.round(clock.next));
      await advance(clock.next + 1e-6);
    }
    assert.deepEqual(waits.slice(0, 9), [200, 240, 288, 346, 415, 498, 597, 717, 860]);
    assert.deepEqual(waits.slice(-3), [4437, 5000, 5000]);
    assert.deepEqual([failures.length, warnings.length], [21, 1]);

    source.answer = [A];
    await advance(5001);
    source.answer = new Error('down');
    await advance(INTERVAL);
    assert.deepEqual([addresses(), warnings.length, Math.round(clock.next)], [[A], 2, 200]);
  });

  it('gives up on a slow answer, and ignores it when it comes', async () => {
    let answerLate!: (list: string[]) => void;
    const { source, failures, addresses, advance } = poll(new Promise((r) => (answerLate = r)));
    await advance(10_000);
    assert.match(failures[0], /no answer within 10 s/);
    assert.ok(source.signals[0].aborted);
    source.answer = [B];
    await advance(200);
    answerLate([A]);
    await advance(0);
    assert.deepEqual(addresses(), [B]);
  });

  it('asks early after failed connections, but ever less often', async () => {
    const { source, feed, clock, advance } = poll([A]);
    await advance(0);
    const askedAt: number[] = [];
    while (clock.now() < 61_000) {
      feed.refresh();
      await advance(500);
      if (source.signals.length > askedAt.length + 1) askedAt.push(clock.now() / 1000);
    }
    assert.deepEqual(askedAt, [1, 3, 7, 15, 31, 61]);
  });

  it('is silent and holds nothing after close', async () => {
    const { source, feed, clock, lists, advance } = poll([A]);
    feed.close();
    feed.refresh();
    await advance(0);
    assert.deepEqual([source.signals, lists, clock.timers], [[], [], 0]);
  });

  it('can be closed by a listener to its signal', async () => {
    const { source, feed, clock, advance } = poll(new Promise(() => {}));
    await advance(0);
    source.signals[0].addEventListener('abort', () => feed.close());
    await advance(10_000);
    assert.equal(clock.timers, 0);
  });

  it('reports a change of priority', async () => {
    const { source, lists, advance } = poll([A]);
    await advance(0);
    source.answer = [{ address: A, priority: 2 }];
    await advance(INTERVAL);
    assert.deepEqual(
      lists.map(([server]) => server.priority),
      [undefined, 2],
    );
  });

  describe('with a watch', () => {
    it('follows it, through a failure that does not end it', async () => {
      const { send, lists, warnings, emitter, feed, clock, advance } = watch();
      for (const value of [[A], new Error('lost'), 7, [B], new Error('lost')]) await send(value);
      assert.deepEqual([lists.length, warnings.length], [2, 2]);
      feed.close();
      await advance(0);
      assert.deepEqual([emitter.listenerCount('list'), clock.timers], [0, 0]);
    });

    it('counts one that keeps breaking after its first list as one outage', async () => {
      const { send, warnings, clock, advance } = watch();
      for (const wait of [200, 240, 288]) {
        await send([A]);
        await send(new Error('broke'), 'error');
        assert.equal(Math.round(clock.next), wait);
        await advance(wait + 1);
      }
      assert.equal(warnings.length, 1);
      await send([A]);
      await advance(1000);
      await send(new Error('broke'), 'error');
      assert.equal(warnings.length, 2);
    });

    it('backs off from one that reports a failure and ends', async () => {
      let starts = 0;
      async function* discover() {
        starts++;
        yield new Error('lost');
      }
      const { warnings, advance } = startFeed({ discover });
      for (const wait of [201, 241]) await advance(wait);
      assert.deepEqual([starts, warnings.length], [3, 1]);
    });

    it('ends one that ignores the signal', async () => {
      const emitter = new EventEmitter();
      const { feed, advance } = startFeed({ discover: () => on(emitter, 'list') });
      await advance(0);
      assert.equal(emitter.listenerCount('list'), 1);
      feed.close();
      assert.equal(emitter.listenerCount('list'), 0);
    });
  });
});
