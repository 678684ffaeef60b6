"""A program's syntax tree, with what its nodes cannot tell: their parents, and what names mean."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from tree_sitter import Node

FUNCTIONS = {"function_declaration", "function_expression", "method_definition", "arrow_function"}
ASSIGNMENTS = {"assignment_expression", "augmented_assignment_expression", "update_expression"}
CONDITIONS = {"if_statement", "while_statement", "do_statement", "ternary_expression"}
EQUALITIES = {"===", "!==", "==", "!="}
LITERALS = {"string", "number", "true", "false"}
_EXPORTS = re.compile(r"(module\.exports|exports)(\.\w+)?")
_CALLABLES = {*FUNCTIONS, "generator_function", "generator_function_declaration"}
_SCOPES = {"statement_block", "switch_body", "for_statement", "for_in_statement", "catch_clause"}
_NAMES = {"identifier", "shorthand_property_identifier", "shorthand_property_identifier_pattern"}
_DECLARING_FIELD = {
    **dict.fromkeys(("variable_declarator", "class_declaration"), "name"),
    **dict.fromkeys(_CALLABLES - {"method_definition"}, "name"),
    **dict.fromkeys(("required_parameter", "optional_parameter"), "pattern"),
    **dict.fromkeys(("arrow_function", "catch_clause"), "parameter"),
    "for_in_statement": "left",
}


class Edit(NamedTuple):
    start: int
    end: int
    new: str


@dataclass(eq=False)
class Variable:
    declarations: list[Node] = field(default_factory=list)  # Declarators, parameters, functions.
    uses: list[Node] = field(default_factory=list)
    is_assigned: bool = False


class Tree:
    def __init__(self, root: Node) -> None:
        self.root = root
        self._parents: dict[Node, Node] = {}
        self._scopes = {root: root}  # The nearest around each node, as are the functions.
        self._functions = {root: root}
        self._by_type: dict[str, list[Node]] = defaultdict(list)
        self._variables: dict[tuple[Node, str], Variable] = defaultdict(Variable)
        self._meanings: dict[Node, Variable] = {}
        unvisited = [root]
        while unvisited:
            node = unvisited.pop()
            self._by_type[node.type].append(node)
            is_function = node.type in _CALLABLES
            is_scope = is_function or (node.type in _SCOPES and not self._is_body(node))
            for child in node.named_children:
                self._parents[child] = node
                self._scopes[child] = node if is_scope else self._scopes[node]
                self._functions[child] = node if is_function else self._functions[node]
            unvisited += reversed(node.named_children)
        self._resolve_names()

    def all(self, *types: str) -> list[Node]:
        return [node for kind in types for node in self._by_type[kind]]

    def parent(self, node: Node) -> Node:
        """Looks through parentheses."""
        parent = self._parents.get(node, self.root)
        return self.parent(parent) if parent.type == "parenthesized_expression" else parent

    def place_of(self, node: Node) -> Node:
        """Also looks through the objects and arrays that are written around it."""
        parent = self.parent(node)
        return self.place_of(parent) if parent.type in ("pair", "object", "array") else parent

    def function_around(self, node: Node) -> Node:
        return self._functions[node]

    def variable(self, name: Node | None) -> Variable:
        """An empty one for what is no name."""
        return (name and self._meanings.get(name)) or Variable()

    def _is_body(self, node: Node) -> bool:
        return node.type == "statement_block" and self._parents[node].type in _CALLABLES

    def _resolve_names(self) -> None:
        declaring = sorted(self.all(*_DECLARING_FIELD), key=lambda node: node.start_byte)
        for node in declaring:
            if node.type == "for_in_statement" and not part(node, "kind"):
                continue
            for name in names_in(part(node, _DECLARING_FIELD[node.type])):
                scope = self._scopes[node if node.type.endswith("declaration") else name]
                if self.parent(node).type == "variable_declaration":
                    scope = self._functions[node]
                variable = self._meanings[name] = self._variables[scope, text(name)]
                variable.declarations.append(node)
        for name in self.all(*_NAMES):
            if name not in self._meanings:
                scope = self._scopes[name]
                while scope != self.root and (scope, text(name)) not in self._variables:
                    scope = self._scopes[scope]
                variable = self._meanings[name] = self._variables[scope, text(name)]
                variable.uses.append(name)
        for node in self.all(*ASSIGNMENTS):
            for name in names_in(part(node, "left") or part(node, "argument")):
                self.variable(name).is_assigned = True


def before(node: Node, new: str) -> Edit:
    return Edit(node.start_byte, node.start_byte, new)


def after(node: Node, new: str) -> Edit:
    return Edit(node.end_byte, node.end_byte, new)


def instead_of(node: Node, new: str) -> Edit:
    return Edit(node.start_byte, node.end_byte, new)


def text(node: Node | None) -> str:
    return (node.text or b"").decode() if node else ""


def part(node: Node | None, *path: str) -> Node | None:
    for name in path:
        node = node and node.child_by_field_name(name)
    return node


def inner(node: Node | None) -> list[Node]:
    return [child for child in node.named_children if child.type != "comment"] if node else []


def bare(node: Node | None) -> Node | None:
    while node and node.type == "parenthesized_expression":
        node = inner(node)[0]
    return node


def has(node: Node, keyword: str) -> bool:
    return any(child.type == keyword for child in node.children)


def descendants(node: Node) -> Iterator[Node]:
    unvisited = list(node.named_children)
    while unvisited:
        yield (child := unvisited.pop())
        unvisited += child.named_children


def names_in(pattern: Node | None) -> Iterator[Node]:
    if pattern and pattern.type in _NAMES:
        yield pattern
    elif pattern and pattern.type.endswith("pattern"):
        target = part(pattern, "left") or part(pattern, "value")
        for child in [target] if target else inner(pattern):
            yield from names_in(child)


def is_export(node: Node) -> bool:
    if node.type == "assignment_expression":
        return bool(_EXPORTS.fullmatch(text(part(node, "left"))))
    return node.type in ("export_statement", "export_specifier")


def method_called(call: Node) -> str:
    return text(part(call, "function", "property"))


def owner_called(call: Node) -> str:
    """The first name in `a.b.c()`, or in `a()`."""
    callee = part(call, "function")
    while owner := part(callee, "object"):
        callee = owner
    return text(callee) if callee and callee.type == "identifier" else ""
