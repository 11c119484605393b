import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { connect } from 'node:net';
import { join } from 'node:path';
import { freePorts, scratchFolder, startProgram } from '../../interop/support/programs';
import { until } from '../../test/support/until';

export interface RunningProxy {
  address: string;
  stop(): Promise<void>;
}

async function run(
  name: string,
  args: (file: string) => string[],
  config: (address: string, folder: string) => string,
): Promise<RunningProxy> {
  const [port] = await freePorts(1);
  const address = `127.0.0.1:${port}`;
  const folder = scratchFolder();
  const file = join(folder, 'proxy.conf');
  writeFileSync(file, config(address, folder));
  const program = startProgram(name, args(file));
  await until(() => {
    if (program.process.exitCode !== null) throw new Error(program.output());
    const socket = connect(port, '127.0.0.1');
    return once(socket, 'connect').then(
      () => socket.destroy(),
      () => false,
    );
  });
  return { address, stop: () => program.stop() };
}

/** Least connections, kept-alive upstreams, passive health checks, and one retry of any call. */
export function startNginx(upstreams: string[], deadline: number): Promise<RunningProxy> {
  const temporary = ['client_body', 'proxy', 'fastcgi', 'uwsgi', 'scgi'];
  return run(
    'nginx',
    (file) => ['-e', 'stderr', '-c', file],
    (address, folder) => `
    daemon off; master_process off; pid ${folder}/pid; error_log stderr crit;
    events { worker_connections 8192; }
    http {
      access_log off; keepalive_requests 10000000; http2_max_concurrent_streams 4096;
      ${temporary.map((kind) => `${kind}_temp_path ${folder};`).join(' ')}
      upstream fleet {
        least_conn; keepalive 256; keepalive_requests 10000000;
        ${upstreams.map((upstream) => `server ${upstream} max_fails=3 fail_timeout=10s;`).join('\n')}
      }
      server {
        listen ${address} http2;
        location / {
          grpc_pass grpc://fleet; grpc_read_timeout ${deadline}ms; grpc_connect_timeout 2s;
          grpc_next_upstream error timeout invalid_header http_502 http_503 non_idempotent;
          grpc_next_upstream_tries 2;
        }
      }
    }`,
  );
}

/** Least connections, active and passive health checks, and one retry of any call elsewhere. */
export function startHaproxy(upstreams: string[], deadline: number): Promise<RunningProxy> {
  const checks = 'proto h2 check inter 1s observe layer7 error-limit 3 on-error mark-down';
  return run(
    'haproxy',
    (file) => ['-db', '-f', file],
    (address) => `
    global
      nbthread 1
      maxconn 4096
      tune.h2.max-concurrent-streams 4096
    listen fleet
      mode http
      bind ${address} proto h2
      balance leastconn
      http-reuse always
      timeout connect 2s
      timeout client 30s
      timeout server ${deadline}ms
      retries 1
      retry-on all-retryable-errors
      option redispatch 1
      ${upstreams.map((upstream, index) => `server s${index} ${upstream} ${checks}`).join('\n')}\n`,
  );
}
