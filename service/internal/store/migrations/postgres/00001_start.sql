-- +goose Up
-- Times are Unix microseconds. Statuses, reasons and places are those of package policy.
CREATE TABLE counters (name TEXT PRIMARY KEY, value BIGINT NOT NULL);
INSERT INTO counters VALUES ('starts', 0), ('revision', 0), ('probes', 0);

CREATE TABLE api_key (id BIGINT PRIMARY KEY, hash BYTEA NOT NULL);

CREATE TABLE endpoints (
    id             BIGINT PRIMARY KEY,
    revision       BIGINT NOT NULL UNIQUE,
    url            TEXT NOT NULL,
    event_types    TEXT NOT NULL,
    rate_limit     DOUBLE PRECISION NOT NULL,
    signature      TEXT NOT NULL,
    secret         TEXT NOT NULL,
    old_secret     TEXT NOT NULL,
    old_secret_end BIGINT NOT NULL,
    closed         BIGINT NOT NULL
);

CREATE TABLE events (
    id          BIGINT PRIMARY KEY,
    type        TEXT NOT NULL,
    key_hash    BYTEA,
    fingerprint BYTEA,
    payload     BYTEA NOT NULL
);
CREATE UNIQUE INDEX events_by_key ON events (key_hash) WHERE key_hash IS NOT NULL;

CREATE TABLE deliveries (
    event_id    BIGINT NOT NULL,
    endpoint_id BIGINT NOT NULL,
    status      BIGINT NOT NULL,
    reason      BIGINT NOT NULL,
    place       BIGINT NOT NULL,
    attempts    BIGINT NOT NULL,
    returns     BIGINT NOT NULL,
    generation  BIGINT NOT NULL,
    due         BIGINT NOT NULL,
    claim       BIGINT NOT NULL,
    lease_end   BIGINT NOT NULL,
    PRIMARY KEY (event_id, endpoint_id)
) WITH (
    -- A claim then fits on its row's page, and touches no index.
    fillfactor = 50,
    -- The outbox and queued indexes turn over constantly, however large the table is.
    autovacuum_vacuum_scale_factor = 0,
    autovacuum_vacuum_threshold = 50000
);
-- A delivered row, as most are, is in none of these.
CREATE INDEX outbox ON deliveries (endpoint_id, due) WHERE place = 1;
CREATE INDEX queued ON deliveries (endpoint_id, due) WHERE place = 2;
CREATE INDEX dead ON deliveries (event_id, endpoint_id) WHERE status = 3;
CREATE INDEX dead_by_endpoint ON deliveries (endpoint_id, event_id) WHERE status = 3;

CREATE TABLE attempts (
    event_id    BIGINT NOT NULL,
    endpoint_id BIGINT NOT NULL,
    started     BIGINT NOT NULL,
    duration    BIGINT NOT NULL,
    status      BIGINT NOT NULL,
    error       TEXT NOT NULL,
    response    BYTEA,
    PRIMARY KEY (event_id, endpoint_id, started)
);
