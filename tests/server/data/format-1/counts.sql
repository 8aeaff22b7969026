--
-- PostgreSQL database dump
--


-- Dumped from database version 15.18 (Debian 15.18-0+deb12u1)
-- Dumped by pg_dump version 15.18 (Debian 15.18-0+deb12u1)

SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;

SET default_tablespace = '';

SET default_table_access_method = heap;

--
-- Name: alert_hours; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.alert_hours (
    device_id bigint NOT NULL,
    hour bigint NOT NULL,
    name text NOT NULL,
    place text NOT NULL,
    raised integer NOT NULL
);


--
-- Name: devices; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.devices (
    id bigint NOT NULL,
    site_id bigint NOT NULL,
    name text NOT NULL,
    retired integer DEFAULT 0 NOT NULL
);


--
-- Name: sites; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.sites (
    id bigint NOT NULL,
    name text NOT NULL,
    timezone text DEFAULT 'UTC'::text NOT NULL,
    day_starts integer DEFAULT 0 NOT NULL
);


--
-- Name: fleet; Type: VIEW; Schema: public; Owner: -
--

CREATE VIEW public.fleet AS
 SELECT d.id AS device_id,
    s.id AS site_id,
    s.name AS site,
    d.name AS device,
    d.retired
   FROM (public.devices d
     JOIN public.sites s ON ((s.id = d.site_id)));


--
-- Name: messages; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.messages (
    epoch_id bigint NOT NULL,
    seq bigint NOT NULL,
    device_id bigint NOT NULL,
    type text NOT NULL,
    boot text NOT NULL,
    t double precision NOT NULL,
    "time" double precision NOT NULL,
    span_s bigint NOT NULL,
    clock text NOT NULL,
    received double precision NOT NULL,
    place text,
    dir text,
    track bigint,
    body text NOT NULL
);


--
-- Name: alerts; Type: VIEW; Schema: public; Owner: -
--

CREATE VIEW public.alerts AS
 SELECT f.site,
    f.device,
    m."time",
    ((m.body)::json ->> 'name'::text) AS name,
    ((m.body)::json ->> 'place'::text) AS place,
    ((m.body)::json ->> 'detail'::text) AS detail,
        CASE
            WHEN (((m.body)::json ->> 'active'::text) = 'true'::text) THEN 1
            ELSE 0
        END AS active
   FROM (public.messages m
     JOIN public.fleet f ON ((f.device_id = m.device_id)))
  WHERE (m.type = 'alert'::text);


--
-- Name: site_hours; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.site_hours (
    site_id bigint NOT NULL,
    hour bigint NOT NULL,
    local_time text NOT NULL,
    day text NOT NULL,
    day_start bigint NOT NULL,
    day_end bigint NOT NULL
);


--
-- Name: alerts_by_hour; Type: VIEW; Schema: public; Owner: -
--

CREATE VIEW public.alerts_by_hour AS
 SELECT fleet.site,
    fleet.device,
    alert_hours.name,
    NULLIF(alert_hours.place, ''::text) AS place,
    alert_hours.hour AS "time",
    site_hours.local_time,
    site_hours.day,
    alert_hours.raised
   FROM ((public.fleet
     JOIN public.alert_hours USING (device_id))
     JOIN public.site_hours USING (site_id, hour));


--
-- Name: area_hours; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.area_hours (
    device_id bigint NOT NULL,
    hour bigint NOT NULL,
    area text NOT NULL,
    highest bigint NOT NULL,
    inside bigint NOT NULL,
    raw bigint NOT NULL,
    capacity bigint
);


--
-- Name: area_resets; Type: VIEW; Schema: public; Owner: -
--

CREATE VIEW public.area_resets AS
 SELECT f.site,
    f.device,
    ((m.body)::json ->> 'area'::text) AS area,
    m."time",
    (((m.body)::json ->> 'leftover'::text))::bigint AS leftover,
    (((m.body)::json ->> 'in'::text))::bigint AS entered,
    (((m.body)::json ->> 'out'::text))::bigint AS exited
   FROM (public.messages m
     JOIN public.fleet f ON ((f.device_id = m.device_id)))
  WHERE (m.type = 'occupancy_reset'::text);


--
-- Name: areas_by_hour; Type: VIEW; Schema: public; Owner: -
--

CREATE VIEW public.areas_by_hour AS
 SELECT fleet.site,
    fleet.device,
    area_hours.area,
    area_hours.hour AS "time",
    site_hours.local_time,
    site_hours.day,
    area_hours.highest,
    area_hours.inside,
    area_hours.raw,
    area_hours.capacity
   FROM ((public.fleet
     JOIN public.area_hours USING (device_id))
     JOIN public.site_hours USING (site_id, hour));


--
-- Name: latest; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.latest (
    device_id bigint NOT NULL,
    heard double precision,
    status text,
    state text,
    health text,
    timezone text,
    camera text,
    problems text,
    fps double precision,
    latency_ms_p99 double precision,
    memory_mb double precision,
    temperature_c double precision,
    backlog bigint,
    synced integer
);


--
-- Name: areas_now; Type: VIEW; Schema: public; Owner: -
--

CREATE VIEW public.areas_now AS
 SELECT f.site,
    f.device,
    e.key AS area,
    ((e.value ->> 'count'::text))::bigint AS inside,
    ((e.value ->> 'raw'::text))::bigint AS raw,
    ((e.value ->> 'capacity'::text))::bigint AS capacity,
    l.status
   FROM (public.latest l
     JOIN public.fleet f ON ((f.device_id = l.device_id))),
    LATERAL json_each(((l.state)::json -> 'occupancy'::text)) e(key, value);


--
-- Name: boots; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.boots (
    device_id bigint NOT NULL,
    boot text NOT NULL,
    t double precision NOT NULL,
    offset_s double precision NOT NULL
);


--
-- Name: collector; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.collector (
    format integer NOT NULL,
    id text NOT NULL
);


--
-- Name: epochs; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.epochs (
    id bigint NOT NULL,
    device_id bigint NOT NULL,
    name text NOT NULL,
    last_seq bigint DEFAULT 0 NOT NULL,
    announced_seq bigint DEFAULT 0 NOT NULL,
    first_on_hand bigint DEFAULT 1 NOT NULL,
    missing bigint DEFAULT 0 NOT NULL,
    dropped bigint DEFAULT 0 NOT NULL,
    longest_span_s bigint DEFAULT 0 NOT NULL
);


--
-- Name: completeness; Type: VIEW; Schema: public; Owner: -
--

CREATE VIEW public.completeness AS
 SELECT f.site,
    f.device,
    e.name AS epoch,
    e.announced_seq AS announced,
    ((e.last_seq - e.missing) - e.dropped) AS stored,
    ((e.missing + e.announced_seq) - e.last_seq) AS missing,
    e.dropped
   FROM (public.epochs e
     JOIN public.fleet f ON ((f.device_id = e.device_id)));


--
-- Name: rival_messages; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.rival_messages (
    epoch_id bigint NOT NULL,
    seq bigint NOT NULL,
    received double precision NOT NULL,
    body text NOT NULL
);


--
-- Name: conflicts; Type: VIEW; Schema: public; Owner: -
--

CREATE VIEW public.conflicts AS
 SELECT f.site,
    f.device,
    e.name AS epoch,
    r.seq,
    r.received AS "time",
    m.body AS stored,
    r.body AS rival
   FROM (((public.rival_messages r
     JOIN public.epochs e ON ((e.id = r.epoch_id)))
     JOIN public.fleet f ON ((f.device_id = e.device_id)))
     LEFT JOIN public.messages m ON (((m.epoch_id = r.epoch_id) AND (m.seq = r.seq))));


--
-- Name: crossings; Type: VIEW; Schema: public; Owner: -
--

CREATE VIEW public.crossings AS
 SELECT f.site,
    f.device,
    e.name AS epoch,
    m.seq,
    m."time",
    m.clock,
    m.place AS line,
    m.dir,
    m.track
   FROM ((public.messages m
     JOIN public.fleet f ON ((f.device_id = m.device_id)))
     JOIN public.epochs e ON ((e.id = m.epoch_id)))
  WHERE (m.type = 'crossing'::text);


--
-- Name: set_aside_counts; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.set_aside_counts (
    site text NOT NULL,
    device text NOT NULL,
    messages bigint NOT NULL
);


--
-- Name: device_health; Type: VIEW; Schema: public; Owner: -
--

CREATE VIEW public.device_health AS
 SELECT f.site,
    f.device,
        CASE
            WHEN (f.retired = 1) THEN 'retired'::text
            ELSE l.status
        END AS status,
    l.heard AS "time",
    (((EXTRACT(epoch FROM now()))::bigint)::double precision - l.heard) AS silent_s,
    l.camera,
    l.problems,
    l.fps,
    l.latency_ms_p99,
    l.memory_mb,
    l.temperature_c,
    l.backlog,
    l.synced,
    ( SELECT (COALESCE(sum(((epochs.missing + epochs.announced_seq) - epochs.last_seq)), (0)::numeric))::bigint AS "coalesce"
           FROM public.epochs
          WHERE (epochs.device_id = f.device_id)) AS missing,
    ( SELECT count(*) AS count
           FROM (public.rival_messages r
             JOIN public.epochs e ON ((e.id = r.epoch_id)))
          WHERE (e.device_id = f.device_id)) AS conflicts,
    COALESCE(a.messages, (0)::bigint) AS set_aside,
    l.health,
    l.state
   FROM ((public.fleet f
     LEFT JOIN public.latest l ON ((l.device_id = f.device_id)))
     LEFT JOIN public.set_aside_counts a ON (((a.site = f.site) AND (a.device = f.device))));


--
-- Name: device_hours; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.device_hours (
    device_id bigint NOT NULL,
    hour bigint NOT NULL,
    observed_s double precision NOT NULL,
    first_s double precision NOT NULL,
    last_s double precision NOT NULL
);


--
-- Name: devices_id_seq; Type: SEQUENCE; Schema: public; Owner: -
--

ALTER TABLE public.devices ALTER COLUMN id ADD GENERATED BY DEFAULT AS IDENTITY (
    SEQUENCE NAME public.devices_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);


--
-- Name: doors; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.doors (
    site_id bigint NOT NULL,
    device text NOT NULL,
    line text NOT NULL
);


--
-- Name: epoch_totals; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.epoch_totals (
    epoch_id bigint NOT NULL,
    line text NOT NULL,
    entered bigint NOT NULL,
    exited bigint NOT NULL
);


--
-- Name: epochs_id_seq; Type: SEQUENCE; Schema: public; Owner: -
--

ALTER TABLE public.epochs ALTER COLUMN id ADD GENERATED BY DEFAULT AS IDENTITY (
    SEQUENCE NAME public.epochs_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);


--
-- Name: events; Type: VIEW; Schema: public; Owner: -
--

CREATE VIEW public.events AS
 SELECT f.site,
    f.device,
    e.name AS epoch,
    m.seq,
    m.type,
    m.boot,
    m.t,
    m."time",
    m.clock,
    m.body
   FROM ((public.messages m
     JOIN public.fleet f ON ((f.device_id = m.device_id)))
     JOIN public.epochs e ON ((e.id = m.epoch_id)));


