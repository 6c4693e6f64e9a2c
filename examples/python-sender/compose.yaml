services:
  sender:
    image: python:3.13-slim
    command: [python3, /app/sender.py]
    environment: {HOST: 0.0.0.0, PORT: "8000", DATABASE: /tmp/sender.db, TIMEOUT: "2", BACKOFF: "1,1,1"}
    volumes: ["./sender.py:/app/sender.py:ro"]
    ports: ["127.0.0.1:8000:8000"]
    # Docker Desktop knows this name already; on Linux it has to be added.
    extra_hosts: ["host.docker.internal:host-gateway"]
    healthcheck:
      test: [CMD, python3, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/healthz')"]
      interval: 1s
      retries: 30
