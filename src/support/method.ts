/** What is known of one RPC method. */
export interface Method {
  /** `/shop.Stock/Get` */
  readonly path: string;
  /** `shop.Stock` */
  readonly service: string;
  /** `Get` */
  readonly name: string;
  readonly requestStream: boolean;
  readonly responseStream: boolean;
  /** The proto marks it `IDEMPOTENT` or `NO_SIDE_EFFECTS`. */
  readonly idempotent: boolean;
  readonly decodeRequest?: (bytes: Buffer) => unknown;
}

export function isUnary(method: Method): boolean {
  return !method.requestStream && !method.responseStream;
}
