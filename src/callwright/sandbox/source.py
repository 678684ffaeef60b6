"""Turns what a model wrote into the JavaScript that runs, keeping every line where it was.

The fence and TypeScript's types go, and slips are mended. Async functions and conditions are made
to report to the runtime, since QuickJS says nothing of a promise that was rejected or not awaited.
"""

import re
import zlib
from collections.abc import Callable

import tree_sitter_typescript
from tree_sitter import Language, Node, Parser

from callwright.sandbox.slips import mended
from callwright.sandbox.syntax import CONDITIONS, EQUALITIES, FUNCTIONS, LITERALS, descendants

_PARSER = Parser(Language(tree_sitter_typescript.language_typescript()))
_FENCE = re.compile(r"\A(\s*)(`{3,}|~{3,})(?:[\w+-]*[ \t\r]*(?=\n))?(.*?)(?:\2\s*)?\Z", re.DOTALL)
_SAFE_INTEGERS = 2**53
_ROUND_NUMBER = re.compile(r"\d{1,15}0{6}")  # As in `js/values.js`, so that both sides agree.
# The parser would take `a < b && c > (d)` for a call with type arguments.
_LESS_THAN = re.compile(rb"(?<= )<(?= )|(?<!<)<(?=[^<>;\n]{0,200}(?:&&|\|\|))")

_HELPERS = ("watch", "test", "last", "number", "divisor")  # As `js/main.js` passes them.

_DECLARES_A_TYPE = {
    *("interface_declaration", "type_alias_declaration", "class_declaration", "type_parameter"),
}
_TYPE_SYNTAX = {
    *("type_annotation", "type_predicate_annotation", "asserts_annotation"),
    *("type_parameters", "type_arguments", "implements_clause"),
    *("accessibility_modifier", "override_modifier", "readonly", "abstract", "hash_bang_line"),
}
_TYPE_STATEMENTS = {
    *("interface_declaration", "type_alias_declaration", "ambient_declaration"),
    *("function_signature", "method_signature", "abstract_method_signature", "index_signature"),
}
_MARKED_OPTIONAL = {
    *("optional_parameter", "public_field_definition", "method_definition"),
    *("non_null_expression", "variable_declarator"),
}
_OPERATORS_OF_TESTS = {"!", "&&", "||", *EQUALITIES}
_MAY_SHRINK = {"-", "%", "/", "/="}
_WANT_NUMBERS = {"+", "+=", "<", "<=", ">", ">="}
_FIELDS = {"member_expression", "subscript_expression"}
_MAY_BE_A_PROMISE = {"identifier", "call_expression", "member_expression", "subscript_expression"}
_WITHOUT_A_LINE = {
    *("lexical_declaration", "variable_declaration", "return_statement", "throw_statement"),
    *("for_statement", "for_in_statement", "switch_statement", *CONDITIONS),
}


class Unsupported(Exception):
    def __init__(self, advice: str, node: Node) -> None:
        self.advice = advice
        self.line = node.start_point[0] + 1


def candidates(code: str, *, is_script: bool = False) -> list[str]:
    """Functions to try in order. The plain one is for JavaScript that the parser has misread."""
    plain = _FENCE.sub(r"\1\3", code)
    data = plain.encode()
    root, nodes = parse(data)
    own = f"${zlib.crc32(data):x}"  # Starts each name that is added, so that none is the program's.
    try:
        if (meant := mended(data, root)) != data:
            data, (root, nodes) = meant, parse(meant)
        rewritten = _Rewriter(data, own, any(map(_is_big_int, nodes)), is_script).program(root)
    except RecursionError:
        raise Unsupported("The program is nested too deeply.", root) from None
    helpers = ", ".join(own + name for name in _HELPERS)
    return [f"(async function ({helpers}) {{{body}\n}})" for body in (rewritten, plain)]


def parse(data: bytes) -> tuple[Node, list[Node]]:
    """The tree and its nodes. A `<` that compares is hidden, or it would open type arguments."""
    disguised = bytearray(_LESS_THAN.sub(b">", data))
    root = _PARSER.parse(bytes(disguised)).root_node
    nodes = list(descendants(root))
    if comparisons := _mistaken_for_types(nodes):
        for node in comparisons:
            disguised[node.start_byte] = ord(">")
        root = _PARSER.parse(bytes(disguised)).root_node
        nodes = list(descendants(root))
    return root, nodes


