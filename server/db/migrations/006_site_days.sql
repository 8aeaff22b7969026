-- Crossings by quarter hour, 0 to 3. A quarter without a crossing has no row.
CREATE TABLE line_quarters (
    device_id BIGINT NOT NULL,
    hour BIGINT NOT NULL,
    line TEXT NOT NULL,
    quarter INTEGER NOT NULL,
    entered INTEGER NOT NULL,
    exited INTEGER NOT NULL,
    PRIMARY KEY (device_id, hour, line, quarter)
) {{ without_rowid }};
INSERT INTO line_quarters (device_id, hour, line, quarter, entered, exited)
SELECT device_id, hour, line, quarter, COUNT(*) FILTER (WHERE dir = 'in'), COUNT(*) FILTER (WHERE dir = 'out')
FROM (
    SELECT l.device_id, l.hour, l.line, m.dir, CASE
        WHEN m.time < l.hour + 900 THEN 0 WHEN m.time < l.hour + 1800 THEN 1 WHEN m.time < l.hour + 2700 THEN 2
        ELSE 3 END AS quarter
    FROM line_hours l {{ ordered_join }} messages m ON m.device_id = l.device_id AND m.type = 'crossing'
        AND m.time >= l.hour AND m.time < l.hour + 3600 AND m.place = l.line
    WHERE l.entered + l.exited > 0
) AS crossings
GROUP BY device_id, hour, line, quarter;

-- The observed time of each quarter hour. That of an existing hour is divided equally.
{% for quarter in range(4) %}
ALTER TABLE device_hours ADD COLUMN quarter_{{ quarter }}_s DOUBLE PRECISION NOT NULL DEFAULT 0;
{% endfor %}
UPDATE device_hours SET quarter_0_s = observed_s / 4, quarter_1_s = observed_s / 4, quarter_2_s = observed_s / 4,
    quarter_3_s = observed_s / 4;

-- A cache of each business day's visits. entered, exited and observed_s are within opening hours.
-- quarters is JSON with the values of each quarter hour. A day in stale_days has no row, and readers compute it.
CREATE TABLE site_days (
    site_id BIGINT NOT NULL,
    day TEXT NOT NULL,
    entered BIGINT NOT NULL,
    exited BIGINT NOT NULL,
    entered_outside BIGINT NOT NULL,
    exited_outside BIGINT NOT NULL,
    observed_s DOUBLE PRECISION NOT NULL,
    max_interval_s BIGINT NOT NULL,
    quarters TEXT NOT NULL,
    PRIMARY KEY (site_id, day)
);
CREATE INDEX site_days_sums ON site_days (site_id, day, entered, exited, observed_s);

CREATE TABLE stale_days (
    site_id BIGINT NOT NULL,
    day TEXT NOT NULL,
    PRIMARY KEY (site_id, day)
) {{ without_rowid }};
INSERT INTO stale_days (site_id, day) SELECT DISTINCT site_id, day FROM site_hours;

-- Views with date and timestamp columns, for BI tools. SQLite has no such types, and returns ISO 8601 text.
CREATE VIEW bi_sites AS
SELECT name AS site, COALESCE({{ json_field("settings", "display_name") }}, name) AS display_name,
    {{ json_field("settings", "region") }} AS region, timezone
FROM sites;

CREATE VIEW bi_visits_by_hour AS
SELECT site, {{ to_timestamp("time") }} AS start_time, {{ parse_timestamp("substr(local_time, 1, 16)") }} AS local_time,
    {{ parse_date("day") }} AS day, entered, exited, observed_s
FROM visits_by_hour;

CREATE VIEW bi_visits_by_day AS
SELECT site, {{ to_timestamp("time") }} AS start_time, {{ parse_date("day") }} AS day, entered, exited, observed_s
FROM visits_by_day;

CREATE VIEW bi_zones_by_hour AS
SELECT site, device, zone, {{ to_timestamp("time") }} AS start_time,
    {{ parse_timestamp("substr(local_time, 1, 16)") }} AS local_time, {{ parse_date("day") }} AS day,
    queue, entered, exited, peak, mean_present, dwell_mean_s, dwell_max_s, observed_s
FROM zones_by_hour;

CREATE VIEW bi_devices AS
SELECT site, device, status, {{ to_timestamp("time") }} AS last_seen, camera, problems, fps, temperature_c, missing
FROM device_health;
