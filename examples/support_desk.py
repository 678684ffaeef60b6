"""A web back end: the answer is streamed, and a refund waits until a person decides on it.

It has no sign-in. In yours, let only those who may approve a refund reach `/decisions`.
"""

import json
import sqlite3
import sys
from dataclasses import asdict

from aiohttp import web

from callwright import Decision, Result, astream, tool

database = sqlite3.connect(":memory:")
database.row_factory = sqlite3.Row
database.executescript("""
    CREATE TABLE orders (id, product, euros, euros_refunded);
    CREATE TABLE paused (call_id PRIMARY KEY, items);
    INSERT INTO orders VALUES (7, 'kettle', 40, 0), (8, 'lamp', 25, 0);
""")


@tool
async def get_order(order_id: int):
    """Look an order up."""
    return database.execute("SELECT * FROM orders WHERE id = ?", [order_id]).fetchone()


@tool(confirm=True)
async def refund_order(order_id: int) -> str:
    """Refund an order in full."""
    change = "UPDATE orders SET euros_refunded = euros_refunded + euros WHERE id = ? RETURNING *"
    with database:
        order = database.execute(change, [order_id]).fetchone()
    return f"Refunded {order['euros']} euros." if order else "There is no such order."


async def reply_with_run(request: web.Request, input, **options) -> web.StreamResponse:
    """A line of JSON for each event. The last has the answer, the pending calls or an error."""
    reply = web.StreamResponse(headers={"Content-Type": "application/x-ndjson"})
    await reply.prepare(request)

    async def send(line: dict) -> None:
        await reply.write(json.dumps(line).encode() + b"\n")

    events = astream(input, tools=[get_order, refund_order], confirm="pause", **options)
    try:
        async with events:
            async for event in events:
                if not isinstance(event, Result):
                    await send({"type": type(event).__name__.lower(), **asdict(event)})
                    continue
                with database:
                    rows = [(call.id, json.dumps(event.items)) for call in event.pending]
                    database.executemany("INSERT OR IGNORE INTO paused VALUES (?, ?)", rows)
                pending = [asdict(call) for call in event.pending]
                await send({"type": "result", "answer": event.answer, "pending": pending})
    except ConnectionResetError:
        pass  # The same decision, sent again, goes on from here.
    except Exception as error:
        await send({"type": "error", "message": str(error)})
    return reply


async def ask(request: web.Request) -> web.StreamResponse:
    return await reply_with_run(request, await request.text())


async def decide(request: web.Request) -> web.StreamResponse:
    call_id = request.match_info["call_id"]
    paused = database.execute("SELECT items FROM paused WHERE call_id = ?", [call_id]).fetchone()
    if not paused:
        raise web.HTTPNotFound(text="No such call is pending.")
    try:
        decision = Decision(**await request.json())
    except (TypeError, ValueError):
        raise web.HTTPBadRequest(text='Send {"approve": true or false, "reason": "…"}.') from None
    return await reply_with_run(request, json.loads(paused["items"]), decisions={call_id: decision})


async def orders(request: web.Request) -> web.Response:
    return web.json_response([dict(row) for row in database.execute("SELECT * FROM orders")])


app = web.Application()
app.router.add_post("/questions", ask)
app.router.add_post("/decisions/{call_id}", decide)
app.router.add_get("/orders", orders)
web.run_app(app, host="127.0.0.1", port=int(sys.argv[1]) if sys.argv[1:] else 8080)
