-- PostgreSQL stores rows in their order of arrival, so a year of one device is spread over 8,760 pages.
-- With these columns in the primary key's index, a query reads consecutive pages, as it does in SQLite.
{% if not without_rowid %}
ALTER TABLE device_hours DROP CONSTRAINT device_hours_pkey, ADD PRIMARY KEY (device_id, hour)
    INCLUDE (quarter_0_s, quarter_1_s, quarter_2_s, quarter_3_s);
ALTER TABLE zone_hours DROP CONSTRAINT zone_hours_pkey, ADD PRIMARY KEY (device_id, hour, zone)
    INCLUDE (queue, entered, exited, peak, dwell_s, dwell_max_s);
ALTER TABLE health_history DROP CONSTRAINT health_history_pkey, ADD PRIMARY KEY (device_id, time)
    INCLUDE (status, camera, fps, latency_ms_p99, memory_mb, temperature_c, backlog, version);
{% endif %}

-- A random number that changes with the site's rows of site_days. Readers cache what they derive under it.
ALTER TABLE sites ADD COLUMN revision DOUBLE PRECISION;
UPDATE sites SET revision = random();

-- Batches that are acknowledged and not yet in the other tables, as JSON. A row lives for a fraction of a second.
CREATE TABLE inbox (id {{ id_column }}, received DOUBLE PRECISION NOT NULL, messages TEXT NOT NULL);
