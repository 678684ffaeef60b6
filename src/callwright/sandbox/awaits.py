"""Finds where a program needs an `await` or an `async` that it lacks.

A promise that the program may await elsewhere is left alone, since its calls run side by side.
"""

from collections.abc import Iterator
from functools import cache

from tree_sitter import Node

from callwright.sandbox.syntax import (
    ASSIGNMENTS,
    CONDITIONS,
    EQUALITIES,
    FUNCTIONS,
    LITERALS,
    Edit,
    Tree,
    Variable,
    after,
    bare,
    before,
    descendants,
    has,
    inner,
    is_export,
    method_called,
    owner_called,
    part,
    text,
)

_SEARCHES = {"filter", "find", "findIndex", "some", "every"}
_LIST_METHODS = {*_SEARCHES, "map", "flatMap", "forEach", "reduce"}
_PROMISE_METHODS = {"then", "catch", "finally"}
_COLLECTING_METHODS = {"push", "unshift", "set", "add"}
_READERS = {
    "tools",
    "console",
    "text",
    "$shown",  # In `js/scripts.js`.
    "JSON",
    "Number",
    "String",
    "Math",
    "parseInt",
    "parseFloat",
}
_TAKES_A_PROMISE = {"&&=", "||=", "??=", "instanceof", "typeof", "void", "delete"}
_AWAITING = '[Symbol.for("awaiting")]'  # In `js/forgiving.js`.


def missing_awaits(tree: Tree, bare_tool_calls: list[Node]) -> Iterator[Edit]:
    return _Awaits(tree, bare_tool_calls).edits()


