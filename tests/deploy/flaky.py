"""A proxy on loopback that spoils the first so many downloads.

python flaky.py PORT SERVER_PORT 500|503|drop FAILURES
"""

import sys
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

port, server_port, fault, failures = sys.argv[1:]
to_spoil = iter(range(1, int(failures) + 1))


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        server = HTTPConnection("127.0.0.1", int(server_port))
        server.request(self.command, self.path, headers=dict(self.headers))
        answer = server.getresponse()
        content = answer.read()
        if "Range" in self.headers and next(to_spoil, None):
            print("failed one", flush=True)
            if fault != "drop":
                self.send_error(int(fault))
                return
            content = content[: len(content) // 2]
        self.send_response_only(answer.status)
        for name, value in answer.getheaders():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    do_HEAD = do_GET


with ThreadingHTTPServer(("127.0.0.1", int(port)), Handler) as proxy:
    print("ready", flush=True)
    proxy.serve_forever()
