import assert from 'node:assert/strict';
import { afterTest } from '../../test/support/cleanup';
import { createIdentity } from './certificates';
import type { Identity } from './certificates';
import { runClient, startNode, startPython } from './fleet';
import type { Tls } from './fleet';

const NAME = 'interop.test';

for (const [language, start] of Object.entries({ Node: startNode, Python: startPython })) {
  describe(`a wrong certificate, with a ${language} server`, () => {
    let ca: Identity, otherCa: Identity;
    before(() => {
      ca = createIdentity('ca');
      otherCa = createIdentity('other-ca');
    });

    async function assertFails(tls: Tls | undefined, client: Identity | undefined, cause: RegExp) {
      const server = await start(tls);
      afterTest(() => server.stop());
      const run = runClient('empty_unary', [server], {
        use_tls: true,
        ca_file: ca.cert,
        server_host_override: NAME,
        cert_file: client?.cert,
        key_file: client?.key,
      });
      await assert.rejects(run, ({ stderr }) => {
        assert.match(stderr, new RegExp(`UNAVAILABLE.*127\\.0\\.0\\.1:${server.port}`));
        assert.match(stderr, cause);
        return true;
      });
      assert.equal(server.calls.size, 0);
    }

    it('names an issuer that is not trusted', () =>
      assertFails(createIdentity(NAME, otherCa), undefined, /unable to verify the first cert/));

    it('names the name that was expected and the one that was found', () =>
      assertFails(createIdentity('other.test', ca), undefined, /interop\.test.*DNS:other\.test/));

    it('says that it has expired', () =>
      assertFails(createIdentity(NAME, ca, { expired: true }), undefined, /has expired/));

    it('points to TLS when the server speaks plain text', () =>
      assertFails(undefined, undefined, /SSL|TLS/));

    it("points to the client's certificate when there is none", () =>
      assertFails({ ...createIdentity(NAME, ca), clientCa: ca.cert }, undefined, /certificate/));

    it("points to the client's certificate when the server does not trust it", () =>
      assertFails(
        { ...createIdentity(NAME, ca), clientCa: ca.cert },
        createIdentity('client', otherCa),
        /certificate|unknown ca/,
      ));
  });
}
