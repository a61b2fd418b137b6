"""`phoenix serve` without its gRPC receiver, which would listen on every interface."""

import sys

from phoenix.server.grpc_server import GrpcServer
from phoenix.server.main import main


async def stay_closed(_server):
    pass


GrpcServer.__aenter__ = stay_closed
sys.argv[1:] = ["serve"]
main()
