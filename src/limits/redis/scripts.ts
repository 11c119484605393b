/**
 * The Lua that leases permits, atomically and on Redis's clock. Each script touches one key, which
 * is all that Redis Cluster asks. What the scripts store outlives this process: a change to it
 * needs a new FORMAT.
 */
import { burstOf } from '../settings';
import type { SettingsOf } from '../settings';

const FORMAT = 'v1';

export type SharedSettings = SettingsOf<'tokenBucket' | 'fixedWindow' | 'slidingWindow'>;

export interface LeaseRequest {
  readonly settings: SharedSettings;
  readonly name: string;
  /** Of the value of `per`, which itself never leaves the process. */
  readonly keyDigest: string | undefined;
  readonly permits: number;
  /** A bucket lends permits that have not come in yet, if the first is due within this time. */
  readonly horizon: number;
}

/** Times are milliseconds from the reply. */
export interface Grant {
  readonly permits: number;
  /** When the first may be used. A bucket's others follow at its rate. */
  readonly firstIn: number;
  readonly expiresIn: number;
  /** When the first permit that nobody has leased is due. */
  readonly nextIn: number;
}

/** How far past its horizon one lease may reach, so that processes take turns. */
export const TURN_MS = 250;

// Redis cuts a script's numbers to integers, so times travel as microseconds. They are rounded so
// that a permit that is due stays due, and a wait stays a wait.
const PRELUDE = `
local time = redis.call('TIME')
local now = time[1] * 1000 + time[2] / 1000
local key, wanted = KEYS[1], tonumber(ARGV[1])
local function reply(permits, firstIn, expiresIn, nextIn, keepFor)
  redis.call('PEXPIRE', key, string.format('%d', math.min(math.ceil(keepFor) + 1000, 1e12)))
  local function micros(ms) return math.floor(math.max(-1e12, math.min(ms, 1e12)) * 1000) end
  return {permits, micros(firstIn), micros(expiresIn), micros(nextIn) + (nextIn > 0 and 1 or 0)}
end`;

// A hash of `tokens`, below zero while permits are lent, and `at`, when they were counted.
const BUCKET = `${PRELUDE}
local horizon, rate, burst = tonumber(ARGV[2]), ARGV[3] / 1000, tonumber(ARGV[4])
local state = redis.call('HMGET', key, 'tokens', 'at')
local elapsed = math.max(0, now - (tonumber(state[2]) or now))
local tokens = math.min(burst, (tonumber(state[1]) or ARGV[5]) + elapsed * rate)
local firstIn, permits = (1 - tokens) / rate, 0
if firstIn <= horizon then
  local lent = horizon > 0 and (horizon + ${TURN_MS}) * rate or 0
  permits = math.min(wanted, math.floor(tokens + lent))
end
tokens = tokens - permits
redis.call('HSET', key, 'tokens', string.format('%.17g', tokens), 'at', string.format('%.3f', now))
local fullIn = (burst - tokens) / rate
local keepFor = fullIn + (tonumber(ARGV[5]) < burst and 3600000 or 0)
return reply(permits, firstIn, fullIn + 2000, (1 - tokens) / rate, keepFor)`;

// A hash from a bucket's number, counted from 1970, to the permits leased in it.
const WINDOW = `${PRELUDE}
local limit, buckets = tonumber(ARGV[2]), tonumber(ARGV[4])
local width = ARGV[3] / buckets
local current = math.floor(now / width)
local state, used, oldest = redis.call('HGETALL', key), 0, current
for i = 1, #state, 2 do
  local bucket = tonumber(state[i])
  if bucket <= current - buckets or bucket > current + buckets then
    redis.call('HDEL', key, state[i])
  elseif state[i + 1] ~= '0' then
    used, oldest = used + state[i + 1], math.min(oldest, bucket)
  end
end
local permits = math.max(0, math.min(wanted, limit - used))
redis.call('HINCRBY', key, string.format('%d', current), string.format('%d', permits))
local expiresIn = (current + buckets) * width - now
local nextIn = used + permits < limit and 0 or (oldest + buckets) * width - now
return reply(permits, 0, expiresIn, nextIn, expiresIn)`;

export function commandFor(
  target: string,
  { settings, name, keyDigest, permits, horizon }: LeaseRequest,
): [script: string, key: string, values: string[]] {
  const [script, shape, values] = scriptFor(settings, horizon);
  // Escaped, so that no name can pose as another part of the key or as a cluster hash tag.
  const parts = [target, name].map((part) => encodeURIComponent(Buffer.from(part).toString()));
  const fullKey = ['grpc-ribbon', FORMAT, ...parts, shape];
  if (keyDigest) fullKey.push(keyDigest);
  return [script, fullKey.join(':'), [permits, ...values].map(String)];
}

function scriptFor(settings: SharedSettings, horizon: number): [string, string, number[]] {
  if (settings.type === 'tokenBucket') {
    const burst = burstOf(settings);
    return [BUCKET, 'bucket', [horizon, settings.rate, burst, settings.initialTokens ?? burst]];
  }
  const buckets = settings.type === 'slidingWindow' ? settings.buckets : 1;
  const { limit, window } = settings;
  return [WINDOW, `window-${window}-${buckets}`, [limit, window, buckets]];
}

export function readGrant(reply: unknown): Grant {
  const [permits = NaN, first = NaN, expires = NaN, next = NaN] = Array.isArray(reply)
    ? reply.map(Number)
    : [];
  if (Number.isNaN(permits + first + expires + next)) throw new Error('unexpected reply');
  return { permits, firstIn: first / 1000, expiresIn: expires / 1000, nextIn: next / 1000 };
}
