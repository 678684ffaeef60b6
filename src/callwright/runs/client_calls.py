"""Lets a client's own call begin once, and puts a person's decision on it in the audit trail."""

from typing import Annotated

from msgspec import Meta, Struct

from callwright.loop.context import conceal
from callwright.loop.services import Services
from callwright.protocol.ids import program_id_in, response_id_in
from callwright.protocol.items import FunctionCall
from callwright.telemetry.timeline import CallRecord

Token = Annotated[str, Meta(min_length=1, max_length=200)]


class Beginning(Struct, frozen=True):
    call: FunctionCall
    runner: Token  # The same when a request is sent again, and different for each run.
    approve: bool | None = None  # None if the call needs no confirmation.
    reason: str | None = None
    store: bool = True


async def begin(services: Services, tenant: str, asked: Beginning) -> bool:
    """Whether this runner is the first to come with the call. No other ever will be."""
    store, call_id = services.store, asked.call.call_id
    first = services.locker(tenant, str, "client call", call_id)
    using = store.approvals.using(services.seal_for(tenant).sign("client call", call_id))
    is_new = await store.database.write_if(using, first.putting("runner", asked.runner)) is not None
    if not is_new and (await first.read()).get("runner") != asked.runner:
        return False
    if asked.approve is not None:
        _audit(services, tenant, asked)
        await services.audit.flush()
    return True


def _audit(services: Services, tenant: str, asked: Beginning) -> None:
    call = asked.call
    record = CallRecord(
        call.name,
        call.call_id,
        "sent_to_client" if asked.approve else "not_run",
        program=program_id_in(call.call_id),
        approval="approved" if asked.approve else "denied",
    )
    if not (call.caller and asked.store):  # A kept program's calls have no `caller`.
        conceal(record, services.seal_for(tenant))
    response_id = response_id_in(call.id or "")
    content = {"reason": asked.reason, "arguments": call.arguments}
    services.audit.write(tenant, response_id, record, content, is_stored=asked.store)
