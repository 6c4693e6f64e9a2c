#!/usr/bin/env python3
"""A small webhook sender, on the standard library alone.

POST /endpoints {topic, url, secret} subscribes an endpoint to a topic.
POST /events {topic, data} stores an event, answers, and then delivers it.
"""

import asyncio
import hashlib
import hmac
import json
import os
import signal
import sqlite3
import threading
import time
import uuid
from collections import defaultdict
from functools import partial
from urllib.parse import urlsplit

HOST, PORT = os.getenv("HOST", "127.0.0.1"), int(os.getenv("PORT", "8000"))
TIMEOUT = float(os.getenv("TIMEOUT", "2"))
# The wait before each retry, in seconds. A delivery gets one attempt more than there are waits.
BACKOFF = [float(wait) for wait in os.getenv("BACKOFF", "1,1,1").split(",") if wait]
BROKEN = (OSError, EOFError, ValueError, IndexError, asyncio.TimeoutError, asyncio.LimitOverrunError)

db = sqlite3.connect(os.getenv("DATABASE", "sender.db"), isolation_level=None)
db.executescript("""
    PRAGMA journal_mode = WAL;
    PRAGMA synchronous = NORMAL;
    CREATE TABLE IF NOT EXISTS endpoints (topic, url, secret);
    CREATE TABLE IF NOT EXISTS deliveries (event, url, secret, body, attempts DEFAULT 0, due DEFAULT 0);
""")
idle = defaultdict(list)  # open connections, by URL
slots = defaultdict(lambda: asyncio.Semaphore(64))  # by URL, so a slow endpoint holds up no other
tasks, attempting = set(), set()
stopping = threading.Event()


async def deliver(row, event, url, secret, body, attempts, due):
    """Runs until the delivery is settled. One that a stop or a crash cuts short is taken up at the next start."""
    while True:
        await asyncio.sleep(due - time.time())
        async with slots[url]:
            if stopping.is_set():
                return
            attempting.add(row)
            try:
                status = await asyncio.wait_for(attempt(event, url, secret, body), TIMEOUT)
            except BROKEN:
                status = 0
            attempting.remove(row)
        permanent = 400 <= status < 500 and status not in (408, 429)
        if 200 <= status < 300 or permanent or attempts >= len(BACKOFF):
            db.execute("DELETE FROM deliveries WHERE rowid = ?", [row])
            return
        attempts, due = attempts + 1, time.time() + BACKOFF[attempts]
        db.execute("UPDATE deliveries SET attempts = ?, due = ? WHERE rowid = ?", [attempts, due, row])


async def attempt(event, url, secret, body):
    """Makes one signed request, and returns its status."""
    address, timestamp = urlsplit(url), int(time.time())
    signature = hmac.new(secret.encode(), b"%d." % timestamp + body, hashlib.sha256).hexdigest()
    reader, writer = await connect(url)
    kept = False
    try:
        writer.write((
            f"POST {address._replace(scheme='', netloc='').geturl() or '/'} HTTP/1.1\r\nHost: {address.netloc}\r\n"
            f"Content-Type: application/json\r\nContent-Length: {len(body)}\r\n"
            f"X-Event-Id: {event}\r\nStripe-Signature: t={timestamp},v1={signature}\r\n\r\n").encode() + body)
        line, headers = await read_head(reader)
        while line[1].startswith("1"):  # an interim answer, such as 103
            line, headers = await read_head(reader)
        # Only the status matters. A short body is read so as to keep the connection; any other may never end.
        length = int(headers.get("content-length", 0 if line[1] == "204" else -1))
        if 0 <= length <= 65536:
            await reader.readexactly(length)
            kept = headers.get("connection") != "close"
        return int(line[1])
    finally:
        if kept:
            idle[url].append((reader, writer))
        else:
            writer.close()


async def connect(url):
    while idle[url]:
        reader, writer = idle[url].pop()
        if not reader.at_eof() and not writer.is_closing():
            return reader, writer
        writer.close()
    address = urlsplit(url)
    secure = address.scheme == "https"
    return await asyncio.open_connection(address.hostname, address.port or (443 if secure else 80), ssl=secure)


async def read_head(reader):
    """Returns the words of a request's or an answer's first line, and its headers."""
    first, *rest = (await reader.readuntil(b"\r\n\r\n")).decode("latin-1").strip().split("\r\n")
    return first.split(), {name: value.strip() for name, _, value in (line.lower().partition(":") for line in rest)}


def start(deliveries):
    for delivery in deliveries.fetchall():
        task = asyncio.create_task(deliver(*delivery))
        tasks.add(task)
        task.add_done_callback(tasks.remove)


def handle(method, path, body):
    if (method, path) == ("GET", "/healthz"):
        return 200, {}
    if (method, path) == ("POST", "/endpoints"):
        db.execute("INSERT INTO endpoints VALUES (:topic, :url, :secret)", json.loads(body))
        return 201, {}
    if (method, path) == ("POST", "/events"):
        request, event = json.loads(body, parse_float=Number), str(uuid.uuid4())
        start(db.execute(
            "INSERT INTO deliveries (event, url, secret, body)"
            " SELECT ?, url, secret, ? FROM endpoints WHERE topic = ? RETURNING rowid, *",
            [event, encode(request["data"]).encode(), request["topic"]]))
        return 202, {"id": event}
    return 404, {"error": "no such path"}


async def serve(turn, reader, writer):
    try:
        while True:
            line, headers = await read_head(reader)
            body = await reader.readexactly(int(headers.get("content-length", 0)))
            async with turn:  # one at a time: a burst must not starve the attempts under way into timeouts
                await asyncio.sleep(0)
            try:
                status, document = handle(line[0], line[1], body)
            except (KeyError, TypeError, ValueError, sqlite3.ProgrammingError) as error:
                status, document = 400, {"error": repr(error)}
            answer = json.dumps(document)
            writer.write(f"HTTP/1.1 {status} \r\nContent-Length: {len(answer)}\r\n\r\n{answer}".encode())
    except (*BROKEN, asyncio.CancelledError):  # cancelled: the sender is stopping
        writer.close()


class Number(str):
    """A JSON number as it was written: a float would round a long one."""


def encode(value):
    if isinstance(value, dict):
        return "{" + ",".join(f"{json.dumps(key)}:{encode(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ",".join(map(encode, value)) + "]"
    return value if isinstance(value, Number) else json.dumps(value)


async def main():
    asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, stopping.set)
    start(db.execute("SELECT rowid, * FROM deliveries"))
    await asyncio.start_server(partial(serve, asyncio.Lock()), HOST, PORT, backlog=4096)
    print(f"listening on {HOST}:{PORT}", flush=True)
    # After SIGTERM the attempts under way finish and are recorded, so none is made twice.
    while not stopping.is_set() or attempting:
        await asyncio.sleep(0.05)


asyncio.run(main())
