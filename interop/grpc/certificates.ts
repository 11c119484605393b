import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { findProgram, scratchFolder } from '../support/programs';

/** Paths of PEM files. */
export interface Identity {
  cert: string;
  key: string;
}

/** Makes a key and a certificate for `name`: a CA's own, or one that `issuer` signs. */
export function createIdentity(
  name: string,
  issuer?: Identity,
  { expired = false } = {},
): Identity {
  const folder = scratchFolder();
  const [cert, key] = [join(folder, 'cert.pem'), join(folder, 'key.pem')];
  const args = [
    ['req', '-x509', '-noenc', '-newkey', 'ec', '-pkeyopt', 'ec_paramgen_curve:P-256'],
    ['-subj', `/CN=${name}`, '-out', cert, '-keyout', key],
    expired ? ['-not_before', '20200101000000Z', '-not_after', '20200102000000Z'] : ['-days', '1'],
    issuer ? ['-CA', issuer.cert, '-CAkey', issuer.key] : [],
    issuer ? ['-addext', `subjectAltName=DNS:${name}`, '-addext', 'basicConstraints=CA:FALSE'] : [],
  ];
  execFileSync(findProgram('openssl'), args.flat(), { stdio: 'pipe' });
  return { cert, key };
}
