/** One contender in a process of its own, so that none warms or burdens another. */
import { once } from 'node:events';
import { setTimeout } from 'node:timers/promises';
import { answerParent } from '../support/child';

export interface Setup {
  through: 'bare' | 'ribbon' | 'register' | 'nice-grpc' | 'bare nice-grpc';
  addresses: string[];
  balancer?: object;
  policy?: object;
  /** `sdk` records our spans; `instrumentation` records those of instrumentation-grpc. */
  tracing?: 'sdk' | 'instrumentation';
}

export interface Work {
  shape: 'unary' | 'download' | 'upload' | 'two-way';
  /** Calls, or the messages of one stream. */
  count: number;
  bytes: number;
  inFlight: number;
  methods: number;
}

let build: typeof import('./clients');
let client: any;

function startTracing(tracing: Setup['tracing']): void {
  const { NodeTracerProvider, BatchSpanProcessor } = require('@opentelemetry/sdk-trace-node');
  const exporter = {
    export: (_: unknown, done: any) => done({ code: 0 }),
    shutdown: async () => {},
  };
  new NodeTracerProvider({ spanProcessors: [new BatchSpanProcessor(exporter)] }).register();
  if (tracing === 'instrumentation') {
    const { GrpcInstrumentation } = require('@opentelemetry/instrumentation-grpc');
    new GrpcInstrumentation().enable();
  }
}

async function unary({ count, bytes, inFlight, methods }: Work): Promise<void> {
  const request = { id: 'bench', payload: Buffer.alloc(bytes) };
  let made = 0;
  const caller = async () => {
    while (made < count)
      await build.callUnary(
        client,
        methods > 1 ? `Method${made % methods}` : 'Read',
        request,
        made++,
      );
  };
  await Promise.all(Array.from({ length: inFlight }, caller));
}

async function stream({ shape, count, bytes }: Work): Promise<void> {
  const request = { payload: Buffer.alloc(bytes), replies: count };
  const call =
    shape === 'download'
      ? client.Watch(request)
      : shape === 'upload'
        ? client.Upload(() => {})
        : client.Sync();
  const ended = once(call, 'status');
  call.resume?.();
  if (shape !== 'download') {
    for (let sent = 0; sent < count; sent++) if (!call.write(request)) await once(call, 'drain');
    call.end();
  }
  const [{ code, details }] = await ended;
  if (code !== 0) throw new Error(details);
}

answerParent(async ({ setup, work }: { setup?: Setup; work: Work }) => {
  if (setup) {
    // The instrumentation must be in place before grpc-js is loaded.
    if (setup.tracing) startTracing(setup.tracing);
    build = require('./clients');
    client = build.clientFor(setup, work.methods);
    await unary({ ...work, count: setup.addresses.length, bytes: 1, inFlight: 1 });
    await setTimeout(200);
  }
  const [began, cpu] = [performance.now(), process.cpuUsage()];
  await (work.shape === 'unary' ? unary(work) : stream(work));
  const { user, system } = process.cpuUsage(cpu);
  return { cpu: (user + system) / work.count, rate: work.count / (performance.now() - began) };
});
