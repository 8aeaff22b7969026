-- Conflicting messages are counted. The collector stores those that format 1 only recorded.
ALTER TABLE rival_messages ADD COLUMN is_counted INTEGER NOT NULL DEFAULT 0;

-- Requests for messages outside any known gap. A row is deleted when seq arrives.
CREATE TABLE probes (
    site TEXT NOT NULL,
    device TEXT NOT NULL,
    epoch TEXT NOT NULL,
    seq BIGINT NOT NULL,
    first_seq BIGINT NOT NULL,
    last_seq BIGINT NOT NULL,
    created DOUBLE PRECISION NOT NULL,
    PRIMARY KEY (site, device, epoch, seq)
) {{ without_rowid }};

-- entered and exited are never below the crossings that are stored.
ALTER TABLE epoch_totals ADD COLUMN stored_entered BIGINT NOT NULL DEFAULT 0;
ALTER TABLE epoch_totals ADD COLUMN stored_exited BIGINT NOT NULL DEFAULT 0;
INSERT INTO epoch_totals (epoch_id, line, entered, exited, stored_entered, stored_exited)
SELECT epoch_id, place, 0, 0, COUNT(*) FILTER (WHERE dir = 'in'), COUNT(*) FILTER (WHERE dir = 'out')
FROM messages WHERE type = 'crossing' GROUP BY epoch_id, place
ON CONFLICT (epoch_id, line) DO UPDATE
SET stored_entered = excluded.stored_entered, stored_exited = excluded.stored_exited;
UPDATE epoch_totals SET entered = stored_entered WHERE entered < stored_entered;
UPDATE epoch_totals SET exited = stored_exited WHERE exited < stored_exited;

-- A cloned or renamed device of release 0.1.0 declares another device's messages as dropped under its own name.
-- That creates a copy of the owner's epoch, with dropped messages and no stored one.
CREATE INDEX epochs_by_name ON epochs (name);
CREATE INDEX epochs_with_drops ON epochs (id) WHERE dropped > 0;
CREATE VIEW foreign_epochs AS
SELECT epoch_id, owner_id, last_seq FROM (
    SELECT e.id AS epoch_id, e.last_seq, (
        SELECT o.id FROM epochs o WHERE o.name = e.name
        ORDER BY o.dropped > 0 AND o.last_seq = o.missing + o.dropped, o.id LIMIT 1
    ) AS owner_id
    FROM epochs e WHERE e.dropped > 0 AND e.last_seq = e.missing + e.dropped
) AS candidates
WHERE owner_id <> epoch_id;

CREATE OR REPLACE VIEW totals AS
SELECT f.site, f.device, t.line, CAST(SUM(t.entered) AS BIGINT) AS entered, CAST(SUM(t.exited) AS BIGINT) AS exited
FROM epoch_totals t JOIN epochs e ON e.id = t.epoch_id JOIN fleet f ON f.device_id = e.device_id
WHERE e.id NOT IN (SELECT epoch_id FROM foreign_epochs)
GROUP BY f.site, f.device, t.line;

-- Messages that only a foreign epoch mentions count as dropped by the owner.
CREATE OR REPLACE VIEW completeness AS
SELECT f.site, f.device, e.name AS epoch, COALESCE(x.last_seq, e.announced_seq) AS announced,
    e.last_seq - e.missing - e.dropped AS stored,
    e.missing + e.announced_seq - e.last_seq AS missing,
    e.dropped + COALESCE(x.last_seq - e.announced_seq, 0) AS dropped
FROM epochs e JOIN fleet f ON f.device_id = e.device_id
LEFT JOIN (SELECT owner_id, MAX(last_seq) AS last_seq FROM foreign_epochs GROUP BY owner_id) x
    ON x.owner_id = e.id AND x.last_seq > e.announced_seq
WHERE e.id NOT IN (SELECT epoch_id FROM foreign_epochs);

-- The clock offsets that each boot has used, and the evidence about them, as JSON.
CREATE TABLE boot_clocks (
    device_id BIGINT NOT NULL,
    boot TEXT NOT NULL,
    offsets TEXT NOT NULL,
    PRIMARY KEY (device_id, boot)
) {{ without_rowid }};

-- The epoch that last reported latest.timezone.
ALTER TABLE latest ADD COLUMN timezone_epoch TEXT;
UPDATE latest SET timezone_epoch = {{ json_field("state", "epoch") }};

