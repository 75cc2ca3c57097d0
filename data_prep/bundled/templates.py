"""Synthetic tables and lists of settings, in which only the row and the column tell the answer."""

from collections.abc import Callable, Iterator
from random import Random
from typing import Any, NamedTuple

_SYLLABLES = "al ba cor den el fi gar ho is ju ka lin mor nu o pel qui ros sa tor ul ven wy zen"
_WORDS = """Amber Aspen Basic Cobalt Comet Coral Delta Dune Ember Falcon Fern Flint Gold Harbour
    Heron Indigo Ivy Jade Lark Lite Lotus Max Meadow Mini North Nova Onyx Orbit Otter Pearl Plus
    Quartz Raven Ridge Sage Silver Slate South Summit Swift Tango Topaz Ultra Vega Willow Zephyr"""
_MONTHS = ("January", "March", "April", "June", "August", "September", "November")
_CITIES = ("Leeds", "Porto", "Graz", "Lyon", "Osaka", "Tulsa", "Perth", "Turku", "Pune", "Cork")
_THINGS = ("Model", "Plan", "Product", "Name", "Item", "Room", "Route", "Site", "Course", "Type")


class Column(NamedTuple):
    headers: tuple[str, ...]
    value: Callable[[Random], str]
    questions: tuple[str, ...] = ()  # Besides those that name the header.


def _amount(form: str, most: int = 900) -> Callable[[Random], str]:
    return lambda random: form.format(random.randint(2, most))


def _time(random: Random) -> str:
    return f"{random.randint(5, 23):02}:{random.choice(range(0, 60, 5)):02}"


def _name(random: Random) -> str:
    return "".join(random.sample(_SYLLABLES.split(), random.randint(2, 3))).capitalize()


def _date(random: Random) -> str:
    return f"{random.randint(1, 28)} {random.choice(_MONTHS)}"


# Columns of one group hold values that look alike.
_GROUPS = (
    (
        Column(("Monthly price", "Per month"), _amount("${}"), ("How much is {} a month?",)),
        Column(("Yearly price", "Annual fee"), _amount("${}"), ("What does a year of {} cost?",)),
        Column(("Deposit",), _amount("${}"), ("How much do I put down for {}?",)),
    ),
    (
        Column(("Price", "Cost (EUR)", "Fee"), _amount("{}"), ("How much does {} cost?",)),
        Column(("Weight", "Weight (g)"), _amount("{}"), ("How heavy is {}?",)),
        Column(("Stock", "In stock"), _amount("{}"), ("How many of {} are left?",)),
        Column(("Seats", "Capacity"), _amount("{}"), ("How many people fit in {}?",)),
        Column(("Extension", "Ext."), _amount("{}", most=9000), ("What do I dial for {}?",)),
    ),
    (
        Column(("Width",), _amount("{} mm"), ("How wide is {}?",)),
        Column(("Height",), _amount("{} mm"), ("How tall is {}?",)),
        Column(("Depth",), _amount("{} mm"), ("How deep is {}?",)),
    ),
    (
        Column(("Opens", "From"), _time, ("When does {} open?",)),
        Column(("Closes", "Until"), _time, ("When does {} close?", "What time does {} shut?")),
    ),
    (
        Column(("Departs", "Departure"), _time, ("When does {} leave?",)),
        Column(("Arrives", "Arrival"), _time, ("When does {} get in?",)),
    ),
    (
        Column(("Start date", "Begins"), _date, ("When does {} start?",)),
        Column(("End date", "Ends"), _date, ("When does {} finish?",)),
        Column(("Deadline", "Apply by"), _date, ("By when must I apply for {}?",)),
    ),
    (
        Column(("Manager", "Lead"), _name, ("Who runs {}?", "Who is in charge of {}?")),
        Column(("Deputy",), _name, ("Who is second in command at {}?",)),
        Column(("Supplier", "Maker"), _name, ("Who supplies {}?",)),
    ),
    (
        Column(("Warranty",), _amount("{} months", most=60), ("How long is {} guaranteed?",)),
        Column(("Notice",), _amount("{} months", most=12), ("How early must I cancel {}?",)),
    ),
    (
        Column(("Minimum", "Min"), _amount("{}", most=40), ("What is the least {} allows?",)),
        Column(("Maximum", "Max"), _amount("{}"), ("How high can {} go?",)),
        Column(("Default",), _amount("{}", most=200), ("What is {} set to at first?",)),
    ),
    (Column(("City", "Location"), lambda random: random.choice(_CITIES), ("Where is {}?",)),),
)
_BY_HEADER = ("What is the {1} of {0}?", "What's {0}'s {1}?", "{1} for {0}?", "{0} {1}")


