"""Questions, as the inspector lists them: the summaries of their responses, taken together."""

from collections.abc import Collection

from msgspec import Struct

from callwright.store.database import Database, placeholders
from callwright.store.search import STATUS, Term

AFTER_EVERY_ID = "resp_z"

# A search reads this many summaries at a time, so that the reads of requests get in between.
_WINDOW = 4000
_FEW = 200  # So many questions are looked up one by one.
_ANY = Term("id != ?", "")
_SUMS = ("turns", "calls", "input_tokens", "output_tokens", "reasks", "repairs", "failed_programs")


class Question(Struct):
    id: str  # That of its first response, so questions sort by when they were asked.
    title: str
    last: str  # Its latest response, whose status it has.
    status: str
    failed_responses: int
    turns: int
    calls: int
    input_tokens: int
    output_tokens: int
    reasks: int
    repairs: int
    failed_programs: int


async def matching(
    database: Database, tenant: str, terms: list[Term], before: str, count: int, *, recent: bool
) -> list[str]:
    """The ids of the newest questions that match every term. `recent` reads only one window."""
    floor_query = f"""
        SELECT question FROM summaries WHERE tenant = ? AND question < ?
        ORDER BY question DESC LIMIT 1 OFFSET {_WINDOW}
    """
    found: list[str] = []
    terms = list(terms) or [_ANY]
    while before and len(found) < count:
        floors = await database.read(floor_query, tenant, before)
        floor = floors[0][0] if floors else ""
        found += sorted(await _within(database, (tenant, floor, before), terms), reverse=True)
        before = "" if recent else floor
    return found[:count]


async def totalled(
    database: Database, tenant: str, ids: Collection[str], up_to: str = AFTER_EVERY_ID
) -> list[Question]:
    """Those that exist, newest first, as they stood after the response `up_to`."""
    query = f"""
        SELECT totals.question, (SELECT title FROM summaries AS one WHERE one.id = first_id),
            id, {STATUS}, failures, {", ".join(f"all_{name}" for name in _SUMS)}
        FROM (
            SELECT question, min(id) AS first_id, max(id) AS last_id,
                sum(CASE WHEN status = 'failed' THEN 1 ELSE 0 END) AS failures,
                {", ".join(f"sum({name}) AS all_{name}" for name in _SUMS)}
            FROM summaries WHERE tenant = ? AND question IN ({placeholders(ids)}) AND id <= ?
            GROUP BY question
        ) AS totals JOIN summaries ON id = last_id
        ORDER BY totals.question DESC
    """
    rows = await database.read(query, tenant, *ids, up_to) if ids else []
    return [Question(*row[:4], *map(int, row[4:])) for row in rows]


async def question_of(database: Database, tenant: str, response_id: str) -> str | None:
    query = "SELECT question FROM summaries WHERE id = ? AND tenant = ?"
    rows = await database.read(query, response_id, tenant)
    return rows[0][0] if rows else None


async def responses_of(
    database: Database, tenant: str, question: Question, count: int
) -> list[str]:
    """The ids of its latest."""
    query = """
        SELECT id FROM summaries WHERE tenant = ? AND question = ? AND id <= ?
        ORDER BY id DESC LIMIT ?
    """
    rows = await database.read(query, tenant, question.id, question.last, count)
    return [one for (one,) in rows]


async def _within(database: Database, window: tuple[str, str, str], terms: list[Term]) -> set[str]:
    """A rare term moves to the front, so that later windows are read only for that one."""
    (tenant, *bounds), found = window, set[str]()
    for at, term in enumerate(terms[:]):
        are_few = 0 < len(found) <= _FEW
        among = f"IN ({placeholders(found)})" if are_few else ">= ? AND question < ?"
        test = "GROUP BY question HAVING {}" if term.is_aggregate else "AND {} GROUP BY question"
        query = f"""
            SELECT question FROM summaries
            WHERE tenant = ? AND question {among} {test.format(term.condition)}
        """
        rows = await database.read(query, tenant, *(found if are_few else bounds), term.value)
        if not are_few and len(rows) <= _FEW:
            terms.insert(0, terms.pop(at))
        found = {one for (one,) in rows if not at or one in found}
        if not found:
            break
    return found
