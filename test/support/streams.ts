import type { StatusObject } from '@grpc/grpc-js';

/** Collects a response stream. `ended` resolves with its status and never rejects. */
export function collect(stream: any) {
  const replies: any[] = [];
  stream.on('data', (reply: unknown) => replies.push(reply)).on('error', () => {});
  const status = new Promise<StatusObject>((resolve) => stream.on('status', resolve));
  const drained = new Promise((resolve) => stream.on('end', resolve).on('error', resolve));
  return { stream, replies, ended: drained.then(() => status) };
}

/** Opens a request stream with a single reply. */
export function upload(client: any, method: string, ...rest: unknown[]) {
  let stream: any;
  const reply = new Promise<any>((resolve, reject) => {
    stream = client[method](...rest, (error: Error | null, value: unknown) =>
      error ? reject(error) : resolve(value),
    );
  });
  return { stream, reply };
}
