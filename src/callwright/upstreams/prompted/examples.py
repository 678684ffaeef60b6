"""Worked examples, which teach the general forms of a script.

Their subjects are far from most applications, so that a copied name or value stands out. Each has
its own tools, as the request will, or that would be taken for one kind of example. None needs its
tools in the order of their list, which a small model would otherwise walk through.
"""

from callwright.protocol.items import Message
from callwright.protocol.model import HistoryItem
from callwright.upstreams.prompted.wording import fenced, with_tools


def _example(tools: str, request: str, script: str, answer: str) -> list[HistoryItem]:
    reply = f"{fenced(script)}\n\n{answer}" if script else answer
    return [Message("user", with_tools(tools.strip(), request)), Message("assistant", reply)]


EXAMPLES = [
    *_example(
        """
get_scan({scan: string}) // Shows how a scan stands.
close_dome({dome: number}) // Closes a dome.
list_astronomers() // Lists the astronomers.
start_scan({dome: number}) // Starts a scan of the sky.""",
        "Ada Ferro wants a scan. Tell me what it finds.",
        """
list_astronomers();
// => "Li Wen, dome 2; Ada Ferro, dome 6"
const started = start_scan({dome: 6});
// => {"scan":"s41"}
let status = get_scan({scan: "s41"});
// => {"state":"busy"}
while (status.state !== "ready") status = get_scan({scan: "s41"});
// => {"state":"ready","planets":2}""",
        "Ada Ferro's scan is done, and found 2 planets.",
    ),
    *_example(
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
    ),
    *_example(
        "tune_organ({pipe: number}) // Tunes a pipe.", "What is an octave?", "", "Eight notes."
    ),
    *_example(
        """
list_kilns() // Lists the kilns.
fire_kiln({kiln: string; degrees: number}) // Fires a kiln.""",
        "fire kiln Z3 please",
        "// The user did not give the degrees.",
        "At how many degrees should I fire kiln Z3?",
    ),
    *_example(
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
    ),
    *_example(
        """
list_solos({singer_id: number}) // Lists the solos of a singer.
search_singers({query: string}) // Searches the choir.""",
        "Which solos has Ivo Lund got?",
        """
const singers = search_singers({query: "Ivo Lund"});
// => []""",
        "I could not find a singer named Ivo Lund.",
    ),
    *_example(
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
    ),
]
