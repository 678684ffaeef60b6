"""Mends what would fail as written, but has only one meaning. Every line keeps its number."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from callwright.sandbox.awaits import missing_awaits
from callwright.sandbox.syntax import (
    FUNCTIONS,
    Edit,
    Tree,
    Variable,
    after,
    bare,
    before,
    descendants,
    has,
    inner,
    instead_of,
    is_export,
    names_in,
    owner_called,
    part,
    text,
)

_TOOLS_MODULE = re.compile(r"""["'](.*/)?tools(\.[jt]s)?["']""")  # As in `js/forgiving.js`.
_NO_TOOLS = {"text", "image", "print", "structuredClone"}
_ONLY_DECLARES = {
    *("function_declaration", "lexical_declaration", "variable_declaration", "class_declaration"),
    *("import_statement", "export_statement", "empty_statement", "hash_bang_line"),
    *("interface_declaration", "type_alias_declaration"),
}
_LONE = "$lone"


def mended(data: bytes, root: Node) -> bytes:
    if root.has_error:
        return data
    tree = Tree(root)
    bare_calls = [call for call in tree.all("call_expression") if _is_bare_tool(tree, call)]
    edits = [
        *_imports(tree),
        *_declarations(tree),
        *missing_awaits(tree, bare_calls),
        *(before(call, "tools.") for call in bare_calls),
        *_entry_point(tree),
    ]
    pieces, position = [], 0
    for start, end, new in sorted(edits, key=lambda edit: (edit.start, edit.end)):
        pieces += [data[position:start], new.encode(), b"\n" * data.count(b"\n", start, end)]
        position = end
    return b"".join([*pieces, data[position:]])


def _is_bare_tool(tree: Tree, call: Node) -> bool:
    """An unknown function that is called as a tool is. The server says whether it is one."""
    callee = part(call, "function")
    name, variable = text(callee), tree.variable(callee)
    is_own = (variable.declarations or variable.is_assigned) and not _hides_a_tool(tree, variable)
    if not variable.uses or is_own:
        return False
    given = [argument.type for argument in inner(part(call, "arguments"))]
    is_awaited = tree.parent(call).type == "await_expression"
    is_like_one = given in ([], ["object"]) or (is_awaited and given == ["identifier"])
    return is_like_one and name[0].islower() and name not in _NO_TOOLS


def _hides_a_tool(tree: Tree, variable: Variable) -> bool:
    """As in `const price = price({…})`."""
    return any(
        one.type == "variable_declarator"
        and _is_in(use, one)
        and tree.function_around(use) == tree.function_around(one)
        for one in variable.declarations
        for use in variable.uses
    )


def _imports(tree: Tree) -> Iterator[Edit]:
    for statement in tree.all("import_statement"):
        if _TOOLS_MODULE.fullmatch(source := text(part(statement, "source"))):
            targets = []
            for node in descendants(statement):
                if node.type == "import_specifier":
                    name = text(part(node, "name"))
                    targets.append(f"{{{name}: {text(part(node, 'alias')) or name}}}")
                elif node.type == "identifier" and tree.parent(node).type != "import_specifier":
                    targets.append(text(node))
            declared = "".join(f"var {target} = require({source});" for target in targets)
            yield instead_of(statement, declared)


def _declarations(tree: Tree) -> Iterator[Edit]:
    """A `const` that changes becomes a `let`, and a second declaration an assignment."""
    for statement in tree.all("lexical_declaration", "for_in_statement"):
        if not (keyword := part(statement, "kind")):
            continue
        declarators = [statement] if statement.type == "for_in_statement" else inner(statement)
        names = {
            text(name): (one, tree.variable(name))
            for one in declarators
            for name in names_in(part(one, "name") or part(one, "left"))
        }
        new = [name for name, (one, variable) in names.items() if variable.declarations[0] == one]
        if len(new) < len(names):
            yield instead_of(keyword, f"let {', '.join(new)};(" if new else ";(")
            for one in declarators:
                yield from (instead_of(typed, "") for typed in [part(one, "type")] if typed)
                yield after(one, "" if part(one, "value") else " = undefined")
            yield after(declarators[-1], ")")
        elif keyword.type == "const" and any(
            variable.is_assigned or len(variable.declarations) > 1 for _, variable in names.values()
        ):
            yield instead_of(keyword, "let")


def _entry_point(tree: Tree) -> Iterator[Edit]:
    """Exported functions are dropped. If all else only declares, the one unused function runs."""
    statements = inner(tree.root)
    named = {name: function for one in statements for name, function in _functions_in(one)}
    variables = set(map(tree.variable, named))
    exported: set[Node] = set()
    nameless: list[tuple[Node, Node]] = []
    is_idle = True
    for statement in statements:
        value = _offered_by(statement)
        listed = inner(value) if value and value.type in ("object", "export_clause") else [value]
        names = [part(one, "value") or part(one, "name") or one for one in listed]
        if value and value.type in FUNCTIONS:
            nameless.append((statement, value))
        elif names and all(tree.variable(name) in variables for name in names):
            exported.update(filter(None, names))
            yield instead_of(statement, "" if statement == statements[-1] else ";")
        elif statement.type not in _ONLY_DECLARES and not (value and value.type == "string"):
            is_idle = False
    unused = [
        (text(name), function)
        for name, function in named.items()
        if all(use in exported or _is_in(use, function) for use in tree.variable(name).uses)
    ]
    unused += [(_LONE, function) for _, function in nameless]
    if len(unused) != 1 or not is_idle or _acts(tree, set(map(text, named))):
        return
    ((name, function),) = unused
    if (arguments := _arguments_for(function)) is not None:
        for statement, _ in nameless:
            yield Edit(statement.start_byte, function.start_byte, f"const {_LONE} = (")
            yield Edit(function.end_byte, statement.end_byte, ");")
        yield after(tree.root, f"\n;return {name}({arguments})")


def _functions_in(statement: Node) -> Iterator[tuple[Node, Node]]:
    declaration = part(statement, "declaration") or statement
    declarators = [one for one in inner(declaration) if one.type == "variable_declarator"]
    for one in declarators or [declaration]:
        name, value = part(one, "name"), bare(part(one, "value")) or one
        if name and value.type in FUNCTIONS:
            yield name, value


def _offered_by(statement: Node) -> Node | None:
    """What a statement exports, or merely names."""
    if statement.type not in ("export_statement", "expression_statement"):
        return None
    value = None if part(statement, "declaration") else bare(inner(statement)[0])
    return bare(part(value, "right")) if value and is_export(value) else value


def _is_in(node: Node, other: Node) -> bool:
    return other.start_byte <= node.start_byte < other.end_byte


def _acts(tree: Tree, functions: set[str]) -> bool:
    actors = {"tools", "console", "text", *functions}
    return any(
        tree.function_around(node) == tree.root
        and (node.type == "await_expression" or owner_called(node) in actors)
        for node in tree.all("await_expression", "call_expression")
    )


def _arguments_for(function: Node) -> str | None:
    """None if it needs a value that nobody has given."""
    given = []
    only = part(function, "parameter")
    for parameter in [only] if only else inner(part(function, "parameters")):
        pattern = "".join(text(part(parameter, "pattern") or parameter).split())
        if pattern not in ("tools", "{tools}") and not has(parameter, "="):
            return None
        given.append("undefined" if has(parameter, "=") else pattern)
    return ", ".join(given)
