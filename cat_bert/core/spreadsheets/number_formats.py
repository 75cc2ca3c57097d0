"""Shows a spreadsheet's number or date as its cell's format does: 0.15 under 0% is 15%."""

import calendar
import datetime
import operator
import re
from decimal import ROUND_HALF_UP, Context, Decimal

# A quotation, an escaped or padding character, a setting in brackets, or a code.
_TOKEN = re.compile(
    r'"[^"]*"|[\\_*].|\[[^\]]*\]|General|AM/PM|A/P|E[+-]|y+|m+|d+|h+|s+|e+|a{3,4}|.',
    re.IGNORECASE | re.DOTALL,
)
_CONDITION = re.compile(r"\[(<=|>=|<>|<|>|=)(-?\d+(?:\.\d+)?)\]")
_COMPARISONS = {"<=": operator.le, ">=": operator.ge, "<>": operator.ne, "<": operator.lt}
_COMPARISONS |= {">": operator.gt, "=": operator.eq}
_DIGIT_CODES = ("0", "#", "?")
# Excel displays these in the user's locale, so they are given in ISO 8601 order.
_ISO_FORMATS = {"mm-dd-yy": "yyyy-mm-dd", "m/d/yy h:mm": "yyyy-mm-dd h:mm"}
_DATE_CODE = re.compile(r"\[?[ymdhs]+\]?", re.IGNORECASE)
_EPOCH = datetime.datetime(1899, 12, 30)
_EPOCH_1904 = datetime.datetime(1904, 1, 1)
_DECIMAL_CONTEXT = Context(prec=400, rounding=ROUND_HALF_UP)


def displayed(value: object, number_format: str, is_1904: bool = False) -> str:
    """`is_1904` says that the file counts its days from 1904, as one with negative times does."""
    sections: list[list[str]] = [[]]
    for token in _TOKEN.findall(_ISO_FORMATS.get(number_format, number_format or "General")):
        sections.append([]) if token == ";" else sections[-1].append(token)
    if isinstance(value, bool):
        return str(value).upper()
    epoch = _EPOCH_1904 if is_1904 else _EPOCH
    if isinstance(value, int | float):
        if _is_date(sections[0]) and 0 <= value < (datetime.datetime.max - epoch).days:
            return _format_date(datetime.timedelta(days=value), sections[0], epoch)
        return _format_number(Decimal(f"{value:.15g}"), sections)
    if isinstance(value, datetime.date | datetime.time | datetime.timedelta):
        elapsed = _since_epoch(value, epoch)
        return _format_date(elapsed, sections[0], epoch) if _is_date(sections[0]) else str(value)
    tokens = sections[3] if len(sections) > 3 else ["@"]
    return "".join(str(value) if token == "@" else _literal(token) for token in tokens)


def _literal(token: str) -> str:
    if token.startswith("[$"):  # A currency symbol and a locale id.
        return token[2:-1].partition("-")[0]
    if len(token) > 1 and token[0] in '"\\_*[':
        return {'"': token[1:-1], "\\": token[1], "_": " "}.get(token[0], "")
    return token


def _format_number(value: Decimal, sections: list[list[str]]) -> str:
    numeric = [section for section in sections[:3] if "@" not in section]  # @ is for text.
    tokens, needs_minus = _choose_section(value, numeric or [["General"]])
    sign, value = "-" if value < 0 and needs_minus else "", abs(value)
    places = [at for at, token in enumerate(tokens) if token in _DIGIT_CODES]
    if not places:
        plain = f"{value:f}" if not value or Decimal("1e-9") < value < 10**15 else f"{value:E}"
        return sign + "".join(plain if t.lower() == "general" else _literal(t) for t in tokens)
    first, last = places[0] - (tokens[places[0] - 1 : places[0]] == ["."]), places[-1] + 1
    before, code, after = tokens[:first], tokens[first:last], tokens[last:]
    value *= 100 ** tokens.count("%")
    # Each comma after the digits, or just before the point, divides by a thousand.
    value /= 1000 ** len("".join(re.findall(r",+(?![,0#?])", "".join(code))))
    while after[:1] == [","]:
        value, after = value / 1000, after[1:]
    if "/" in code:  # A fraction, given as a decimal, which is easier to compare.
        return f"{sign}{value:f}"
    if exponent := next((at for at, t in enumerate(code) if t.upper() in ("E+", "E-")), 0):
        decimals = len("".join(code[:exponent]).partition(".")[2])
        shown = f"{float(value):.{decimals}E}"
    else:
        shown = _format_digits(value, code)
    sign = sign if re.search("[1-9]", shown) else ""
    return sign + "".join(map(_literal, before)) + shown + "".join(map(_literal, after))