def _mistaken_for_types(nodes: list[Node]) -> list[Node]:
    """`[a<b,c>(d)]` holds two comparisons if `b` is a value, and a call if it is a type."""
    suspects = [
        arguments
        for node in nodes
        if node.type in ("call_expression", "instantiation_expression")
        and (arguments := node.child_by_field_name("type_arguments"))
    ]
    if not suspects:
        return []
    names = [(node.type, name.text) for node in nodes if (name := node.child_by_field_name("name"))]
    types = {name for kind, name in names if kind in _DECLARES_A_TYPE} | {b"bigint"}
    variables = {name for kind, name in names if kind == "variable_declarator"}

    def is_value(node: Node) -> bool:
        while node.named_children and node.type not in ("object_type", "tuple_type", "type_query"):
            node = node.named_children[0]
        name = node.text or b""
        if node.type not in ("identifier", "type_identifier"):
            return node.type == "number"
        return name not in types and (name in variables or not name[:1].isupper())

    return list(filter(is_value, suspects))


class _Rewriter:
    def __init__(self, data: bytes, own: str, knows_big_ints: bool, is_script: bool) -> None:
        self._data = data
        self._own = own
        self._knows_big_ints = knows_big_ints
        self._is_script = is_script

    def program(self, root: Node) -> str:
        """The last expression is kept: it is the result of a program that gives no other."""
        statements = [node for node in root.named_children if node.type != "comment"]
        last = statements[-1] if statements else None

        def statement(node: Node) -> str:
            if node != last or node.type != "expression_statement" or node.has_error:
                return self._statement(node)
            return f";{self._own}last(({self._any(node.children[0])}));"

        return self._text(0, root.start_byte) + self._joined(root, statement)

    def _statement(self, node: Node) -> str:
        """QuickJS notes the line of an expression statement, and of hardly any other."""
        return ("0;" if node.type in _WITHOUT_A_LINE else "") + self._any(node)

    def _any(self, node: Node) -> str:
        kind = node.type
        if kind in _TYPE_SYNTAX:
            return self._blank(node)
        if kind in _TYPE_STATEMENTS:
            return ";" + self._blank(node)
        if kind == "number":
            return _exact(self._text(node.start_byte, node.end_byte))
        if not node.child_count or kind == "ERROR":
            return self._text(node.start_byte, node.end_byte)
        _refuse_unsupported(node)
        if kind in ("as_expression", "satisfies_expression", "type_assertion"):
            value = node.children[-1 if kind == "type_assertion" else 0]
            return self._joined(
                node, lambda one: self._any(one) if one == value else self._blank(one)
            )
        if kind in ("statement_block", "switch_case", "switch_default"):
            return self._joined(node, self._statement)
        if kind == "export_statement":
            return self._without(node, ("export", "default", "export_clause", "type"))
        if _is_test(node):
            return self._test(node)
        if kind in CONDITIONS or kind == "switch_statement":
            test = node.child_by_field_name("condition" if kind in CONDITIONS else "value")
            return self._joined(
                node, lambda one: self._test(one) if one == test else self._any(one)
            )
        if kind in FUNCTIONS:
            return self._function(node)
        if self._is_script and _computes_with_a_field(node):
            return self._with_amounts(node)
        if (
            not self._knows_big_ints
            and _operator(node) in _MAY_SHRINK
            and kind != "unary_expression"
        ):
            return self._arithmetic(node)
        return self._without(node, ("?", "!") if kind in _MARKED_OPTIONAL else ())

    def _arithmetic(self, node: Node) -> str:
        """Long integers arrive as BigInts, for which `1n / 8n` is 0 and `0n === 0` is false."""
        right = node.child_by_field_name("right")
        if right and right.type == "number" and right.end_byte - right.start_byte < 16:
            return self._joined(node, self._any)  # With a BigInt, this throws.
        if _operator(node) in ("-", "%"):
            return f" {self._own}number({self._joined(node, self._any)})"
        guarded = f" {self._own}divisor({{}})".format
        return self._joined(
            node, lambda one: guarded(self._any(one)) if one == right else self._any(one)
        )

    def _with_amounts(self, node: Node) -> str:
        """As `js/scripts.js` says, a text such as "12.50" or "91%" counts as its number."""
        operator = node.child_by_field_name("operator")
        assert operator
        sign = self._text(operator.start_byte, operator.end_byte)  # The tree's `<` is disguised.
        operands = self._joined(node, lambda one: "," if one == operator else self._any(one))
        are_fields = [int(one.type in _FIELDS) for one in (node.children[0], node.children[-1])]
        target = f"{self._any(node.children[0])} =" * (sign == "+=")
        return f'{target} $onAmounts("{sign[0] if target else sign}", {are_fields}, {operands})'

    def _function(self, node: Node) -> str:
        """An async function becomes a plain one that calls it and hands its promise to `watch`."""
        given, watch = f"(...{self._own}given)", f"{self._own}watch"
        kinds = [child.type for child in node.children]
        if node.type == "arrow_function":
            arrow = self._joined(node, lambda one: self._arrow_part(node, one))
            # The braces end the statement at a line break, as the original's would.
            return f"{given}=>{{return {watch}(({arrow}){given})}}" if "async" in kinds else arrow
        if "async" not in kinds or "*" in kinds:
            return self._without(node, ("?",))
        parameters, body = node.child_by_field_name("parameters"), node.child_by_field_name("body")

        def part(child: Node) -> str:
            if child == parameters:
                return f"{given}{{return {watch}((async{self._any(child)}=>"
            if child == body:
                return f"{self._any(child)}){given})}}"
            return "" if child.type in ("async", "?") else self._any(child)

        return self._joined(node, part)

    def _arrow_part(self, arrow: Node, child: Node) -> str:
        """No line may end before `=>`, so the arrow moves up over a return type."""
        returns = arrow.child_by_field_name("return_type")
        if child == returns:
            return "=>" + self._blank(child)
        return "" if returns and child.type == "=>" else self._any(child)

    def _test(self, node: Node) -> str:
        if node.type in _MAY_BE_A_PROMISE:
            return f" {self._own}test({self._any(node)})"
        if node.type == "parenthesized_expression" or _operator(node) in _OPERATORS_OF_TESTS:
            return self._joined(node, self._test)
        return self._any(node)

    def _without(self, node: Node, kinds: tuple[str, ...]) -> str:
        return self._joined(
            node, lambda one: self._blank(one) if one.type in kinds else self._any(one)
        )

    def _joined(self, node: Node, render: Callable[[Node], str]) -> str:
        pieces: list[str] = []
        position = node.start_byte
        for child in node.children:
            pieces += (self._text(position, child.start_byte), render(child))
            position = child.end_byte
        return "".join(pieces) + self._text(position, node.end_byte)

    def _blank(self, node: Node) -> str:
        return "\n" * self._data.count(b"\n", node.start_byte, node.end_byte) or " "

    def _text(self, start: int, end: int) -> str:
        return self._data[start:end].decode()


