-- kind is 'transactions', 'history' or 'corrections'.
CREATE TABLE imports (
    id {{ id_column }},
    kind TEXT NOT NULL,
    file_name TEXT NOT NULL,
    actor TEXT NOT NULL,
    created DOUBLE PRECISION NOT NULL
);

-- source is a till or door, or empty for the whole site. NULL is a value that the file does not give.
-- unobserved_s is the length of a correction's outage at the time of the import, and 0 for other kinds.
CREATE TABLE imported_periods (
    import_id BIGINT NOT NULL,
    site_id BIGINT NOT NULL,
    source TEXT NOT NULL,
    start_s BIGINT NOT NULL,
    end_s BIGINT NOT NULL,
    entered BIGINT,
    exited BIGINT,
    transactions BIGINT,
    scaled_revenue BIGINT,
    unobserved_s BIGINT NOT NULL
);
CREATE INDEX imported_periods_by_time ON imported_periods (site_id, start_s);
CREATE INDEX imported_periods_by_import ON imported_periods (import_id);

-- The extent and the totals of each import at each of its sites.
CREATE TABLE import_sites (
    import_id BIGINT NOT NULL,
    site_id BIGINT NOT NULL,
    start_s BIGINT NOT NULL,
    end_s BIGINT NOT NULL,
    entered BIGINT,
    exited BIGINT,
    transactions BIGINT,
    scaled_revenue BIGINT,
    PRIMARY KEY (site_id, import_id)
) {{ without_rowid }};

-- is_duplicate is 1 for a crossing that another camera has counted too.
ALTER TABLE messages ADD COLUMN is_duplicate INTEGER NOT NULL DEFAULT 0;

CREATE TABLE fused_sites (site_id BIGINT PRIMARY KEY);

-- UTC hours that fusion must check. revision grows each time that the hour is queued.
CREATE TABLE unfused_hours (
    site_id BIGINT NOT NULL,
    hour BIGINT NOT NULL,
    revision BIGINT NOT NULL DEFAULT 0,
    PRIMARY KEY (site_id, hour)
) {{ without_rowid }};

-- A digest of the messages from which each window was last fused.
CREATE TABLE fused_windows (
    site_id BIGINT NOT NULL,
    start_s BIGINT NOT NULL,
    crossing_count BIGINT NOT NULL,
    crossing_time_sum_ms BIGINT NOT NULL,
    track_message_count BIGINT NOT NULL,
    PRIMARY KEY (site_id, start_s)
) {{ without_rowid }};

CREATE VIEW duplicate_crossings AS
SELECT f.site, f.device, e.name AS epoch, m.seq, m.time, m.place AS line, m.dir
FROM messages m JOIN fleet f ON f.device_id = m.device_id JOIN epochs e ON e.id = m.epoch_id
WHERE m.type = 'crossing' AND m.is_duplicate = 1;

CREATE OR REPLACE VIEW door_crossings AS
SELECT l.site_id, l.hour, m.time, CASE m.dir WHEN 'in' THEN 1 ELSE -1 END AS step
FROM fleet_line_hours l {{ ordered_join }} messages m ON m.device_id = l.device_id
WHERE l.is_door = 1 AND m.type = 'crossing' AND m.place = l.line AND m.time >= l.hour AND m.time < l.hour + 3600
    AND m.is_duplicate = 0;
