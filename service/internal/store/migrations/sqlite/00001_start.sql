-- +goose Up
-- Times are Unix microseconds. Statuses, reasons and places are those of package policy.
CREATE TABLE counters (name TEXT PRIMARY KEY, value INTEGER NOT NULL);
INSERT INTO counters VALUES ('starts', 0), ('revision', 0), ('probes', 0);

CREATE TABLE api_key (id INTEGER PRIMARY KEY, hash BLOB NOT NULL);

CREATE TABLE endpoints (
    id             INTEGER PRIMARY KEY,
    revision       INTEGER NOT NULL UNIQUE,
    url            TEXT NOT NULL,
    event_types    TEXT NOT NULL,
    rate_limit     REAL NOT NULL,
    signature      TEXT NOT NULL,
    secret         TEXT NOT NULL,
    old_secret     TEXT NOT NULL,
    old_secret_end INTEGER NOT NULL,
    closed         INTEGER NOT NULL
);

CREATE TABLE events (
    id          INTEGER PRIMARY KEY,
    type        TEXT NOT NULL,
    key_hash    BLOB,
    fingerprint BLOB,
    payload     BLOB NOT NULL
);
CREATE UNIQUE INDEX events_by_key ON events (key_hash) WHERE key_hash IS NOT NULL;

CREATE TABLE deliveries (
    event_id    INTEGER NOT NULL,
    endpoint_id INTEGER NOT NULL,
    status      INTEGER NOT NULL,
    reason      INTEGER NOT NULL,
    place       INTEGER NOT NULL,
    attempts    INTEGER NOT NULL,
    returns     INTEGER NOT NULL,
    generation  INTEGER NOT NULL,
    due         INTEGER NOT NULL,
    claim       INTEGER NOT NULL,
    lease_end   INTEGER NOT NULL,
    PRIMARY KEY (event_id, endpoint_id)
) WITHOUT ROWID;
-- A delivered row, as most are, is in none of these.
CREATE INDEX outbox ON deliveries (endpoint_id, due) WHERE place = 1;
CREATE INDEX queued ON deliveries (endpoint_id, due) WHERE place = 2;
CREATE INDEX dead ON deliveries (event_id, endpoint_id) WHERE status = 3;
CREATE INDEX dead_by_endpoint ON deliveries (endpoint_id, event_id) WHERE status = 3;

CREATE TABLE attempts (
    event_id    INTEGER NOT NULL,
    endpoint_id INTEGER NOT NULL,
    started     INTEGER NOT NULL,
    duration    INTEGER NOT NULL,
    status      INTEGER NOT NULL,
    error       TEXT NOT NULL,
    response    BLOB,
    PRIMARY KEY (event_id, endpoint_id, started)
) WITHOUT ROWID;
