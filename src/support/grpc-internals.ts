/** The one file that reaches past grpc-js's stable API. */
import { experimental } from '@grpc/grpc-js';
import type { Channel } from '@grpc/grpc-js';

export type GrpcCall = experimental.CallStream;
export type MessageContext = Parameters<GrpcCall['sendMessageWithContext']>[0];
export type AuthContext = NonNullable<ReturnType<GrpcCall['getAuthContext']>>;
export type ParentCall = NonNullable<Parameters<Channel['createCall']>[3]>;

export const { isLoadBalancerNameRegistered } = experimental;
