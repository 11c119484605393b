/** The Stock client as proto-loader makes it. Its types come from proto-loader-gen-types. */
import { dirname, join } from 'node:path';
import { loadPackageDefinition } from '@grpc/grpc-js';
import { loadSync } from '@grpc/proto-loader';
import type { ProtoGrpcType } from './generated/proto-loader/stock';

const root = dirname(require.resolve('grpc-ribbon/package.json'));
export const PROTO_PATH = join(root, 'protos/shop/stock.proto');

const definition = loadSync(PROTO_PATH, { defaults: true });
export const { Stock } = (loadPackageDefinition(definition) as unknown as ProtoGrpcType).shop;
