/** The real OpenTelemetry SDK, with what it records kept in memory. */
import { context, metrics, propagation, trace } from '@opentelemetry/api';
import type { Attributes } from '@opentelemetry/api';
import { MeterProvider, MetricReader } from '@opentelemetry/sdk-metrics';
import type { MetricData } from '@opentelemetry/sdk-metrics';
import { NodeTracerProvider } from '@opentelemetry/sdk-trace-node';
import type { ReadableSpan, Sampler } from '@opentelemetry/sdk-trace-node';
import { afterTest } from '../support/cleanup';

export function unregisterSdk(): void {
  for (const api of [context, metrics, propagation, trace]) api.disable();
}

/** `spans` are in the order of their start, ended or not. */
export function createTracing(sampler?: Sampler) {
  const spans: ReadableSpan[] = [];
  const done = () => Promise.resolve();
  const onStart = (span: ReadableSpan) => void spans.push(span);
  const provider = new NodeTracerProvider({
    sampler,
    spanProcessors: [{ onStart, onEnd() {}, forceFlush: done, shutdown: done }],
  });
  return {
    provider,
    spans,
    tracer: provider.getTracer('test'),
    calls: () => spans.filter((span) => /^ribbon\.test\.Echo\/\w+$/.test(span.name)),
    attempts: () => spans.filter((span) => 'ribbon.attempt' in span.attributes),
  };
}

/** The same, as the global SDK until the test ends. */
export function registerTracing(sampler?: Sampler) {
  const tracing = createTracing(sampler);
  tracing.provider.register();
  afterTest(unregisterSdk);
  return tracing;
}

export const idOf = (span: Pick<ReadableSpan, 'spanContext'>) => span.spanContext().spanId;
export const parentOf = (span: ReadableSpan) => span.parentSpanContext?.spanId;

class Reader extends MetricReader {
  protected async onForceFlush() {}
  protected async onShutdown() {}
}

export function createMetrics() {
  const reader = new Reader();
  const meterProvider = new MeterProvider({ readers: [reader] });
  async function all(): Promise<MetricData[]> {
    const { resourceMetrics, errors } = await reader.collect();
    if (errors.length > 0) throw errors[0];
    return resourceMetrics.scopeMetrics.flatMap((scope) => scope.metrics);
  }
  async function points(name: string): Promise<{ attributes: Attributes; value: any }[]> {
    return (await all()).find((metric) => metric.descriptor.name === name)?.dataPoints ?? [];
  }
  /** A metric's series that are not 0, by the values of some attributes. */
  async function by(name: string, ...keys: string[]) {
    const entries = (await points(name))
      .filter(({ value }) => value !== 0)
      .map(({ attributes, value }) => [keys.map((key) => attributes[key]).join(' '), value]);
    return Object.fromEntries(entries);
  }
  return { meterProvider, all, points, by };
}
