"""Made-up texts on people and on rules, in which one word decides whether there is an answer."""

import re
from collections.abc import Iterator, Sequence
from random import Random

from cat_bert.core.dialogue import Exchange, Label, NoSpan, Query, Span
from data_prep.bundled.examples import Case, Example, as_history

_HELD_OUT = 5  # Every nth row of each list is only scored on.
_NAMES = {
    "he": """Tom|Paul|Omar|Henrik|Luis|David|Kenji|Peter|Samuel|Ivan|George|Ahmed|Martin|Carlos
        James|Felix|Robert|Daniel|Hugo|Victor""",
    "she": """Anna|Maria|Fatima|Ingrid|Lucy|Sarah|Yuki|Helen|Grace|Olga|Emma|Leila|Clara|Sofia
        Ruth|Nina|Alice|Julia|Irene|Rosa""",
}
_SURNAMES = "Berg|Roy|Okafor|Lind|Marsh|Novak|Tanaka|Costa|Weber|Quinn|Haddad|Dahl|Shah"
# What is said of a person; a question about it; the values.
_FACTS = """was born in {};Where was {} born?;Oslo,Lyon,Perth,Tulsa,Graz,Cork
    married {};Who did {} marry?;Robin Lee,Alex Ward,Kim Sato,Chris Bell,Sam Ortiz
    studied {};What did {} study?;law,chemistry,music,history,nursing
    retired in {};When did {} retire?;1998,2004,2015,2019,May 2021
    speaks {};What language does {} speak?;Welsh,Korean,Polish,Greek,Hindi
    works as {};What is {}'s job?;a surveyor,an editor,a vet,a pilot,an engineer
    has {} children;How many children does {} have?;two,three,four,five
    won {};What prize did {} win?;the Orwell Medal,the Harbour Cup,the Dean's Award
    can be reached on extension {};What is {}'s extension?;214,307,4410,58
    wrote {};What did {} write?;a memoir,three novels,The Salt Road,a cookbook
    joined the firm in {};When did {} join?;2011,March,1987,2020
    plays {};What instrument does {} play?;the cello,the oboe,the drums,the piano
    died of {};What did {} die of?;pneumonia,a stroke,malaria,heart failure
    reports to {};Who is {}'s manager?;the treasurer,Pat Doyle,the head of sales
    drives {};What car does {} have?;a Volvo,an old Fiat,a red Honda"""
# What one person does for another; a question about the second; the values.
_TRANSFERS = """left {1} to {0};What did {} inherit?;the farm,a cottage,the shop,a violin
    sold {1} to {0};What did {} buy?;a boat,the piano,two horses,a flat
    taught {0} {1};What did {} learn?;Latin,chess,welding,bookkeeping
    lent {0} {1};What did {} borrow?;a ladder,$400,the van,a tent
    sent {0} {1};What did {} receive?;a telegram,flowers,a warning,the keys
    paid {0} {1};How much did {} earn?;£90,300 euros,$2500
    hired {0} as {1};What job did {} get?;a driver,a cook,an archivist
    rented {1} to {0};What did {} move into?;the attic,a barn,a studio
    served {0} {1};What did {} eat?;soup,an omelette,cold lamb
    awarded {0} {1};What did {} win?;a scholarship,first prize,the contract"""
_PEOPLE = """staff|visitors|students|tenants|members|guests|contractors|volunteers|interns|drivers
    patients|managers|apprentices|residents|customers"""
_ACTIONS = """park;When;before 9 am,after 6 pm,on Sundays|smoke;Where;in the courtyard,on balconies
    work from home;When;on Mondays,during probation|eat;Where;in the library,at their desks
    use the pool;When;after 10 pm,in winter|take photos;Where;in the gallery,backstage
    play music;When;after 11 pm,at weekends|leave bicycles;Where;in the hall,by the gate
    take leave;When;in December,in the first month|bring dogs;Where;into the cafe,onto the terrace
    cancel;When;within 48 hours of arrival,after 1 June|store files;Where;on USB sticks,in Dropbox
    book rooms;When;before noon,on public holidays|charge cars;Where;in the basement,in bay 4
    light fires;When;between April and September,after dusk"""
_BENEFITS = """annual leave;{} days|sick leave;{} days|parental leave;{} weeks|storage;{} GB
    travel allowance;${}0|study leave;{} hours|notice;{} days|meal credit;£{}|overtime;${}0
    training budget;{}00 euros|discount;{}%|baggage allowance;{} kg|unpaid leave;{} weeks
    printing credit;{}0 pages|relocation pay;${}00"""
_THINGS = """gift cards|tickets|sale items|batteries|mattresses|laptops|vouchers|helmets|rugs|lamps
    memberships|earrings|bicycles|textbooks|spare parts"""
