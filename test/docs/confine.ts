/**
 * Loaded with `--require` before an example from the docs. It ends the process as soon as the
 * example dials anything outside ALLOWED_ADDRESSES, resolves a name or starts another program.
 */
import childProcess from 'node:child_process';
import dgram from 'node:dgram';
import dns from 'node:dns';
import { syncBuiltinESMExports } from 'node:module';
import net from 'node:net';

const allowed = process.env.ALLOWED_ADDRESSES!.split(',');

/** `breach` says what is wrong with a call's arguments, if anything is. */
function guard(owner: any, method: string, breach: (...args: any[]) => string | false): void {
  const original = owner[method];
  owner[method] = function (...args: unknown[]) {
    const problem = breach(...args);
    if (!problem) return original.apply(this, args);
    // An exception could be caught and retried.
    console.error(`The example tried to ${problem}`);
    process.exit(1);
  };
}

guard(net.Socket.prototype, 'connect', (...args) => {
  // net.connect passes its arguments on as one array.
  const [first, second] = args.flat();
  const { host, port, path } =
    typeof first === 'object' ? first : ({ port: first, host: second } as any);
  const address = path ?? `${host}:${port}`;
  return !allowed.includes(address) && `dial ${address}`;
});

for (const owner of [dns, dns.promises, dns.Resolver.prototype, dns.promises.Resolver.prototype]) {
  for (const method of Object.getOwnPropertyNames(owner)) {
    if (!/^(lookup|resolve|reverse)/.test(method)) continue;
    guard(owner, method, (name) => !(method === 'lookup' && net.isIP(name)) && `resolve ${name}`);
  }
}

guard(dgram.Socket.prototype, 'send', () => 'send a datagram');
for (const method of ['spawnSync', 'execSync', 'execFileSync']) {
  guard(childProcess, method, () => 'start a program');
}
guard(childProcess.ChildProcess.prototype, 'spawn', () => 'start a program');

// An example's own server, such as a metrics endpoint, gets a free port on loopback.
const { listen } = net.Server.prototype;
net.Server.prototype.listen = function (this: net.Server, ...args: unknown[]) {
  const callback = args.find((arg) => typeof arg === 'function');
  return Reflect.apply(listen, this, [0, '127.0.0.1', callback]);
};

syncBuiltinESMExports();
