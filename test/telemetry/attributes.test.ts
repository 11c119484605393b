import assert from 'node:assert/strict';
import { methodAttributes } from '../../src/telemetry/attributes';

describe('server.address and server.port', () => {
  const method: any = { service: 'shop.Stock', name: 'Get' };
  const cases: [string, string, number?][] = [
    ['stock.example:443', 'stock.example', 443],
    ['stock.example', 'stock.example'],
    ['dns:stock.example:443', 'stock.example', 443],
    ['dns:///stock.example:443', 'stock.example', 443],
    ['dns://10.0.0.2:53/stock.example:443', 'stock.example', 443],
    ['[::1]:7001', '::1', 7001],
    ['unix:/run/stock.sock', '/run/stock.sock'],
    ['unix:///run/stock.sock', '/run/stock.sock'],
    ['ribbon:///stock', 'ribbon:///stock'],
    ['ipv4:10.0.0.1:1,10.0.0.2:2', 'ipv4:10.0.0.1:1,10.0.0.2:2'],
  ];
  for (const [target, address, port] of cases) {
    it(`of ${target}`, () => {
      const attributes = methodAttributes(target, method);
      assert.deepEqual([attributes['server.address'], attributes['server.port']], [address, port]);
    });
  }
});
