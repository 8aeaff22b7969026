-- In users and api_tokens, sites is a JSON array of site names, or NULL for all sites.
CREATE TABLE users (
    id {{ id_column }},
    username TEXT NOT NULL UNIQUE,
    password_hash TEXT NOT NULL,
    role TEXT NOT NULL,
    sites TEXT,
    created DOUBLE PRECISION NOT NULL
);

CREATE TABLE api_tokens (
    id {{ id_column }},
    name TEXT NOT NULL,
    token_hash TEXT NOT NULL UNIQUE,
    role TEXT NOT NULL,
    sites TEXT,
    created DOUBLE PRECISION NOT NULL
);

CREATE TABLE login_sessions (
    token_hash TEXT PRIMARY KEY,
    user_id BIGINT NOT NULL,
    expires DOUBLE PRECISION NOT NULL
);

CREATE TABLE setup_tokens (
    token_hash TEXT PRIMARY KEY,
    expires DOUBLE PRECISION NOT NULL
);

-- Recent password checks that failed or are in progress.
CREATE TABLE login_attempts (
    id {{ id_column }},
    username_hash TEXT NOT NULL,
    address TEXT NOT NULL,
    time DOUBLE PRECISION NOT NULL
);
CREATE INDEX login_attempts_by_username ON login_attempts (username_hash);
CREATE INDEX login_attempts_by_address ON login_attempts (address);

CREATE TABLE audit_log (
    id {{ id_column }},
    time DOUBLE PRECISION NOT NULL,
    actor TEXT NOT NULL,
    action TEXT NOT NULL,
    site TEXT,
    detail TEXT NOT NULL
);
CREATE INDEX audit_log_by_site ON audit_log (site, id);
