"""The store's format. Its version counts the migrations applied. A released one never changes."""

from callwright.errors import SetupError

MIGRATIONS: tuple[tuple[str, ...], ...] = (
    (
        # A row holds only its own turn's items, so a chain of n turns takes O(n) space.
        """
        CREATE TABLE responses (
            id TEXT PRIMARY KEY,
            tenant TEXT NOT NULL,
            previous_id TEXT,
            created_at BIGINT NOT NULL,
            input BYTEA NOT NULL,
            output BYTEA NOT NULL,
            envelope BYTEA NOT NULL
        )
        """,
        "CREATE TABLE secrets (name TEXT PRIMARY KEY, value BYTEA NOT NULL)",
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