def _choose_section(value: Decimal, sections: list[list[str]]) -> tuple[list[str], bool]:
    """The format's section for this value, and whether a minus sign has to be added."""
    conditions = [_CONDITION.search("".join(section)) for section in sections]
    if any(conditions):
        for section, test in zip(sections, conditions, strict=True):
            if not test or _COMPARISONS[test[1]](value, Decimal(test[2])):
                return section, not {"-", "\\-", "(", "\\("} & set(section[:3])
        return ["General"], True
    if value < 0 and len(sections) > 1:
        # Where only a colour marks a negative number, plain text needs a minus sign.
        positive, negative = ("".join(map(_literal, section)) for section in sections[:2])
        is_coloured = any(re.match(r"\[[a-z]", token, re.IGNORECASE) for token in sections[1])
        has_own_sign = set(negative) - set(positive) - set("0#?,. ")
        return sections[1], is_coloured and bool(negative) and not has_own_sign
    return sections[2 if value == 0 and len(sections) > 2 else 0], True


def _format_digits(value: Decimal, code: list[str]) -> str:
    point = code.index(".") if "." in code else len(code)
    whole_code, decimal_code = (
        code[:point],
        [token for token in code[point:] if token in _DIGIT_CODES],
    )
    rounded = value.quantize(Decimal(1).scaleb(-len(decimal_code)), context=_DECIMAL_CONTEXT)
    whole, _, decimals = f"{rounded:f}".partition(".")
    whole = whole.lstrip("0").zfill(whole_code.count("0"))
    decimals = decimals.rstrip("0").ljust(decimal_code.count("0"), "0")
    if "," in whole_code:
        whole = re.sub(r"(?<=\d)(?=(\d{3})+$)", ",", whole)
    else:  # Digits fill their places from the right, as in (000) 000-0000.
        left, filled = list(whole), []
        for token in reversed(whole_code[1:]):
            filled.append(
                _literal(token) if token not in _DIGIT_CODES else left.pop() if left else ""
            )
        whole = "".join([*left, *reversed(filled)])
    return f"{whole}.{decimals}" if decimals else whole


def _is_date(tokens: list[str]) -> bool:
    return any(map(_DATE_CODE.fullmatch, tokens))


def _since_epoch(
    value: datetime.date | datetime.time | datetime.timedelta, epoch: datetime.datetime
) -> datetime.timedelta:
    if isinstance(value, datetime.time):
        value = datetime.datetime.combine(epoch, value)
    elif isinstance(value, datetime.date) and not isinstance(value, datetime.datetime):
        value = datetime.datetime.combine(value, datetime.time())
    return value if isinstance(value, datetime.timedelta) else value.replace(tzinfo=None) - epoch


def _format_date(elapsed: datetime.timedelta, tokens: list[str], epoch: datetime.datetime) -> str:
    codes = [token.lower() for token in tokens]
    is_time = not any(code[0] in "yde" or code.startswith("mmm") for code in codes)
    if is_time and elapsed.days < 0:
        return "-" + _format_date(-elapsed, tokens, epoch)
    seconds = elapsed.total_seconds() if "0" in codes else round(elapsed.total_seconds())
    moment = epoch + datetime.timedelta(seconds=seconds)
    month, day = calendar.month_name[moment.month], calendar.day_name[moment.weekday()]
    hour = (moment.hour % 12 or 12) if {"am/pm", "a/p"} & set(codes) else moment.hour
    half = "AM" if moment.hour < 12 else "PM"
    names = {"mmm": month[:3], "mmmm": month, "mmmmm": month[0], "ddd": day[:3], "dddd": day}
    names |= {"y": f"{moment:%y}", "yy": f"{moment:%y}", "am/pm": half, "a/p": half[0]}
    # East Asian codes. The year of an era (g, e) is given as the Gregorian year.
    names |= {"g": "", "e": f"{moment:%Y}", "ee": f"{moment:%Y}", "aaa": day[:3], "aaaa": day}
    numbers = {"y": moment.year, "m": moment.month, "d": moment.day, "h": hour, "s": moment.second}
    totals = {"h": 3600, "m": 60, "s": 1}
    decimals = iter(f"{moment.microsecond:06}")
    shown = []
    for at, (token, code) in enumerate(zip(tokens, codes, strict=True)):
        if code in names:
            shown.append(names[code])
        elif code[0] in numbers:
            number = moment.minute if _is_minutes(codes, at) else numbers[code[0]]
            shown.append(str(number).zfill(min(len(code), 2)))
        elif re.fullmatch(r"\[(h+|m+|s+)\]", code):
            shown.append(str(int(seconds / totals[code[1]])).zfill(len(code) - 2))
        else:
            shown.append(next(decimals, "0") if code == "0" else _literal(token).replace("@", ""))
    return "".join(shown)


def _is_minutes(codes: list[str], at: int) -> bool:
    """An m is the month, except after hours or before seconds."""
    before, after = (
        "".join(code.strip("[")[0] for code in side if _DATE_CODE.fullmatch(code))
        for side in (codes[:at], codes[at + 1 :])
    )
    return codes[at][0] == "m" and (before.endswith("h") or after.startswith("s"))
