-- Times are milliseconds since the Unix epoch. A flag is 0 or 1. Structured values are JSON text.

-- The store's version, its applied revision, and the last id given out for each table. Ids are never reused.
CREATE TABLE counters (
    name TEXT COLLATE "C" PRIMARY KEY,
    value BIGINT NOT NULL
) /* clustered */;

CREATE TABLE revisions (
    id BIGINT PRIMARY KEY,
    digest TEXT NOT NULL,
    root TEXT NOT NULL,
    applied_at BIGINT NOT NULL,
    applied_by TEXT NOT NULL,
    git_commit TEXT,
    summary TEXT NOT NULL,
    workflow TEXT NOT NULL
);

-- Who changed what by hand.
CREATE TABLE actions (
    id BIGINT PRIMARY KEY,
    at BIGINT NOT NULL,
    actor TEXT NOT NULL,
    verb TEXT NOT NULL,
    pool BIGINT,
    item BIGINT,
    task BIGINT,
    detail TEXT
);
CREATE INDEX actions_by_pool ON actions (pool, item, id) WHERE pool IS NOT NULL;
CREATE INDEX actions_by_task ON actions (task) WHERE task IS NOT NULL;

CREATE TABLE tokens (
    id BIGINT PRIMARY KEY,
    name TEXT NOT NULL,
    role TEXT NOT NULL,
    digest TEXT COLLATE "C" NOT NULL UNIQUE,
    created_at BIGINT NOT NULL,
    created_by TEXT NOT NULL,
    revoked_at BIGINT
);

-- The console's sessions and unused links. `token` is the one that a session was started with.
CREATE TABLE sessions (
    digest TEXT COLLATE "C" PRIMARY KEY,
    kind TEXT NOT NULL,
    name TEXT NOT NULL,
    role TEXT NOT NULL,
    token BIGINT,
    expires_at BIGINT NOT NULL
);
CREATE INDEX sessions_by_expiry ON sessions (expires_at);

-- Pools and items

-- `has_work` is set while it has unfinished items, so that idle pools cost nothing however many there are.
CREATE TABLE pools (
    id BIGINT PRIMARY KEY,
    name TEXT COLLATE "C" NOT NULL UNIQUE,
    standing TEXT NOT NULL,
    automation TEXT,
    has_work BIGINT NOT NULL DEFAULT 0,
    spec TEXT NOT NULL
);
CREATE INDEX pools_by_automation ON pools (automation, id);
CREATE INDEX pools_by_work ON pools (has_work, automation, id);

-- What changes with every claim, in one small row a pool: its counts, its health and its next deadlines.
CREATE TABLE pool_states (
    pool BIGINT PRIMARY KEY,
    due_at BIGINT,
    state TEXT NOT NULL
);

-- A pool's running totals at the end of each minute in which they changed.
CREATE TABLE pool_samples (
    pool BIGINT NOT NULL,
    minute BIGINT NOT NULL,
    done BIGINT NOT NULL,
    errors BIGINT NOT NULL,
    PRIMARY KEY (pool, minute)
) /* clustered */;

-- Field names, stored once for all the items that have them.
CREATE TABLE shapes (
    id BIGINT PRIMARY KEY,
    digest TEXT COLLATE "C" NOT NULL UNIQUE,
    names TEXT NOT NULL
);

-- What an item holds. All else about it is in its cohort.
CREATE TABLE items (
    id BIGINT PRIMARY KEY,
    shape BIGINT NOT NULL,
    line BIGINT,
    unique_key TEXT COLLATE "C",
    reference TEXT,
    output_refused TEXT,
    cells TEXT NOT NULL
);

