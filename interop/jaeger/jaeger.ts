import { until } from '../../test/support/until';
import { freePorts, startProgram } from '../support/programs';

// Jaeger listens on every interface for any port that is not named.
const PORT_FLAGS = [
  'collector.http-server.host-port',
  'query.http-server.host-port',
  'admin.http.host-port',
  'collector.grpc-server.host-port',
  'query.grpc-server.host-port',
  'http-server.host-port',
  'processor.jaeger-binary.server-host-port',
  'processor.jaeger-compact.server-host-port',
  'processor.zipkin-compact.server-host-port',
];

export interface JaegerSpan {
  id: string;
  parent: string | undefined;
  service: string;
  name: string;
  tags: Record<string, unknown>;
}

export interface Jaeger {
  collector: string;
  ui: string;
  /** Waits until the trace has `count` spans. */
  spans(traceId: string, count: number): Promise<JaegerSpan[]>;
  stop(): Promise<void>;
}

export async function startJaeger(): Promise<Jaeger> {
  const hosts = (await freePorts(PORT_FLAGS.length)).map((port) => `127.0.0.1:${port}`);
  const flags = PORT_FLAGS.map((flag, index) => `--${flag}=${hosts[index]}`);
  const program = startProgram('jaeger-all-in-one', flags, { JAEGER_DISABLED: 'true' });
  const [collector, ui, admin] = hosts.map((host) => `http://${host}`) as [string, string, string];
  const isUp = (): Promise<boolean> =>
    fetch(admin).then(
      (reply) => reply.ok,
      () => false,
    );
  await until(isUp, 60_000).catch(() => {
    throw new Error(`Jaeger did not start:\n${program.output()}`);
  });
  return {
    collector: `${collector}/api/traces`,
    ui,
    async spans(traceId, count) {
      let spans: JaegerSpan[] = [];
      await until(async () => (spans = await readTrace(ui, traceId)).length >= count);
      return spans;
    },
    stop: () => program.stop(),
  };
}

async function readTrace(ui: string, traceId: string): Promise<JaegerSpan[]> {
  const reply: any = await (await fetch(`${ui}/api/traces/${traceId}`)).json();
  const { spans = [], processes = {} } = reply.data?.[0] ?? {};
  return spans.map((span: any) => ({
    id: span.spanID,
    parent: span.references.find((reference: any) => reference.refType === 'CHILD_OF')?.spanID,
    service: processes[span.processID].serviceName,
    name: span.operationName,
    tags: Object.fromEntries(span.tags.map((tag: any) => [tag.key, tag.value])),
  }));
}
