-- When a collector last had a working subscription to a site. The site '' stands for all sites.
CREATE TABLE collector_heartbeats (site TEXT PRIMARY KEY, time DOUBLE PRECISION NOT NULL);

-- Sites whose messages cannot reach the database, or could not until shortly before now.
CREATE TABLE site_outages (site TEXT PRIMARY KEY, started DOUBLE PRECISION NOT NULL, ended DOUBLE PRECISION);

-- One row. Its lock serialises the evaluations of all server processes.
CREATE TABLE alert_engine (evaluated DOUBLE PRECISION, last_number BIGINT NOT NULL);
INSERT INTO alert_engine (last_number) VALUES (0);

-- rule, site, device and location identify a condition. raise_number is NULL during the grace period.
-- raise_number and recovery_number are positions in one sequence, which each destination reads in order.
CREATE TABLE server_alerts (
    id {{ id_column }},
    rule TEXT NOT NULL,
    site TEXT,
    device TEXT,
    location TEXT,
    kind TEXT NOT NULL,
    message TEXT NOT NULL,
    started DOUBLE PRECISION NOT NULL,
    lowest_missing BIGINT,
    cleared DOUBLE PRECISION,
    resolved DOUBLE PRECISION,
    raise_number BIGINT,
    recovery_number BIGINT,
    is_active INTEGER NOT NULL DEFAULT 1,
    acknowledged DOUBLE PRECISION,
    acknowledged_by TEXT
);
CREATE INDEX server_alerts_active ON server_alerts (id) WHERE is_active = 1;
CREATE INDEX server_alerts_open ON server_alerts (id) WHERE resolved IS NULL;
CREATE INDEX server_alerts_by_site ON server_alerts (site);
CREATE INDEX server_alerts_by_raise ON server_alerts (raise_number);
CREATE INDEX server_alerts_by_recovery ON server_alerts (recovery_number);

-- How far each destination has received each feed. No process may send before next_attempt.
CREATE TABLE delivery_cursors (
    feed TEXT NOT NULL,
    destination TEXT NOT NULL,
    created DOUBLE PRECISION NOT NULL,
    position BIGINT NOT NULL DEFAULT 0,
    next_attempt DOUBLE PRECISION NOT NULL DEFAULT 0,
    PRIMARY KEY (feed, destination)
);

CREATE TABLE health_history (
    device_id BIGINT NOT NULL,
    time BIGINT NOT NULL,
    status TEXT NOT NULL,
    camera TEXT,
    fps DOUBLE PRECISION,
    latency_ms_p99 DOUBLE PRECISION,
    memory_mb DOUBLE PRECISION,
    temperature_c DOUBLE PRECISION,
    backlog BIGINT,
    version TEXT,
    PRIMARY KEY (device_id, time)
) {{ without_rowid }};

-- The last manual correction of each site.
CREATE TABLE occupancy_corrections (site TEXT PRIMARY KEY, time DOUBLE PRECISION NOT NULL, inside BIGINT NOT NULL);

-- The crossings that change a site's occupancy.
CREATE VIEW door_crossings AS
SELECT l.site_id, l.hour, m.time, CASE m.dir WHEN 'in' THEN 1 ELSE -1 END AS step
FROM fleet_line_hours l {{ ordered_join }} messages m ON m.device_id = l.device_id
WHERE l.is_door = 1 AND m.type = 'crossing' AND m.place = l.line AND m.time >= l.hour AND m.time < l.hour + 3600;
