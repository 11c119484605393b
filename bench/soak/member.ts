import { join } from 'node:path';
import { Proxy } from '../../test/support/proxy';
import { Child } from '../support/child';

/** One server of the fleet: a process that comes back on the same port, perhaps behind a proxy. */
export class Member {
  listed = true;
  proxy: Proxy | undefined;
  process!: Child;
  private port = 0;

  constructor(
    readonly name: string,
    private readonly ledgerFolder: string,
  ) {}

  /** Where clients reach it. */
  get address(): string {
    return this.proxy?.address ?? `127.0.0.1:${this.port}`;
  }

  async start(): Promise<void> {
    this.process = new Child(join(__dirname, 'server-process.js'), [this.name, this.ledgerFolder]);
    this.port = await this.process.ask({ listenOn: `127.0.0.1:${this.port}` });
  }

  async hideBehindProxy(): Promise<void> {
    this.proxy = await new Proxy(this.port).start();
  }

  /** Sends GOAWAY, and ends the process once its calls have finished. */
  async drain(): Promise<void> {
    await this.process.ask({});
    await this.process.kill();
  }
}