--
-- Name: line_hours; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.line_hours (
    device_id bigint NOT NULL,
    hour bigint NOT NULL,
    line text NOT NULL,
    entered integer NOT NULL,
    exited integer NOT NULL
);


--
-- Name: fleet_line_hours; Type: VIEW; Schema: public; Owner: -
--

CREATE VIEW public.fleet_line_hours AS
 SELECT f.site_id,
    f.site,
    f.device,
    l.device_id,
    l.hour,
    l.line,
    l.entered,
    l.exited,
        CASE
            WHEN ((NOT (f.site_id IN ( SELECT doors.site_id
               FROM public.doors))) OR (o.line IS NOT NULL)) THEN 1
            ELSE 0
        END AS is_door
   FROM ((public.fleet f
     JOIN public.line_hours l ON ((l.device_id = f.device_id)))
     LEFT JOIN public.doors o ON (((o.site_id = f.site_id) AND (o.device = f.device) AND (o.line = l.line))));


--
-- Name: flow_hours; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.flow_hours (
    device_id bigint NOT NULL,
    hour bigint NOT NULL,
    from_zone text NOT NULL,
    to_zone text NOT NULL,
    people integer NOT NULL,
    transit_s double precision NOT NULL
);


--
-- Name: flows_by_hour; Type: VIEW; Schema: public; Owner: -
--

CREATE VIEW public.flows_by_hour AS
 SELECT fleet.site,
    fleet.device,
    flow_hours.from_zone,
    flow_hours.to_zone,
    flow_hours.hour AS "time",
    site_hours.local_time,
    site_hours.day,
    flow_hours.people,
    (flow_hours.transit_s / (flow_hours.people)::double precision) AS transit_mean_s
   FROM ((public.fleet
     JOIN public.flow_hours USING (device_id))
     JOIN public.site_hours USING (site_id, hour));


--
-- Name: gaps; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.gaps (
    epoch_id bigint NOT NULL,
    first_seq bigint NOT NULL,
    last_seq bigint NOT NULL
);


--
-- Name: group_hours; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.group_hours (
    device_id bigint NOT NULL,
    hour bigint NOT NULL,
    size bigint NOT NULL,
    seen integer NOT NULL
);


--
-- Name: groups_by_hour; Type: VIEW; Schema: public; Owner: -
--

CREATE VIEW public.groups_by_hour AS
 SELECT fleet.site,
    fleet.device,
    group_hours.size,
    group_hours.hour AS "time",
    site_hours.local_time,
    site_hours.day,
    group_hours.seen
   FROM ((public.fleet
     JOIN public.group_hours USING (device_id))
     JOIN public.site_hours USING (site_id, hour));


--
-- Name: lines_by_hour; Type: VIEW; Schema: public; Owner: -
--

CREATE VIEW public.lines_by_hour AS
 SELECT l.site,
    l.device,
    l.line,
    l.hour AS "time",
    h.local_time,
    h.day,
    h.day_start,
    l.entered,
    l.exited,
    COALESCE(w.observed_s, (0)::double precision) AS observed_s,
    l.is_door
   FROM ((public.fleet_line_hours l
     JOIN public.site_hours h ON (((h.site_id = l.site_id) AND (h.hour = l.hour))))
     LEFT JOIN public.device_hours w ON (((w.device_id = l.device_id) AND (w.hour = l.hour))));


--
-- Name: visits_by_hour; Type: VIEW; Schema: public; Owner: -
--

CREATE VIEW public.visits_by_hour AS
 SELECT lines_by_hour.site,
    lines_by_hour."time",
    lines_by_hour.local_time,
    lines_by_hour.day,
    lines_by_hour.day_start,
    sum(lines_by_hour.entered) AS entered,
    sum(lines_by_hour.exited) AS exited,
    count(*) AS doors,
    avg(lines_by_hour.observed_s) AS observed_s
   FROM public.lines_by_hour
  WHERE (lines_by_hour.is_door = 1)
  GROUP BY lines_by_hour.site, lines_by_hour."time", lines_by_hour.local_time, lines_by_hour.day, lines_by_hour.day_start;


--
-- Name: occupancy_by_hour; Type: VIEW; Schema: public; Owner: -
--

CREATE VIEW public.occupancy_by_hour AS
 SELECT running.site,
    running."time",
    running.local_time,
    running.day,
        CASE
            WHEN (running.balance > 0) THEN running.balance
            ELSE (0)::bigint
        END AS inside,
    running.balance
   FROM ( SELECT visits_by_hour.site,
            visits_by_hour."time",
            visits_by_hour.local_time,
            visits_by_hour.day,
            (sum((visits_by_hour.entered - visits_by_hour.exited)) OVER (PARTITION BY visits_by_hour.site, visits_by_hour.day ORDER BY visits_by_hour."time"))::bigint AS balance
           FROM public.visits_by_hour) running;


--
-- Name: occupancy_now; Type: VIEW; Schema: public; Owner: -
--

CREATE VIEW public.occupancy_now AS
 SELECT today.site,
        CASE
            WHEN (today.entered > today.exited) THEN (today.entered - today.exited)
            ELSE (0)::bigint
        END AS inside,
    (today.entered - today.exited) AS balance,
    today.entered,
    today.exited
   FROM ( SELECT hours.site,
            sum(hours.entered) AS entered,
            sum(hours.exited) AS exited
           FROM ( SELECT sites.name AS site,
                    0 AS entered,
                    0 AS exited
                   FROM public.sites
                UNION ALL
                 SELECT l.site,
                    l.entered,
                    l.exited
                   FROM (public.fleet_line_hours l
                     JOIN public.site_hours h ON (((h.site_id = l.site_id) AND (h.hour = l.hour))))
                  WHERE ((l.is_door = 1) AND ((l.hour >= ((EXTRACT(epoch FROM now()))::bigint - (26 * 3600))) AND (l.hour <= (EXTRACT(epoch FROM now()))::bigint)) AND (h.day_end > (EXTRACT(epoch FROM now()))::bigint))) hours
          GROUP BY hours.site) today;


--
-- Name: zone_hours; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.zone_hours (
    device_id bigint NOT NULL,
    hour bigint NOT NULL,
    zone text NOT NULL,
    queue integer NOT NULL,
    entered integer NOT NULL,
    exited integer NOT NULL,
    peak bigint NOT NULL,
    person_s double precision NOT NULL,
    observed_s double precision NOT NULL,
    dwell_s double precision NOT NULL,
    dwell_p50_s double precision,
    dwell_p90_s double precision,
    dwell_max_s double precision
);


--
-- Name: zones_by_hour; Type: VIEW; Schema: public; Owner: -
--

CREATE VIEW public.zones_by_hour AS
 SELECT fleet.site,
    fleet.device,
    zone_hours.zone,
    zone_hours.hour AS "time",
    site_hours.local_time,
    site_hours.day,
    zone_hours.queue,
    zone_hours.entered,
    zone_hours.exited,
    zone_hours.peak,
    (zone_hours.person_s / NULLIF(zone_hours.observed_s, (0)::double precision)) AS mean_present,
    (zone_hours.dwell_s / (NULLIF(zone_hours.exited, 0))::double precision) AS dwell_mean_s,
    zone_hours.dwell_p50_s,
    zone_hours.dwell_p90_s,
    zone_hours.dwell_max_s,
    zone_hours.observed_s
   FROM ((public.fleet
     JOIN public.zone_hours USING (device_id))
     JOIN public.site_hours USING (site_id, hour));


--
-- Name: queues_by_hour; Type: VIEW; Schema: public; Owner: -
--

CREATE VIEW public.queues_by_hour AS
 SELECT zones_by_hour.site,
    zones_by_hour.device,
    zones_by_hour.zone AS queue,
    zones_by_hour."time",
    zones_by_hour.local_time,
    zones_by_hour.day,
    zones_by_hour.entered AS joined,
    zones_by_hour.exited,
    zones_by_hour.peak AS longest,
    zones_by_hour.mean_present AS mean_length,
    zones_by_hour.dwell_mean_s AS wait_mean_s,
    zones_by_hour.dwell_p50_s AS wait_p50_s,
    zones_by_hour.dwell_p90_s AS wait_p90_s,
    zones_by_hour.dwell_max_s AS wait_max_s,
    zones_by_hour.observed_s
   FROM public.zones_by_hour
  WHERE (zones_by_hour.queue = 1);


--
-- Name: set_aside; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.set_aside (
    id bigint NOT NULL,
    received double precision NOT NULL,
    site text NOT NULL,
    device text NOT NULL,
    channel text NOT NULL,
    reason text NOT NULL,
    size bigint NOT NULL,
    payload text NOT NULL
);


--
-- Name: set_aside_id_seq; Type: SEQUENCE; Schema: public; Owner: -
--

ALTER TABLE public.set_aside ALTER COLUMN id ADD GENERATED BY DEFAULT AS IDENTITY (
    SEQUENCE NAME public.set_aside_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);


--
-- Name: sites_id_seq; Type: SEQUENCE; Schema: public; Owner: -
--

ALTER TABLE public.sites ALTER COLUMN id ADD GENERATED BY DEFAULT AS IDENTITY (
    SEQUENCE NAME public.sites_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);


--
-- Name: speed_hours; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.speed_hours (
    device_id bigint NOT NULL,
    hour bigint NOT NULL,
    people integer NOT NULL,
    distance_m double precision NOT NULL,
    speed_m_s double precision NOT NULL
);


--
-- Name: speed_by_hour; Type: VIEW; Schema: public; Owner: -
--

CREATE VIEW public.speed_by_hour AS
 SELECT fleet.site,
    fleet.device,
    speed_hours.hour AS "time",
    site_hours.local_time,
    site_hours.day,
    speed_hours.people,
    speed_hours.distance_m,
    (speed_hours.speed_m_s / (speed_hours.people)::double precision) AS speed_mean_m_s
   FROM ((public.fleet
     JOIN public.speed_hours USING (device_id))
     JOIN public.site_hours USING (site_id, hour));


--
-- Name: stale_hours; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.stale_hours (
    device_id bigint NOT NULL,
    hour bigint NOT NULL
);


--
-- Name: stays; Type: VIEW; Schema: public; Owner: -
--

CREATE VIEW public.stays AS
 SELECT f.site,
    f.device,
    m.place AS zone,
    m."time",
    m.track,
    (((m.body)::json ->> 'dwell_s'::text))::double precision AS dwell_s
   FROM (public.messages m
     JOIN public.fleet f ON ((f.device_id = m.device_id)))
  WHERE (m.type = 'zone_exit'::text);


--
-- Name: totals; Type: VIEW; Schema: public; Owner: -
--

CREATE VIEW public.totals AS
 SELECT f.site,
    f.device,
    t.line,
    (sum(t.entered))::bigint AS entered,
    (sum(t.exited))::bigint AS exited
   FROM ((public.epoch_totals t
     JOIN public.epochs e ON ((e.id = t.epoch_id)))
     JOIN public.fleet f ON ((f.device_id = e.device_id)))
  GROUP BY f.site, f.device, t.line;


--
-- Name: visits_by_day; Type: VIEW; Schema: public; Owner: -
--