-- role is 'door' or 'indoor' if the sites file decides it, otherwise 'auto'.
CREATE TABLE lines (
    device_id BIGINT NOT NULL,
    line TEXT NOT NULL,
    first_hour BIGINT NOT NULL,
    last_hour BIGINT NOT NULL,
    role TEXT NOT NULL,
    PRIMARY KEY (device_id, line)
) {{ without_rowid }};
INSERT INTO lines (device_id, line, first_hour, last_hour, role)
SELECT f.device_id, s.line, s.first_hour, s.last_hour, CASE
    WHEN (f.site_id, f.device, s.line) IN (SELECT site_id, device, line FROM doors) THEN 'door'
    WHEN f.site_id NOT IN (SELECT site_id FROM doors) THEN 'auto'
    WHEN f.retired = 1 AND (f.site_id, f.device) NOT IN (SELECT site_id, device FROM doors) THEN 'auto'
    ELSE 'indoor' END
FROM (SELECT device_id, line, MIN(hour) AS first_hour, MAX(hour) AS last_hour FROM line_hours GROUP BY device_id, line) s
JOIN fleet f ON f.device_id = s.device_id;

-- is_inner is 1 if most people who crossed the line in that hour also crossed a line outside it.
ALTER TABLE line_hours ADD COLUMN is_inner INTEGER NOT NULL DEFAULT 0;
INSERT INTO stale_hours (device_id, hour)
SELECT device_id, hour - hour % 3600 FROM line_hours WHERE entered + exited > 0
GROUP BY device_id, hour HAVING COUNT(*) > 1
ON CONFLICT DO NOTHING;

CREATE OR REPLACE VIEW fleet_line_hours AS
SELECT f.site_id, f.site, f.device, l.device_id, l.hour, l.line, l.entered, l.exited,
    CASE r.role WHEN 'door' THEN 1 WHEN 'indoor' THEN 0 ELSE 1 - l.is_inner END AS is_door
FROM fleet f
{{ ordered_join }} line_hours l ON l.device_id = f.device_id
LEFT JOIN lines r ON r.device_id = l.device_id AND r.line = l.line;

-- A clock correction could leave hours without data in site_hours.
CREATE VIEW empty_site_hours AS
SELECT site_id, hour FROM site_hours h
WHERE 1 = 1
{%- for table in ["line", "device", "zone", "area", "flow", "group", "speed", "alert"] %}
    AND NOT EXISTS (
        SELECT 1 FROM devices d {{ ordered_join }} {{ table }}_hours t ON t.device_id = d.id
        WHERE d.site_id = h.site_id AND t.hour = h.hour
    )
{%- endfor %};
DELETE FROM site_hours WHERE (site_id, hour) IN (SELECT site_id, hour FROM empty_site_hours);

-- The mean observed time over the devices that should observe a door. A device is expected from its first
-- hour on, unless it is retired or only replayed a recording. A listed door without data is always expected.
CREATE VIEW door_coverage AS
SELECT h.site_id, h.hour, COALESCE((
    SELECT SUM(w.observed_s) FROM devices d {{ ordered_join }} device_hours w ON w.device_id = d.id
    WHERE d.site_id = h.site_id AND w.hour = h.hour AND EXISTS (
        SELECT 1 FROM lines r
        WHERE r.device_id = d.id AND r.role <> 'indoor' AND h.hour BETWEEN r.first_hour AND r.last_hour
    )
) / NULLIF((
    SELECT COUNT(DISTINCT d.id) FROM devices d {{ ordered_join }} lines r ON r.device_id = d.id
    WHERE d.site_id = h.site_id AND r.role <> 'indoor' AND r.first_hour <= h.hour AND (
        r.last_hour >= h.hour
        OR d.retired = 0 AND EXISTS (SELECT 1 FROM epochs e WHERE e.device_id = d.id AND e.name NOT LIKE 'replay-%')
    )
) + (
    SELECT COUNT(DISTINCT o.device) FROM doors o WHERE o.site_id = h.site_id AND NOT EXISTS (
        SELECT 1 FROM devices d LEFT JOIN lines r ON r.device_id = d.id
        WHERE d.site_id = o.site_id AND d.name = o.device AND (d.retired = 1 OR r.role = 'door')
    )
), 0), 0) AS observed_s
FROM site_hours h;