-- How the `size` items up to the id `last` have fared. Each `to_` is added to an item's id to give another item's.
-- `lane` is the state, with PENDING split by priority and readiness; see lane.rs for the numbers.
-- `place` is the last item's position in the lane: its id, or for a pending retry that of its first attempt.
CREATE TABLE cohorts (
    last BIGINT PRIMARY KEY,
    size BIGINT NOT NULL,
    pool BIGINT NOT NULL,
    lane BIGINT NOT NULL,
    place BIGINT NOT NULL,
    priority BIGINT NOT NULL,
    attempt BIGINT NOT NULL,
    created_at BIGINT NOT NULL,
    load BIGINT,
    to_origin BIGINT,
    to_first_attempt BIGINT,
    to_parent BIGINT,
    to_child BIGINT,
    -- 1 if an earlier attempt was DONE, or may have been, or if an operator said that the work is done.
    follows_work BIGINT,
    task BIGINT,
    worker BIGINT,
    not_before BIGINT,
    started_at BIGINT,
    timed_out_at BIGINT,
    finished_at BIGINT,
    failure TEXT,
    sequence_key TEXT COLLATE "C",
    added_by TEXT,
    message TEXT,
    output TEXT
);
-- The only index that a plain cohort is in. It serves claims and lists alike.
-- Falling lanes put the latest DONE beside PROCESSING, so that a report changes one page of it.
CREATE INDEX cohorts_by_lane ON cohorts (pool, lane DESC, place);
CREATE INDEX cohorts_out_of_place ON cohorts (pool, last) WHERE place < last;
-- Statements reach the next two by `pool + 0`, so that no planner can prefer the one above.
CREATE INDEX cohorts_delayed ON cohorts ((pool + 0), not_before) WHERE lane = 11;
-- With a bare `lane < 15`, SQLite would end a search there and not at the held items, and so walk them all.
CREATE INDEX cohorts_in_sequence ON cohorts (sequence_key, (pool + 0), lane, place)
    WHERE sequence_key IS NOT NULL AND lane + 0 < 15;
-- A load's own items lie between its `first_item` and `last_item`. This finds the ones made from them later.
CREATE INDEX cohorts_derived ON cohorts (load, last)
    WHERE load IS NOT NULL AND (to_parent IS NOT NULL OR to_origin IS NOT NULL);

-- `item` is the first attempt of an item with this key; `digest` sums up its other fields.
-- The key comes first in the index, or PostgreSQL might read all of a pool's keys to find a set of them.
CREATE TABLE item_keys (
    pool BIGINT NOT NULL,
    key TEXT COLLATE "C" NOT NULL,
    item BIGINT NOT NULL,
    digest BIGINT NOT NULL,
    PRIMARY KEY (key, pool, item)
) /* clustered */;

-- Tasks and runners

-- `queue` is the pool of a task that ALWAYS made, and 0 for any other.
-- The items that it claimed lie between `first_item` and `last_item`, among others.
CREATE TABLE tasks (
    id BIGINT PRIMARY KEY,
    automation TEXT NOT NULL,
    pool BIGINT,
    queue BIGINT NOT NULL,
    cause TEXT NOT NULL,
    state TEXT NOT NULL,
    priority BIGINT NOT NULL DEFAULT 0,
    created_at BIGINT NOT NULL,
    created_by TEXT,
    not_before BIGINT,
    parameters TEXT,
    revision BIGINT,
    runner TEXT,
    started_at BIGINT,
    finished_at BIGINT,
    readied_at_start BIGINT,
    claimed BIGINT NOT NULL DEFAULT 0,
    first_item BIGINT,
    last_item BIGINT,
    stopped_by TEXT,
    failed BIGINT NOT NULL DEFAULT 0,
    finish TEXT,
    interrupted_by TEXT,
    restarts BIGINT NOT NULL DEFAULT 0,
    test BIGINT NOT NULL DEFAULT 0,
    exit_code BIGINT,
    message TEXT
);
CREATE INDEX tasks_pending ON tasks (queue, id) WHERE state = 'PENDING';
CREATE INDEX tasks_finished ON tasks (pool, finished_at) WHERE finished_at IS NOT NULL;
CREATE INDEX tasks_failed ON tasks (id) WHERE state = 'FAILED';

-- One row for each process that may be running. A task runs while it has a worker.
CREATE TABLE workers (
    id BIGINT PRIMARY KEY,
    task BIGINT NOT NULL,
    runner BIGINT NOT NULL,
    token_digest TEXT COLLATE "C" NOT NULL UNIQUE
);

CREATE TABLE logs (
    id BIGINT PRIMARY KEY,
    task BIGINT NOT NULL,
    item BIGINT,
    at BIGINT NOT NULL,
    text TEXT NOT NULL
);
CREATE INDEX logs_by_task ON logs (task, id);
CREATE INDEX logs_by_item ON logs (item, id) WHERE item IS NOT NULL;

CREATE TABLE runners (
    id BIGINT PRIMARY KEY,
    name TEXT NOT NULL,
    labels TEXT NOT NULL,
    url TEXT NOT NULL,
    max_processes BIGINT NOT NULL,
    started_at BIGINT NOT NULL,
    lease_until BIGINT NOT NULL
);

-- What bots post

