/** NestJS hands `channelOptions` to the proto-loader client that it builds for each service. */
import { Inject, Injectable, Module } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import { ClientsModule, Transport } from '@nestjs/microservices';
import type { ClientGrpc } from '@nestjs/microservices';
import { ribbon } from 'grpc-ribbon';
import { firstValueFrom } from 'rxjs';
import type { Observable } from 'rxjs';
import type { StockLevel, StockRequest } from './generated/ts-proto/stock';
import { config, order } from './order';
import { PROTO_PATH } from './stock';

interface StockService {
  get(request: StockRequest): Observable<StockLevel>;
  take(request: StockRequest): Observable<StockLevel>;
}

@Injectable()
class Checkout {
  private readonly stock: StockService;

  constructor(@Inject('STOCK') client: ClientGrpc) {
    this.stock = client.getService<StockService>('Stock');
  }

  run(): Promise<void> {
    return order({
      get: (request) => firstValueFrom(this.stock.get(request)),
      take: (request) => firstValueFrom(this.stock.take(request)),
    });
  }
}

@Module({
  imports: [
    ClientsModule.register([
      {
        name: 'STOCK',
        transport: Transport.GRPC,
        options: {
          url: 'ribbon:///stock',
          package: 'shop',
          protoPath: PROTO_PATH,
          channelOptions: ribbon(config),
        },
      },
    ]),
  ],
  providers: [Checkout],
})
class ShopModule {}

async function main(): Promise<void> {
  const app = await NestFactory.createApplicationContext(ShopModule, { logger: ['error'] });
  await app.get(Checkout).run();
  await app.close();
}

void main();
