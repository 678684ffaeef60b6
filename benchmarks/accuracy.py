"""A model on BFCL with SmolLM2's own prompt, and our scoring beside BFCL's own checker.

uv run python -m benchmarks.accuracy run [FLAGS OF `callwright eval`]
uv run python -m benchmarks.accuracy check [RESULTS FILE]
"""

import json
import random
import re
import subprocess
import sys
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace
from typing import Any

import click
import msgspec
from huggingface_hub import hf_hub_download

from benchmarks.harness import SMOLLM2
from callwright.commands.evaluation import bfcl
from callwright.commands.evaluation.cases import Case
from callwright.commands.evaluation.scoring import Call, Reply, judge

_VARIANTS_OF_A_CASE = 10


@click.group()
def main() -> None:
    pass


@main.command(context_settings={"ignore_unknown_options": True})
@click.argument("flags", nargs=-1)
def run(flags: tuple[str, ...]) -> None:
    """`callwright eval`, with the prompt on the model's card as the way `prompt`."""
    card = Path(hf_hub_download(SMOLLM2, "README.md")).read_text("utf-8")
    [prompt] = re.findall(r'system_prompt = Template\("""(.*?)"""', card, re.DOTALL)
    with TemporaryDirectory() as folder:
        file = Path(folder, "prompt.txt")
        file.write_text(prompt, "utf-8")
        command = [sys.executable, "-m", "callwright", "eval", "--prompt", file, "--temperature=0"]
        sys.exit(subprocess.call([*command, *flags]))


@main.command()
@click.argument("results", type=click.File(), required=False)
def check(results: Any) -> None:
    """Scores replies with both checkers: those in RESULTS, or else right and spoilt answers."""
    cases = {case.id: case for case in bfcl.load()}
    if results:
        entries = map(json.loads, results)
        replies = [(cases[one["case"]], msgspec.convert(one["reply"], Reply)) for one in entries]
    else:
        replies = [(case, reply) for case in cases.values() for reply in made_up_replies(case)]
    is_right_for_bfcl = bfcl_checker()
    verdicts: Counter[tuple[bool, bool]] = Counter()
    for case, reply in replies:
        ours, theirs = not judge(case, reply).mistake, is_right_for_bfcl(case, reply)
        verdicts[ours, theirs] += 1
        if ours != theirs:
            print(f"{case.id}: right only for {'us' if ours else 'BFCL'}: {reply.calls}")
    print(
        f"Of {len(replies):,} replies, {verdicts[True, True]:,} are right for both and "
        f"{verdicts[False, False]:,} wrong for both; {verdicts[True, False]} are right only for "
        f"us, and {verdicts[False, True]} only for BFCL."
    )


def bfcl_checker() -> Callable[[Case, Reply], bool]:
    """Imported from the wheel, without its table of models, which imports every vendor's SDK."""
    sys.path.append(str(bfcl.wheel()))
    models = defaultdict(lambda: SimpleNamespace(underscore_to_dot=True))
    sys.modules["bfcl_eval.constants.model_config"] = SimpleNamespace(MODEL_CONFIG_MAPPING=models)
    checker = import_module("bfcl_eval.eval_checker.ast_eval.ast_checker")
    records = {one[0]["id"]: one for category in bfcl.CATEGORIES for one in bfcl.records(category)}

    def is_right(case: Case, reply: Reply) -> bool:
        question, answers = records[case.id]
        try:
            calls = [{call.name: dict(json.loads(call.arguments))} for call in reply.calls]
        except (ValueError, TypeError):
            calls = []
        if not answers:
            return not calls
        arguments = (question["function"], calls, answers, checker.Language.PYTHON, case.category)
        return checker.ast_checker(*arguments, "any")["valid"]

    return is_right


def made_up_replies(case: Case) -> Iterator[Reply]:
    """Answers drawn from the accepted values, every second one with a small change."""
    chance = random.Random(case.id)
    for variant in range(_VARIANTS_OF_A_CASE if case.expected else 0):
        calls = [(one.name, _drawn(one.arguments, chance)) for one in case.expected]
        chance.shuffle(calls)
        if variant % 2:
            _spoil(calls, chance)
        yield Reply([Call(name, json.dumps(arguments)) for name, arguments in calls])


def _drawn(pattern: Any, chance: random.Random) -> Any:
    """BFCL marks a value that may be left out with an empty string."""
    if isinstance(pattern, list):
        return [_drawn(item, chance) for item in pattern]
    if isinstance(pattern, dict):
        chosen = {key: chance.choice(one["$any"] or [""]) for key, one in pattern.items()}
        return {key: _drawn(value, chance) for key, value in chosen.items() if value != ""}
    return pattern


def _spoil(calls: list[tuple[str, dict[str, Any]]], chance: random.Random) -> None:
    arguments = calls[0][1]
    key = chance.choice(list(arguments) or ["extra"])
    value = arguments.get(key)
    match chance.randrange(7):
        case 0:
            calls.pop()
        case 1:
            calls.append(calls[0])
        case 2:
            arguments.pop(key, None)
        case 3:
            arguments["extra"] = 1
        case 4:
            arguments[key] = str(value).upper()
        case 5:
            arguments[key] = value * 2 if isinstance(value, int | float | str | list) else None
        case 6:
            arguments[key] = [value]


if __name__ == "__main__":
    main()
