// Servers for the docs' samples to call, until Ctrl-C: node examples/servers.mjs [PORT...]
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { Server, ServerCredentials } from '@grpc/grpc-js';
import { loadSync } from '@grpc/proto-loader';

const proto = fileURLToPath(new URL('../protos/shop/stock.proto', import.meta.url));
const service = loadSync(proto)['shop.Stock'];
const ports = process.argv.length > 2 ? process.argv.slice(2) : ['7001', '7002', '7003'];

for (const wanted of ports) {
  const server = new Server();
  const bind = promisify(server.bindAsync.bind(server));
  const port = await bind(`127.0.0.1:${wanted}`, ServerCredentials.createInsecure());
  const address = `127.0.0.1:${port}`;
  const answer = ({ request }, reply) => reply(null, { ...request, quantity: 7, server: address });
  server.addService(service, { Get: answer, Take: answer });
  console.log(`shop.Stock is listening on ${address}`);
}
