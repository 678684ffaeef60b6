"""Follows a piece of a script statement by statement, and writes its listing.

A piece stops where its author has yet to see something: at a statement that uses the first result
of a tool, which it could not foresee, and after one that keeps such a result, or has joined pages.
"""

import re
from dataclasses import dataclass

from tree_sitter import Node

from callwright.errors import excerpt
from callwright.protocol.scripts import (
    MORE_PAGES,
    NOTHING_DONE,
    SHOWS,
    Listing,
    Stop,
    comment,
    shown,
    variable_for,
)
from callwright.sandbox.messages import Entry
from callwright.sandbox.source import parse
from callwright.sandbox.syntax import (
    FUNCTIONS,
    Tree,
    bare,
    descendants,
    inner,
    names_in,
    owner_called,
    part,
    text,
)
from callwright.schema import pages
from callwright.schema.declarations import plain_path, tool_path

_MOST_PAGES = 20
_CALLS_SHOWN = 8
_CHARACTERS_OF_A_CALL = 600
_QUOTED_KEY = re.compile(r'([{,])"([A-Za-z_]\w*)":')
_COMPARED_TEXT = re.compile(r"""(?:[=!]==?\s*|\.includes\()["'`]""")
_LOOPS = re.compile(r"=>|\b(?:for|while|function)\b")
_DECLARATIONS = ("lexical_declaration", "variable_declaration")
_SHOW_THEIR_ARGUMENT = ("console", "text")


@dataclass(frozen=True, slots=True)
class _Statement:
    source: str
    watched: str  # With what reports its value.
    keeps_value: bool = False
    call: str | None = None  # The function of which its value is the result.
    uses: frozenset[str] = frozenset()  # The functions whose results it computes with.
    is_broken: bool = False


class Script:
    def __init__(self, prelude: str, piece: str) -> None:
        functions: set[str] = set()
        earlier = _statements(prelude, functions)
        own = _statements(piece.removesuffix(SHOWS), functions)
        broken = next((at for at, one in enumerate(own) if one.is_broken), None)
        # What comes before a syntax error can run. The engine words the error if nothing does.
        self._statements = [*earlier, *own[: None if broken is None else max(broken, 1)]]
        self._first, self._at = len(earlier), 0
        self._calls = self._calls_kept = self._pages = 0
        self._kept = ""
        self._made: list[Entry] = []  # By the current statement.
        self._has_news = False
        self._guesses_values = bool(_COMPARED_TEXT.search(piece))

    @property
    def code(self) -> str:
        return "\n".join(one.watched for one in self._statements)

    @property
    def is_empty(self) -> bool:
        return self._first == len(self._statements)

    def take(self, entry: Entry) -> str | None:
        """Notes a result. Returns the argument for its next page, if that is to be joined."""
        self._calls += 1
        self._made.append(entry)
        self._has_news |= self._is_news(entry)
        parameter = entry.expected.paging_parameter
        if not parameter or entry.is_error or self._current.call != entry.name:
            return None
        if self._pages == _MOST_PAGES or not (
            self._pages or pages.asks_for_all(entry.argument, parameter)
        ):
            return None
        following = pages.next_argument(entry.argument, parameter, entry.result)
        self._pages += bool(following)
        return following

    def must_show(self, entry: Entry) -> bool:
        return self._is_news(entry) and entry.name.rpartition("__")[2] in self._current.uses

    def step(self, values: list[str], printed: list[str]) -> bool:
        """Notes the end of a statement. Returns whether the next is to run."""
        statement, is_own = self._current, self._is_own
        is_last = self._at + 1 == len(self._statements)
        must_wait = bool(self._pages) or (self._has_news and statement.keeps_value)
        if is_own:
            value = "\n".join(printed) if printed else self._value(values, is_last)
            self._kept += shown(statement.source, value) if value else f"{statement.source}\n"
            if self._made and pages.sign_of_more(self._made[-1].result):
                self._kept += comment(MORE_PAGES)
        self._at += 1
        self._calls_kept, self._made, self._pages, self._has_news = self._calls, [], 0, False
        return not (is_last or (is_own and must_wait))

    def ended(self) -> Listing:
        return Listing(self._calls_kept, self._kept)

    def stopped(self, fault: str, printed: list[str]) -> Listing:
        made = self._made if self._is_own else []
        if not fault and len(made) == 1 and (named := self._named(made[0])):
            return Listing(self._calls, self._kept + named)
        lines = [shown(f"{_call(one)};", _result(one)) for one in made[-_CALLS_SHOWN:]]
        if len(made) > _CALLS_SHOWN:
            lines.insert(0, comment(f"{len(made) - _CALLS_SHOWN} earlier calls have run too."))
        if printed:
            lines.append(comment("=> " + "\n".join(printed)))
        line = "" if self.is_empty else excerpt(self._current.source.partition("\n")[0], 200)
        return Listing(self._calls_kept, self._kept, Stop(line, fault, "".join(lines)))

    def _is_news(self, entry: Entry) -> bool:
        """A schema tells the shape of a result, but not its values, nor that it is an error."""
        expected = entry.expected
        is_misfit = expected.types <= {"object", "array"} and entry.result[:1] not in "{["
        is_foreseen = expected.shape and not (self._guesses_values or is_misfit)
        return self._is_own and not (expected.is_known or is_foreseen)

    def _named(self, entry: Entry) -> str:
        """A call that was stopped to be shown, as a statement that later ones can build on."""
        name = variable_for(entry.name)
        earlier = " ".join(one.source for one in self._statements[: self._at])
        is_whole = max(2 * len(entry.argument), len(entry.result)) <= _CHARACTERS_OF_A_CALL
        is_one_of_many = _LOOPS.search(self._current.source.partition(entry.name)[0])
        if entry.is_error or not is_whole or is_one_of_many or re.search(rf"\b{name}\b", earlier):
            return ""
        return shown(f"const {name} = {_call(entry)};", entry.result)

    @property
    def _current(self) -> _Statement:
        return self._statements[min(self._at, len(self._statements) - 1)]

    @property
    def _is_own(self) -> bool:
        return self._at >= self._first

    def _value(self, values: list[str], is_last: bool) -> str:
        made, statement = self._made, self._current
        if not (made or is_last):
            return ""
        if values:
            whole, sample = values
            return sample if made and statement.keeps_value else whole
        if len(set(map(_call, made))) == 1 and len(made) > 1:
            return _result(made[-1])  # It has polled.
        calls = [f"{_call(one)}: {_result(one)}" for one in made[-_CALLS_SHOWN:]]
        if len(made) > _CALLS_SHOWN:
            calls.insert(0, f"{len(made)} calls, the last of them")
        return "; ".join(calls) or ("undefined" if statement.keeps_value else NOTHING_DONE)