CREATE VIEW public.visits_by_day AS
 SELECT lines_by_hour.site,
    lines_by_hour.day_start AS "time",
    lines_by_hour.day,
    sum(lines_by_hour.entered) AS entered,
    sum(lines_by_hour.exited) AS exited,
    (sum(lines_by_hour.observed_s) / (count(DISTINCT ((lines_by_hour.device || '/'::text) || lines_by_hour.line)))::double precision) AS observed_s
   FROM public.lines_by_hour
  WHERE (lines_by_hour.is_door = 1)
  GROUP BY lines_by_hour.site, lines_by_hour.day_start, lines_by_hour.day;


--
-- Name: zones_now; Type: VIEW; Schema: public; Owner: -
--

CREATE VIEW public.zones_now AS
 SELECT f.site,
    f.device,
    e.key AS zone,
    ((e.value ->> 'count'::text))::bigint AS present,
    l.status
   FROM (public.latest l
     JOIN public.fleet f ON ((f.device_id = l.device_id))),
    LATERAL json_each(((l.state)::json -> 'zones'::text)) e(key, value);


--
-- Data for Name: alert_hours; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.alert_hours (device_id, hour, name, place, raised) FROM stdin;
4	1781078400	long_queue	till	1
\.


--
-- Data for Name: area_hours; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.area_hours (device_id, hour, area, highest, inside, raw, capacity) FROM stdin;
4	1781078400	hall	2	2	2	40
\.


--
-- Data for Name: boots; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.boots (device_id, boot, t, offset_s) FROM stdin;
4	boot-aaaaaaaa	0	1781078400
3	boot-bbbbbbbb	20	1781078400
2	boot-eeeeeeee	0	1781078400
5	boot-nnnnnnnn	0	1781078400
\.


--
-- Data for Name: collector; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.collector (format, id) FROM stdin;
1	07bdd61a798d49fabb18ddbf99eb2859
\.


--
-- Data for Name: device_hours; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.device_hours (device_id, hour, observed_s, first_s, last_s) FROM stdin;
1	1781076600	1800	1781078400	1781080200
1	1781080200	3600	1781080200	1781083800
1	1781083800	3600	1781083800	1781087400
1	1781087400	1800	1781087400	1781089200
2	1781078400	3600	1781078400	1781082000
2	1781082000	3600	1781082000	1781085600
3	1781078400	3600	1781078400	1781082000
3	1781082000	3600	1781082000	1781085600
3	1781085600	3600	1781085600	1781089200
4	1781078400	3600	1781078400	1781082000
4	1781082000	3600	1781082000	1781085600
4	1781085600	3600	1781085600	1781089200
2	1781085600	3600	1781085600	1781089200
7	1781078400	3600	1781078400	1781082000
8	1781078400	3600	1781078400	1781082000
9	1781078400	3600	1781078400	1781082000
9	1781082000	3600	1781082000	1781085600
11	1781078400	3600	1781078400	1781082000
11	1781082000	3600	1781082000	1781085600
12	1781078400	3600	1781078400	1781082000
13	1781078400	3600	1781078400	1781082000
13	1781082000	3600	1781082000	1781085600
\.


--
-- Data for Name: devices; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.devices (id, site_id, name, retired) FROM stdin;
1	1	front	0
2	2	front	0
3	3	back	0
4	3	front	0
5	4	front	0
6	5	back	0
7	5	front	0
8	6	back	0
9	6	front	0
10	7	front	0
11	8	front	0
13	9	front	0
12	9	back	1
\.


--
-- Data for Name: doors; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.doors (site_id, device, line) FROM stdin;
3	front	door
3	back	door
9	front	door
\.


--
-- Data for Name: epoch_totals; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.epoch_totals (epoch_id, line, entered, exited) FROM stdin;
5	door	6	3
5	aisle	1	0
4	door	8	3
1	door	4	2
2	door	2	1
3	door	6	2
9	door	2	1
7	door	2	1
\.


--
-- Data for Name: epochs; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.epochs (id, device_id, name, last_seq, announced_seq, first_on_hand, missing, dropped, longest_span_s) FROM stdin;
1	1	cccccccc	8	8	1	0	0	3600
2	1	dddddddd	4	4	1	0	0	3600
4	3	bbbbbbbb	18	18	1	1	2	3600
5	4	aaaaaaaa	31	31	1	0	0	3600
3	2	eeeeeeee	12	12	1	0	0	3600
6	5	nnnnnnnn	6	6	1	0	0	0
7	6	ffffffff	4	4	1	0	4	0
8	6	gggggggg	1	1	1	0	0	0
9	7	ffffffff	4	4	1	0	0	3600
10	8	kkkkkkkk	4	4	1	0	0	3600
11	9	jjjjjjjj	8	8	1	0	0	3600
12	10	mmmmmmmm	6	6	1	0	0	0
13	11	llllllll	8	8	1	0	0	3600
14	12	iiiiiiii	4	4	1	0	0	3600
15	13	hhhhhhhh	8	8	1	0	0	3600
\.


--
-- Data for Name: flow_hours; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.flow_hours (device_id, hour, from_zone, to_zone, people, transit_s) FROM stdin;
4	1781078400	café	till	1	4.5
\.


--
-- Data for Name: gaps; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.gaps (epoch_id, first_seq, last_seq) FROM stdin;
4	15	15
\.


--
-- Data for Name: group_hours; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.group_hours (device_id, hour, size, seen) FROM stdin;
4	1781078400	2	1
\.


--
-- Data for Name: latest; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.latest (device_id, heard, status, state, health, timezone, camera, problems, fps, latency_ms_p99, memory_mb, temperature_c, backlog, synced) FROM stdin;
4	1781089200	online	{"epoch": "aaaaaaaa", "first_seq": 1, "last_seq": 31, "v": 1, "boot": "boot-aaaaaaaa", "t": 10800, "ts": 1781089200.0, "synced": true, "lines": {"door": {"in": 6, "out": 3}, "aisle": {"in": 1, "out": 0}}, "timezone": "Europe/Berlin", "zones": {"till": {"count": 1}}, "occupancy": {"hall": {"count": 3, "raw": 3, "capacity": 40}}}	{"epoch":"aaaaaaaa","first_seq":1,"last_seq":31,"v":1,"boot":"boot-aaaaaaaa","t":10800,"ts":1781089200.0,"synced":true,"machine":"m1","uptime_s":10800,"problems":{},"camera":"ok","fps":15,"latency_ms_p99":9,"dropped_frames":0,"shed":{},"memory_mb":90,"temperature_c":55,"throttled":false,"outbox":"card","outbox_mb":1,"backlog":0,"dropped_events":0,"connected":true,"last_link_fault":"","earlier_epochs":[]}	Europe/Berlin	ok		15	9	90	55	0	1
3	1781089200	stopped	{"epoch":"bbbbbbbb","first_seq":1,"last_seq":18,"v":1,"boot":"boot-bbbbbbbb","t":10800,"ts":1781089200.0,"synced":true,"lines":{"door":{"in":8,"out":3}},"timezone":"Europe/Berlin"}	{"epoch":"bbbbbbbb","first_seq":1,"last_seq":18,"v":1,"boot":"boot-bbbbbbbb","t":10800,"ts":1781089200.0,"synced":true,"machine":"m1","uptime_s":10800,"problems":{},"camera":"ok","fps":15,"latency_ms_p99":9,"dropped_frames":0,"shed":{},"memory_mb":90,"temperature_c":55,"throttled":false,"outbox":"card","outbox_mb":1,"backlog":0,"dropped_events":0,"connected":true,"last_link_fault":"","earlier_epochs":[]}	Europe/Berlin	ok		15	9	90	55	0	1
1	1781089200	online	{"epoch":"dddddddd","first_seq":1,"last_seq":4,"v":1,"boot":"boot-dddddddd","t":10800,"ts":1781089200.0,"synced":true,"lines":{"door":{"in":2,"out":1}},"timezone":"Asia/Kolkata"}	{"epoch":"dddddddd","first_seq":1,"last_seq":4,"v":1,"boot":"boot-dddddddd","t":10800,"ts":1781089200.0,"synced":true,"machine":"m1","uptime_s":10800,"problems":{"camera_covered":"The lens is covered."},"camera":"covered","fps":15,"latency_ms_p99":9,"dropped_frames":0,"shed":{},"memory_mb":90,"temperature_c":55,"throttled":false,"outbox":"card","outbox_mb":1,"backlog":0,"dropped_events":0,"connected":true,"last_link_fault":"","earlier_epochs":[]}	Asia/Kolkata	covered	The lens is covered.	15	9	90	55	0	1
2	1781089200	online	{"epoch":"eeeeeeee","first_seq":1,"last_seq":12,"v":1,"boot":"boot-after-restore","t":10800,"ts":1781089200.0,"synced":true,"lines":{"door":{"in":6,"out":2}},"timezone":"UTC"}	{"epoch":"eeeeeeee","first_seq":1,"last_seq":12,"v":1,"boot":"boot-after-restore","t":10800,"ts":1781089200.0,"synced":true,"machine":"m1","uptime_s":10800,"problems":{},"camera":"ok","fps":15,"latency_ms_p99":9,"dropped_frames":0,"shed":{},"memory_mb":90,"temperature_c":55,"throttled":false,"outbox":"card","outbox_mb":1,"backlog":0,"dropped_events":0,"connected":true,"last_link_fault":"","earlier_epochs":[]}	UTC	ok		15	9	90	55	0	1
7	1781082000	online	{"epoch":"ffffffff","first_seq":1,"last_seq":4,"v":1,"boot":"boot-ffffffff","t":3600,"ts":1781082000.0,"synced":true,"lines":{"door":{"in":2,"out":1}},"timezone":"UTC"}	{"epoch":"ffffffff","first_seq":1,"last_seq":4,"v":1,"boot":"boot-ffffffff","t":3600,"ts":1781082000.0,"synced":true,"machine":"m1","uptime_s":3600,"problems":{},"camera":"ok","fps":15,"latency_ms_p99":9,"dropped_frames":0,"shed":{},"memory_mb":90,"temperature_c":55,"throttled":false,"outbox":"card","outbox_mb":1,"backlog":0,"dropped_events":0,"connected":true,"last_link_fault":"","earlier_epochs":[]}	UTC	ok		15	9	90	55	0	1
6	1781082000	online	{"epoch":"gggggggg","first_seq":1,"last_seq":1,"v":1,"boot":"boot-gggggggg","t":3600,"ts":1781082000.0,"synced":true,"lines":{},"timezone":"UTC"}	{"epoch":"gggggggg","first_seq":1,"last_seq":1,"v":1,"boot":"boot-gggggggg","t":3600,"ts":1781082000.0,"synced":true,"machine":"m1","uptime_s":3600,"problems":{},"camera":"ok","fps":15,"latency_ms_p99":9,"dropped_frames":0,"shed":{},"memory_mb":90,"temperature_c":55,"throttled":false,"outbox":"card","outbox_mb":1,"backlog":0,"dropped_events":0,"connected":true,"last_link_fault":"","earlier_epochs":[]}	UTC	ok		15	9	90	55	0	1
\.


