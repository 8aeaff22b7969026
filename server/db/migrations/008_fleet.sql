-- desired is the operator's signed state, and report is the agent's last report, both as JSON.
CREATE TABLE fleet_devices (
    site TEXT NOT NULL,
    device TEXT NOT NULL,
    is_online INTEGER NOT NULL DEFAULT 0,
    desired_serial BIGINT NOT NULL DEFAULT 0,
    desired TEXT,
    reported_serial BIGINT NOT NULL DEFAULT 0,
    report TEXT,
    PRIMARY KEY (site, device)
);
