import { fork } from 'node:child_process';
import { join } from 'node:path';

export type Order = { type: 'slow'; factor: number } | { type: 'die' };

export interface Instance {
  name: string;
  address: string;
  pid: number | undefined;
  order(order: Order): void;
  stop(): Promise<void>;
}

export function startInstance(name: string): Promise<Instance> {
  const child = fork(join(__dirname, 'server.js'), [name]);
  const exited = new Promise<void>((resolve) => child.once('exit', () => resolve()));
  return new Promise((resolve, reject) => {
    child.once('exit', () => reject(new Error(`Server ${name} did not start`)));
    child.once('message', (port: number) =>
      resolve({
        name,
        address: `127.0.0.1:${port}`,
        pid: child.pid,
        order: (order) => child.send(order),
        stop() {
          child.kill();
          return exited;
        },
      }),
    );
  });
}