-- For an entry of a log, `message` is the log's label.
CREATE TABLE posts (
    id BIGINT PRIMARY KEY,
    kind TEXT NOT NULL,
    task BIGINT,
    actor TEXT NOT NULL,
    at BIGINT NOT NULL,
    message TEXT COLLATE "C" NOT NULL,
    details TEXT NOT NULL
);
CREATE INDEX posts_by_task ON posts (task, id);
CREATE INDEX posts_but_logs ON posts (id) WHERE kind <> 'LOG';
CREATE INDEX posts_by_journal ON posts (message, id) WHERE kind = 'LOG';

CREATE TABLE journals (
    label TEXT COLLATE "C" PRIMARY KEY,
    columns TEXT NOT NULL,
    created_at BIGINT NOT NULL
);

-- `received` counts bytes, and is null until the upload begins.
CREATE TABLE artifacts (
    id BIGINT PRIMARY KEY,
    kind TEXT NOT NULL,
    task BIGINT,
    post BIGINT,
    name TEXT NOT NULL,
    file_name TEXT NOT NULL,
    actor TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    received BIGINT,
    complete BIGINT NOT NULL DEFAULT 0
);
CREATE INDEX artifacts_by_task ON artifacts (task, id);
CREATE INDEX artifacts_by_age ON artifacts (complete, created_at, id);

CREATE TABLE artifact_chunks (
    artifact BIGINT NOT NULL,
    start BIGINT NOT NULL,
    bytes BYTEA NOT NULL,
    PRIMARY KEY (artifact, start)
);

-- The secrets of unmanaged credentials. `bytes` is a nonce and then the ciphertext.
CREATE TABLE secrets (
    credential TEXT COLLATE "C" NOT NULL,
    key TEXT COLLATE "C" NOT NULL,
    bytes BYTEA NOT NULL,
    changed_by TEXT NOT NULL,
    changed_at BIGINT NOT NULL,
    PRIMARY KEY (credential, key)
);

-- Schedules and datasources

-- `since` is when it last fired, or was declared. `zone` is the one that the settings name, if it goes by that.
-- `missed_at` is the last time by which a parser should have had a file, and had none.
CREATE TABLE schedules (
    kind TEXT NOT NULL,
    name TEXT COLLATE "C" NOT NULL,
    schedule TEXT NOT NULL,
    zone TEXT,
    since BIGINT NOT NULL,
    due_at BIGINT,
    missed_at BIGINT,
    PRIMARY KEY (kind, name)
);
CREATE INDEX schedules_by_time ON schedules (due_at);

-- The one load of each datasource that has begun and not ended. Its input holds the `feeds` up to `last_note`.
CREATE TABLE runs (
    datasource TEXT COLLATE "C" PRIMARY KEY,
    load BIGINT NOT NULL,
    last_note BIGINT
);

-- Lists of items that a datasource has yet to be passed, in the order in which they reached the state that it reads.
CREATE TABLE feeds (
    datasource TEXT COLLATE "C" NOT NULL,
    id BIGINT NOT NULL,
    at BIGINT NOT NULL,
    items TEXT NOT NULL,
    PRIMARY KEY (datasource, id)
);

-- A load's records as the input of the datasource `stream`, or under the empty name its own script's output.
CREATE TABLE load_chunks (
    load BIGINT NOT NULL,
    stream TEXT COLLATE "C" NOT NULL,
    number BIGINT NOT NULL,
    bytes BYTEA NOT NULL,
    PRIMARY KEY (load, stream, number)
);

CREATE TABLE load_logs (
    load BIGINT PRIMARY KEY,
    text TEXT NOT NULL
);

-- Loads

