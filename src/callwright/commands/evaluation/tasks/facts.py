"""Whether an answer states a fact, in any of the usual ways to write it."""

import re
import unicodedata
from collections.abc import Iterator
from datetime import date
from math import isclose

# A tuple stands for any of its members.
Fact = str | int | float | date | re.Pattern[str] | tuple["Fact", ...]

ASKS = re.compile(
    r"\?|\b(please|kindly) (\w+ )?(provide|tell|specify|give|share|confirm|send|supply)"
    r"|\blet me know (the|wh|how|your)|\b(i|we)('ll| will|'d| would)? (\w+ )?(need|require)\b"
)
NOT_FOUND = re.compile(
    r"(\bnot|n't|\bcannot|\bunable to|\bfailed to) (\w+ ){0,3}"
    r"(find|found|locate|exist|see|match|appear|list|regist|recogni|have an?\b|on (file|record)"
    r"|in (the|our|your))"
    r"|\bno ([\w'\"-]+ ){0,4}(such|match|record|result|found|named|called|exist|with|under|by)"
    r"|\bthere('s| is| are| was| were) no\b|\b(found|returned) (no|nothing)\b|\bno ?(one|body)\b"
    r"|\b(is|are)( not|n't) (an?|among|one of) "
)

_MONTHS = "january february march april may june july august september october november december"
_UNITS = "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen"
_WORDS = [*_UNITS.split(), "fifteen", "sixteen", "seventeen", "eighteen", "nineteen", "twenty"]
_MARKS = str.maketrans("\u2010\u2011\u2013\u2212\u2019_", "----' ", "*`\\")
_LIST_NUMBER = re.compile(r"^[ \t]*\d+[.)] (?=\S)", re.MULTILINE)
# Not the digits of an id, a date or a time.
_NUMBER = re.compile(
    r"(?<![\w.,:/#])(?<!\w-)(-?)[$€£]?"
    r"(\d{1,3}(?:[ ']\d{3})+(?!\d)(?:[.,]\d+)?|\d++(?:[.,]\d++)*+)(?![-:/]\d)"
)


def states(answer: str, fact: Fact) -> bool:
    text = _plain(answer)
    match fact:
        case tuple():
            return any(states(answer, member) for member in fact)
        case re.Pattern():
            return bool(fact.search(text))
        case date():
            return bool(re.search(_spellings(fact), text))
        case str():
            words = r"[\s-]*".join(map(re.escape, re.split(r"[\s-]+", _plain(fact))))
            return bool(re.search(rf"(?<!\w){words}(e?s)?(?!\w)", text))
    return any(isclose(number, fact, abs_tol=1e-6) for number in _numbers(text))


def check_facts(facts: object, name: str) -> None:
    def is_fact(fact: object) -> bool:
        if isinstance(fact, tuple):
            return bool(fact) and all(map(is_fact, fact))
        kinds = (str, int, float, date, re.Pattern)
        return isinstance(fact, kinds) and not isinstance(fact, bool) and fact != ""

    if not (facts == () or (isinstance(facts, list) and all(map(is_fact, facts)))):
        raise ValueError(f"`{name}` must be a list of words, numbers, dates or tuples of them")


def _plain(text: str) -> str:
    text = unicodedata.normalize("NFKC", text).translate(_MARKS).casefold()
    return " ".join(_LIST_NUMBER.sub("", text).split())


def _numbers(text: str) -> Iterator[float]:
    for sign, digits in _NUMBER.findall(text):
        if re.fullmatch(r"[1-9]\d{0,2}(,\d{3})+(\.\d+)?|\d+(\.\d+)?", digits):
            yield float(sign + digits.replace(",", ""))
        elif re.fullmatch(r"[\d.]+,\d+|\d+(\.\d{3}){2,}", digits):
            yield float(sign + digits.replace(".", "").replace(",", "."))
        elif re.search("[ ']", digits):
            yield float(sign + re.sub("[ ']", "", digits).replace(",", "."))
        else:
            yield from map(float, re.findall(r"\d+", digits))  # A list without spaces.
    yield from (_WORDS.index(word) for word in re.findall(r"[\w-]+", text) if word in _WORDS)


def _spellings(day: date) -> str:
    name = _MONTHS.split()[day.month - 1]
    month, nth = rf"({name}|{name[:3]}t?\.?)", rf"0?{day.day}(st|nd|rd|th)?"
    d, m, year = f"0?{day.day}", f"0?{day.month}", f"({day.year}|{day.year % 100:02})"
    in_words = rf"({month} (the )?{nth}|{nth} (of )?{month})(?!,? (?!{day.year})\d{{4}})"
    return rf"\b({day.year}[-/]{m}[-/]{d}|({d}[-/.]{m}|{m}/{d})[-/.]{year}|{in_words})(?!\d)"
