import { status } from '@grpc/grpc-js';
import type { Clock } from '../support/clock';
import type { Call } from './call';
import type { Interceptor } from './interceptor';

/** Ends a call at its deadline or with its parent, whichever later stage it is in. */
export function deadlineInterceptor(clock: Clock): Interceptor {
  return (next) => (call) => {
    const { deadline, timeLimit, parent, cancelledWithParent } = call.options;
    if (parent && cancelledWithParent) {
      const cancel = (): void => call.fail(status.CANCELLED, 'Cancelled by parent call');
      parent.on('cancelled', cancel);
      call.onEnd(() => parent.off('cancelled', cancel));
    }
    if (deadline !== Infinity) {
      const left = deadline - clock.now();
      if (left <= 0)
        return call.fail(status.DEADLINE_EXCEEDED, 'Deadline exceeded before any attempt');
      const timer = clock.after(left, () => expire(call, timeLimit));
      call.onEnd(() => timer.cancel());
    }
    next(call);
  };
}

function expire(call: Call, timeLimit: number): void {
  const where = call.sender?.describe?.() ?? 'before any attempt';
  call.fail(status.DEADLINE_EXCEEDED, `Deadline of ${Math.round(timeLimit)} ms exceeded ${where}`);
}
