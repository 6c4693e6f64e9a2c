-- +goose Up
-- An empty list of types now means none. Stored endpoints with one keep taking all.
ALTER TABLE endpoints ADD COLUMN all_types BIGINT NOT NULL DEFAULT 1;
UPDATE endpoints SET all_types = 0 WHERE event_types <> '';

INSERT INTO counters VALUES ('checksum', 0), ('clock', 0);
