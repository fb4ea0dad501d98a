-- Format 2. Every value is postcard, cut into pieces so that a large one is never copied whole.
PRAGMA application_id = 0x45564F48;
PRAGMA user_version = 2;

CREATE TABLE pieces (
    -- What the value is, which also says which of the next five columns it uses. The rest are 0.
    kind INTEGER NOT NULL,
    experiment INTEGER NOT NULL,
    variant INTEGER NOT NULL,
    seed INTEGER NOT NULL,
    number INTEGER NOT NULL,
    position INTEGER NOT NULL,
    -- From 0. Each holds 256 KiB of the value, but the last, which holds less.
    piece INTEGER NOT NULL,
    -- It ends with an xxh3-64 checksum, which also covers the seven columns above.
    content BLOB NOT NULL,
    PRIMARY KEY (kind, experiment, variant, seed, number, position, piece)
);
