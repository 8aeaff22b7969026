-- settings is the site's settings as JSON. file_settings is its entry in the sites file at the last import.
ALTER TABLE sites ADD COLUMN settings TEXT;
ALTER TABLE sites ADD COLUMN file_settings TEXT;

-- The default retention of track detail. The row of a new database is inserted after the migrations, so only an
-- existing database gets NULL, which keeps it forever.
ALTER TABLE collector ADD COLUMN keep_tracks_days DOUBLE PRECISION DEFAULT 30;
UPDATE collector SET keep_tracks_days = NULL;
