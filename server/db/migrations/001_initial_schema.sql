-- Format 1. Times are Unix seconds. The views are the public interface; the tables are internal.
CREATE TABLE collector (format INTEGER NOT NULL, id TEXT NOT NULL);

CREATE TABLE sites (
    id {{ id_column }},
    name TEXT NOT NULL UNIQUE,
    timezone TEXT NOT NULL DEFAULT 'UTC',
    day_starts INTEGER NOT NULL DEFAULT 0
);

-- The `doors` of the sites file.
CREATE TABLE doors (
    site_id BIGINT NOT NULL,
    device TEXT NOT NULL,
    line TEXT NOT NULL,
    PRIMARY KEY (site_id, device, line)
);

CREATE TABLE devices (
    id {{ id_column }},
    site_id BIGINT NOT NULL,
    name TEXT NOT NULL,
    retired INTEGER NOT NULL DEFAULT 0,
    UNIQUE (site_id, name)
);

-- The last status, state and health message of each device. heard is the time of the last health message.
CREATE TABLE latest (
    device_id BIGINT PRIMARY KEY,
    heard DOUBLE PRECISION,
    status TEXT,
    state TEXT,
    health TEXT,
    timezone TEXT,
    camera TEXT,
    problems TEXT,
    fps DOUBLE PRECISION,
    latency_ms_p99 DOUBLE PRECISION,
    memory_mb DOUBLE PRECISION,
    temperature_c DOUBLE PRECISION,
    backlog BIGINT,
    synced INTEGER
);

-- Each sequence number up to last_seq is stored, missing or dropped. Those above it, up to announced_seq, have
-- not arrived yet. first_on_hand is the lowest sequence number that the device can still resend.
CREATE TABLE epochs (
    id {{ id_column }},
    device_id BIGINT NOT NULL,
    name TEXT NOT NULL,
    last_seq BIGINT NOT NULL DEFAULT 0,
    announced_seq BIGINT NOT NULL DEFAULT 0,
    first_on_hand BIGINT NOT NULL DEFAULT 1,
    missing BIGINT NOT NULL DEFAULT 0,
    dropped BIGINT NOT NULL DEFAULT 0,
    longest_span_s BIGINT NOT NULL DEFAULT 0,
    UNIQUE (device_id, name)
);

CREATE TABLE gaps (
    epoch_id BIGINT NOT NULL,
    first_seq BIGINT NOT NULL,
    last_seq BIGINT NOT NULL,
    PRIMARY KEY (epoch_id, last_seq)
) {{ without_rowid }};

CREATE TABLE epoch_totals (
    epoch_id BIGINT NOT NULL,
    line TEXT NOT NULL,
    entered BIGINT NOT NULL,
    exited BIGINT NOT NULL,
    PRIMARY KEY (epoch_id, line)
) {{ without_rowid }};

-- body is the payload as received. time is the best estimate of UTC, and changes with a clock correction.
CREATE TABLE messages (
    epoch_id BIGINT NOT NULL,
    seq BIGINT NOT NULL,
    device_id BIGINT NOT NULL,
    type TEXT NOT NULL,
    boot TEXT NOT NULL,
    t DOUBLE PRECISION NOT NULL,
    time DOUBLE PRECISION NOT NULL,
    span_s BIGINT NOT NULL,
    clock TEXT NOT NULL,
    received DOUBLE PRECISION NOT NULL,
    place TEXT,
    dir TEXT,
    track BIGINT,
    body TEXT NOT NULL,
    PRIMARY KEY (epoch_id, seq)
);
CREATE INDEX messages_by_time ON messages (device_id, type, time);
CREATE INDEX messages_to_retime ON messages (device_id, boot) WHERE clock <> 'synced';

-- The first synchronised clock reading of each boot.
CREATE TABLE boots (
    device_id BIGINT NOT NULL,
    boot TEXT NOT NULL,
    t DOUBLE PRECISION NOT NULL,
    offset_s DOUBLE PRECISION NOT NULL,
    PRIMARY KEY (device_id, boot)
) {{ without_rowid }};

-- Messages whose epoch and seq equal those of a stored message with different content.
CREATE TABLE rival_messages (
    epoch_id BIGINT NOT NULL,
    seq BIGINT NOT NULL,
    received DOUBLE PRECISION NOT NULL,
    body TEXT NOT NULL,
    PRIMARY KEY (epoch_id, seq)
);

-- Rejected messages (dead letters).
CREATE TABLE set_aside (
    id {{ id_column }},
    received DOUBLE PRECISION NOT NULL,
    site TEXT NOT NULL,
    device TEXT NOT NULL,
    channel TEXT NOT NULL,
    reason TEXT NOT NULL,
    size BIGINT NOT NULL,
    payload TEXT NOT NULL
);

