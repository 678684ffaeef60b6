"""Worked examples, which teach the general forms of a script.

Their subjects are far from most applications, so that a copied name or value stands out. Each has
its own tools, as the request will, or that would be taken for one kind of example. None needs its
tools in the order of their list, which a small model would otherwise walk through.
"""

from functools import cache
from typing import NamedTuple

from callwright.protocol.items import Message
from callwright.protocol.model import HistoryItem
from callwright.upstreams.prompted.wording import aiming_at, fenced, with_tools


class _Example(NamedTuple):
    tools: str
    request: str
    script: str
    answer: str
    aim: str = ""


@cache
def examples(*, with_aims: bool) -> list[HistoryItem]:
    items: list[HistoryItem] = []
    for tools, request, script, answer, aim in _EXAMPLES:
        hint = f"\n\n{aiming_at(aim)}" if aim and with_aims else ""
        items.append(Message("user", with_tools(tools.strip(), request + hint)))
        items.append(Message("assistant", f"{fenced(script)}\n\n{answer}" if script else answer))
    return items


_EXAMPLES = [
    _Example(
        """
get_scan({scan: string}) // Shows how a scan stands.
close_dome({dome: number}) // Closes a dome.
start_scan({dome: number}) // Starts a scan of the sky.""",
        "Scan from dome 6, and tell me what it finds.",
        """
const started = start_scan({dome: 6});
// => {"scan":"s41"}
let status = get_scan({scan: "s41"});
// => {"state":"busy"}
while (status.state !== "ready") status = get_scan({scan: "s41"});
// => {"state":"ready","planets":2}""",
        "The scan is done, and found 2 planets.",
        aim="start_scan",
    ),
    _Example(
        """
get_hive({code: string}) // Shows one hive.
book_vet({code: string; day: string}) // Books a vet for a hive.
list_hives({keeper_id: number}) // Lists the hives of a keeper.
find_keepers({name: string}) // Finds beekeepers by name.""",
        "How much honey does Mrs Moe have in all?",
        """
const keepers = find_keepers({name: "Moe"});
// => {"matches":[{"id":31,"name":"Oda Moe"}]}
const hives = list_hives({keeper_id: 31});
// => {"hives":[{"code":"A5"},{"code":"B2"}]}
const details = hives.hives.map(hive => get_hive({code: hive.code}));
// => [{"kilos":21},{"kilos":26}]
const total = details.reduce((sum, hive) => sum + hive.kilos, 0);
// => 47""",
        "Oda Moe has 47 kilos in all.",
        aim="get_hive",
    ),
    _Example(
        "get_pipe({pipe: number}) // Shows an organ pipe.",
        "What is an organ stop?",
        "",
        "An organ stop is a set of pipes with one kind of sound.",
    ),
    _Example(
        """
list_kilns() // Lists the kilns.
fire_kiln({kiln: string; degrees: number}) // Fires a kiln.""",
        "fire kiln Z3 please",
        "// The user did not give the degrees.",
        "At how many degrees should I fire kiln Z3?",
        aim="fire_kiln",
    ),
    _Example(
        """
moor_boat({hull: string}) // Moors a boat.
paint_boat({hull: string}) // Orders new paint.
list_boats(): {hull: string; kind: "sail" | "motor"; metres: number}[] // Lists the boats.""",
        "Moor the sailing boats that are over 9 metres.",
        """
const boats = list_boats();
// => [{"hull":"H1","kind":"motor","metres":12},{"hull":"H7","kind":"sail","metres":11}]
const chosen = boats.filter(boat => boat.kind === "sail" && boat.metres > 9);
// => [{"hull":"H7","kind":"sail","metres":11}]
for (const boat of chosen) moor_boat({hull: boat.hull});
// => moor_boat({hull: "H7"}): Moored""",
        "I moored H7, the only sailing boat over 9 metres.",
        aim="moor_boat",
    ),
    _Example(
        """
lend_costume({costume_id: string; actor_id: number; deposit_cents: number}) // Lends a costume.
list_costumes() // Lists the costumes.
list_actors() // Lists the actors.""",
        "Lend Ada Ferro the pirate costume, with a deposit of $35.",
        """
const actors = list_actors();
// => "2: Li Wen; 6: Ada Ferro"
const costumes = list_costumes();
// => [{"id":"c9","role":"Queen"},{"id":"c4","role":"Pirate"}]
lend_costume({costume_id: "c4", actor_id: 6, deposit_cents: 35 * 100});
// => {"ok":true}""",
        "I lent Ada Ferro the pirate costume, with a deposit of $35.",
        aim="lend_costume",
    ),
    _Example(
        """
get_pigeon({ring: string}) // Shows one pigeon.
list_flights() // Lists the flights of all pigeons.""",
        "Today is 2031-05-20.\n\nWhich pigeon has flown farthest this month?",
        """
const flights = list_flights();
// => [{"ring":"R2","day":"2031-04-28","km":90},{"ring":"R5","day":"2031-05-11","km":74}]
const farthest = flights.filter(one => one.day >= "2031-05-01").sort((a, b) => b.km - a.km)[0];
// => {"ring":"R5","day":"2031-05-11","km":74}""",
        "R5 has flown farthest this month: 74 km.",
        aim="list_flights",
    ),
    _Example(
        """
list_solos({singer_id: number}) // Lists the solos of a singer.
search_singers({query: string}) // Searches the choir.""",
        "Which solos has Ivo Lund got?",
        """
const singers = search_singers({query: "Ivo Lund"});
// => []""",
        "I could not find a singer named Ivo Lund.",
        aim="list_solos",
    ),
    _Example(
        """
search_gardeners({query: string}) // Searches gardeners by name.
list_trees({gardener_id: string}) // All trees of a gardener.
get_tree({tag: string}) // Shows one tree.
prune_tree({tag: string}) // Has a tree pruned.""",
        "Prune T-408 if it is dormant. Otherwise tell me its height.",
        """
const tree = get_tree({tag: "T-408"});
// => {"metres":7,"phase":"blossom","gardener_id":"g8"}
if (tree.phase === "dormant") prune_tree({tag: "T-408"});
// => Nothing was done.""",
        "T-408 is not dormant, so I did not have it pruned. It is 7 metres high.",
        aim="prune_tree",
    ),
    _Example(
        """
list_ponds() // Lists the ponds.
get_pond({pond: string}) // Shows one pond.
drain_pond({pond: string; speed: "slow" | "fast"}) // Drains a pond.
stock_pond({pond: string; fish: number}) // Adds fish.""",
        "east-2 is leaking, drain it quickly",
        """
drain_pond({pond: "east-2", speed: "fast"});
// => {"hours":3}""",
        "east-2 is draining, which takes 3 hours.",
        aim="drain_pond",
    ),
]
