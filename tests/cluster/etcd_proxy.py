"""Makes an etcd look like another release, for the tests in etcd_test.cc.

It prints its own URL, and passes calls on until its input ends. It refuses Compact, as newer
releases do for any user but root. It refuses Status too, as some of them do, unless --version
says what to report.
"""

import argparse
import sys
from concurrent.futures import ThreadPoolExecutor

import grpc
from google.protobuf.wrappers_pb2 import Int64Value, StringValue


def field(number, wrapper):
    """Encodes one protobuf field, by changing the number in the tag of a wrapper's only field."""
    encoded = wrapper.SerializeToString()
    return encoded and bytes([number << 3 | encoded[0] & 7]) + encoded[1:]


class Proxy(grpc.GenericRpcHandler):
    def __init__(self, flags):
        self.flags = flags
        self.etcd = grpc.insecure_channel(flags.etcd, [("grpc.enable_http_proxy", 0),
                                                       ("grpc.max_receive_message_length", -1)])

    def service(self, details):
        return grpc.unary_unary_rpc_method_handler(
            lambda request, context: self.forward(details.method, request, context))

    def forward(self, method, request, context):
        status = method.endswith("/Status")
        if method.endswith("/Compact") or (status and not self.flags.version):
            context.abort(grpc.StatusCode.PERMISSION_DENIED, "etcdserver: permission denied")
        try:
            response = self.etcd.unary_unary(method)(request, timeout=10)
        except grpc.RpcError as error:
            context.abort(error.code(), error.details())
        if not status:
            return response
        # hotledger reads the first copy of a field, so these hide etcd's own.
        return (field(2, StringValue(value=self.flags.version))
                + field(12, Int64Value(value=self.flags.quota)) + response)


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("etcd", metavar="HOST:PORT")
parser.add_argument("--version")
parser.add_argument("--quota", type=int, default=0, help="in bytes; reported but not enforced")
server = grpc.server(ThreadPoolExecutor(8), [Proxy(parser.parse_args())])
port = server.add_insecure_port("127.0.0.1:0")
server.start()
print(f"http://127.0.0.1:{port}", flush=True)
sys.stdin.read()