CREATE TABLE set_aside_counts (
    site TEXT NOT NULL,
    device TEXT NOT NULL,
    messages BIGINT NOT NULL,
    PRIMARY KEY (site, device)
);

-- UTC hours whose rollups must be recomputed.
CREATE TABLE stale_hours (
    device_id BIGINT NOT NULL,
    hour BIGINT NOT NULL,
    PRIMARY KEY (device_id, hour)
) {{ without_rowid }};

-- In the following tables, hour is the start of a local hour.
CREATE TABLE site_hours (
    site_id BIGINT NOT NULL,
    hour BIGINT NOT NULL,
    local_time TEXT NOT NULL,
    day TEXT NOT NULL,
    day_start BIGINT NOT NULL,
    day_end BIGINT NOT NULL,
    PRIMARY KEY (site_id, hour)
) {{ without_rowid }};

-- Interval counts cover the part of the hour from first_s to last_s.
CREATE TABLE device_hours (
    device_id BIGINT NOT NULL,
    hour BIGINT NOT NULL,
    observed_s DOUBLE PRECISION NOT NULL,
    first_s DOUBLE PRECISION NOT NULL,
    last_s DOUBLE PRECISION NOT NULL,
    PRIMARY KEY (device_id, hour)
) {{ without_rowid }};

CREATE TABLE line_hours (
    device_id BIGINT NOT NULL,
    hour BIGINT NOT NULL,
    line TEXT NOT NULL,
    entered INTEGER NOT NULL,
    exited INTEGER NOT NULL,
    PRIMARY KEY (device_id, hour, line)
) {{ without_rowid }};

CREATE VIEW fleet AS
SELECT d.id AS device_id, s.id AS site_id, s.name AS site, d.name AS device, d.retired
FROM devices d JOIN sites s ON s.id = d.site_id;

CREATE VIEW events AS
SELECT f.site, f.device, e.name AS epoch, m.seq, m.type, m.boot, m.t, m.time, m.clock, m.body
FROM messages m JOIN fleet f ON f.device_id = m.device_id JOIN epochs e ON e.id = m.epoch_id;

CREATE VIEW crossings AS
SELECT f.site, f.device, e.name AS epoch, m.seq, m.time, m.clock, m.place AS line, m.dir, m.track
FROM messages m JOIN fleet f ON f.device_id = m.device_id JOIN epochs e ON e.id = m.epoch_id
WHERE m.type = 'crossing';

CREATE VIEW fleet_line_hours AS
SELECT f.site_id, f.site, f.device, l.device_id, l.hour, l.line, l.entered, l.exited,
    CASE WHEN f.site_id NOT IN (SELECT site_id FROM doors) OR o.line IS NOT NULL THEN 1 ELSE 0 END AS is_door
FROM fleet f
{{ ordered_join }} line_hours l ON l.device_id = f.device_id
LEFT JOIN doors o ON o.site_id = f.site_id AND o.device = f.device AND o.line = l.line;

CREATE VIEW lines_by_hour AS
SELECT l.site, l.device, l.line, l.hour AS time, h.local_time, h.day, h.day_start, l.entered, l.exited,
    COALESCE(w.observed_s, 0) AS observed_s, l.is_door
FROM fleet_line_hours l
{{ ordered_join }} site_hours h ON h.site_id = l.site_id AND h.hour = l.hour
LEFT JOIN device_hours w ON w.device_id = l.device_id AND w.hour = l.hour;

CREATE VIEW visits_by_hour AS
SELECT site, time, local_time, day, day_start, SUM(entered) AS entered, SUM(exited) AS exited,
    COUNT(*) AS doors, AVG(observed_s) AS observed_s
FROM lines_by_hour WHERE is_door = 1
GROUP BY site, time, local_time, day, day_start;

-- Not built on visits_by_hour: SQLite pushes a condition on site down through only one GROUP BY.
CREATE VIEW visits_by_day AS
SELECT site, day_start AS time, day, SUM(entered) AS entered, SUM(exited) AS exited,
    SUM(observed_s) / COUNT(DISTINCT device || '/' || line) AS observed_s
FROM lines_by_hour WHERE is_door = 1
GROUP BY site, day_start, day;

CREATE VIEW occupancy_by_hour AS
SELECT site, time, local_time, day, CASE WHEN balance > 0 THEN balance ELSE 0 END AS inside, balance
FROM (
    SELECT site, time, local_time, day,
        CAST(SUM(entered - exited) OVER (PARTITION BY site, day ORDER BY time) AS BIGINT) AS balance
    FROM visits_by_hour
) AS running;

CREATE VIEW occupancy_now AS
SELECT site, CASE WHEN entered > exited THEN entered - exited ELSE 0 END AS inside,
    entered - exited AS balance, entered, exited