-- A stored copy of door_coverage.observed_s, which is too slow to compute for each query.
ALTER TABLE site_hours ADD COLUMN door_observed_s DOUBLE PRECISION NOT NULL DEFAULT 0;
UPDATE site_hours SET door_observed_s = (
    SELECT c.observed_s FROM door_coverage c WHERE c.site_id = site_hours.site_id AND c.hour = site_hours.hour
);

CREATE OR REPLACE VIEW visits_by_hour AS
SELECT l.site, l.hour AS time, h.local_time, h.day, h.day_start, SUM(l.entered) AS entered, SUM(l.exited) AS exited,
    COUNT(*) AS doors, MAX(h.door_observed_s) AS observed_s
FROM fleet_line_hours l {{ ordered_join }} site_hours h ON h.site_id = l.site_id AND h.hour = l.hour
WHERE l.is_door = 1
GROUP BY l.site, l.hour, h.local_time, h.day, h.day_start;

-- Not built on visits_by_hour: SQLite pushes a condition on site down through only one GROUP BY.
CREATE OR REPLACE VIEW visits_by_day AS
SELECT l.site, h.day_start AS time, h.day, SUM(l.entered) AS entered, SUM(l.exited) AS exited, (
    SELECT SUM(c.door_observed_s) FROM site_hours c
    WHERE c.site_id = h.site_id AND c.hour >= h.day_start AND c.hour < h.day_end
) AS observed_s
FROM fleet_line_hours l {{ ordered_join }} site_hours h ON h.site_id = l.site_id AND h.hour = l.hour
WHERE l.is_door = 1
GROUP BY l.site, h.site_id, h.day_start, h.day_end, h.day;

-- sites now also holds the sites that are only in the sites file. Their occupancy is unknown, not zero.
CREATE OR REPLACE VIEW occupancy_now AS
SELECT site, CASE WHEN entered > exited THEN entered - exited ELSE 0 END AS inside,
    entered - exited AS balance, entered, exited
FROM (
    SELECT site, SUM(entered) AS entered, SUM(exited) AS exited
    FROM (
        SELECT site, 0 AS entered, 0 AS exited FROM fleet
        UNION ALL
        SELECT l.site, l.entered, l.exited
        FROM fleet_line_hours l {{ ordered_join }} site_hours h ON h.site_id = l.site_id AND h.hour = l.hour
        WHERE l.is_door = 1 AND l.hour BETWEEN {{ now_s }} - 26 * 3600 AND {{ now_s }} AND h.day_end > {{ now_s }}
    ) AS hours
    GROUP BY site
) AS today;

-- device is NULL for a site whose settings name no device.
CREATE VIEW unseen_devices AS
SELECT DISTINCT s.name AS site, o.device FROM sites s LEFT JOIN doors o ON o.site_id = s.id
WHERE NOT EXISTS (SELECT 1 FROM devices d WHERE d.site_id = s.id AND (d.name = o.device OR o.device IS NULL));

CREATE OR REPLACE VIEW device_health AS
SELECT f.site, f.device, CASE WHEN f.retired = 1 THEN 'retired' ELSE l.status END AS status,
    l.heard AS time, CASE WHEN l.heard > {{ now_s }} THEN 0 ELSE {{ now_s }} - l.heard END AS silent_s,
    l.camera, l.problems, l.fps, l.latency_ms_p99, l.memory_mb, l.temperature_c, l.backlog, l.synced,
    (SELECT CAST(COALESCE(SUM(missing + announced_seq - last_seq), 0) AS BIGINT) FROM epochs e
        WHERE e.device_id = f.device_id AND e.id NOT IN (SELECT epoch_id FROM foreign_epochs)) AS missing,
    (SELECT COUNT(*) FROM rival_messages r JOIN epochs e ON e.id = r.epoch_id
        WHERE e.device_id = f.device_id) AS conflicts,
    COALESCE(a.messages, 0) AS set_aside,
    l.health, l.state
FROM fleet f
LEFT JOIN latest l ON l.device_id = f.device_id
LEFT JOIN set_aside_counts a ON a.site = f.site AND a.device = f.device
UNION ALL
SELECT site, device, 'never_seen', NULL, NULL, NULL, 'It is in the sites file, but has never connected.',
    NULL, NULL, NULL, NULL, NULL, NULL, 0, 0, 0, NULL, NULL
FROM unseen_devices;