def tables(count: int, random: Random) -> Iterator[dict[str, Any]]:
    """Dialogues, in the layout of `data/written`."""
    for _ in range(count):
        columns = [c for group in random.sample(_GROUPS, random.randint(2, 3)) for c in group]
        random.shuffle(columns)
        *columns, missing = columns[: random.randint(3, 7)]
        headers = [random.choice(column.headers) for column in columns]
        *names, absent = _row_names(random.randint(3, 15), random)
        passage = f"{_name(random)}\n\n{' | '.join([random.choice(_THINGS), *headers])}"
        answers: dict[tuple[str, Column], dict[str, Any]] = {}
        for name in names:
            cells = [column.value(random) * (random.random() > 0.07) for column in columns]
            row, start = " | ".join([name, *cells]), len(passage) + 2
            passage, at = f"{passage}\n\n{row}", start + len(name) + 3
            for column, cell in zip(columns, cells, strict=True):
                evidence = {"evidence": row, "evidence_start": start}
                answers[name, column] = {"answer": cell, "answer_start": at} | evidence
                at += len(cell) + 3
        asked = _questions([*names * 2, absent], [*columns * 2, missing], random)
        turns = [{"question": q, "answer": None} | answers.get(key, {}) for q, key in asked]
        yield {"passage": passage, "turns": turns}


def _row_names(count: int, random: Random) -> list[str]:
    words, style = random.sample(_WORDS.split(), count), random.random()
    if style < 0.25:
        return [f"{words[0]} {number}" for number in random.sample(range(1, 60), count)]
    if style < 0.5:
        return [f"{word} {random.choice(('unit', 'hall', 'line', 'pack'))}" for word in words]
    return words if style < 0.75 else list({_name(random): 0 for _ in range(2 * count)})[:count]


def _questions(
    names: list[str], columns: list[Column], random: Random
) -> Iterator[tuple[str, tuple[str, Column]]]:
    name, column = random.choice(names), random.choice(columns)
    for turn in range(6):
        change = random.choice(("row", "column", "both", "both")) if turn else "both"
        name = name if change == "column" else random.choice(names)
        column = column if change == "row" else random.choice(columns)
        header = column.headers[0].lower()
        if change == "row":
            question = random.choice(("And {}?", "What about {}?", "and for {}")).format(name)
        elif change == "column":
            question = random.choice((f"And its {header}?", column.questions[0].format("it")))
        else:
            question = random.choice((*_BY_HEADER, *column.questions * 3)).format(name, header)
        yield question, (name, column)


_STEMS = """cache log queue worker socket session retry batch index upload page lock sync thread
    buffer client backup job"""
_PROPERTIES = {
    "size": ("Sets how much memory is kept for the {}.", "{}MB"),
    "timeout": ("How long to wait for the {} before giving up.", "{} seconds"),
    "limit": ("The largest number of {} entries that may exist at once.", "{}"),
    "interval": ("Specifies the time between two {} checks.", "{} ms"),
}
_DEFAULTS = ("The default is {}.", "Defaults to {}.", "Default: {}", "If not set, {} is used.")


def settings(count: int, random: Random) -> Iterator[dict[str, Any]]:
    """A reference page, in which some settings have no default and others are only mentioned."""
    for _ in range(count):
        pairs = [(stem, p) for stem in random.sample(_STEMS.split(), 3) for p in _PROPERTIES]
        chosen, joint = random.sample(pairs, random.randint(4, 8)), random.choice("_.-")
        names, passage, answers = [joint.join(pair) for pair in chosen], "Configuration", {}
        for name, (stem, kind) in zip(names[1:], chosen[1:], strict=True):
            meaning, form = _PROPERTIES[kind]
            passage += f"\n\n{name}{random.choice((' (integer)', ''))}\n\n{meaning.format(stem)}"
            if random.random() < 0.4:
                passage += f" It should be raised together with {random.choice(names)}."
            if random.random() < 0.8:
                value = form.format(random.randint(1, 512))
                sentence, start = random.choice(_DEFAULTS).format(value), len(passage) + 1
                answers[name] = {"answer": value, "answer_start": start + sentence.index(value)}
                answers[name] |= {"evidence": sentence, "evidence_start": start}
                passage += f" {sentence}"
        forms = ("What is the default of {}?", "{} default", "What is {} set to by default?")
        asked = [names[0], *random.sample(names[1:], 2)]
        random.shuffle(asked)
        turns = [
            {"question": random.choice((*forms, *["And {}?"] * at)).format(name), "answer": None}
            | answers.get(name, {})
            for at, name in enumerate(asked)
        ]
        yield {"passage": passage, "turns": turns}