FROM (
    SELECT site, SUM(entered) AS entered, SUM(exited) AS exited
    FROM (
        SELECT name AS site, 0 AS entered, 0 AS exited FROM sites
        UNION ALL
        SELECT l.site, l.entered, l.exited
        FROM fleet_line_hours l {{ ordered_join }} site_hours h ON h.site_id = l.site_id AND h.hour = l.hour
        WHERE l.is_door = 1 AND l.hour BETWEEN {{ now_s }} - 26 * 3600 AND {{ now_s }} AND h.day_end > {{ now_s }}
    ) AS hours
    GROUP BY site
) AS today;

CREATE VIEW totals AS
SELECT f.site, f.device, t.line, CAST(SUM(t.entered) AS BIGINT) AS entered, CAST(SUM(t.exited) AS BIGINT) AS exited
FROM epoch_totals t JOIN epochs e ON e.id = t.epoch_id JOIN fleet f ON f.device_id = e.device_id
GROUP BY f.site, f.device, t.line;

CREATE VIEW completeness AS
SELECT f.site, f.device, e.name AS epoch, e.announced_seq AS announced,
    e.last_seq - e.missing - e.dropped AS stored,
    e.missing + e.announced_seq - e.last_seq AS missing,
    e.dropped
FROM epochs e JOIN fleet f ON f.device_id = e.device_id;

CREATE VIEW conflicts AS
SELECT f.site, f.device, e.name AS epoch, r.seq, r.received AS time, m.body AS stored, r.body AS rival
FROM rival_messages r
JOIN epochs e ON e.id = r.epoch_id
JOIN fleet f ON f.device_id = e.device_id
LEFT JOIN messages m ON m.epoch_id = r.epoch_id AND m.seq = r.seq;

CREATE VIEW alerts AS
SELECT f.site, f.device, m.time, {{ json_field("m.body", "name") }} AS name, {{ json_field("m.body", "place") }} AS place,
    {{ json_field("m.body", "detail") }} AS detail, CASE WHEN {{ json_field("m.body", "active") }} = {{ json_true }} THEN 1 ELSE 0 END AS active
FROM messages m JOIN fleet f ON f.device_id = m.device_id WHERE m.type = 'alert';

CREATE VIEW device_health AS
SELECT f.site, f.device, CASE WHEN f.retired = 1 THEN 'retired' ELSE l.status END AS status,
    l.heard AS time, {{ now_s }} - l.heard AS silent_s, l.camera, l.problems, l.fps,
    l.latency_ms_p99, l.memory_mb, l.temperature_c, l.backlog, l.synced,
    (SELECT CAST(COALESCE(SUM(missing + announced_seq - last_seq), 0) AS BIGINT) FROM epochs
        WHERE epochs.device_id = f.device_id) AS missing,
    (SELECT COUNT(*) FROM rival_messages r JOIN epochs e ON e.id = r.epoch_id
        WHERE e.device_id = f.device_id) AS conflicts,
    COALESCE(a.messages, 0) AS set_aside,
    l.health, l.state
FROM fleet f
LEFT JOIN latest l ON l.device_id = f.device_id
LEFT JOIN set_aside_counts a ON a.site = f.site AND a.device = f.device;

-- The tables hold sums of seconds, metres and speeds, so that hours can be added. The views give means.
CREATE TABLE zone_hours (
    device_id BIGINT NOT NULL,
    hour BIGINT NOT NULL,
    zone TEXT NOT NULL,
    queue INTEGER NOT NULL,
    entered INTEGER NOT NULL,
    exited INTEGER NOT NULL,
    peak BIGINT NOT NULL,
    person_s DOUBLE PRECISION NOT NULL,
    observed_s DOUBLE PRECISION NOT NULL,
    dwell_s DOUBLE PRECISION NOT NULL,
    dwell_p50_s DOUBLE PRECISION,
    dwell_p90_s DOUBLE PRECISION,
    dwell_max_s DOUBLE PRECISION,
    PRIMARY KEY (device_id, hour, zone)
) {{ without_rowid }};

CREATE TABLE area_hours (
    device_id BIGINT NOT NULL,
    hour BIGINT NOT NULL,
    area TEXT NOT NULL,
    highest BIGINT NOT NULL,
    inside BIGINT NOT NULL,
    raw BIGINT NOT NULL,
    capacity BIGINT,
    PRIMARY KEY (device_id, hour, area)
) {{ without_rowid }};

CREATE TABLE flow_hours (
    device_id BIGINT NOT NULL,
    hour BIGINT NOT NULL,
    from_zone TEXT NOT NULL,
    to_zone TEXT NOT NULL,
    people INTEGER NOT NULL,
    transit_s DOUBLE PRECISION NOT NULL,
    PRIMARY KEY (device_id, hour, from_zone, to_zone)
) {{ without_rowid }};

