import json
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class FakeServer:
    """Subclasses answer with (status, body[, headers]). What a real server would refuse goes to `violations`."""

    def __init__(self, address="127.0.0.1"):
        self.violations = []
        fake = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                length = int(self.headers.get("content-length") or 0)
                raw = self.rfile.read(length)
                if len(raw) < length:  # the client was stopped in mid-request
                    return
                status, body, *headers = fake.answer(self.path, self.headers, raw)
                content = body if isinstance(body, bytes) else json.dumps(body).encode()
                with suppress(OSError):  # the client may have timed out, or been killed
                    self.send_response(status)
                    for name, value in {
                        "content-type": "application/json",
                        **(headers[0] if headers else {}),
                    }.items():
                        self.send_header(name, value)
                    self.send_header("content-length", str(len(content)))
                    self.end_headers()
                    self.wfile.write(content)

            do_GET = do_POST

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer((address, 0), Handler)
        self.url = f"http://{address}:{self._server.server_port}"
        threading.Thread(
            target=self._server.serve_forever, args=[0.01], daemon=True
        ).start()

    def close(self):
        self._server.shutdown()
        self._server.server_close()