def _exact(number: str) -> str:
    """A long id in the code keeps its digits, as one in a result does."""
    is_long = number.isdecimal() and len(number) < 100 and int(number) >= _SAFE_INTEGERS
    return f"{number}n" if is_long and not _ROUND_NUMBER.fullmatch(number) else number


def _is_big_int(node: Node) -> bool:
    if node.type == "number":
        return (node.text or b"").endswith(b"n")
    return node.type == "identifier" and (node.text or b"").startswith((b"BigInt", b"BigUint"))


def _operator(node: Node) -> str | None:
    operator = node.child_by_field_name("operator")
    return operator and operator.type


def _computes_with_a_field(node: Node) -> bool:
    operator = _operator(node)
    if operator not in _WANT_NUMBERS or node.type == "unary_expression":
        return False
    left, right = node.children[0], node.children[-1]
    is_read_once = operator != "+=" or left.type == "identifier"
    return is_read_once and not _FIELDS.isdisjoint((left.type, right.type))


def _is_test(node: Node) -> bool:
    """Whether this asks a question of a value, even outside a condition."""
    operator = _operator(node)
    if operator in EQUALITIES:
        return any(child.type in LITERALS for child in node.children)
    return operator == "!"


def _refuse_unsupported(node: Node) -> None:
    if node.type == "import_statement":
        raise Unsupported("Programs cannot import. The tools are in the global `tools`.", node)
    if node.type in ("enum_declaration", "internal_module"):
        raise Unsupported("Write a plain object instead of an enum or a namespace.", node)
    is_parameter = node.type in ("required_parameter", "optional_parameter")
    if is_parameter and node.children[0].type in ("accessibility_modifier", "readonly"):
        raise Unsupported("Assign the field in the constructor's body instead.", node)
