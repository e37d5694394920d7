"""A synthetic Japanese-English corpus from a little grammar, for the quick start and the tests.

Japanese puts the verb last, marks roles with particles, may scramble its phrases, and sets a
relative clause before its noun; English does none of that, so a model has to reorder.
"""

import random
from pathlib import Path

from .lines import create_text_file

Pair = tuple[str, str]
SIZES = {"train": 4000, "dev": 200, "test": 200}


def _pairs(table: str) -> list[Pair]:
    return [(ja, en) for ja, en in (entry.strip().split(" ", 1) for entry in table.split(","))]


PEOPLE = _pairs(
    "先生 the teacher, 学生 the student, 医者 the doctor, 子供 the child, 母 my mother, "
    "父 my father, 友達 my friend, 歌手 the singer, 店員 the clerk, 画家 the painter"
)
PLACES = _pairs(
    "駅 at the station, 学校 at school, 公園 in the park, 家 at home, 図書館 in the library, "
    "東京 in Tokyo, 京都 in Kyoto, 台所 in the kitchen"
)
PAST_TIMES = _pairs("昨日 yesterday, 先週 last week, 今朝 this morning")
FUTURE_TIMES = _pairs("明日 tomorrow, 来週 next week, 今夜 tonight")
_TEXTS = _pairs("本 book, 手紙 letter, 物語 story, 詩 poem")
_FOODS = _pairs("りんご apple, 魚 fish, ケーキ cake, 卵 egg")
_THINGS = _pairs("傘 umbrella, 時計 watch, 鞄 bag, 帽子 hat, 自転車 bicycle")
_TEXT_QUALITIES = _pairs("長い long, 短い short, 古い old, 面白い interesting")
_FOOD_QUALITIES = _pairs("大きい big, 小さい small, おいしい delicious")
_THING_QUALITIES = _pairs("赤い red, 青い blue, 新しい new, 高い expensive")
# Polite stem, plain past, English base form, English past, objects, and their adjectives.
VERBS = [
    ("読み", "読んだ", "read", "read", _TEXTS, _TEXT_QUALITIES),
    ("書き", "書いた", "write", "wrote", _TEXTS, _TEXT_QUALITIES),
    ("食べ", "食べた", "eat", "ate", _FOODS, _FOOD_QUALITIES),
    ("切り", "切った", "cut", "cut", _FOODS, _FOOD_QUALITIES),
    ("買い", "買った", "buy", "bought", _THINGS, _THING_QUALITIES),
    ("売り", "売った", "sell", "sold", _THINGS, _THING_QUALITIES),
    ("見つけ", "見つけた", "find", "found", _THINGS, _THING_QUALITIES),
]


def _object(rng: random.Random, nouns: list[Pair], adjectives: list[Pair]) -> Pair:
    ja, en = rng.choice(nouns)
    if rng.random() < 0.5:
        adjective = rng.choice(adjectives)
        ja, en = adjective[0] + ja, f"{adjective[1]} {en}"
    if rng.random() < 0.25:
        who = rng.choice(PEOPLE)
        _, past_ja, _, past_en, *_ = rng.choice([verb for verb in VERBS if verb[4] is nouns])
        return f"{who[0]}が{past_ja}{ja}", f"the {en} that {who[1]} {past_en}"
    return ja, f"{'an' if en[0] in 'aeiou' else 'a'} {en}"


def _sentence(rng: random.Random) -> Pair:
    stem, _, base, past_form, nouns, adjectives = rng.choice(VERBS)
    who, what = rng.choice(PEOPLE), _object(rng, nouns, adjectives)
    past, mood = rng.random() < 0.6, rng.choice(["plain", "plain", "negative", "question"])

    phrases, tail = [f"{what[0]}を"], what[1]
    if rng.random() < 0.5:
        place = rng.choice(PLACES)
        phrases, tail = [*phrases, f"{place[0]}で"], f"{tail} {place[1]}"
    if rng.random() < 0.5:
        time = rng.choice(PAST_TIMES if past else FUTURE_TIMES)
        phrases, tail = [*phrases, time[0]], f"{tail} {time[1]}"
    rng.shuffle(phrases)

    auxiliary = "did" if past else "will"
    ending, english = {
        "plain": (
            "ました。" if past else "ます。",
            f"{who[1]} {past_form if past else 'will ' + base} {tail}.",
        ),
        "negative": (
            "ませんでした。" if past else "ません。",
            f"{who[1]} {auxiliary} not {base} {tail}.",
        ),
        "question": ("ましたか。" if past else "ますか。", f"{auxiliary} {who[1]} {base} {tail}?"),
    }[mood]
    return f"{who[0]}は{''.join(phrases)}{stem}{ending}", english[0].upper() + english[1:]


def write_sample(folder: Path, sizes: dict[str, int] = SIZES) -> None:
    """Write SPLIT.ja and SPLIT.en. No English sentence occurs twice, so none leaks into a test."""
    rng = random.Random(1)
    seen: set[str] = set()
    for split, size in sizes.items():
        total = len(seen) + size
        with (
            create_text_file(folder / f"{split}.ja") as japanese,
            create_text_file(folder / f"{split}.en") as english,
        ):
            while len(seen) < total:
                ja, en = _sentence(rng)
                if en not in seen:
                    seen.add(en)
                    print(ja, file=japanese)
                    print(en, file=english)
