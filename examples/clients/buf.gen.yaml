# `npm run generate` runs ts-proto twice: for its grpc-js client, and for nice-grpc.
version: v2
inputs:
  - directory: protos/shop
plugins:
  - local: protoc-gen-ts_proto
    out: examples/clients/generated/ts-proto
    opt: [outputServices=grpc-js, outputJsonMethods=false]
  - local: protoc-gen-ts_proto
    out: examples/clients/generated/nice-grpc
    opt: [outputServices=nice-grpc, outputServices=generic-definitions, useExactTypes=false]
