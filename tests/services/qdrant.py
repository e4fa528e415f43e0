"""Qdrant's HTTP routes for collections, in strict mode, with the answers that its documentation gives."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from qdrant_client import QdrantClient, models

NO_INDEX = 'Bad request: Index required but not found for "scope" of one of the following types: [keyword].'


class StrictQdrant(ThreadingHTTPServer):
    """It keeps no points. `faults` gives the next status and body for a request whose path has that ending."""

    def __init__(self):
        self.local, self.indexed, self.faults = QdrantClient(":memory:"), set(), {}
        super().__init__(("127.0.0.1", 0), _Routes)
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def server_close(self):
        self.shutdown()
        super().server_close()

    def result(self, method, route, body):
        match method, *route:
            case ("GET",):
                return self.local.get_collections().model_dump()
            case "GET", name, "exists":
                return {"exists": self.local.collection_exists(name)}
            case "GET", name:
                schema = {field: {"data_type": "keyword", "points": 0} for it, field in self.indexed if it == name}
                return self.local.get_collection(name).model_dump() | {"payload_schema": schema}
            case "PUT", name:
                return self.local.create_collection(name, models.CreateCollection(**body).vectors)
            case "PUT", name, "index":
                self.indexed.add((name, body["field_name"]))
                return {"status": "completed"}
            case "POST", name, "points", "scroll" if (name, "scope") in self.indexed:
                return {"points": []}
        return None


class _Routes(BaseHTTPRequestHandler):
    def do_GET(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"] or 0)) or "null")
        route = self.path.partition("?")[0].split("/")[1:]
        if route[-1] in self.server.faults:
            status, answer = self.server.faults.pop(route[-1])
        elif (result := self.server.result(self.command, route[1:], body)) is None:
            status, answer = 400, json.dumps({"status": {"error": NO_INDEX}})
        else:
            status, answer = 200, json.dumps({"status": "ok", "result": result})
        self.send_response(status)
        self.end_headers()
        self.wfile.write(answer.encode())

    do_PUT = do_POST = do_GET

    def log_message(self, *_):
        pass
