"""Usage: tls_peer.py CERTIFICATE KEY. A name server and an HTTPS back end, on loopback."""

import http.server
import socket
import ssl
import sys
import threading

QUERY_FOR_IPV4 = b"\0\1\0\1"
LOOPBACK_RECORD = b"\xc0\x0c" + QUERY_FOR_IPV4 + b"\0\0\0\0\0\4\x7f\0\0\1"


def answer_names(server):
    while True:
        query, client = server.recvfrom(512)
        question = query[12 : query.index(b"\0", 12) + 5]
        records = [LOOPBACK_RECORD] if question.endswith(QUERY_FOR_IPV4) else []
        header = query[:2] + b"\x81\x80\0\1\0" + bytes([len(records)]) + b"\0\0\0\0"
        server.sendto(header + question + b"".join(records), client)


class BackEnd(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self.send_response(200)
        self.send_header("Content-Length", "0")
        self.end_headers()


names = socket.socket(type=socket.SOCK_DGRAM)
names.bind(("127.0.0.1", 53))
threading.Thread(target=answer_names, args=[names], daemon=True).start()

context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
context.load_cert_chain(*sys.argv[1:])
https = http.server.ThreadingHTTPServer(("127.0.0.1", 8443), BackEnd)
https.socket = context.wrap_socket(https.socket, server_side=True)
print("listening", flush=True)
https.serve_forever()
