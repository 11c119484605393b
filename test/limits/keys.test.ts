import assert from 'node:assert/strict';
import { perUser, rig } from './support/rig';

describe('a limit per key', () => {
  const twoEach = { type: 'fixedWindow', limit: 2, per: perUser, maxKeys: 20 };

  function flood(made: ReturnType<typeof rig>, callsEach: number): void {
    for (let key = 0; key < 1000; key++) {
      for (const call of made.burst(callsEach, { user: `new-${key}` })) call.end();
    }
  }

  for (const [limit, figure] of [
    [{ type: 'tokenBucket', rate: 2 }, 5],
    [{ type: 'fixedWindow', limit: 2 }, 5],
    [{ type: 'slidingWindow', limit: 2 }, 5],
    [{ type: 'concurrency', limit: 2 }, 5],
  ] as const) {
    it(`counts each value apart in a ${limit.type}, with overrides`, () => {
      const { passing } = rig([{ ...limit, per: perUser, overrides: { big: figure, banned: 0 } }]);
      const users = ['x', 'y', 'big', 'banned', 'toString', undefined];
      assert.deepEqual(
        users.map((user) => passing(9, { user })),
        [2, 2, figure, 0, 2, 9],
      );
    });
  }

  it('drains a leakyBucket for each value at its own rate', () => {
    const overrides = { big: 100, banned: 0 };
    const { burst, clock } = rig([
      { type: 'leakyBucket', rate: 10, capacity: 1, per: perUser, overrides },
    ]);
    const calls = ['x', 'big', 'banned'].map((user) => burst(3, { user }));
    clock.advance(1000);
    assert.deepEqual(
      calls.map((each) => each.flatMap((call) => call.leftAt ?? [])),
      [[0, 100], [0, 10], []],
    );
  });

  it('remembers at most maxKeys values', () => {
    const made = rig([twoEach]);
    flood(made, 1);
    assert.equal(made.limit().keys, 20);
  });

  it("keeps a busy key's count through a flood of new keys", () => {
    const made = rig([twoEach]);
    made.burst(2, { user: 'hot' });
    flood(made, 1);
    assert.equal(made.passing(1, { user: 'hot' }), 0);
  });

  it("keeps a refused key's count through a flood of keys that repeat", () => {
    const made = rig([twoEach]);
    made.burst(3, { user: 'hot' });
    flood(made, 2);
    assert.equal(made.passing(1, { user: 'hot' }), 0);
  });

  it('still limits a new key when the table is full of old hot ones', () => {
    const made = rig([twoEach]);
    flood(made, 3);
    const passed = ['p', 'q', 'p', 'q', 'p', 'q'].map((user) => made.passing(1, { user }));
    assert.deepEqual(passed, [1, 1, 1, 1, 0, 0]);
  });

  it('never forgets a key with a call in flight, and shrinks again afterwards', () => {
    const made = rig([{ type: 'concurrency', limit: 1, per: perUser, maxKeys: 5 }]);
    const users = Array.from({ length: 50 }, (_, index) => `held-${index}`);
    const held = users.map((user) => made.call({ user }));
    flood(made, 1);
    assert.ok(users.every((user) => made.passing(1, { user }) === 0));
    for (const call of held) call.end();
    flood(made, 1);
    assert.equal(made.limit().keys, 5);
  });

  it('tells long values apart, and finds their overrides', () => {
    const [one, two] = ['1', '2'].map((end) => 'x'.repeat(5000) + end);
    const { passing } = rig([{ ...twoEach, overrides: { [two]: 3 } }]);
    assert.deepEqual([passing(9, { user: one }), passing(9, { user: two })], [2, 3]);
  });
});
