#!/usr/bin/env python3
"""A small webhook sender, on the standard library alone.

POST /endpoints {topic, url, secret} subscribes an endpoint to a topic.
POST /events {topic, data} stores an event, and threads then deliver it.
"""

import hashlib
import hmac
import http.client
import json
import os
import signal
import sqlite3
import threading
import time
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

HOST, PORT = os.getenv("HOST", "127.0.0.1"), int(os.getenv("PORT", "8000"))
TIMEOUT = float(os.getenv("TIMEOUT", "2"))
# The wait before each retry, in seconds. A delivery gets one attempt more than there are waits.
BACKOFF = [float(wait) for wait in os.getenv("BACKOFF", "1,1,1").split(",") if wait]

stopping = threading.Event()
lock = threading.Lock()
db = sqlite3.connect(os.getenv("DATABASE", "sender.db"), check_same_thread=False)
db.executescript("""
    PRAGMA journal_mode = WAL;
    PRAGMA synchronous = NORMAL;
    CREATE TABLE IF NOT EXISTS endpoints (topic, url, secret);
    CREATE TABLE IF NOT EXISTS deliveries (event, url, secret, body, attempts DEFAULT 0, due DEFAULT 0);
""")


def query(statement, *values):
    with lock, db:
        return db.execute(statement, values).fetchall()


def attempt(event, url, secret, body):
    """Makes one signed request, and returns its status, or 0 without an answer."""
    timestamp = str(int(time.time()))
    signature = hmac.new(secret.encode(), f"{timestamp}.".encode() + body, hashlib.sha256).hexdigest()
    address = urlsplit(url)
    connect = http.client.HTTPSConnection if address.scheme == "https" else http.client.HTTPConnection
    connection = connect(address.netloc, timeout=TIMEOUT)
    try:
        connection.request("POST", address._replace(scheme="", netloc="").geturl(), body, {
            "Content-Type": "application/json",
            "X-Event-Id": event,
            "Stripe-Signature": f"t={timestamp},v1={signature}",
        })
        return connection.getresponse().status
    except (OSError, http.client.HTTPException):
        return 0
    finally:
        connection.close()


def deliver(row, event, url, secret, body, attempts, due):
    """Runs until the delivery is settled. One that a stop or a crash cuts short is taken up at the next start."""
    while not stopping.wait(max(due - time.time(), 0)):
        status = attempt(event, url, secret, body)
        permanent = 400 <= status < 500 and status not in (408, 429)
        if 200 <= status < 300 or permanent or attempts == len(BACKOFF):
            query("DELETE FROM deliveries WHERE rowid = ?", row)
            return
        attempts, due = attempts + 1, time.time() + BACKOFF[attempts]
        query("UPDATE deliveries SET attempts = ?, due = ? WHERE rowid = ?", attempts, due, row)


def start(deliveries):
    for delivery in deliveries:
        threading.Thread(target=deliver, args=delivery, daemon=False).start()


class API(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        self.answer(200 if self.path == "/healthz" else 404, {})

    def do_POST(self):
        try:
            request = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))), parse_float=Number)
            if self.path == "/endpoints":
                query("INSERT INTO endpoints VALUES (?, ?, ?)", request["topic"], request["url"], request["secret"])
                self.answer(201, {})
            elif self.path == "/events":
                event = str(uuid.uuid4())
                start(query(
                    "INSERT INTO deliveries (event, url, secret, body)"
                    " SELECT ?, url, secret, ? FROM endpoints WHERE topic = ? RETURNING rowid, *",
                    event, encode(request["data"]).encode(), request["topic"]))
                self.answer(202, {"id": event})
            else:
                self.answer(404, {"error": "no such path"})
        except (KeyError, TypeError, ValueError) as error:
            self.answer(400, {"error": repr(error)})

    def answer(self, status, document):
        body = json.dumps(document).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


class Number(str):
    """A JSON number as it was written: a float would round a long one."""


def encode(value):
    if isinstance(value, dict):
        return "{" + ",".join(f"{json.dumps(key)}:{encode(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ",".join(map(encode, value)) + "]"
    return value if isinstance(value, Number) else json.dumps(value)


class Server(ThreadingHTTPServer):
    request_queue_size = 1024


if __name__ == "__main__":
    start(query("SELECT rowid, * FROM deliveries"))
    server = Server((HOST, PORT), API)
    # On SIGTERM the attempts under way finish and are recorded, so none is made twice.
    signal.signal(signal.SIGTERM, lambda *_: stopping.set())
    threading.Thread(target=server.serve_forever, daemon=True).start()
    print(f"listening on {HOST}:{PORT}", flush=True)
    stopping.wait()