class _Awaits:
    def __init__(self, tree: Tree, bare_tool_calls: list[Node]) -> None:
        self._tree = tree
        self._bare_tool_calls = set(bare_tool_calls)
        self._made_async: set[Node] = set()
        self._awaited: set[Node] = set()
        self._loops: set[Node] = set()  # Calls of list methods that are to await their callback.
        self._is_only_read = cache(self._is_only_read_uncached)

    def edits(self) -> Iterator[Edit]:
        tree = self._tree
        for node in tree.all("await_expression"):
            self._let_wait(tree.function_around(node))
        may_await_lists = self._may_await_lists()
        for call in tree.all("call_expression"):
            if self._is_promise(call) and self._is_taken_for_its_value(call):
                self._await(call)
            elif self._drops_promises(call, may_await_lists):
                self._loop(call)
        # A line that starts with a parenthesis would continue the one before it.
        starts = {node.start_byte for node in tree.all("expression_statement")}
        for start in starts & {call.start_byte for call in self._awaited}:
            yield Edit(start, start, "0, ")
        for call in self._awaited:
            yield from (before(call, "(await "), after(call, ")"))
        for call in self._loops:
            _, dot, *_, method = (part(call, "function") or call).children
            opening = call.children[-1].children[0]
            mark = "?." * (dot.type == "optional_chain")
            yield Edit(dot.start_byte, opening.end_byte, f'{mark}{_AWAITING}("{text(method)}", ')
        yield from (before(function, "async ") for function in self._made_async)

    def _let_wait(self, function: Node) -> bool:
        """Makes a function async if all who call it can wait for it, as they meant to."""
        tree = self._tree
        if function == tree.root or has(function, "async") or function in self._made_async:
            return True
        name = part(tree.parent(function), "name") or part(function, "name")
        uses = tree.variable(name).uses if name else [function]
        mentions = [use for use in uses if not is_export(tree.place_of(use))]
        calls = [self._call_of(mention) for mention in mentions]
        if function.type not in FUNCTIONS - {"method_definition"} or None in calls:
            return False
        self._made_async.add(function)
        for mention, call in zip(mentions, calls, strict=True):
            if not call or self._is_handled(call):
                continue
            if bare(part(call, "function")) == mention:
                self._await(call)
            elif method_called(call) in _LIST_METHODS:
                self._loop(call)
        return True

    def _call_of(self, function: Node) -> Node | None:
        """The call that runs a function, if it is of a kind that can wait."""
        parent = self._tree.parent(function)
        if parent.type != "arguments":
            return parent if parent.type == "call_expression" else None
        call = self._tree.parent(parent)
        return call if method_called(call) in _LIST_METHODS | _PROMISE_METHODS else None

    def _is_handled(self, call: Node) -> bool:
        """Whether the program already expects a promise, or a list of them, of this call."""
        parent = self._tree.parent(call)
        if method_called(call) in _LIST_METHODS - {"map"}:
            return False
        while parent.type in ("array", "arguments"):
            parent = self._tree.parent(parent)
        is_chained = text(part(parent, "property")) in _PROMISE_METHODS
        return is_chained or owner_called(parent) == "Promise"

    def _await(self, call: Node) -> bool:
        if self._tree.parent(call).type == "await_expression":
            return True
        if can_wait := self._let_wait(self._tree.function_around(call)):
            self._awaited.add(call)
        return can_wait

    def _loop(self, call: Node) -> None:
        if self._await(call):
            self._loops.add(call)

    def _is_promise(self, call: Node | None) -> bool:
        if not call or call.type != "call_expression":
            return False
        is_own = owner_called(call) == "tools" and method_called(call) != "bind"
        return is_own or call in self._bare_tool_calls or self._is_async(part(call, "function"))

    def _function(self, node: Node | None) -> Node | None:
        variable = self._tree.variable(node := bare(node))
        if len(variable.declarations) == 1 and not variable.is_assigned:
            node = bare(part(variable.declarations[0], "value")) or variable.declarations[0]
        return node if node and node.type in FUNCTIONS else None

    def _is_async(self, node: Node | None) -> bool:
        return bool((function := self._function(node)) and has(function, "async"))

    def _is_taken_for_its_value(self, call: Node) -> bool:
        parent = self._tree.parent(call)
        target = part(parent, "name") or part(parent, "left")
        if target and parent.type in ("variable_declarator", "assignment_expression"):
            return target.type.endswith("pattern") or self._is_only_read(
                self._tree.variable(target)
            )
        return self._is_read(call)

    def _is_only_read_uncached(self, variable: Variable) -> bool:
        """A variable that is tested may be a promise's cache, so a test proves nothing of it."""
        parents = list(map(self._tree.parent, variable.uses))
        if any(map(_awaits, parents)):
            return False
        return any(self._is_read(use, tests=not variable.is_assigned) for use in variable.uses)

    def _is_read(self, node: Node, *, tests: bool = True) -> bool:
        """Whether a promise in this place would be a mistake."""
        tree, parent = self._tree, self._tree.parent(node)
        operator = text(part(parent, "operator"))
        if parent.type in ("member_expression", "subscript_expression"):
            return not _awaits(parent)
        if parent.type in CONDITIONS or operator == "!":
            return tests and (operator == "!" or bare(part(parent, "condition")) == node)
        if operator in ("&&", "||", "??"):
            return self._is_read(parent, tests=tests)
        if operator in EQUALITIES:
            return any(one.type in LITERALS for one in inner(parent))
        if operator or parent.type in ("template_substitution", "spread_element"):
            return operator not in _TAKES_A_PROMISE
        if parent.type == "variable_declarator":
            return inner(parent)[0].type.endswith("pattern")
        place = tree.place_of(node)
        if place.type == "return_statement":
            return place != parent and tree.function_around(place) == tree.root
        if place.type != "arguments":
            return False
        call = tree.parent(place)
        return owner_called(call) in _READERS or call in self._bare_tool_calls

    def _may_await_lists(self) -> bool:
        """Whether anything in the program could await the promises that a list holds."""
        tree = self._tree
        waited_for = [bare(inner(node)[0]) for node in tree.all("await_expression")]
        waited_for += [part(one, "object") for one in tree.all("member_expression") if _awaits(one)]
        return (
            any(owner_called(call) == "Promise" for call in tree.all("call_expression"))
            or any(has(loop, "await") for loop in tree.all("for_in_statement"))
            or any(
                one and one.type not in ("call_expression", "new_expression") for one in waited_for
            )
        )

    def _drops_promises(self, call: Node, may_await_lists: bool) -> bool:
        """Whether this is a list method whose callback gives promises that nobody awaits."""
        method, given = method_called(call), inner(part(call, "arguments"))
        callback = self._function(given[0]) if given and method in _LIST_METHODS else None
        if not callback or owner_called(call) == "tools":
            return False
        if not has(callback, "async") and not any(map(self._is_promise, _returned_by(callback))):
            return False
        if method == "reduce":
            parameters = inner(part(callback, "parameters"))
            total = self._tree.variable(part(parameters[0], "pattern") if parameters else None)
            return self._is_only_read(total)
        if method == "forEach" or self._tree.parent(call).type == "expression_statement":
            return _collects(callback)
        return method in _SEARCHES or not may_await_lists


def _awaits(node: Node) -> bool:
    return node.type == "await_expression" or text(part(node, "property")) in _PROMISE_METHODS


def _returned_by(function: Node) -> list[Node | None]:
    body = bare(part(function, "body"))
    if not body or body.type != "statement_block":
        return [body]
    return [bare(value) for one in inner(body) if has(one, "return") for value in inner(one)]


def _collects(callback: Node) -> bool:
    """Whether the code after a loop of this would miss what it gathers."""
    inside = list(descendants(callback))
    return any(node.type == "await_expression" for node in inside) and any(
        node.type in ASSIGNMENTS or method_called(node) in _COLLECTING_METHODS for node in inside
    )