--
-- Data for Name: line_hours; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.line_hours (device_id, hour, line, entered, exited) FROM stdin;
1	1781083800	door	2	1
1	1781076600	door	2	0
1	1781080200	door	2	1
1	1781087400	door	0	1
2	1781078400	door	2	1
2	1781082000	door	2	1
3	1781078400	door	3	1
3	1781082000	door	2	1
3	1781085600	door	2	1
4	1781078400	aisle	1	0
4	1781078400	door	2	1
4	1781082000	door	2	1
4	1781085600	door	2	1
2	1781085600	door	1	1
5	1781078400	door	2	0
5	1781942400	door	1	0
7	1781078400	door	2	1
8	1781078400	door	2	1
9	1781078400	door	2	1
9	1781082000	door	2	1
10	1781078400	aisle	3	0
10	1781078400	door	3	0
11	1781078400	door	2	1
11	1781082000	entrance	2	1
12	1781078400	door	2	1
13	1781078400	door	2	1
13	1781082000	door	2	1
\.


--
-- Data for Name: messages; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.messages (epoch_id, seq, device_id, type, boot, t, "time", span_s, clock, received, place, dir, track, body) FROM stdin;
5	1	4	clock	boot-aaaaaaaa	0	1781078400	0	synced	1799404209.5491061	\N	\N	\N	{"type":"clock","t":0,"offset_s":1781078400.0,"v":1,"epoch":"aaaaaaaa","seq":1,"boot":"boot-aaaaaaaa","ts":1781078400.0,"synced":true}
5	2	4	crossing	boot-aaaaaaaa	335	1781078735	0	synced	1799404209.5491061	door	in	1	{"type":"crossing","t":335,"line":"door","dir":"in","track":1,"x":0.5,"y":0.5,"v":1,"epoch":"aaaaaaaa","seq":2,"boot":"boot-aaaaaaaa","ts":1781078735.0,"synced":true}
5	3	4	crossing	boot-aaaaaaaa	1225	1781079625	0	synced	1799404209.5491061	door	in	2	{"type":"crossing","t":1225,"line":"door","dir":"in","track":2,"x":0.5,"y":0.5,"v":1,"epoch":"aaaaaaaa","seq":3,"boot":"boot-aaaaaaaa","ts":1781079625.0,"synced":true}
5	4	4	crossing	boot-aaaaaaaa	3443	1781081843	0	synced	1799404209.5491061	door	out	3	{"type":"crossing","t":3443,"line":"door","dir":"out","track":3,"x":0.5,"y":0.5,"v":1,"epoch":"aaaaaaaa","seq":4,"boot":"boot-aaaaaaaa","ts":1781081843.0,"synced":true}
5	5	4	counts	boot-aaaaaaaa	0	1781078400	3600	synced	1799404209.5491061	door	\N	\N	{"type":"counts","t":0,"line":"door","start":1781078400,"interval_s":3600,"in":0,"out":0,"observed_s":3600,"revision":0,"v":1,"epoch":"aaaaaaaa","seq":5,"boot":"boot-aaaaaaaa","ts":1781078400.0,"synced":true}
5	6	4	crossing	boot-aaaaaaaa	5224	1781083624	0	synced	1799404209.5491061	door	in	5	{"type":"crossing","t":5224,"line":"door","dir":"in","track":5,"x":0.5,"y":0.5,"v":1,"epoch":"aaaaaaaa","seq":6,"boot":"boot-aaaaaaaa","ts":1781083624.0,"synced":true}
5	7	4	crossing	boot-aaaaaaaa	3789	1781082189	0	synced	1799404209.5491061	door	in	6	{"type":"crossing","t":3789,"line":"door","dir":"in","track":6,"x":0.5,"y":0.5,"v":1,"epoch":"aaaaaaaa","seq":7,"boot":"boot-aaaaaaaa","ts":1781082189.0,"synced":true}
5	8	4	crossing	boot-aaaaaaaa	5922	1781084322	0	synced	1799404209.5491061	door	out	7	{"type":"crossing","t":5922,"line":"door","dir":"out","track":7,"x":0.5,"y":0.5,"v":1,"epoch":"aaaaaaaa","seq":8,"boot":"boot-aaaaaaaa","ts":1781084322.0,"synced":true}
5	9	4	counts	boot-aaaaaaaa	3600	1781082000	3600	synced	1799404209.5491061	door	\N	\N	{"type":"counts","t":3600,"line":"door","start":1781082000,"interval_s":3600,"in":0,"out":0,"observed_s":3600,"revision":0,"v":1,"epoch":"aaaaaaaa","seq":9,"boot":"boot-aaaaaaaa","ts":1781082000.0,"synced":true}
5	10	4	crossing	boot-aaaaaaaa	7501	1781085901	0	synced	1799404209.5491061	door	in	9	{"type":"crossing","t":7501,"line":"door","dir":"in","track":9,"x":0.5,"y":0.5,"v":1,"epoch":"aaaaaaaa","seq":10,"boot":"boot-aaaaaaaa","ts":1781085901.0,"synced":true}
5	11	4	crossing	boot-aaaaaaaa	8274	1781086674	0	synced	1799404209.5491061	door	in	10	{"type":"crossing","t":8274,"line":"door","dir":"in","track":10,"x":0.5,"y":0.5,"v":1,"epoch":"aaaaaaaa","seq":11,"boot":"boot-aaaaaaaa","ts":1781086674.0,"synced":true}
5	12	4	crossing	boot-aaaaaaaa	10558	1781088958	0	synced	1799404209.5491061	door	out	11	{"type":"crossing","t":10558,"line":"door","dir":"out","track":11,"x":0.5,"y":0.5,"v":1,"epoch":"aaaaaaaa","seq":12,"boot":"boot-aaaaaaaa","ts":1781088958.0,"synced":true}
5	13	4	counts	boot-aaaaaaaa	7200	1781085600	3600	synced	1799404209.5491061	door	\N	\N	{"type":"counts","t":7200,"line":"door","start":1781085600,"interval_s":3600,"in":0,"out":0,"observed_s":3600,"revision":0,"v":1,"epoch":"aaaaaaaa","seq":13,"boot":"boot-aaaaaaaa","ts":1781085600.0,"synced":true}
5	14	4	crossing	boot-aaaaaaaa	50	1781078450	0	synced	1799404209.5491061	aisle	in	13	{"type":"crossing","t":50,"line":"aisle","dir":"in","track":13,"x":0.5,"y":0.5,"v":1,"epoch":"aaaaaaaa","seq":14,"boot":"boot-aaaaaaaa","ts":1781078450.0,"synced":true}
5	15	4	track_start	boot-aaaaaaaa	1	1781078401	0	synced	1799404209.5491061	\N	\N	1	{"type":"track_start","t":1,"track":1,"x":0.4,"y":0.9,"v":1,"epoch":"aaaaaaaa","seq":15,"boot":"boot-aaaaaaaa","ts":1781078401.0,"synced":true}
5	16	4	track_path	boot-aaaaaaaa	2	1781078402	0	synced	1799404209.5491061	\N	\N	1	{"type":"track_path","t":2,"track":1,"path":[[1,0.4,0.9],[2,0.4,0.2]],"v":1,"epoch":"aaaaaaaa","seq":16,"boot":"boot-aaaaaaaa","ts":1781078402.0,"synced":true}
5	17	4	track_end	boot-aaaaaaaa	3	1781078403	0	synced	1799404209.5491061	\N	\N	1	{"type":"track_end","t":3,"track":1,"x":0.4,"y":0.1,"v":1,"epoch":"aaaaaaaa","seq":17,"boot":"boot-aaaaaaaa","ts":1781078403.0,"synced":true}
5	18	4	zone_enter	boot-aaaaaaaa	10	1781078410	0	synced	1799404209.5491061	till	\N	1	{"type":"zone_enter","t":10,"zone":"till","track":1,"x":0.7,"y":0.2,"count":1,"v":1,"epoch":"aaaaaaaa","seq":18,"boot":"boot-aaaaaaaa","ts":1781078410.0,"synced":true}
5	19	4	zone_exit	boot-aaaaaaaa	70	1781078470	0	synced	1799404209.5491061	till	\N	1	{"type":"zone_exit","t":70,"zone":"till","track":1,"x":0.7,"y":0.2,"count":0,"dwell_s":60,"v":1,"epoch":"aaaaaaaa","seq":19,"boot":"boot-aaaaaaaa","ts":1781078470.0,"synced":true}
5	20	4	zone_enter	boot-aaaaaaaa	20	1781078420	0	synced	1799404209.5491061	café	\N	2	{"type":"zone_enter","t":20,"zone":"café","track":2,"x":0.2,"y":0.2,"count":1,"v":1,"epoch":"aaaaaaaa","seq":20,"boot":"boot-aaaaaaaa","ts":1781078420.0,"synced":true}
5	21	4	zone_exit	boot-aaaaaaaa	50.5	1781078450.5	0	synced	1799404209.5491061	café	\N	2	{"type":"zone_exit","t":50.5,"zone":"café","track":2,"x":0.2,"y":0.2,"count":0,"dwell_s":30.5,"v":1,"epoch":"aaaaaaaa","seq":21,"boot":"boot-aaaaaaaa","ts":1781078450.5,"synced":true}
5	22	4	zone_counts	boot-aaaaaaaa	0	1781078400	3600	synced	1799404209.5491061	till	\N	\N	{"type":"zone_counts","t":0,"zone":"till","queue":true,"start":1781078400,"interval_s":3600,"in":1,"out":1,"peak":1,"person_s":60,"dwell_mean_s":60,"dwell_p50_s":60,"dwell_p90_s":60,"dwell_max_s":60,"observed_s":3600,"revision":0,"v":1,"epoch":"aaaaaaaa","seq":22,"boot":"boot-aaaaaaaa","ts":1781078400.0,"synced":true}
5	23	4	zone_counts	boot-aaaaaaaa	0	1781078400	3600	synced	1799404209.5491061	café	\N	\N	{"type":"zone_counts","t":0,"zone":"café","queue":false,"start":1781078400,"interval_s":3600,"in":1,"out":1,"peak":1,"person_s":30.5,"dwell_mean_s":30.5,"dwell_p50_s":30.5,"dwell_p90_s":30.5,"dwell_max_s":30.5,"observed_s":3600,"revision":0,"v":1,"epoch":"aaaaaaaa","seq":23,"boot":"boot-aaaaaaaa","ts":1781078400.0,"synced":true}
5	24	4	flow	boot-aaaaaaaa	60	1781078460	0	synced	1799404209.5491061	\N	\N	2	{"type":"flow","t":60,"from_zone":"café","to_zone":"till","track":2,"transit_s":4.5,"v":1,"epoch":"aaaaaaaa","seq":24,"boot":"boot-aaaaaaaa","ts":1781078460.0,"synced":true}
5	25	4	occupancy	boot-aaaaaaaa	100	1781078500	0	synced	1799404209.5491061	\N	\N	\N	{"type":"occupancy","t":100,"area":"hall","cause":"crossing","count":2,"raw":2,"in":2,"out":0,"capacity":40,"next_reset":null,"v":1,"epoch":"aaaaaaaa","seq":25,"boot":"boot-aaaaaaaa","ts":1781078500.0,"synced":true}
5	26	4	occupancy_reset	boot-aaaaaaaa	7000	1781085400	0	synced	1799404209.5491061	\N	\N	\N	{"type":"occupancy_reset","t":7000,"area":"hall","leftover":2,"count":2,"in":4,"out":2,"v":1,"epoch":"aaaaaaaa","seq":26,"boot":"boot-aaaaaaaa","ts":1781085400.0,"synced":true}
5	27	4	group	boot-aaaaaaaa	90	1781078490	0	synced	1799404209.5491061	\N	\N	\N	{"type":"group","t":90,"size":2,"tracks":[1,2],"v":1,"epoch":"aaaaaaaa","seq":27,"boot":"boot-aaaaaaaa","ts":1781078490.0,"synced":true}
5	28	4	speed	boot-aaaaaaaa	95	1781078495	0	synced	1799404209.5491061	\N	\N	1	{"type":"speed","t":95,"track":1,"distance_m":3.5,"speed_m_s":1.25,"v":1,"epoch":"aaaaaaaa","seq":28,"boot":"boot-aaaaaaaa","ts":1781078495.0,"synced":true}
5	29	4	alert	boot-aaaaaaaa	400	1781078800	0	synced	1799404209.5491061	\N	\N	\N	{"type":"alert","t":400,"name":"long_queue","active":true,"detail":"Three people wait.","place":"till","track":null,"v":1,"epoch":"aaaaaaaa","seq":29,"boot":"boot-aaaaaaaa","ts":1781078800.0,"synced":true}
5	30	4	alert	boot-aaaaaaaa	500	1781078900	0	synced	1799404209.5491061	\N	\N	\N	{"type":"alert","t":500,"name":"long_queue","active":false,"detail":"","place":"till","track":null,"v":1,"epoch":"aaaaaaaa","seq":30,"boot":"boot-aaaaaaaa","ts":1781078900.0,"synced":true}
5	31	4	heat_map	boot-aaaaaaaa	0	1781078400	0	synced	1799404209.5491061	\N	\N	\N	{"type":"heat_map","t":0,"duration_s":3600,"columns":2,"rows":1,"presence_s":[5,20],"right":[0,3],"down":[0,0],"left":[0,0],"up":[0,0],"v":1,"epoch":"aaaaaaaa","seq":31,"boot":"boot-aaaaaaaa","ts":1781078400.0,"synced":true}
4	2	3	clock	boot-bbbbbbbb	20	1781078420	0	synced	1799404209.5491061	\N	\N	\N	{"type":"clock","t":20,"offset_s":1781078400.0,"v":1,"epoch":"bbbbbbbb","seq":2,"boot":"boot-bbbbbbbb","ts":1781078420.0,"synced":true}
4	3	3	crossing	boot-bbbbbbbb	980	1781079380	0	synced	1799404209.5491061	door	in	2	{"type":"crossing","t":980,"line":"door","dir":"in","track":2,"x":0.5,"y":0.5,"v":1,"epoch":"bbbbbbbb","seq":3,"boot":"boot-bbbbbbbb","ts":1781079380.0,"synced":true}
4	4	3	crossing	boot-bbbbbbbb	1027	1781079427	0	synced	1799404209.5491061	door	in	3	{"type":"crossing","t":1027,"line":"door","dir":"in","track":3,"x":0.5,"y":0.5,"v":1,"epoch":"bbbbbbbb","seq":4,"boot":"boot-bbbbbbbb","ts":1781079427.0,"synced":true}
4	5	3	crossing	boot-bbbbbbbb	3134	1781081534	0	synced	1799404209.5491061	door	out	4	{"type":"crossing","t":3134,"line":"door","dir":"out","track":4,"x":0.5,"y":0.5,"v":1,"epoch":"bbbbbbbb","seq":5,"boot":"boot-bbbbbbbb","ts":1781081534.0,"synced":true}
4	6	3	counts	boot-bbbbbbbb	0	1781078400	3600	synced	1799404209.5491061	door	\N	\N	{"type":"counts","t":0,"line":"door","start":1781078400,"interval_s":3600,"in":0,"out":0,"observed_s":3600,"revision":0,"v":1,"epoch":"bbbbbbbb","seq":6,"boot":"boot-bbbbbbbb","ts":1781078400.0,"synced":true}
4	7	3	crossing	boot-bbbbbbbb	4437	1781082837	0	synced	1799404209.5491061	door	in	6	{"type":"crossing","t":4437,"line":"door","dir":"in","track":6,"x":0.5,"y":0.5,"v":1,"epoch":"bbbbbbbb","seq":7,"boot":"boot-bbbbbbbb","ts":1781082837.0,"synced":true}
4	8	3	crossing	boot-bbbbbbbb	5275	1781083675	0	synced	1799404209.5491061	door	in	7	{"type":"crossing","t":5275,"line":"door","dir":"in","track":7,"x":0.5,"y":0.5,"v":1,"epoch":"bbbbbbbb","seq":8,"boot":"boot-bbbbbbbb","ts":1781083675.0,"synced":true}
4	9	3	crossing	boot-bbbbbbbb	5829	1781084229	0	synced	1799404209.5491061	door	out	8	{"type":"crossing","t":5829,"line":"door","dir":"out","track":8,"x":0.5,"y":0.5,"v":1,"epoch":"bbbbbbbb","seq":9,"boot":"boot-bbbbbbbb","ts":1781084229.0,"synced":true}
4	10	3	counts	boot-bbbbbbbb	3600	1781082000	3600	synced	1799404209.5491061	door	\N	\N	{"type":"counts","t":3600,"line":"door","start":1781082000,"interval_s":3600,"in":0,"out":0,"observed_s":3600,"revision":0,"v":1,"epoch":"bbbbbbbb","seq":10,"boot":"boot-bbbbbbbb","ts":1781082000.0,"synced":true}
4	11	3	crossing	boot-bbbbbbbb	7452	1781085852	0	synced	1799404209.5491061	door	in	10	{"type":"crossing","t":7452,"line":"door","dir":"in","track":10,"x":0.5,"y":0.5,"v":1,"epoch":"bbbbbbbb","seq":11,"boot":"boot-bbbbbbbb","ts":1781085852.0,"synced":true}
4	12	3	crossing	boot-bbbbbbbb	8259	1781086659	0	synced	1799404209.5491061	door	in	11	{"type":"crossing","t":8259,"line":"door","dir":"in","track":11,"x":0.5,"y":0.5,"v":1,"epoch":"bbbbbbbb","seq":12,"boot":"boot-bbbbbbbb","ts":1781086659.0,"synced":true}
4	13	3	crossing	boot-bbbbbbbb	9058	1781087458	0	synced	1799404209.5491061	door	out	12	{"type":"crossing","t":9058,"line":"door","dir":"out","track":12,"x":0.5,"y":0.5,"v":1,"epoch":"bbbbbbbb","seq":13,"boot":"boot-bbbbbbbb","ts":1781087458.0,"synced":true}
4	14	3	counts	boot-bbbbbbbb	7200	1781085600	3600	synced	1799404209.5491061	door	\N	\N	{"type":"counts","t":7200,"line":"door","start":1781085600,"interval_s":3600,"in":0,"out":0,"observed_s":3600,"revision":0,"v":1,"epoch":"bbbbbbbb","seq":14,"boot":"boot-bbbbbbbb","ts":1781085600.0,"synced":true}
4	18	3	dropped	boot-bbbbbbbb	10795	1781089195	0	synced	1799404209.5491061	\N	\N	\N	{"type":"dropped","t":10795,"of_epoch":"bbbbbbbb","ranges":[[16,17]],"first_seq":1,"lines":{},"v":1,"epoch":"bbbbbbbb","seq":18,"boot":"boot-bbbbbbbb","ts":1781089195.0,"synced":true}
1	1	1	crossing	boot-cccccccc	858	1781079258	0	synced	1799404209.5491061	door	in	0	{"type":"crossing","t":858,"line":"door","dir":"in","track":0,"x":0.5,"y":0.5,"v":1,"epoch":"cccccccc","seq":1,"boot":"boot-cccccccc","ts":1781079258.0,"synced":true}
1	2	1	crossing	boot-cccccccc	946	1781079346	0	synced	1799404209.5491061	door	in	1	{"type":"crossing","t":946,"line":"door","dir":"in","track":1,"x":0.5,"y":0.5,"v":1,"epoch":"cccccccc","seq":2,"boot":"boot-cccccccc","ts":1781079346.0,"synced":true}
1	3	1	crossing	boot-cccccccc	3044	1781081444	0	synced	1799404209.5491061	door	out	2	{"type":"crossing","t":3044,"line":"door","dir":"out","track":2,"x":0.5,"y":0.5,"v":1,"epoch":"cccccccc","seq":3,"boot":"boot-cccccccc","ts":1781081444.0,"synced":true}
1	4	1	counts	boot-cccccccc	0	1781078400	3600	synced	1799404209.5491061	door	\N	\N	{"type":"counts","t":0,"line":"door","start":1781078400,"interval_s":3600,"in":0,"out":0,"observed_s":3600,"revision":0,"v":1,"epoch":"cccccccc","seq":4,"boot":"boot-cccccccc","ts":1781078400.0,"synced":true}
1	5	1	crossing	boot-cccccccc	5221	1781083621	0	synced	1799404209.5491061	door	in	4	{"type":"crossing","t":5221,"line":"door","dir":"in","track":4,"x":0.5,"y":0.5,"v":1,"epoch":"cccccccc","seq":5,"boot":"boot-cccccccc","ts":1781083621.0,"synced":true}
1	6	1	crossing	boot-cccccccc	5231	1781083631	0	synced	1799404209.5491061	door	in	5	{"type":"crossing","t":5231,"line":"door","dir":"in","track":5,"x":0.5,"y":0.5,"v":1,"epoch":"cccccccc","seq":6,"boot":"boot-cccccccc","ts":1781083631.0,"synced":true}
1	7	1	crossing	boot-cccccccc	5404	1781083804	0	synced	1799404209.5491061	door	out	6	{"type":"crossing","t":5404,"line":"door","dir":"out","track":6,"x":0.5,"y":0.5,"v":1,"epoch":"cccccccc","seq":7,"boot":"boot-cccccccc","ts":1781083804.0,"synced":true}
1	8	1	counts	boot-cccccccc	3600	1781082000	3600	synced	1799404209.5491061	door	\N	\N	{"type":"counts","t":3600,"line":"door","start":1781082000,"interval_s":3600,"in":0,"out":0,"observed_s":3600,"revision":0,"v":1,"epoch":"cccccccc","seq":8,"boot":"boot-cccccccc","ts":1781082000.0,"synced":true}
2	1	1	crossing	boot-dddddddd	8685	1781087085	0	synced	1799404209.5491061	door	in	0	{"type":"crossing","t":8685,"line":"door","dir":"in","track":0,"x":0.5,"y":0.5,"v":1,"epoch":"dddddddd","seq":1,"boot":"boot-dddddddd","ts":1781087085.0,"synced":true}
2	2	1	crossing	boot-dddddddd	8172	1781086572	0	synced	1799404209.5491061	door	in	1	{"type":"crossing","t":8172,"line":"door","dir":"in","track":1,"x":0.5,"y":0.5,"v":1,"epoch":"dddddddd","seq":2,"boot":"boot-dddddddd","ts":1781086572.0,"synced":true}
2	3	1	crossing	boot-dddddddd	9545	1781087945	0	synced	1799404209.5491061	door	out	2	{"type":"crossing","t":9545,"line":"door","dir":"out","track":2,"x":0.5,"y":0.5,"v":1,"epoch":"dddddddd","seq":3,"boot":"boot-dddddddd","ts":1781087945.0,"synced":true}
2	4	1	counts	boot-dddddddd	7200	1781085600	3600	synced	1799404209.5491061	door	\N	\N	{"type":"counts","t":7200,"line":"door","start":1781085600,"interval_s":3600,"in":0,"out":0,"observed_s":3600,"revision":0,"v":1,"epoch":"dddddddd","seq":4,"boot":"boot-dddddddd","ts":1781085600.0,"synced":true}
3	1	2	clock	boot-eeeeeeee	0	1781078400	0	synced	1799404209.5491061	\N	\N	\N	{"type":"clock","t":0,"offset_s":1781078400.0,"v":1,"epoch":"eeeeeeee","seq":1,"boot":"boot-eeeeeeee","ts":1781078400.0,"synced":true}
3	2	2	crossing	boot-eeeeeeee	1537	1781079937	0	synced	1799404209.5491061	door	in	1	{"type":"crossing","t":1537,"line":"door","dir":"in","track":1,"x":0.5,"y":0.5,"v":1,"epoch":"eeeeeeee","seq":2,"boot":"boot-eeeeeeee","ts":1781079937.0,"synced":true}
3	3	2	crossing	boot-eeeeeeee	528	1781078928	0	synced	1799404209.5491061	door	in	2	{"type":"crossing","t":528,"line":"door","dir":"in","track":2,"x":0.5,"y":0.5,"v":1,"epoch":"eeeeeeee","seq":3,"boot":"boot-eeeeeeee","ts":1781078928.0,"synced":true}
3	4	2	crossing	boot-eeeeeeee	3010	1781081410	0	synced	1799404209.5491061	door	out	3	{"type":"crossing","t":3010,"line":"door","dir":"out","track":3,"x":0.5,"y":0.5,"v":1,"epoch":"eeeeeeee","seq":4,"boot":"boot-eeeeeeee","ts":1781081410.0,"synced":true}
3	5	2	counts	boot-eeeeeeee	0	1781078400	3600	synced	1799404209.5491061	door	\N	\N	{"type":"counts","t":0,"line":"door","start":1781078400,"interval_s":3600,"in":0,"out":0,"observed_s":3600,"revision":0,"v":1,"epoch":"eeeeeeee","seq":5,"boot":"boot-eeeeeeee","ts":1781078400.0,"synced":true}
3	6	2	crossing	boot-eeeeeeee	3869	1781082269	0	synced	1799404209.5491061	door	in	5	{"type":"crossing","t":3869,"line":"door","dir":"in","track":5,"x":0.5,"y":0.5,"v":1,"epoch":"eeeeeeee","seq":6,"boot":"boot-eeeeeeee","ts":1781082269.0,"synced":true}
3	7	2	crossing	boot-eeeeeeee	4310	1781082710	0	synced	1799404209.5491061	door	in	6	{"type":"crossing","t":4310,"line":"door","dir":"in","track":6,"x":0.5,"y":0.5,"v":1,"epoch":"eeeeeeee","seq":7,"boot":"boot-eeeeeeee","ts":1781082710.0,"synced":true}
3	8	2	crossing	boot-eeeeeeee	5462	1781083862	0	synced	1799404209.5491061	door	out	7	{"type":"crossing","t":5462,"line":"door","dir":"out","track":7,"x":0.5,"y":0.5,"v":1,"epoch":"eeeeeeee","seq":8,"boot":"boot-eeeeeeee","ts":1781083862.0,"synced":true}
3	9	2	counts	boot-eeeeeeee	3600	1781082000	3600	synced	1799404209.5491061	door	\N	\N	{"type":"counts","t":3600,"line":"door","start":1781082000,"interval_s":3600,"in":0,"out":0,"observed_s":3600,"revision":0,"v":1,"epoch":"eeeeeeee","seq":9,"boot":"boot-eeeeeeee","ts":1781082000.0,"synced":true}
4	1	3	crossing	boot-bbbbbbbb	5	1781078405	0	corrected	1799404209.5491061	door	in	0	{"type":"crossing","t":5,"line":"door","dir":"in","track":0,"x":0.5,"y":0.5,"v":1,"epoch":"bbbbbbbb","seq":1,"boot":"boot-bbbbbbbb","ts":1239.0,"synced":false}
3	10	2	crossing	boot-after-restore	8590	1781086990	0	synced	1799404212.580538	door	in	9	{"type":"crossing","t":8590,"line":"door","dir":"in","track":9,"x":0.5,"y":0.5,"v":1,"epoch":"eeeeeeee","seq":10,"boot":"boot-after-restore","ts":1781086990.0,"synced":true}
3	11	2	crossing	boot-after-restore	10108	1781088508	0	synced	1799404212.580538	door	out	10	{"type":"crossing","t":10108,"line":"door","dir":"out","track":10,"x":0.5,"y":0.5,"v":1,"epoch":"eeeeeeee","seq":11,"boot":"boot-after-restore","ts":1781088508.0,"synced":true}
3	12	2	counts	boot-after-restore	7200	1781085600	3600	synced	1799404212.580538	door	\N	\N	{"type":"counts","t":7200,"line":"door","start":1781085600,"interval_s":3600,"in":0,"out":0,"observed_s":3600,"revision":0,"v":1,"epoch":"eeeeeeee","seq":12,"boot":"boot-after-restore","ts":1781085600.0,"synced":true}
9	1	7	crossing	boot-ffffffff	78	1781078478	0	synced	1799404212.580538	door	in	0	{"type":"crossing","t":78,"line":"door","dir":"in","track":0,"x":0.5,"y":0.5,"v":1,"epoch":"ffffffff","seq":1,"boot":"boot-ffffffff","ts":1781078478.0,"synced":true}
9	2	7	crossing	boot-ffffffff	840	1781079240	0	synced	1799404212.580538	door	in	1	{"type":"crossing","t":840,"line":"door","dir":"in","track":1,"x":0.5,"y":0.5,"v":1,"epoch":"ffffffff","seq":2,"boot":"boot-ffffffff","ts":1781079240.0,"synced":true}
9	3	7	crossing	boot-ffffffff	3205	1781081605	0	synced	1799404212.580538	door	out	2	{"type":"crossing","t":3205,"line":"door","dir":"out","track":2,"x":0.5,"y":0.5,"v":1,"epoch":"ffffffff","seq":3,"boot":"boot-ffffffff","ts":1781081605.0,"synced":true}
9	4	7	counts	boot-ffffffff	0	1781078400	3600	synced	1799404212.580538	door	\N	\N	{"type":"counts","t":0,"line":"door","start":1781078400,"interval_s":3600,"in":0,"out":0,"observed_s":3600,"revision":0,"v":1,"epoch":"ffffffff","seq":4,"boot":"boot-ffffffff","ts":1781078400.0,"synced":true}
8	1	6	dropped	boot-gggggggg	5	1781078405	0	synced	1799404212.580538	\N	\N	\N	{"type":"dropped","t":5,"of_epoch":"ffffffff","ranges":[[1,4]],"first_seq":5,"lines":{"door":{"in":2,"out":1}},"v":1,"epoch":"gggggggg","seq":1,"boot":"boot-gggggggg","ts":1781078405.0,"synced":true}
15	1	13	crossing	boot-hhhhhhhh	503	1781078903	0	synced	1799404212.580538	door	in	0	{"type":"crossing","t":503,"line":"door","dir":"in","track":0,"x":0.5,"y":0.5,"v":1,"epoch":"hhhhhhhh","seq":1,"boot":"boot-hhhhhhhh","ts":1781078903.0,"synced":true}
15	2	13	crossing	boot-hhhhhhhh	924	1781079324	0	synced	1799404212.580538	door	in	1	{"type":"crossing","t":924,"line":"door","dir":"in","track":1,"x":0.5,"y":0.5,"v":1,"epoch":"hhhhhhhh","seq":2,"boot":"boot-hhhhhhhh","ts":1781079324.0,"synced":true}
15	3	13	crossing	boot-hhhhhhhh	3286	1781081686	0	synced	1799404212.580538	door	out	2	{"type":"crossing","t":3286,"line":"door","dir":"out","track":2,"x":0.5,"y":0.5,"v":1,"epoch":"hhhhhhhh","seq":3,"boot":"boot-hhhhhhhh","ts":1781081686.0,"synced":true}
15	4	13	counts	boot-hhhhhhhh	0	1781078400	3600	synced	1799404212.580538	door	\N	\N	{"type":"counts","t":0,"line":"door","start":1781078400,"interval_s":3600,"in":0,"out":0,"observed_s":3600,"revision":0,"v":1,"epoch":"hhhhhhhh","seq":4,"boot":"boot-hhhhhhhh","ts":1781078400.0,"synced":true}
15	5	13	crossing	boot-hhhhhhhh	3719	1781082119	0	synced	1799404212.580538	door	in	4	{"type":"crossing","t":3719,"line":"door","dir":"in","track":4,"x":0.5,"y":0.5,"v":1,"epoch":"hhhhhhhh","seq":5,"boot":"boot-hhhhhhhh","ts":1781082119.0,"synced":true}
15	6	13	crossing	boot-hhhhhhhh	4740	1781083140	0	synced	1799404212.580538	door	in	5	{"type":"crossing","t":4740,"line":"door","dir":"in","track":5,"x":0.5,"y":0.5,"v":1,"epoch":"hhhhhhhh","seq":6,"boot":"boot-hhhhhhhh","ts":1781083140.0,"synced":true}
15	7	13	crossing	boot-hhhhhhhh	5854	1781084254	0	synced	1799404212.580538	door	out	6	{"type":"crossing","t":5854,"line":"door","dir":"out","track":6,"x":0.5,"y":0.5,"v":1,"epoch":"hhhhhhhh","seq":7,"boot":"boot-hhhhhhhh","ts":1781084254.0,"synced":true}
15	8	13	counts	boot-hhhhhhhh	3600	1781082000	3600	synced	1799404212.580538	door	\N	\N	{"type":"counts","t":3600,"line":"door","start":1781082000,"interval_s":3600,"in":0,"out":0,"observed_s":3600,"revision":0,"v":1,"epoch":"hhhhhhhh","seq":8,"boot":"boot-hhhhhhhh","ts":1781082000.0,"synced":true}
14	1	12	crossing	boot-iiiiiiii	1624	1781080024	0	synced	1799404212.580538	door	in	0	{"type":"crossing","t":1624,"line":"door","dir":"in","track":0,"x":0.5,"y":0.5,"v":1,"epoch":"iiiiiiii","seq":1,"boot":"boot-iiiiiiii","ts":1781080024.0,"synced":true}
14	2	12	crossing	boot-iiiiiiii	956	1781079356	0	synced	1799404212.580538	door	in	1	{"type":"crossing","t":956,"line":"door","dir":"in","track":1,"x":0.5,"y":0.5,"v":1,"epoch":"iiiiiiii","seq":2,"boot":"boot-iiiiiiii","ts":1781079356.0,"synced":true}
14	3	12	crossing	boot-iiiiiiii	2815	1781081215	0	synced	1799404212.580538	door	out	2	{"type":"crossing","t":2815,"line":"door","dir":"out","track":2,"x":0.5,"y":0.5,"v":1,"epoch":"iiiiiiii","seq":3,"boot":"boot-iiiiiiii","ts":1781081215.0,"synced":true}
14	4	12	counts	boot-iiiiiiii	0	1781078400	3600	synced	1799404212.580538	door	\N	\N	{"type":"counts","t":0,"line":"door","start":1781078400,"interval_s":3600,"in":0,"out":0,"observed_s":3600,"revision":0,"v":1,"epoch":"iiiiiiii","seq":4,"boot":"boot-iiiiiiii","ts":1781078400.0,"synced":true}
11	1	9	crossing	boot-jjjjjjjj	1192	1781079592	0	synced	1799404212.580538	door	in	0	{"type":"crossing","t":1192,"line":"door","dir":"in","track":0,"x":0.5,"y":0.5,"v":1,"epoch":"jjjjjjjj","seq":1,"boot":"boot-jjjjjjjj","ts":1781079592.0,"synced":true}
11	2	9	crossing	boot-jjjjjjjj	537	1781078937	0	synced	1799404212.580538	door	in	1	{"type":"crossing","t":537,"line":"door","dir":"in","track":1,"x":0.5,"y":0.5,"v":1,"epoch":"jjjjjjjj","seq":2,"boot":"boot-jjjjjjjj","ts":1781078937.0,"synced":true}
11	3	9	crossing	boot-jjjjjjjj	2507	1781080907	0	synced	1799404212.580538	door	out	2	{"type":"crossing","t":2507,"line":"door","dir":"out","track":2,"x":0.5,"y":0.5,"v":1,"epoch":"jjjjjjjj","seq":3,"boot":"boot-jjjjjjjj","ts":1781080907.0,"synced":true}
11	4	9	counts	boot-jjjjjjjj	0	1781078400	3600	synced	1799404212.580538	door	\N	\N	{"type":"counts","t":0,"line":"door","start":1781078400,"interval_s":3600,"in":0,"out":0,"observed_s":3600,"revision":0,"v":1,"epoch":"jjjjjjjj","seq":4,"boot":"boot-jjjjjjjj","ts":1781078400.0,"synced":true}
11	5	9	crossing	boot-jjjjjjjj	4132	1781082532	0	synced	1799404212.580538	door	in	4	{"type":"crossing","t":4132,"line":"door","dir":"in","track":4,"x":0.5,"y":0.5,"v":1,"epoch":"jjjjjjjj","seq":5,"boot":"boot-jjjjjjjj","ts":1781082532.0,"synced":true}
11	6	9	crossing	boot-jjjjjjjj	5046	1781083446	0	synced	1799404212.580538	door	in	5	{"type":"crossing","t":5046,"line":"door","dir":"in","track":5,"x":0.5,"y":0.5,"v":1,"epoch":"jjjjjjjj","seq":6,"boot":"boot-jjjjjjjj","ts":1781083446.0,"synced":true}
11	7	9	crossing	boot-jjjjjjjj	5848	1781084248	0	synced	1799404212.580538	door	out	6	{"type":"crossing","t":5848,"line":"door","dir":"out","track":6,"x":0.5,"y":0.5,"v":1,"epoch":"jjjjjjjj","seq":7,"boot":"boot-jjjjjjjj","ts":1781084248.0,"synced":true}
11	8	9	counts	boot-jjjjjjjj	3600	1781082000	3600	synced	1799404212.580538	door	\N	\N	{"type":"counts","t":3600,"line":"door","start":1781082000,"interval_s":3600,"in":0,"out":0,"observed_s":3600,"revision":0,"v":1,"epoch":"jjjjjjjj","seq":8,"boot":"boot-jjjjjjjj","ts":1781082000.0,"synced":true}
10	1	8	crossing	boot-kkkkkkkk	1618	1781080018	0	synced	1799404212.580538	door	in	0	{"type":"crossing","t":1618,"line":"door","dir":"in","track":0,"x":0.5,"y":0.5,"v":1,"epoch":"kkkkkkkk","seq":1,"boot":"boot-kkkkkkkk","ts":1781080018.0,"synced":true}
10	2	8	crossing	boot-kkkkkkkk	1001	1781079401	0	synced	1799404212.580538	door	in	1	{"type":"crossing","t":1001,"line":"door","dir":"in","track":1,"x":0.5,"y":0.5,"v":1,"epoch":"kkkkkkkk","seq":2,"boot":"boot-kkkkkkkk","ts":1781079401.0,"synced":true}
10	3	8	crossing	boot-kkkkkkkk	2393	1781080793	0	synced	1799404212.580538	door	out	2	{"type":"crossing","t":2393,"line":"door","dir":"out","track":2,"x":0.5,"y":0.5,"v":1,"epoch":"kkkkkkkk","seq":3,"boot":"boot-kkkkkkkk","ts":1781080793.0,"synced":true}
10	4	8	counts	boot-kkkkkkkk	0	1781078400	3600	synced	1799404212.580538	door	\N	\N	{"type":"counts","t":0,"line":"door","start":1781078400,"interval_s":3600,"in":0,"out":0,"observed_s":3600,"revision":0,"v":1,"epoch":"kkkkkkkk","seq":4,"boot":"boot-kkkkkkkk","ts":1781078400.0,"synced":true}
13	1	11	crossing	boot-llllllll	104	1781078504	0	synced	1799404212.580538	door	in	0	{"type":"crossing","t":104,"line":"door","dir":"in","track":0,"x":0.5,"y":0.5,"v":1,"epoch":"llllllll","seq":1,"boot":"boot-llllllll","ts":1781078504.0,"synced":true}
13	2	11	crossing	boot-llllllll	912	1781079312	0	synced	1799404212.580538	door	in	1	{"type":"crossing","t":912,"line":"door","dir":"in","track":1,"x":0.5,"y":0.5,"v":1,"epoch":"llllllll","seq":2,"boot":"boot-llllllll","ts":1781079312.0,"synced":true}
13	3	11	crossing	boot-llllllll	2939	1781081339	0	synced	1799404212.580538	door	out	2	{"type":"crossing","t":2939,"line":"door","dir":"out","track":2,"x":0.5,"y":0.5,"v":1,"epoch":"llllllll","seq":3,"boot":"boot-llllllll","ts":1781081339.0,"synced":true}
13	4	11	counts	boot-llllllll	0	1781078400	3600	synced	1799404212.580538	door	\N	\N	{"type":"counts","t":0,"line":"door","start":1781078400,"interval_s":3600,"in":0,"out":0,"observed_s":3600,"revision":0,"v":1,"epoch":"llllllll","seq":4,"boot":"boot-llllllll","ts":1781078400.0,"synced":true}
13	5	11	crossing	boot-llllllll	4975	1781083375	0	synced	1799404212.580538	entrance	in	4	{"type":"crossing","t":4975,"line":"entrance","dir":"in","track":4,"x":0.5,"y":0.5,"v":1,"epoch":"llllllll","seq":5,"boot":"boot-llllllll","ts":1781083375.0,"synced":true}
13	6	11	crossing	boot-llllllll	3864	1781082264	0	synced	1799404212.580538	entrance	in	5	{"type":"crossing","t":3864,"line":"entrance","dir":"in","track":5,"x":0.5,"y":0.5,"v":1,"epoch":"llllllll","seq":6,"boot":"boot-llllllll","ts":1781082264.0,"synced":true}
13	7	11	crossing	boot-llllllll	5780	1781084180	0	synced	1799404212.580538	entrance	out	6	{"type":"crossing","t":5780,"line":"entrance","dir":"out","track":6,"x":0.5,"y":0.5,"v":1,"epoch":"llllllll","seq":7,"boot":"boot-llllllll","ts":1781084180.0,"synced":true}
13	8	11	counts	boot-llllllll	3600	1781082000	3600	synced	1799404212.580538	entrance	\N	\N	{"type":"counts","t":3600,"line":"entrance","start":1781082000,"interval_s":3600,"in":0,"out":0,"observed_s":3600,"revision":0,"v":1,"epoch":"llllllll","seq":8,"boot":"boot-llllllll","ts":1781082000.0,"synced":true}
12	1	10	crossing	boot-mmmmmmmm	0	1781078400	0	synced	1799404212.580538	door	in	0	{"type":"crossing","t":0,"line":"door","dir":"in","track":0,"x":0.5,"y":0.5,"v":1,"epoch":"mmmmmmmm","seq":1,"boot":"boot-mmmmmmmm","ts":1781078400.0,"synced":true}
12	2	10	crossing	boot-mmmmmmmm	1	1781078401	0	synced	1799404212.580538	aisle	in	0	{"type":"crossing","t":1,"line":"aisle","dir":"in","track":0,"x":0.5,"y":0.3,"v":1,"epoch":"mmmmmmmm","seq":2,"boot":"boot-mmmmmmmm","ts":1781078401.0,"synced":true}
12	3	10	crossing	boot-mmmmmmmm	60	1781078460	0	synced	1799404212.580538	door	in	1	{"type":"crossing","t":60,"line":"door","dir":"in","track":1,"x":0.5,"y":0.5,"v":1,"epoch":"mmmmmmmm","seq":3,"boot":"boot-mmmmmmmm","ts":1781078460.0,"synced":true}
12	4	10	crossing	boot-mmmmmmmm	61	1781078461	0	synced	1799404212.580538	aisle	in	1	{"type":"crossing","t":61,"line":"aisle","dir":"in","track":1,"x":0.5,"y":0.3,"v":1,"epoch":"mmmmmmmm","seq":4,"boot":"boot-mmmmmmmm","ts":1781078461.0,"synced":true}
12	5	10	crossing	boot-mmmmmmmm	120	1781078520	0	synced	1799404212.580538	door	in	2	{"type":"crossing","t":120,"line":"door","dir":"in","track":2,"x":0.5,"y":0.5,"v":1,"epoch":"mmmmmmmm","seq":5,"boot":"boot-mmmmmmmm","ts":1781078520.0,"synced":true}
12	6	10	crossing	boot-mmmmmmmm	121	1781078521	0	synced	1799404212.580538	aisle	in	2	{"type":"crossing","t":121,"line":"aisle","dir":"in","track":2,"x":0.5,"y":0.3,"v":1,"epoch":"mmmmmmmm","seq":6,"boot":"boot-mmmmmmmm","ts":1781078521.0,"synced":true}
6	1	5	clock	boot-nnnnnnnn	0	1781078400	0	synced	1799404212.580538	\N	\N	\N	{"type":"clock","t":0,"offset_s":1781078400.0,"v":1,"epoch":"nnnnnnnn","seq":1,"boot":"boot-nnnnnnnn","ts":1781078400.0,"synced":true}
6	2	5	crossing	boot-nnnnnnnn	10	1781078410	0	synced	1799404212.580538	door	in	1	{"type":"crossing","t":10,"line":"door","dir":"in","track":1,"x":0.5,"y":0.5,"v":1,"epoch":"nnnnnnnn","seq":2,"boot":"boot-nnnnnnnn","ts":1781078410.0,"synced":true}
6	3	5	clock	boot-nnnnnnnn	20	1781942420	0	synced	1799404212.580538	\N	\N	\N	{"type":"clock","t":20,"offset_s":1781942400.0,"v":1,"epoch":"nnnnnnnn","seq":3,"boot":"boot-nnnnnnnn","ts":1781942420.0,"synced":true}
6	4	5	crossing	boot-nnnnnnnn	30	1781942430	0	synced	1799404212.580538	door	in	3	{"type":"crossing","t":30,"line":"door","dir":"in","track":3,"x":0.5,"y":0.5,"v":1,"epoch":"nnnnnnnn","seq":4,"boot":"boot-nnnnnnnn","ts":1781942430.0,"synced":true}
6	5	5	clock	boot-nnnnnnnn	40	1781078440	0	synced	1799404212.580538	\N	\N	\N	{"type":"clock","t":40,"offset_s":1781078400.0,"v":1,"epoch":"nnnnnnnn","seq":5,"boot":"boot-nnnnnnnn","ts":1781078440.0,"synced":true}
6	6	5	crossing	boot-nnnnnnnn	50	1781078450	0	synced	1799404212.580538	door	in	5	{"type":"crossing","t":50,"line":"door","dir":"in","track":5,"x":0.5,"y":0.5,"v":1,"epoch":"nnnnnnnn","seq":6,"boot":"boot-nnnnnnnn","ts":1781078450.0,"synced":true}
\.