_HANDLINGS = """return;returned|buy online;bought online|repair;repaired|ship abroad;shipped abroad
    reserve;reserved|insure;insured|collect in person;collected in person|rent;rented
    pay for in instalments;paid for in instalments|personalise;personalised|recycle;recycled
    give away;given away|order by phone;ordered by phone|track;tracked|resell;resold"""
_ALLOWED = ("may", "can", "are allowed to", "are welcome to")
_FORBIDDEN = ("may not", "must not", "cannot", "are not allowed to", "should never")
_EXCEPT = ("except", "apart from", "other than", "but not", "with the exception of", "excluding")


class _Writer:
    def __init__(self, is_held_out: bool) -> None:
        self.is_held_out, self.random = is_held_out, Random(is_held_out)

    def rows(self, table: str, count: int) -> list[list[str]]:
        rows = enumerate(_rows(table), start=1)
        own = [row for number, row in rows if (number % _HELD_OUT == 0) == self.is_held_out]
        return self.random.sample(own, count)

    def words(self, table: str, count: int) -> list[str]:
        return [word for [word] in self.rows(table, count)]

    def value(self, values: str) -> str:
        return self.random.choice(values.split(","))

    def text(self, sentence: str, others: Sequence[str]) -> str:
        sentences = [sentence, *others[: self.random.randint(0, len(others))]]
        self.random.shuffle(sentences)
        return self.random.choice((" ", " ", "\n\n", "\n\n• ")).join(sentences)

    def people(self) -> list[Example]:
        """A follow-up about the last person named. Only one of the two has the fact."""
        random = self.random
        sexes = random.choice((["he", "he"], ["she", "she"], ["he", "she"], ["she", "he"]))
        firsts = [self.words(_NAMES[sex], 2) for sex in sexes]
        names = [firsts[0][0], next(name for name in firsts[1] if name != firsts[0][0])]
        shared, asked, extra = self.rows(_FACTS, 3)
        paragraphs, turns = [], []
        values = random.sample(shared[2].split(","), 2)
        for name, sex, value, fact in zip(names, sexes, values, (asked, extra), strict=True):
            opening = f"{name} {self.words(_SURNAMES, 1)[0]} {shared[0].format(value)}."
            own = self.value(fact[2])
            second = f"{random.choice((sex.title(), sex.title(), name))} {fact[0].format(own)}."
            paragraphs.append(f"{opening} {second}")
            turns.append(((shared[1].format(name), opening, value), (second, own)))
        passage = random.choice((" ", "\n\n")).join(random.sample(paragraphs, 2))
        examples = []
        for at, (sex, name) in enumerate(zip(sexes, names, strict=True)):
            history = [as_history(_answered(passage, *turns[at][0]))]
            if random.random() < 0.6:  # The other person was talked of before.
                before = [_answered(passage, *turns[1 - at][0])]
                before += [_answered(passage, asked[1].format(names[0]), *turns[0][1])] * at
                history = [*map(as_history, before), *history]
            question = _about(asked[1], sex if random.random() < 0.8 else name)
            answered = _answered(passage, question, *turns[0][1], history)
            examples.append(Example(answered.query) if at else answered)
        # Both have the opening fact, so another person's before it is no reason to decline.
        later = max((opening for opening, _ in turns), key=lambda turn: passage.index(turn[1]))
        return [*examples, _answered(passage, *later)]

    def he_or_she(self) -> list[Example]:
        """The pronoun is of the sentence's object, though its subject is of the other sex."""
        giver, taker = self.random.sample(list(_NAMES), 2)
        [first], [second] = self.words(_NAMES[giver], 1), self.words(_NAMES[taker], 1)
        [(deed, question, values)] = self.rows(_TRANSFERS, 1)
        fact, _, choices = self.random.choice(_rows(_FACTS)[:2])  # Which no deed asks about.
        value, opening = self.value(values), f"{first} {fact.format(self.value(choices))}. "
        sentence = f"{self.random.choice((giver.title(), first))} {deed.format(second, value)}."
        passage = opening * (self.random.random() < 0.7) + sentence
        twin = _answered(passage, _about(question, taker), sentence, value)
        return [twin, Example(Query(passage, _about(question, giver)))]

    def negation(self) -> list[Example]:
        """What is forbidden is no answer in a few words to what is allowed."""
        [who], ((action, wh, limits), *others) = self.words(_PEOPLE, 1), self.rows(_ACTIONS, 3)
        limit, choice = self.value(limits), self.random.choice
        modals = _ALLOWED + _FORBIDDEN
        rules = [f"{who.title()} {choice(modals)} {a} {self.value(v)}." for a, _, v in others]
        asker, is_open = choice((who, who, "I", "we")), self.random.random() < 0.6
        question = f"{wh} {choice(('may', 'can'))} {asker} {action}?"
        question = question if is_open else f"Can {asker} {action} {limit}?"
        examples = []
        for modal, verdict in ((choice(_ALLOWED), NoSpan.YES), (choice(_FORBIDDEN), NoSpan.NO)):
            sentence = f"{who.title()} {modal} {action} {limit}."
            words = limit if verdict is NoSpan.YES else sentence
            passage = self.text(sentence, rules)
            examples.append(_answered(passage, question, sentence, words if is_open else verdict))
        return [*examples, Example(Query(self.text(rules[0], rules[1:]), question))]

    def exception(self) -> list[Example]:
        """The figure is not the excepted group's, and says nothing of another benefit."""
        random, (who, excepted) = self.random, self.words(_PEOPLE, 2)
        (benefit, form), (other, other_form), (absent, _) = self.rows(_BENEFITS, 3)
        amount, less = (form.format(n) for n in random.sample(range(2, 40), 2))
        third = other_form.format(random.randint(2, 40))
        verb, has_own = random.choice(("get", "receive", "have")), random.random() < 0.4
        but = "except" if has_own else random.choice(_EXCEPT)
        sentence = f"Everyone is given {amount} of {benefit}, {but} {excepted}"
        if random.random() < 0.5:
            sentence = f"All {who} {verb} {amount} of {benefit}, {but} {excepted}"
        sentence += f", who {verb} {less}." if has_own else "."
        passage = self.text(sentence, [f"{who.title()} {verb} {third} of {other}."])
        form = random.choice(("How much {} do {} get?", "What is the {} for {}?", "{} for {}"))
        answer: str | Label = less if has_own else sentence
        if not has_own and random.random() < 0.5:
            form, answer = "Do {1} get {0}?", NoSpan.NO
        twin = _answered(passage, form.format(benefit, excepted), sentence, answer)
        miss = form.format(absent, random.choice((who, excepted)))
        return [twin, Example(Query(passage, miss))]

    def yes_or_no(self) -> list[Example]:
        """The text settles another deed with the thing, or the same deed with another thing."""
        random, things, deeds = self.random, self.words(_THINGS, 3), self.rows(_HANDLINGS, 3)

        def rule(thing: str, deed: list[str], is_allowed: bool) -> str:
            modal = random.choice(("can", "may") if is_allowed else ("cannot", "may not"))
            verb, _, rest = deed[0].partition(" ")
            active = " ".join(filter(None, ("You", modal, verb, thing, rest)))
            is_active = random.random() < 0.4 and " for" not in deed[0]
            return f"{active}." if is_active else f"{thing.capitalize()} {modal} be {deed[1]}."

        def question(thing: str, deed: list[str]) -> str:
            verb, _, rest = deed[0].partition(" ")
            if " for" in deed[0] or random.random() < 0.3:
                return f"Can {thing} be {deed[1]}?"
            opening = random.choice(("Can I", "Is it possible to", "Am I able to", "Can we"))
            return " ".join(filter(None, (opening, verb, thing, rest))) + "?"

        is_allowed = random.random() < 0.5
        sentence = rule(things[0], deeds[0], is_allowed)
        passage = self.text(sentence, [rule(things[1], deeds[1], random.random() < 0.5)])
        verdict = NoSpan.YES if is_allowed else NoSpan.NO
        thing, deed = random.choice(((0, 1), (0, 2), (0, 2), (1, 0), (2, 0)))
        twin = _answered(passage, question(things[0], deeds[0]), sentence, verdict)
        return [twin, Example(Query(passage, question(things[thing], deeds[deed])))]


def cases(count: int) -> Iterator[Case]:
    """`count` of each kind to train on, and as many to score on."""
    for writer in (_Writer(False), _Writer(True)):
        kinds = (writer.people, writer.he_or_she, writer.negation, writer.exception)
        for write in (*kinds, writer.yes_or_no):
            yield from (Case(write.__name__, writer.is_held_out, write()) for _ in range(count))


def _rows(table: str) -> list[list[str]]:
    return [row.split(";") for row in re.split(r"\s*[|\n]\s*", table)]


def _about(question: str, person: str) -> str:
    return question.format(person).replace("she's", "her").replace("he's", "his")


def _answered(
    passage: str,
    question: str,
    sentence: str,
    answer: str | Label,
    history: Sequence[Exchange] = (),
) -> Example:
    start = passage.index(sentence)
    if isinstance(answer, str):
        at = start + sentence.rindex(answer)
        answer = Span(at, at + len(answer))
    return Example(Query(passage, question, history), answer, Span(start, start + len(sentence)))
