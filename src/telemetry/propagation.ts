/** Carries a trace context out to the server, and back into the caller's callbacks. */
import type { InterceptingListener, Metadata, StatusObject } from '@grpc/grpc-js';
import { context, diag, propagation } from '@opentelemetry/api';
import type { Context, TextMapSetter } from '@opentelemetry/api';
import type { GrpcCall } from '../support/grpc-internals';

const metadataSetter: TextMapSetter<Metadata> = {
  set(metadata, key, value) {
    try {
      metadata.set(key, value);
    } catch {
      // Some propagators make headers of baggage, which is any text. That must not fail a call.
      diag.warn('grpc-ribbon dropped a propagated header that is not valid gRPC metadata');
    }
  },
};

export function inject(source: Context, metadata: Metadata): void {
  propagation.inject(source, metadata, metadataSetter);
}

/**
 * Makes `caller` active in a call's callbacks and events. Left alone, they run in the context of
 * whichever call opened the connection or armed a timer.
 */
export function restoreContext(
  caller: Context,
  call: Pick<GrpcCall, 'sendMessageWithContext'> & { listener: InterceptingListener },
  requestStream: boolean,
): void {
  call.listener = new ListenerInContext(caller, call.listener);
  if (!requestStream) return;
  const send = call.sendMessageWithContext.bind(call);
  call.sendMessageWithContext = ({ flags, callback }, bytes) =>
    send({ flags, callback: callback && (() => context.with(caller, callback)) }, bytes);
}

class ListenerInContext implements InterceptingListener {
  constructor(
    private readonly caller: Context,
    private readonly inner: InterceptingListener,
  ) {}

  onReceiveMetadata(metadata: Metadata): void {
    this.deliver('onReceiveMetadata', metadata);
  }

  onReceiveMessage(message: unknown): void {
    this.deliver('onReceiveMessage', message);
  }

  onReceiveStatus(result: StatusObject): void {
    this.deliver('onReceiveStatus', result);
  }

  private deliver<Value>(event: keyof InterceptingListener, value: Value): void {
    const handler = this.inner[event] as (value: Value) => void;
    // Entering a context is costly, and is often not needed.
    if (context.active() === this.caller) handler.call(this.inner, value);
    else context.with(this.caller, handler, this.inner, value);
  }
}