-- `step` is what remains to be done, and `is_due` asks a runner to look at it. `turn` rises whenever the load changes
-- hands, which fences whoever had it before. `checkpoint` counts the jobs and bad records that are committed.
-- `open_items` counts the load's unfinished items, and is null when nothing waits for them.
CREATE TABLE loads (
    id BIGINT PRIMARY KEY,
    kind TEXT NOT NULL,
    source TEXT COLLATE "C" NOT NULL,
    revision BIGINT NOT NULL,
    state TEXT NOT NULL,
    step TEXT,
    is_due BIGINT NOT NULL DEFAULT 0,
    turn BIGINT NOT NULL DEFAULT 0,
    runner BIGINT,
    host TEXT,
    lease_until BIGINT,
    created_at BIGINT NOT NULL,
    created_by TEXT,
    started_at BIGINT NOT NULL,
    finished_at BIGINT,
    retries BIGINT NOT NULL DEFAULT 0,
    upstream BIGINT,
    file_name TEXT,
    path TEXT,
    digest TEXT COLLATE "C",
    dropped_digest TEXT COLLATE "C",
    checkpoint BIGINT NOT NULL DEFAULT 0,
    added BIGINT NOT NULL DEFAULT 0,
    duplicates BIGINT NOT NULL DEFAULT 0,
    filtered BIGINT NOT NULL DEFAULT 0,
    rejected BIGINT NOT NULL DEFAULT 0,
    items BIGINT NOT NULL DEFAULT 0,
    last_line BIGINT,
    first_item BIGINT,
    last_item BIGINT,
    open_items BIGINT,
    is_announced BIGINT NOT NULL DEFAULT 0,
    was_restarted BIGINT NOT NULL DEFAULT 0,
    stops_parser BIGINT NOT NULL DEFAULT 0,
    has_rows BIGINT NOT NULL DEFAULT 0,
    header TEXT,
    field_names TEXT,
    staged TEXT,
    notes TEXT,
    fault TEXT,
    message TEXT
);
CREATE INDEX loads_by_source ON loads (source, id);
CREATE INDEX loads_by_end ON loads (finished_at) WHERE finished_at IS NOT NULL;
CREATE INDEX loads_in_trouble ON loads (state, finished_at) WHERE state = 'FAILED' OR rejected > 0;
CREATE INDEX loads_by_digest ON loads (digest, id) WHERE digest IS NOT NULL;
CREATE INDEX loads_by_dropped_digest ON loads (dropped_digest, id) WHERE dropped_digest IS NOT NULL;
CREATE INDEX loads_under_way ON loads (kind, source, id) WHERE step IS NOT NULL;
CREATE INDEX loads_that_stop ON loads (source, id) WHERE stops_parser = 1;
CREATE INDEX loads_to_retry ON loads (source, id) WHERE upstream IS NOT NULL AND state = 'FAILED';
CREATE INDEX loads_with_rows ON loads (kind, source, id) WHERE has_rows = 1;

-- One for each commit of a load, up to `checkpoint`. `others` lists the jobs that no item holds as they were read.
CREATE TABLE load_slices (
    load BIGINT NOT NULL,
    checkpoint BIGINT NOT NULL,
    first_item BIGINT,
    last_item BIGINT,
    others TEXT NOT NULL,
    PRIMARY KEY (load, checkpoint)
);

-- `number` is the place among the load's jobs and bad records, from 1.
CREATE TABLE load_rejects (
    load BIGINT NOT NULL,
    number BIGINT NOT NULL,
    line BIGINT NOT NULL,
    records BIGINT NOT NULL,
    code TEXT NOT NULL,
    message TEXT NOT NULL,
    text BYTEA NOT NULL,
    PRIMARY KEY (load, number)
);

-- What each source's loads have come to, by how they ended.
CREATE TABLE load_totals (
    kind TEXT NOT NULL,
    source TEXT NOT NULL,
    state TEXT NOT NULL,
    loads BIGINT NOT NULL,
    added BIGINT NOT NULL,
    duplicates BIGINT NOT NULL,
    filtered BIGINT NOT NULL,
    rejected BIGINT NOT NULL,
    took_ms BIGINT NOT NULL,
    last_ended_at BIGINT NOT NULL,
    PRIMARY KEY (kind, source, state)
) /* clustered */;

-- What each runner last saw in a parser's folder. It outlasts the runner, until another has looked.
CREATE TABLE parser_watches (
    parser TEXT COLLATE "C" NOT NULL,
    runner BIGINT NOT NULL,
    is_owner BIGINT NOT NULL DEFAULT 0,
    sighting TEXT,
    PRIMARY KEY (parser, runner)
);

-- How much has been read of each file that stays in its folder.
CREATE TABLE parser_marks (
    parser TEXT COLLATE "C" NOT NULL,
    file BYTEA NOT NULL,
    mark TEXT NOT NULL,
    PRIMARY KEY (parser, file)
) /* clustered */;

-- Records that a DONE item sent to a folder, until `runner` has written their files. `staged_by` is the runner whose
-- hidden file is complete.
CREATE TABLE outbox (
    id BIGINT PRIMARY KEY,
    revision BIGINT NOT NULL,
    automation TEXT NOT NULL,
    output BIGINT NOT NULL,
    item BIGINT NOT NULL,
    load BIGINT,
    eof BIGINT NOT NULL,
    runner BIGINT,
    staged_by BIGINT,
    trouble TEXT,
    record TEXT NOT NULL
);
CREATE INDEX outbox_by_folder ON outbox (revision, automation, output, id);
