/** The first stage of every call: its spans, its metrics and its caller's context. */
import { context, ROOT_CONTEXT, trace } from '@opentelemetry/api';
import type { Context, MeterProvider, Tracer, TracerProvider } from '@opentelemetry/api';
import type { Environment } from '../support/environment';
import type { RibbonEvent } from '../support/events';
import type { Method } from '../support/method';
import type { Snapshot } from '../support/snapshot';
import { CallMetrics, MethodSeries } from '../telemetry/call-metrics';
import { MetricsSource } from '../telemetry/metrics-source';
import { inject, restoreContext } from '../telemetry/propagation';
import { CallTrace, MethodSpans } from '../telemetry/spans';
import type { TargetMetrics } from '../telemetry/target-metrics';
import { TracerSource } from '../telemetry/tracer-source';
import type { Call } from './call';
import type { Interceptor } from './interceptor';

export interface TelemetryOptions {
  /** Default: the global one, whenever it is registered. */
  tracerProvider?: TracerProvider;
  /** Default: the global one, whenever it is registered. */
  meterProvider?: MeterProvider;
  /**
   * False leaves out the span per call, so that attempts hang from the caller's span. Use it beside
   * `@opentelemetry/instrumentation-grpc`, which makes a span per call too. Default: true.
   */
  callSpan?: boolean;
}

export class Telemetry {
  private readonly tracer: TracerSource;
  private readonly metrics: MetricsSource;
  private readonly callSpan: boolean;

  constructor(
    private readonly target: string,
    options: TelemetryOptions,
    private readonly environment: Environment,
    snapshot: () => Snapshot,
  ) {
    const warn = (message: string): void => environment.emit({ type: 'warning', message });
    this.tracer = new TracerSource(options.tracerProvider);
    this.metrics = new MetricsSource(options.meterProvider, target, { snapshot, warn });
    this.callSpan = options.callSpan ?? true;
  }

  interceptor(method: Method): Interceptor {
    const spans = new MethodSpans(this.target, method);
    const series = new MethodSeries(this.target, method);
    return (next) => (call) => {
      // Read once, here: later stages run from timers and queues, in other callers' contexts.
      const caller = context.active();
      const tracer = this.tracer.current();
      if (tracer || caller !== ROOT_CONTEXT) {
        restoreContext(caller, call, method.requestStream);
        if (tracer) this.trace(call, caller, tracer, spans);
        else inject(caller, call.metadata);
      }
      const metrics = this.metrics.current();
      if (metrics) this.measure(call, metrics, series);
      next(call);
    };
  }

  connectTimedOut(address: string): void {
    const metrics = this.metrics.current();
    metrics?.instruments.connectTimeouts.add(1, metrics.instance(address));
  }

  event(event: RibbonEvent): void {
    const metrics = this.metrics.current();
    if (event.type === 'ejected') {
      metrics?.instruments.ejections.add(1, metrics.instance(event.address));
    }
  }

  close(): void {
    this.metrics.close();
  }

  private trace(call: Call, caller: Context, tracer: Tracer, spans: MethodSpans): void {
    if (!this.callSpan) {
      call.observer = new CallTrace(tracer, spans, caller, undefined);
      return;
    }
    const span = tracer.startSpan(spans.callName, spans.options, caller);
    const parent = trace.setSpan(caller, span);
    if (span.isRecording()) {
      const observer = (call.observer = new CallTrace(tracer, spans, parent, span));
      call.onEnd((result) => observer.end(result));
    } else {
      // The server still needs to hear that the trace is not sampled.
      inject(parent, call.metadata);
    }
  }

  private measure(call: Call, metrics: TargetMetrics, series: MethodSeries): void {
    const observer = new CallMetrics(metrics, series, this.environment.clock, call.observer);
    call.observer = observer;
    call.onEnd((result) => observer.end(result));
  }
}
