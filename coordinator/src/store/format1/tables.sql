-- Format 1. Blobs other than files are postcard, followed by an xxh3-64 checksum. Fitness is only
-- ever in a blob, because SQLite would turn NaN into NULL and -0 into 0.
PRAGMA application_id = 0x45564F48;

CREATE TABLE experiments (
    -- Never used again after a deletion.
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    -- The client's, so that a repeated submission makes one experiment.
    key TEXT UNIQUE,
    -- JSON. An experiment that was waiting or running goes on when a coordinator starts.
    progress TEXT NOT NULL
);

CREATE TABLE plans (
    experiment INTEGER PRIMARY KEY,
    -- JSON: the text and overrides as submitted.
    source TEXT NOT NULL,
    -- JSON: every resolved value.
    plan TEXT NOT NULL
);

CREATE TABLE files (
    experiment INTEGER NOT NULL,
    name TEXT NOT NULL,
    content BLOB NOT NULL,
    checksum INTEGER NOT NULL,
    PRIMARY KEY (experiment, name)
);

-- A run has no row until it has started.
CREATE TABLE runs (
    experiment INTEGER NOT NULL,
    variant INTEGER NOT NULL,
    seed INTEGER NOT NULL,
    record BLOB NOT NULL,
    -- The last scored generation.
    population BLOB NOT NULL,
    PRIMARY KEY (experiment, variant, seed)
);

-- The scores of a generation in progress.
CREATE TABLE partial_scores (
    experiment INTEGER NOT NULL,
    variant INTEGER NOT NULL,
    seed INTEGER NOT NULL,
    scores BLOB NOT NULL,
    PRIMARY KEY (experiment, variant, seed)
);

-- What a run leaves behind, in blocks that start at a generation.
CREATE TABLE blocks (
    experiment INTEGER NOT NULL,
    -- 0 history, 1 lineage, 2 populations for replays
    kind INTEGER NOT NULL,
    variant INTEGER NOT NULL,
    seed INTEGER NOT NULL,
    generation INTEGER NOT NULL,
    block BLOB NOT NULL,
    PRIMARY KEY (experiment, kind, variant, seed, generation)
);

-- The first few failed evaluations of each run.
CREATE TABLE failures (
    experiment INTEGER NOT NULL,
    variant INTEGER NOT NULL,
    seed INTEGER NOT NULL,
    generation INTEGER NOT NULL,
    position INTEGER NOT NULL,
    -- JSON.
    genome TEXT NOT NULL,
    message TEXT NOT NULL,
    PRIMARY KEY (experiment, variant, seed, generation, position)
);