--
-- Data for Name: rival_messages; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.rival_messages (epoch_id, seq, received, body) FROM stdin;
3	6	1799404209.5491061	{"type":"crossing","t":7201,"line":"door","dir":"in","track":5,"x":0.5,"y":0.5,"v":1,"epoch":"eeeeeeee","seq":6,"boot":"boot-after-restore","ts":7300.0,"synced":false}
3	7	1799404212.580538	{"type":"clock","t":7202,"offset_s":1781078400.0,"v":1,"epoch":"eeeeeeee","seq":7,"boot":"boot-after-restore","ts":1781085602.0,"synced":true}
3	8	1799404212.580538	{"type":"crossing","t":7305,"line":"door","dir":"in","track":7,"x":0.5,"y":0.5,"v":1,"epoch":"eeeeeeee","seq":8,"boot":"boot-after-restore","ts":1781085705.0,"synced":true}
3	9	1799404212.580538	{"type":"crossing","t":7312,"line":"door","dir":"in","track":8,"x":0.5,"y":0.5,"v":1,"epoch":"eeeeeeee","seq":9,"boot":"boot-after-restore","ts":1781085712.0,"synced":true}
\.


--
-- Data for Name: set_aside; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.set_aside (id, received, site, device, channel, reason, size, payload) FROM stdin;
1	1799404209.5491061	shop	front	events	JSON is malformed: object keys must be strings (byte 1)	9	{not json
\.


--
-- Data for Name: set_aside_counts; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.set_aside_counts (site, device, messages) FROM stdin;
shop	front	1
\.


--
-- Data for Name: site_hours; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.site_hours (site_id, hour, local_time, day, day_start, day_end) FROM stdin;
1	1781076600	2026-06-10 13:00+05:30	2026-06-10	1781029800	1781116200
1	1781083800	2026-06-10 15:00+05:30	2026-06-10	1781029800	1781116200
1	1781080200	2026-06-10 14:00+05:30	2026-06-10	1781029800	1781116200
1	1781087400	2026-06-10 16:00+05:30	2026-06-10	1781029800	1781116200
2	1781078400	2026-06-10 08:00+00:00	2026-06-10	1781049600	1781136000
2	1781082000	2026-06-10 09:00+00:00	2026-06-10	1781049600	1781136000
3	1781078400	2026-06-10 10:00+02:00	2026-06-10	1781056800	1781143200
3	1781082000	2026-06-10 11:00+02:00	2026-06-10	1781056800	1781143200
3	1781085600	2026-06-10 12:00+02:00	2026-06-10	1781056800	1781143200
2	1781085600	2026-06-10 10:00+00:00	2026-06-10	1781049600	1781136000
4	1781078400	2026-06-10 08:00+00:00	2026-06-10	1781049600	1781136000
4	1781942400	2026-06-20 08:00+00:00	2026-06-20	1781913600	1782000000
5	1781078400	2026-06-10 08:00+00:00	2026-06-10	1781049600	1781136000
6	1781078400	2026-06-10 08:00+00:00	2026-06-10	1781049600	1781136000
6	1781082000	2026-06-10 09:00+00:00	2026-06-10	1781049600	1781136000
7	1781078400	2026-06-10 08:00+00:00	2026-06-10	1781049600	1781136000
8	1781078400	2026-06-10 08:00+00:00	2026-06-10	1781049600	1781136000
8	1781082000	2026-06-10 09:00+00:00	2026-06-10	1781049600	1781136000
9	1781078400	2026-06-10 08:00+00:00	2026-06-10	1781049600	1781136000
9	1781082000	2026-06-10 09:00+00:00	2026-06-10	1781049600	1781136000
\.


--
-- Data for Name: sites; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.sites (id, name, timezone, day_starts) FROM stdin;
2	restored	UTC	0
1	kiosk	Asia/Kolkata	0
3	shop	Europe/Berlin	4
4	clock-jump	UTC	0
5	cloned	UTC	0
6	dead-door	UTC	0
7	indoor-line	UTC	0
8	renamed-line	UTC	0
9	retired	UTC	0
\.


--
-- Data for Name: speed_hours; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.speed_hours (device_id, hour, people, distance_m, speed_m_s) FROM stdin;
4	1781078400	1	3.5	1.25
\.


--
-- Data for Name: stale_hours; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.stale_hours (device_id, hour) FROM stdin;
\.


--
-- Data for Name: zone_hours; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.zone_hours (device_id, hour, zone, queue, entered, exited, peak, person_s, observed_s, dwell_s, dwell_p50_s, dwell_p90_s, dwell_max_s) FROM stdin;
4	1781078400	till	1	1	1	1	60	3600	60	60	60	60
4	1781078400	café	0	1	1	1	30.5	3600	30.5	30.5	30.5	30.5
\.


--
-- Name: devices_id_seq; Type: SEQUENCE SET; Schema: public; Owner: -
--

SELECT pg_catalog.setval('public.devices_id_seq', 13, true);


--
-- Name: epochs_id_seq; Type: SEQUENCE SET; Schema: public; Owner: -
--

SELECT pg_catalog.setval('public.epochs_id_seq', 15, true);


--
-- Name: set_aside_id_seq; Type: SEQUENCE SET; Schema: public; Owner: -
--

SELECT pg_catalog.setval('public.set_aside_id_seq', 1, true);


--
-- Name: sites_id_seq; Type: SEQUENCE SET; Schema: public; Owner: -
--

SELECT pg_catalog.setval('public.sites_id_seq', 9, true);


--
-- Name: alert_hours alert_hours_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.alert_hours
    ADD CONSTRAINT alert_hours_pkey PRIMARY KEY (device_id, hour, name, place);


--
-- Name: area_hours area_hours_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.area_hours
    ADD CONSTRAINT area_hours_pkey PRIMARY KEY (device_id, hour, area);


--
-- Name: boots boots_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.boots
    ADD CONSTRAINT boots_pkey PRIMARY KEY (device_id, boot);


--
-- Name: device_hours device_hours_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.device_hours
    ADD CONSTRAINT device_hours_pkey PRIMARY KEY (device_id, hour);


--
-- Name: devices devices_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.devices
    ADD CONSTRAINT devices_pkey PRIMARY KEY (id);


--
-- Name: devices devices_site_id_name_key; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.devices
    ADD CONSTRAINT devices_site_id_name_key UNIQUE (site_id, name);


--
-- Name: doors doors_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.doors
    ADD CONSTRAINT doors_pkey PRIMARY KEY (site_id, device, line);


--
-- Name: epoch_totals epoch_totals_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.epoch_totals
    ADD CONSTRAINT epoch_totals_pkey PRIMARY KEY (epoch_id, line);


--
-- Name: epochs epochs_device_id_name_key; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.epochs
    ADD CONSTRAINT epochs_device_id_name_key UNIQUE (device_id, name);


--
-- Name: epochs epochs_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.epochs
    ADD CONSTRAINT epochs_pkey PRIMARY KEY (id);


--
-- Name: flow_hours flow_hours_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.flow_hours
    ADD CONSTRAINT flow_hours_pkey PRIMARY KEY (device_id, hour, from_zone, to_zone);


--
-- Name: gaps gaps_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.gaps
    ADD CONSTRAINT gaps_pkey PRIMARY KEY (epoch_id, last_seq);


--
-- Name: group_hours group_hours_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.group_hours
    ADD CONSTRAINT group_hours_pkey PRIMARY KEY (device_id, hour, size);


--
-- Name: latest latest_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.latest
    ADD CONSTRAINT latest_pkey PRIMARY KEY (device_id);


--
-- Name: line_hours line_hours_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.line_hours
    ADD CONSTRAINT line_hours_pkey PRIMARY KEY (device_id, hour, line);


--
-- Name: messages messages_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.messages
    ADD CONSTRAINT messages_pkey PRIMARY KEY (epoch_id, seq);


--
-- Name: rival_messages rival_messages_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.rival_messages
    ADD CONSTRAINT rival_messages_pkey PRIMARY KEY (epoch_id, seq);


--
-- Name: set_aside_counts set_aside_counts_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.set_aside_counts
    ADD CONSTRAINT set_aside_counts_pkey PRIMARY KEY (site, device);


--
-- Name: set_aside set_aside_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.set_aside
    ADD CONSTRAINT set_aside_pkey PRIMARY KEY (id);


--
-- Name: site_hours site_hours_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.site_hours
    ADD CONSTRAINT site_hours_pkey PRIMARY KEY (site_id, hour);


--
-- Name: sites sites_name_key; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.sites
    ADD CONSTRAINT sites_name_key UNIQUE (name);


--
-- Name: sites sites_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.sites
    ADD CONSTRAINT sites_pkey PRIMARY KEY (id);


--
-- Name: speed_hours speed_hours_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.speed_hours
    ADD CONSTRAINT speed_hours_pkey PRIMARY KEY (device_id, hour);


--
-- Name: stale_hours stale_hours_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.stale_hours
    ADD CONSTRAINT stale_hours_pkey PRIMARY KEY (device_id, hour);


--
-- Name: zone_hours zone_hours_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.zone_hours
    ADD CONSTRAINT zone_hours_pkey PRIMARY KEY (device_id, hour, zone);


--
-- Name: messages_by_time; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX messages_by_time ON public.messages USING btree (device_id, type, "time");


--
-- Name: messages_to_retime; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX messages_to_retime ON public.messages USING btree (device_id, boot) WHERE (clock <> 'synced'::text);


--
-- PostgreSQL database dump complete
--


