import { status } from '@grpc/grpc-js';
import * as v from 'valibot';

const FAILURES = Object.values(status).filter(
  (code): code is status => typeof code === 'number' && code !== status.OK,
);
const BY_NAME = new Map(FAILURES.map((code) => [status[code], code]));
const HELP = 'expected a gRPC status code other than OK, such as "UNAVAILABLE" or 14';

/** Names or numbers, read as numbers. */
export const statusCodes = v.array(
  v.pipe(
    v.union([v.picklist([...BY_NAME.keys()], HELP), v.picklist(FAILURES, HELP)], HELP),
    v.transform((code) => (typeof code === 'string' ? BY_NAME.get(code)! : code)),
  ),
);