CREATE TABLE group_hours (
    device_id BIGINT NOT NULL,
    hour BIGINT NOT NULL,
    size BIGINT NOT NULL,
    seen INTEGER NOT NULL,
    PRIMARY KEY (device_id, hour, size)
) {{ without_rowid }};

CREATE TABLE speed_hours (
    device_id BIGINT NOT NULL,
    hour BIGINT NOT NULL,
    people INTEGER NOT NULL,
    distance_m DOUBLE PRECISION NOT NULL,
    speed_m_s DOUBLE PRECISION NOT NULL,
    PRIMARY KEY (device_id, hour)
) {{ without_rowid }};

CREATE TABLE alert_hours (
    device_id BIGINT NOT NULL,
    hour BIGINT NOT NULL,
    name TEXT NOT NULL,
    place TEXT NOT NULL,
    raised INTEGER NOT NULL,
    PRIMARY KEY (device_id, hour, name, place)
) {{ without_rowid }};

CREATE VIEW zones_by_hour AS
SELECT site, device, zone, hour AS time, local_time, day, queue, entered, exited, peak,
    person_s / NULLIF(observed_s, 0) AS mean_present, dwell_s / NULLIF(exited, 0) AS dwell_mean_s,
    dwell_p50_s, dwell_p90_s, dwell_max_s, observed_s
FROM fleet {{ ordered_join }} zone_hours USING (device_id) {{ ordered_join }} site_hours USING (site_id, hour);

CREATE VIEW queues_by_hour AS
SELECT site, device, zone AS queue, time, local_time, day, entered AS joined, exited, peak AS longest,
    mean_present AS mean_length, dwell_mean_s AS wait_mean_s, dwell_p50_s AS wait_p50_s,
    dwell_p90_s AS wait_p90_s, dwell_max_s AS wait_max_s, observed_s
FROM zones_by_hour WHERE queue = 1;

CREATE VIEW zones_now AS
SELECT f.site, f.device, e.key AS zone, CAST({{ json_field("e.value", "count") }} AS BIGINT) AS present, l.status
FROM latest l JOIN fleet f ON f.device_id = l.device_id, {{ json_members("l.state", "zones") }} AS e;

CREATE VIEW areas_now AS
SELECT f.site, f.device, e.key AS area, CAST({{ json_field("e.value", "count") }} AS BIGINT) AS inside,
    CAST({{ json_field("e.value", "raw") }} AS BIGINT) AS raw, CAST({{ json_field("e.value", "capacity") }} AS BIGINT) AS capacity, l.status
FROM latest l JOIN fleet f ON f.device_id = l.device_id, {{ json_members("l.state", "occupancy") }} AS e;

CREATE VIEW stays AS
SELECT f.site, f.device, m.place AS zone, m.time, m.track,
    CAST({{ json_field("m.body", "dwell_s") }} AS DOUBLE PRECISION) AS dwell_s
FROM messages m JOIN fleet f ON f.device_id = m.device_id WHERE m.type = 'zone_exit';

CREATE VIEW areas_by_hour AS
SELECT site, device, area, hour AS time, local_time, day, highest, inside, raw, capacity
FROM fleet {{ ordered_join }} area_hours USING (device_id) {{ ordered_join }} site_hours USING (site_id, hour);

CREATE VIEW area_resets AS
SELECT f.site, f.device, {{ json_field("m.body", "area") }} AS area, m.time, CAST({{ json_field("m.body", "leftover") }} AS BIGINT) AS leftover,
    CAST({{ json_field("m.body", "in") }} AS BIGINT) AS entered, CAST({{ json_field("m.body", "out") }} AS BIGINT) AS exited
FROM messages m JOIN fleet f ON f.device_id = m.device_id WHERE m.type = 'occupancy_reset';

CREATE VIEW flows_by_hour AS
SELECT site, device, from_zone, to_zone, hour AS time, local_time, day, people,
    transit_s / people AS transit_mean_s
FROM fleet {{ ordered_join }} flow_hours USING (device_id) {{ ordered_join }} site_hours USING (site_id, hour);

CREATE VIEW groups_by_hour AS
SELECT site, device, size, hour AS time, local_time, day, seen
FROM fleet {{ ordered_join }} group_hours USING (device_id) {{ ordered_join }} site_hours USING (site_id, hour);

CREATE VIEW speed_by_hour AS
SELECT site, device, hour AS time, local_time, day, people, distance_m, speed_m_s / people AS speed_mean_m_s
FROM fleet {{ ordered_join }} speed_hours USING (device_id) {{ ordered_join }} site_hours USING (site_id, hour);

CREATE VIEW alerts_by_hour AS
SELECT site, device, name, NULLIF(place, '') AS place, hour AS time, local_time, day, raised
FROM fleet {{ ordered_join }} alert_hours USING (device_id) {{ ordered_join }} site_hours USING (site_id, hour);
