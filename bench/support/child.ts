import { fork } from 'node:child_process';
import { once } from 'node:events';

/** A Node process that answers one message at a time. */
export class Child {
  private readonly process;

  constructor(file: string, args: string[] = []) {
    this.process = fork(file, args, { execArgv: ['--expose-gc'] });
  }

  ask<Reply = any>(message: object): Promise<Reply> {
    return new Promise((resolve, reject) => {
      const died = (code: number) => reject(new Error(`A child process exited with ${code}`));
      this.process.once('exit', died).once('message', (reply: { value: Reply }) => {
        this.process.off('exit', died);
        resolve(reply.value);
      });
      this.process.send(message);
    });
  }

  signal(signal: NodeJS.Signals): void {
    this.process.kill(signal);
  }

  async kill(): Promise<void> {
    if (this.process.exitCode !== null || this.process.signalCode !== null) return;
    this.process.kill('SIGKILL');
    await once(this.process, 'exit');
  }
}

/** The other side of `Child.ask`. The process ends with its parent. */
export function answerParent(answer: (message: any) => unknown): void {
  process.on('disconnect', () => process.exit());
  process.on('message', (message) => {
    void Promise.resolve(answer(message)).then((value) => process.send!({ value }));
  });
}