def _call(entry: Entry) -> str:
    argument = _QUOTED_KEY.sub(lambda key: f"{key[1].replace(',', ', ')}{key[2]}: ", entry.argument)
    path = plain_path(tool_path(None, entry.name))
    return f"{path}({excerpt(argument, _CHARACTERS_OF_A_CALL) * (argument != '{}')})"


def _result(entry: Entry) -> str:
    said = excerpt(entry.result, _CHARACTERS_OF_A_CALL)
    return f"Error: {said}" if entry.is_error else said


def _statements(code: str, functions: set[str]) -> list[_Statement]:
    data = code.encode()
    root, _ = parse(data)
    if root.type == "ERROR":  # Its children may be the insides of a block.
        return [_Statement(code.strip(), code, is_broken=True)]
    tree = Tree(root)
    nodes = [one for one in inner(root) if one.type != "empty_statement"]
    return [_statement(one, tree, data, functions) for one in nodes]


def _statement(node: Node, tree: Tree, data: bytes, functions: set[str]) -> _Statement:
    def source_of(one: Node) -> str:
        return data[one.start_byte : one.end_byte].decode()  # The tree's own text is disguised.

    source = source_of(node)
    if node.has_error:
        return _Statement(source, source, is_broken=True)
    if node.type == "function_declaration":
        name = text(part(node, "name"))
        # Declared again, it would be hoisted over the statements that used the first.
        declared = f"{name} = {source}" if name in functions else source
        functions.add(name)
        return _Statement(source, f"{declared}\n;await $shown(undefined);")
    value, target = None, None
    if node.type in _DECLARATIONS:
        value, target = (part(inner(node)[-1], name) for name in ("value", "name"))
    elif node.type in ("expression_statement", "return_statement") and inner(node):
        value = inner(node)[0]
        # Any other target would be evaluated again.
        if value.type == "assignment_expression" and any(names_in(part(value, "left"))):
            value, target = part(value, "right"), part(value, "left")
    ending = "" if source.endswith(("}", ";")) and not value else ";" * (not source.endswith(";"))
    if value and target:
        names = ", ".join(map(text, names_in(target)))
        reported = f"{{{names}}}" if target.type.endswith("pattern") else source_of(target)
        watched = f"{source}\n;await $shown({reported});"
    elif value:
        source = source.removeprefix("return").lstrip() if node.type[0] == "r" else source
        watched = f"await $shown(({source_of(value)}));"
    else:
        watched = f"{source}\n;await $shown(undefined);"
    whole = _unawaited(value) if not (target and target.type.endswith("pattern")) else None
    calls = (one for one in descendants(node) if one.type == "call_expression")
    used = (one for one in calls if one != whole and not _is_only_shown(one, tree))
    is_call = whole and whole.type == "call_expression"
    return _Statement(
        source + ending,
        watched,
        keeps_value=bool(target) and not (value and value.type in FUNCTIONS),
        call=_callee(whole) if whole and is_call else None,
        uses=frozenset(_callee(one).rpartition("__")[2] for one in used),
    )


def _unawaited(node: Node | None) -> Node | None:
    node = bare(node)
    return _unawaited(inner(node)[0]) if node and node.type == "await_expression" else node


def _callee(call: Node) -> str:
    """As the server names a tool."""
    return "__".join(re.findall(r"[\w$-]+", text(part(call, "function")).removeprefix("tools.")))


def _is_only_shown(call: Node, tree: Tree) -> bool:
    parent = tree.parent(call)
    parent = tree.parent(parent) if parent.type == "await_expression" else parent
    if parent.type == "arguments":
        return owner_called(tree.parent(parent)) in _SHOW_THEIR_ARGUMENT
    if parent.type in ("arrow_function", "return_statement"):
        given = tree.parent(tree.function_around(call))
        method = (
            part(tree.parent(given), "function", "property") if given.type == "arguments" else None
        )
        return text(method) in ("forEach", "map") and not _is_used(tree.parent(given), tree)
    return parent.type in ("expression_statement", "spread_element")


def _is_used(mapping: Node, tree: Tree) -> bool:
    return tree.parent(mapping).type not in ("expression_statement", "variable_declarator")
