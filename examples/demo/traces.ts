/** Records the grpc-ribbon client's spans, to print one retried call. */
import { SpanStatusCode } from '@opentelemetry/api';
import { OTLPTraceExporter } from '@opentelemetry/exporter-trace-otlp-http';
import { resourceFromAttributes } from '@opentelemetry/resources';
import {
  BatchSpanProcessor,
  InMemorySpanExporter,
  NodeTracerProvider,
  SimpleSpanProcessor,
} from '@opentelemetry/sdk-trace-node';
import type { ReadableSpan, SpanProcessor } from '@opentelemetry/sdk-trace-node';
import type { Instance } from './fleet';
import { paint } from './screen';

export const exportsTraces = Boolean(process.env.OTEL_EXPORTER_OTLP_ENDPOINT);

const memory = new InMemorySpanExporter();
const spanProcessors: SpanProcessor[] = [new SimpleSpanProcessor(memory)];
if (exportsTraces) {
  // The short timeout keeps a collector that is down from holding up the end.
  const exporter = new OTLPTraceExporter({ timeoutMillis: 2000 });
  spanProcessors.push(new BatchSpanProcessor(exporter));
}

export const tracerProvider = new NodeTracerProvider({
  resource: resourceFromAttributes({ 'service.name': 'grpc-ribbon-demo' }),
  spanProcessors,
});

export function retriedCall(fleet: readonly Instance[]): string[] {
  const spans = memory.getFinishedSpans();
  const retry = spans.findLast((span) => span.attributes['ribbon.attempt'] === 2);
  if (!retry) return ['No call needed a retry.'];
  const { traceId } = retry.spanContext();
  // Spans are recorded as they end: the attempts in order, and then their call.
  const attempts = spans.filter((span) => span.spanContext().traceId === traceId);
  const call = attempts.pop();
  return [
    `${paint('bold', 'One retried call')} ${paint('dim', `(trace ${traceId})`)}`,
    ...(call ? [line(call.name, call)] : []),
    ...attempts.map((span) => {
      const { attributes } = span;
      const instance = fleet.find(({ address }) => address === attributes['ribbon.instance']);
      const branch = span === attempts.at(-1) ? '└─' : '├─';
      const kind = String(attributes['ribbon.attempt.kind']).padEnd(11);
      const where = instance ? `${instance.name} ${instance.address}` : 'no instance';
      return line(
        `${branch} attempt ${String(attributes['ribbon.attempt'])}  ${kind}  ${where}`,
        span,
      );
    }),
  ];
}

function line(label: string, span: ReadableSpan): string {
  const [seconds, nanoseconds] = span.duration;
  const duration = `${(seconds * 1e3 + nanoseconds / 1e6).toFixed(1)} ms`;
  const colour = span.status.code === SpanStatusCode.ERROR ? 'red' : 'green';
  const status = paint(colour, String(span.attributes['rpc.status_code']).padEnd(18));
  return `  ${label.padEnd(48)}${status}${duration.padStart(10)}`;
}
