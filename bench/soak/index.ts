/** `npm run soak -- [--calls N] [--seed N]`: real servers under faults. Exits 1 on any breach. */
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { seededRandom } from '../../test/support/random';
import { until } from '../../test/support/until';
import { Caller } from './caller';
import { churn } from './churn';
import { FAULTS, inflict, inflictAll } from './faults';
import { countRuns } from './ledger';
import { Load, Tally } from './load';
import { Member } from './member';
import { measure, measureSettled } from './resources';
import { Verdict } from './verdict';

const MOST_CLIENTS = 10_000;
const WARM_UP_CALLS = 2000;
const WARM_UP_CLIENTS = 1000;

function readFlags(): { calls: number; seed: number } {
  const { values } = parseArgs({
    options: {
      calls: { type: 'string', default: '1000000' },
      seed: { type: 'string', default: '1' },
    },
  });
  for (const [flag, value] of Object.entries(values)) {
    if (!/^[1-9]\d*$/.test(value)) throw new Error(`--${flag} needs a positive whole number`);
  }
  return { calls: Number(values.calls), seed: Number(values.seed) };
}

const { calls, seed } = readFlags();
const ledgerFolder = mkdtempSync(join(tmpdir(), 'soak-'));
const members = ['A', 'B', 'C', 'D', 'E'].map((name) => new Member(name, ledgerFolder));
const verdict = new Verdict();

/** It comes first, so that no other fault can explain a failure. It also warms the process up. */
async function restartInTurn(load: Load, callers: Caller[]): Promise<void> {
  // Here a timeout could only come from a busy machine.
  for (const caller of callers) caller.update('60s');
  await load.during(async () => {
    await until(() => load.made >= WARM_UP_CALLS, 60_000);
    for (const member of members) await inflict('restarted', member, callers);
  });
  const failed = [load.failedReads, load.failedWrites, load.cutStreams];
  verdict.note('Calls during a rolling restart', load.made);
  verdict.expectNone('Calls that the restart failed', Tally.sum(failed));
}

async function runFaults(load: Load, callers: Caller[]): Promise<void> {
  const random = seededRandom(seed);
  const [madeBefore, before] = [load.made, measure()];
  for (const caller of callers) caller.update('1s');
  let rounds = 0;
  await load.during(async () => {
    for (; load.made - madeBefore < calls; rounds++) await inflictAll(members, callers, random);
  });
  verdict.note('Calls under faults', load.made - madeBefore);
  verdict.note(`Times each: ${Object.keys(FAULTS).join(', ')}`, rounds);
  verdict.expectNone('Idempotent calls that failed', load.failedReads);
  verdict.note('Idempotent streams cut after their response began', load.cutStreams.count);
  verdict.note('Writes that failed', load.failedWrites.count);
  verdict.expectNone('Wrong replies', load.wrongReplies);
  verdict.expectFlat('over the faults', before, await measureSettled(before));
}

function auditWrites({ made, acknowledged }: Load): void {
  const [repeated, missing] = [new Tally(), new Tally()];
  let ran = 0;
  countRuns(ledgerFolder, made).forEach((runs, call) => {
    if (runs > 0) ran++;
    if (runs > 1) repeated.add(`call ${call} ran ${runs} times`);
    if (runs < acknowledged[call]) missing.add(`call ${call}`);
  });
  verdict.note('Writes that ran', ran);
  verdict.expectNone('Writes that ran twice', repeated);
  verdict.expectNone('Successful writes that no server recorded', missing);
}

async function churnClients(): Promise<void> {
  const clients = Math.min(MOST_CLIENTS, Math.ceil(calls / 10));
  const cold = measure();
  await churn(members, WARM_UP_CLIENTS);
  const before = await measureSettled({ ...cold, heapMiB: Infinity });
  await churn(members, clients);
  verdict.note('Clients made and closed', clients);
  verdict.expectFlat('over those clients', before, await measureSettled(before));
}

async function soak(): Promise<void> {
  await Promise.all(members.map((member) => member.start()));
  // The others are reached directly, so that a dead one refuses connections.
  await Promise.all(members.slice(0, 2).map((member) => member.hideBehindProxy()));
  const callers = [
    new Caller(members, {}, { hedge: {} }),
    new Caller(members, { rule: 'RoundRobinRule' }, {}),
  ];
  const load = new Load(callers, seededRandom(seed));
  await restartInTurn(load, callers);
  await runFaults(load, callers);
  auditWrites(load);
  await churnClients();
  for (const caller of callers) caller.close();
}

// Also on a crash or an interrupt: a frozen server would not notice that its parent has gone.
process.on('exit', () => {
  for (const member of members) member.process?.signal('SIGKILL');
  rmSync(ledgerFolder, { recursive: true });
});
for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => process.exit(1));

void soak()
  .finally(() => {
    verdict.note('Seed', String(seed));
    verdict.note('Seconds', Math.round(process.uptime()));
    verdict.print();
  })
  .then(() => process.exit(verdict.breached ? 1 : 0));
