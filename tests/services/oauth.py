"""A token endpoint for client credentials. Its tokens are unsigned, which the test broker allows."""

import base64
import json
import ssl
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl

CLIENT, SECRET = "rifflebox", "open sesame"


class TokenEndpoint(ThreadingHTTPServer):
    """`ends` has the time at which each token that it gave out ends."""

    def __init__(self, certificate_and_key, seconds):
        self.seconds, self.ends, self.is_down = seconds, [], False
        super().__init__(("127.0.0.1", 0), _Granting)
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(certificate_and_key)
        self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.url = f"https://127.0.0.1:{self.server_port}/token"
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def server_close(self):
        self.shutdown()
        super().server_close()

    def grant(self, scope):
        now = int(time.time())
        self.ends.append(now + self.seconds)
        parts = {"alg": "none"}, {"sub": CLIENT, "scope": scope, "iat": now - 1, "exp": now + self.seconds}
        token = "".join(
            base64.urlsafe_b64encode(json.dumps(each).encode()).decode().rstrip("=") + "." for each in parts
        )
        return {"access_token": token, "token_type": "Bearer", "expires_in": self.seconds}


class _Granting(BaseHTTPRequestHandler):
    def do_POST(self):
        form = dict(parse_qsl(self.rfile.read(int(self.headers["content-length"])).decode()))
        is_known = self.headers["authorization"] == "Basic " + base64.b64encode(f"{CLIENT}:{SECRET}".encode()).decode()
        status = 503 if self.server.is_down else 200 if is_known and form["grant_type"] == "client_credentials" else 401
        body = json.dumps(self.server.grant(form.get("scope")) if status == 200 else {"error": "invalid_client"})
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *_):
        pass
