"""The store's format. Its version counts the migrations applied. A released one never changes."""

from callwright.errors import SetupError

MIGRATIONS: tuple[tuple[str, ...], ...] = (
    (
        # A row holds only its own turn's items, so a chain of n turns takes O(n) space.
        """
        CREATE TABLE responses (
            tenant TEXT NOT NULL,
            id TEXT PRIMARY KEY,
            previous_id TEXT,
            conversation_id TEXT,
            conversation_size BIGINT NOT NULL,
            created_at BIGINT NOT NULL,
            status TEXT NOT NULL,
            envelope BYTEA NOT NULL,
            timeline BYTEA NOT NULL,
            output BYTEA NOT NULL,
            input BYTEA NOT NULL
        )
        """,
        "CREATE INDEX responses_by_tenant ON responses (tenant, id)",
        # The stream of a background response, but for its end, which the response itself gives.
        """
        CREATE TABLE events (
            response_id TEXT NOT NULL,
            sequence BIGINT NOT NULL,
            kind TEXT NOT NULL,
            data BYTEA NOT NULL,
            PRIMARY KEY (response_id, sequence)
        )
        """,
        # Responses that are being written and that others wait for. See `leases.py`.
        """
        CREATE TABLE leases (
            response_id TEXT PRIMARY KEY,
            tenant TEXT NOT NULL,
            conversation_id TEXT UNIQUE,
            expires_at BIGINT NOT NULL,
            is_cancelled INTEGER NOT NULL
        )
        """,
        # `size` counts the items ever added, and so is the position of the next.
        """
        CREATE TABLE conversations (
            id TEXT PRIMARY KEY,
            tenant TEXT NOT NULL,
            created_at BIGINT NOT NULL,
            updated_at BIGINT NOT NULL,
            size BIGINT NOT NULL,
            metadata BYTEA NOT NULL
        )
        """,
        """
        CREATE TABLE conversation_items (
            conversation_id TEXT NOT NULL,
            position BIGINT NOT NULL,
            id TEXT NOT NULL,
            item BYTEA NOT NULL,
            PRIMARY KEY (conversation_id, position)
        )
        """,
        "CREATE INDEX conversation_items_by_id ON conversation_items (id)",
        "CREATE INDEX conversations_by_age ON conversations (updated_at)",
        """
        CREATE TABLE keys (
            digest TEXT PRIMARY KEY,
            name TEXT NOT NULL,
            tenant TEXT NOT NULL,
            created_at BIGINT NOT NULL,
            revoked_at BIGINT,
            rights BYTEA NOT NULL
        )
        """,
        "CREATE UNIQUE INDEX keys_in_use ON keys (name) WHERE revoked_at IS NULL",
        # What limited credentials are using. See `quotas.py`.
        "CREATE TABLE rates (holder TEXT PRIMARY KEY, clear_at BIGINT NOT NULL)",
        """
        CREATE TABLE slots (id TEXT PRIMARY KEY, holder TEXT NOT NULL, expires_at BIGINT NOT NULL)
        """,
        "CREATE TABLE used_approvals (digest BYTEA PRIMARY KEY)",
        "CREATE TABLE secrets (name TEXT PRIMARY KEY, value BYTEA NOT NULL)",
    ),
    (
        # Encrypted under keys that only clients have. See `auth/locker.py`.
        """
        CREATE TABLE lockers (
            locker TEXT NOT NULL,
            entry TEXT NOT NULL,
            expires_at BIGINT NOT NULL,
            content BYTEA NOT NULL,
            PRIMARY KEY (locker, entry)
        )
        """,
        "CREATE INDEX lockers_by_expiry ON lockers (expires_at)",
    ),
    (
        # What responses share. See `parts.py`. An `input` of before is a packed list as it is.
        "CREATE TABLE parts (digest BYTEA PRIMARY KEY, content BYTEA NOT NULL)",
        """
        CREATE TABLE holds (
            holder BYTEA NOT NULL,
            part BYTEA NOT NULL REFERENCES parts,
            PRIMARY KEY (holder, part)
        ) WITHOUT ROWID
        """,
        "CREATE INDEX holds_by_part ON holds (part)",
        "CREATE TABLE loose_parts (digest BYTEA NOT NULL)",
        "CREATE INDEX loose_parts_by_digest ON loose_parts (digest)",
        "ALTER TABLE responses ADD COLUMN setup BYTEA",  # Fields that the envelope lacks, packed.
        "ALTER TABLE responses ADD COLUMN holder BYTEA",
        """
        CREATE INDEX responses_by_conversation ON responses (conversation_id, conversation_size)
        WHERE conversation_id IS NOT NULL
        """,
        "DROP INDEX responses_by_tenant",  # Only summaries are listed by their tenant.
        "CREATE TABLE revisions (name TEXT PRIMARY KEY, number BIGINT NOT NULL) WITHOUT ROWID",
        "ALTER TABLE lockers ADD COLUMN response_id TEXT",  # Whose items a row has copies of.
        "CREATE INDEX lockers_by_response ON lockers (response_id) WHERE response_id IS NOT NULL",
        "ALTER TABLE keys ADD COLUMN expires_at BIGINT",
        # `id` is a hash of the columns before the counts, which may be too long for an index.
        """
        CREATE TABLE usage (
            id BYTEA PRIMARY KEY,
            day TEXT NOT NULL,
            tenant TEXT NOT NULL,
            holder TEXT NOT NULL,
            key_name TEXT NOT NULL,
            model TEXT NOT NULL,
            requests BIGINT NOT NULL,
            input_tokens BIGINT NOT NULL,
            output_tokens BIGINT NOT NULL
        )
        """,
        "CREATE INDEX usage_by_day ON usage (day, holder)",
        # For the inspector. See `summaries.py`. Only a question's first response has `follows`.
        """
        CREATE TABLE summaries (
            id TEXT PRIMARY KEY,
            tenant TEXT NOT NULL,
            question TEXT NOT NULL,
            follows TEXT,
            last_call BYTEA,
            status TEXT NOT NULL,
            turns BIGINT NOT NULL,
            calls BIGINT NOT NULL,
            input_tokens BIGINT NOT NULL,
            output_tokens BIGINT NOT NULL,
            reasks BIGINT NOT NULL,
            repairs BIGINT NOT NULL,
            failed_programs BIGINT NOT NULL,
            borrowed TEXT,
            title TEXT NOT NULL,
            labels TEXT NOT NULL,
            words TEXT NOT NULL
        )
        """,
        "CREATE INDEX summaries_by_question ON summaries (tenant, question, id)",
        "CREATE INDEX summaries_by_follows ON summaries (follows) WHERE follows IS NOT NULL",
        "CREATE INDEX summaries_by_call ON summaries (last_call) WHERE last_call IS NOT NULL",
        "CREATE TABLE backlog (id TEXT PRIMARY KEY) WITHOUT ROWID",  # What has no summary yet.
        "INSERT INTO backlog SELECT id FROM responses",
    ),
)


def pending_statements(version: int, store: str) -> list[str]:
    """What brings a store from its version to ours. Run them in one transaction."""
    if version > len(MIGRATIONS):
        raise SetupError(
            f"The store {store} has format {version}, and this Callwright reads up to format "
            f"{len(MIGRATIONS)}. Upgrade Callwright. The store was not changed."
        )
    if version == len(MIGRATIONS):
        return []
    return [
        "CREATE TABLE IF NOT EXISTS callwright_format (version INTEGER NOT NULL)",
        *(statement for migration in MIGRATIONS[version:] for statement in migration),
        f"INSERT INTO callwright_format VALUES ({len(MIGRATIONS)})",
    ]


VERSION_QUERY = "SELECT max(version) FROM callwright_format"
