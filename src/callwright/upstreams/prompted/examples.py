"""Worked examples, which teach the general forms of a program.

Their subjects are far from most applications, so that a copied name or value stands out.
"""

from callwright.protocol.items import Message
from callwright.protocol.model import HistoryItem
from callwright.upstreams.prompted.wording import fenced, go_on, with_tools

_STARS = """\
// Lists sightings, a page at a time.
tools.sightings(args: {from?: string}): Promise<any>
// Finds an astronomer by surname.
tools.astronomer(args: {surname: string}): Promise<any>
// Starts a scan of the sky from a dome.
tools.start_scan(args: {dome: number}): Promise<any>
// Shows how a scan stands.
tools.get_scan(args: {scan: string}): Promise<{state: "busy" | "ready"; planets?: number}>"""

_HIVES = """\
// Finds beekeepers by name.
tools.find_keepers(args: {name: string}): Promise<{matches: {id: number; name: string}[]}>
// Lists the hives of a keeper.
tools.list_hives(args: {keeper_id: number}): Promise<{hives: {code: string; kilos: number}[]}>
// Shows one hive.
tools.get_hive(args: {code: string}): Promise<{kilos: number; is_sick: boolean}>
// Books a vet for a hive.
tools.book_vet(args: {code: string; day: string}): Promise<{visit: number}>"""


def _example(
    request: str, *programs: tuple[str, str], answer: str, tools: str = ""
) -> list[HistoryItem]:
    """Each program comes with its result."""
    shown: list[HistoryItem] = [Message("user", with_tools(tools, request) if tools else request)]
    for code, result in programs:
        shown.append(Message("assistant", fenced(code)))
        shown.append(Message("user", f"Result: {result}\n{go_on(request)}"))
    return [*shown, Message("assistant", answer)]


EXAMPLES = [
    *_example(
        "How many of the sightings were comets?",
        (
            "return await tools.sightings({});",
            '{"rows":[{"kind":"comet"},{"kind":"nova"}],"more":"p2"}',
        ),
        (
            """
let page = await tools.sightings({});
const rows = [...page.rows];
while (page.more) {
  page = await tools.sightings({from: page.more});
  rows.push(...page.rows);
}
return {comets: rows.filter(one => one.kind === "comet").length};""",
            '{"comets":9}',
        ),
        answer="Nine of the sightings were comets.",
        tools=_STARS,
    ),
    *_example(
        "Dr Ferro wants a scan. Tell me what it finds.",
        (
            'return await tools.astronomer({surname: "Ferro"});',
            "Ada Ferro works in dome 6.",
        ),
        ("return await tools.start_scan({dome: 6});", "Started as scan s41."),
        (
            """
let status;
do {
  status = await tools.get_scan({scan: "s41"});
} while (status.state === "busy");
return status;""",
            '{"state":"ready","planets":2}',
        ),
        answer="Dr Ferro's scan is done, and found 2 planets.",
    ),
    *_example("What do bees make honey from?", answer="From the nectar of flowers.", tools=_HIVES),
    *_example("Book a vet for hive M7.", answer="For which day should I book the vet?"),
    *_example(
        "How much honey does Oda Moe have in all, and which hive has the most?",
        (
            """
const {matches} = await tools.find_keepers({name: "Oda Moe"});
if (matches.length === 0) return "No such keeper";
const {hives} = await tools.list_hives({keeper_id: matches[0].id});
const total = hives.reduce((sum, hive) => sum + hive.kilos, 0);
hives.sort((a, b) => b.kilos - a.kilos);
return {total, most: hives[0]};""",
            '{"total":47,"most":{"code":"B2","kilos":26}}',
        ),
        answer="Oda Moe has 47 kilos in all. Hive B2 has the most, with 26 kilos.",
    ),
    *_example(
        "If hive K4 is sick, book a vet for Monday. Otherwise tell me its weight.",
        (
            """
const hive = await tools.get_hive({code: "K4"});
if (!hive.is_sick) return {booked: false, hive};
await tools.book_vet({code: "K4", day: "Monday"});
return {booked: true, hive};""",
            '{"booked":false,"hive":{"kilos":21,"is_sick":false}}',
        ),
        answer="Hive K4 is not sick, so I booked no vet. It weighs 21 kilos.",
    ),
]
