/** Hosts some instances of the fault benchmark's fleet. */
import { promisify } from 'node:util';
import * as grpc from '@grpc/grpc-js';
import { systemClock } from '../../src/support/clock';
import { Echo } from '../../test/support/echo';
import { seededRandom } from '../../test/support/random';
import { answerParent } from '../support/child';
import { lognormal, QueueModel } from './model';
import type { Fault } from './model';
import type { Shape } from './scenarios';

const REPORT_MS = 200;
let instances: { model: QueueModel; server: grpc.Server; reporter: NodeJS.Timeout }[] = [];

/** Feeds out-of-band ORCA, which only weighted_round_robin subscribes to. */
function reportLoad(model: QueueModel, server: grpc.Server): NodeJS.Timeout {
  const recorder = new grpc.ServerMetricRecorder();
  recorder.addToServer(server);
  let last = { answers: 0, failures: 0, busy: 0, ticks: 0 };
  return setInterval(() => {
    last.busy += model.busy;
    if (++last.ticks < 10) return;
    recorder.setApplicationUtilizationMetric(Math.max(0.01, last.busy / 10 / model.workers));
    recorder.setQpsMetric(((model.answers - last.answers) * 1000) / REPORT_MS);
    recorder.setEpsMetric(((model.failures - last.failures) * 1000) / REPORT_MS);
    last = { answers: model.answers, failures: model.failures, busy: 0, ticks: 0 };
  }, REPORT_MS / 10);
}

async function start(workers: number, seed: number, shape: Shape): Promise<number> {
  const model = new QueueModel(workers, systemClock, seededRandom(seed));
  const server = new grpc.Server();
  server.addService(Echo.service, {
    Read(call: any, reply: any) {
      // Every contender's nth call takes as long; only a repeat of it draws again.
      const attempt = Number(call.metadata.get('grpc-previous-rpc-attempts')[0] ?? 0);
      const random = seededRandom(shape.seed * 1e7 + Number(call.request.id) * 8 + attempt);
      model.accept({
        serviceTime: lognormal(shape.serviceTime, shape.sigma, random),
        cancelled: () => call.cancelled,
        done: (ok) => reply(ok ? null : { code: grpc.status.UNAVAILABLE }, {}),
      });
    },
  });
  instances.push({ model, server, reporter: reportLoad(model, server) });
  const bind = promisify(server.bindAsync.bind(server));
  return bind('127.0.0.1:0', grpc.ServerCredentials.createInsecure());
}

answerParent((message: { workers?: number[]; seed: number; shape: Shape; faults?: Fault[] }) => {
  if (message.workers) {
    for (const { model, server, reporter } of instances) {
      model.setFault({});
      server.forceShutdown();
      clearInterval(reporter);
    }
    instances = [];
    const { seed, shape } = message;
    return Promise.all(
      message.workers.map((workers, index) => start(workers, seed + index, shape)),
    );
  }
  message.faults?.forEach((fault, index) => instances[index].model.setFault(fault));
  return instances.reduce((sum, { model }) => sum + model.arrivals, 0);
});
