"""Serves grpc.testing.TestService on a free loopback port, with Debian's Python gRPC.

It prints `port N` when it is ready, then `call PATH TRACEPARENT` for each call.
"""

import argparse
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import grpc
from grpc_tools import protoc

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--proto_root", required=True)
parser.add_argument("--generate_into", type=Path, required=True)
parser.add_argument("--cert_file", type=Path)
parser.add_argument("--key_file", type=Path)
parser.add_argument("--client_ca_file", type=Path)
flags = parser.parse_args()

protoc.main(
    ["protoc", f"-I{flags.proto_root}"]
    + [f"--{output}_out={flags.generate_into}" for output in ("python", "grpc_python")]
    + [f"grpc/testing/{name}.proto" for name in ("empty", "messages", "test")]
)
# The generated package is called `grpc` too.
grpc.__path__.append(str(flags.generate_into / "grpc"))
from grpc.testing import empty_pb2, messages_pb2, test_pb2_grpc

STATUS_CODES = {code.value[0]: code for code in grpc.StatusCode}


def zeros(size):
    return messages_pb2.Payload(body=bytes(size))


def echo_metadata(context):
    def matching(key):
        return [entry for entry in context.invocation_metadata() if entry.key == key]

    if initial := matching("x-grpc-test-echo-initial"):
        context.send_initial_metadata(initial)
    context.set_trailing_metadata(matching("x-grpc-test-echo-trailing-bin"))


def echo_status(request, context):
    if request.response_status.code:
        context.abort(STATUS_CODES[request.response_status.code], request.response_status.message)


def responses(request, context):
    for parameters in request.response_parameters:
        if not parameters.compressed.value:
            context.disable_next_message_compression()
        yield messages_pb2.StreamingOutputCallResponse(payload=zeros(parameters.size))


class TestService(test_pb2_grpc.TestServiceServicer):
    def EmptyCall(self, request, context):
        return empty_pb2.Empty()

    def UnaryCall(self, request, context):
        if request.response_compressed.value:
            context.set_compression(grpc.Compression.Gzip)
        echo_metadata(context)
        echo_status(request, context)
        return messages_pb2.SimpleResponse(payload=zeros(request.response_size))

    def StreamingInputCall(self, requests, context):
        total = sum(len(request.payload.body) for request in requests)
        return messages_pb2.StreamingInputCallResponse(aggregated_payload_size=total)

    def StreamingOutputCall(self, request, context):
        context.set_compression(grpc.Compression.Gzip)
        yield from responses(request, context)

    def FullDuplexCall(self, requests, context):
        echo_metadata(context)
        for request in requests:
            echo_status(request, context)
            yield from responses(request, context)


class Report(grpc.ServerInterceptor):
    def intercept_service(self, continuation, call):
        print("call", call.method, dict(call.invocation_metadata).get("traceparent"), flush=True)
        return continuation(call)


server = grpc.server(ThreadPoolExecutor(8), interceptors=[Report()])
test_pb2_grpc.add_TestServiceServicer_to_server(TestService(), server)
if flags.cert_file:
    credentials = grpc.ssl_server_credentials(
        [(flags.key_file.read_bytes(), flags.cert_file.read_bytes())],
        root_certificates=flags.client_ca_file and flags.client_ca_file.read_bytes(),
        require_client_auth=flags.client_ca_file is not None,
    )
    port = server.add_secure_port("127.0.0.1:0", credentials)
else:
    port = server.add_insecure_port("127.0.0.1:0")
server.start()
print("port", port, flush=True)
server.wait_for_termination()
