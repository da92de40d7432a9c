"""The archive's tables. A released version is never edited: a change is a new version."""

_VERSION_1 = (
    """
    CREATE TABLE IF NOT EXISTS {db}.stored_records (
        time DateTime64(6, 'UTC') CODEC(Delta, ZSTD),
        kind LowCardinality(String),
        event_id String,
        agent_id LowCardinality(String),
        session_id String,
        decision LowCardinality(String),
        enforced Bool,
        would_be LowCardinality(String),
        reasons Array(LowCardinality(String)),
        effects Array(LowCardinality(String)),
        marks Array(LowCardinality(String)),
        channel LowCardinality(String),
        source_id String,
        tool LowCardinality(String),
        action_type LowCardinality(String),
        risk LowCardinality(String),
        trust LowCardinality(String),
        effective_trust LowCardinality(String),
        score Nullable(Float64),
        model LowCardinality(String),
        explanation String CODEC(ZSTD),
        findings String CODEC(ZSTD),
        snippet String CODEC(ZSTD),
        description String CODEC(ZSTD),
        arguments String CODEC(ZSTD),
        component String CODEC(ZSTD),
        text_sha256 String,
        principal LowCardinality(String),
        approver LowCardinality(String),
        approval_id String,
        call_id String,
        rule_id String,
        related_event_id String,
        policy_revision UInt64,
        policy_digest LowCardinality(String),
        subject String,
        erased Bool,
        log_id LowCardinality(String),
        chain UInt32,
        seq UInt64 CODEC(Delta, ZSTD),
        hash String,
        prev String,
        log_offset UInt64 CODEC(Delta, ZSTD),
        header String CODEC(ZSTD),
        salt String,
        content String CODEC(ZSTD),
        INDEX by_time time TYPE minmax GRANULARITY 1,
        INDEX by_source source_id TYPE bloom_filter(0.001) GRANULARITY 1,
        INDEX by_session session_id TYPE bloom_filter(0.001) GRANULARITY 1
    )
    -- The hash is in the key so that a repeated insert collapses while a fork stays in sight.
    ENGINE = ReplacingMergeTree
    -- By chain too: parts that mix chains all overlap, which makes FINAL several times slower.
    PARTITION BY (toYYYYMM(time), chain)
    ORDER BY (log_id, chain, seq, hash)
    -- The log is trimmed once rows are here, so they have to outlast a power cut.
    SETTINGS fsync_after_insert = 1, fsync_part_directory = 1, min_rows_to_fsync_after_merge = 1,
        -- Parts that an erasure has replaced leave the disk soon. The fsync makes that safe, and the
        -- seconds are for noticing that chDB has failed to write their successor.
        old_parts_lifetime = 3,
        cleanup_delay_period = 1, max_cleanup_delay_period = 2, cleanup_delay_period_random_add = 0
    """,
)

_VERSION_2: tuple[str, ...] = ()  # Only `contacts` changed: a tool's result can have a `source_id`.

_VERSION_3 = (
    "ALTER TABLE {db}.stored_records ADD COLUMN IF NOT EXISTS trace_id String",
    """
    CREATE TABLE IF NOT EXISTS {db}.stored_state (
        log_id LowCardinality(String),
        chain UInt32,
        kind LowCardinality(String),
        -- Never a name, since a key cannot be blanked.
        key String,
        seq UInt64,
        state String CODEC(ZSTD)
    )
    ENGINE = ReplacingMergeTree(seq)
    ORDER BY (kind, log_id, chain, key)
    SETTINGS fsync_after_insert = 1, fsync_part_directory = 1, min_rows_to_fsync_after_merge = 1,
        old_parts_lifetime = 3,
        cleanup_delay_period = 1, max_cleanup_delay_period = 2, cleanup_delay_period_random_add = 0
    """,
)

MIGRATIONS = (_VERSION_1, _VERSION_2, _VERSION_3)
TABLES = ("stored_records", "stored_state", "schema_version")

VERSION_TABLE = (
    "CREATE TABLE IF NOT EXISTS {db}.schema_version (version UInt32) ENGINE = MergeTree ORDER BY version"
)
