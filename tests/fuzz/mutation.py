"""Random mutation of a valid input."""

import re

BOUNDARY_NUMBERS = [
    *b"0 -1 1e308 1e-320 nan inf 0.5 255 2147483648 9007199254740992 1,5".split(),
    b"9" * 30,
    b"9" * 5000,
]
SPECIAL_TOKENS = [
    *b'null true [] {} "" " \' : , ; - # & * ! | > % ` \\ ? << --- \\ud800 \\u0000 ../ ~ &a *a'.split(),
    b"\n",
    b"\r",
    b"\t",
    b"\0",
    b"\xff",
    b"\xef\xbb\xbf",
    b"\xff\xfe",
    "٣²".encode(),
    b"[" * 3000,
    b'{"a":' * 3000,
    b"x" * 70_000,
]
TOKEN_PATTERN = re.compile(rb'"[^"\n]*"|[\w.]+|.', re.DOTALL)
MAX_MUTATED_PREFIX_BYTES = 20_000
MUTATION_COUNTS = [1, 1, 1, 2, 3, 8]
TRUNCATION_PROBABILITY = 0.02


def mutate_content(rng, content):
    """Return `content` with one or more tokens replaced."""
    for _ in range(rng.choice(MUTATION_COUNTS)):
        tokens = list(TOKEN_PATTERN.finditer(content[:MAX_MUTATED_PREFIX_BYTES]))
        if not tokens:
            break
        token = rng.choice(tokens)
        replacement = choose_replacement(rng, content, token[0], other_token=rng.choice(tokens))
        suffix = b"" if rng.random() < TRUNCATION_PROBABILITY else content[token.end() :]
        content = content[: token.start()] + replacement + suffix
    return content


def choose_replacement(rng, content, text, other_token):
    weighted_replacements = [
        (8, rng.choice(BOUNDARY_NUMBERS if text[:1].isdigit() else SPECIAL_TOKENS)),
        (2, rng.choice(BOUNDARY_NUMBERS)),
        (2, rng.choice(SPECIAL_TOKENS) + text),
        (3, other_token[0]),
        (1, content[other_token.start() : other_token.start() + 200] + text),
        (1, rng.randbytes(len(text))),
        (1, b""),
    ]
    weights, replacements = zip(*weighted_replacements, strict=True)
    return rng.choices(replacements, weights)[0]
