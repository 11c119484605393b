/** Each fault lasts until the clients have felt it, so a slow machine does not make it milder. */
import type { InstanceSnapshot } from '../../src/support/snapshot';
import type { Random } from '../../src/support/clock';
import { until } from '../../test/support/until';
import type { Caller } from './caller';
import type { Member } from './member';

const PATIENCE_MS = 60_000;

type Fault = (member: Member, callers: readonly Caller[]) => Promise<void>;

/** Waits until some client's `count` for the member has grown. */
function felt(member: Member, callers: readonly Caller[], count: 'readTimeouts' | 'failures') {
  const total = () => viewsOf(member, callers).reduce((sum, view) => sum + view[count], 0);
  const before = total();
  return until(() => total() > before, PATIENCE_MS);
}

function seenDown(member: Member, callers: readonly Caller[]) {
  return until(() => viewsOf(member, callers).every(({ state }) => state === 'down'), PATIENCE_MS);
}

function viewsOf({ address }: Member, callers: readonly Caller[]): InstanceSnapshot[] {
  return callers.flatMap(({ instances }) => instances.filter((view) => view.address === address));
}

/** Waits until the member has answered every client again. */
async function serving({ name }: Member, callers: readonly Caller[]) {
  const answers = (caller: Caller) => caller.answers.get(name) ?? 0;
  const before = callers.map(answers);
  await until(() => callers.every((caller, index) => answers(caller) > before[index]), PATIENCE_MS);
}

export const FAULTS = {
  async killed(member, callers) {
    await member.process.kill();
    await seenDown(member, callers);
    await member.start();
  },
  async frozen(member, callers) {
    member.process.signal('SIGSTOP');
    await felt(member, callers, 'readTimeouts');
    member.process.signal('SIGCONT');
  },
  async restarted(member, callers) {
    await member.drain();
    await seenDown(member, callers);
    await member.start();
  },
  async delisted(member, callers) {
    for (const listed of [false, true]) {
      member.listed = listed;
      for (const caller of callers) caller.update();
      await until(() => viewsOf(member, callers).length === (listed ? callers.length : 0));
    }
  },
  async reset(member, callers) {
    const failed = felt(member, callers, 'failures');
    // A reset may find no call in flight.
    const resets = setInterval(() => member.proxy!.reset(), 100);
    await failed.finally(() => clearInterval(resets));
  },
  async dropped(member, callers) {
    member.proxy!.silence();
    await felt(member, callers, 'readTimeouts');
  },
} satisfies Record<string, Fault>;

export type FaultName = keyof typeof FAULTS;

export async function inflict(name: FaultName, member: Member, callers: readonly Caller[]) {
  try {
    await FAULTS[name](member, callers);
    await serving(member, callers);
  } catch (cause) {
    const views = JSON.stringify(viewsOf(member, callers));
    throw new Error(`Server ${member.name} was ${name} and did not recover: ${views}`, { cause });
  }
}

/** Every kind of fault once, in a random order, two servers at a time. */
export async function inflictAll(members: Member[], callers: readonly Caller[], random: Random) {
  const take = <Item>(items: Item[]) => items.splice(Math.floor(random() * items.length), 1)[0];
  const names = Object.keys(FAULTS) as FaultName[];
  const busy = new Set<Member>();
  const lane = async () => {
    while (names.length > 0) {
      const name = take(names);
      const needsProxy = name === 'reset' || name === 'dropped';
      const member = take(members.filter((one) => !busy.has(one) && (one.proxy || !needsProxy)));
      busy.add(member);
      await inflict(name, member, callers);
      busy.delete(member);
    }
  };
  await Promise.all([lane(), lane()]);
}
