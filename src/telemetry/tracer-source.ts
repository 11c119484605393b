import { ProxyTracerProvider, trace } from '@opentelemetry/api';
import type { Tracer, TracerProvider } from '@opentelemetry/api';
import { SCOPE, VERSION } from './attributes';

/** Finds the tracer anew for each call, since an SDK may be registered after the channel is made. */
export class TracerSource {
  private provider: TracerProvider | undefined = undefined;
  private tracer: Tracer | undefined = undefined;

  constructor(private readonly given: TracerProvider | undefined) {}

  /** Undefined while there is no SDK. */
  current(): Tracer | undefined {
    const provider = this.given ?? trace.getTracerProvider();
    if (provider !== this.provider || !this.tracer) {
      this.provider = provider;
      this.tracer =
        // oxlint-disable-next-line typescript/no-deprecated -- API 1.x has no other sign of an SDK.
        provider instanceof ProxyTracerProvider
          ? provider.getDelegateTracer(SCOPE, VERSION)
          : provider.getTracer(SCOPE, VERSION);
    }
    return this.tracer;
  }
}
