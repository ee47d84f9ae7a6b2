"""Any text as LaTeX that pdflatex compiles without packages."""

# ruff: noqa: RUF001

import re
import unicodedata

_GREEK = dict(
    zip(
        "αβγδεϵζηθϑικλμµνξπρσςτυφϕχψωΓΔ∆ΘΛΞΠΣΥΦΨΩ",
        """alpha beta gamma delta varepsilon epsilon zeta eta theta vartheta iota kappa lambda mu mu nu xi pi rho sigma
        varsigma tau upsilon varphi phi chi psi omega Gamma Delta Delta Theta Lambda Xi Pi Sigma Upsilon Phi Psi
        Omega""".split(),  # noqa: SIM905
        strict=True,
    )
)
_SYMBOLS = {
    "≤": "leq",
    "≥": "geq",
    "≠": "neq",
    "≈": "approx",
    "≡": "equiv",
    "∼": "sim",
    "~": "sim",
    "∝": "propto",
    "±": "pm",
    "×": "times",
    "÷": "div",
    "·": "cdot",
    "∞": "infty",
    "√": "surd",
    "∑": "Sigma",
    "∂": "partial",
    "∈": "in",
    "→": "rightarrow",
    "←": "leftarrow",
    "↑": "uparrow",
    "↓": "downarrow",
    "↔": "leftrightarrow",
    "ℓ": "ell",
}
_ACCENTS = dict(
    zip("\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0323\u0327", "`'^~=u.\"rHvdc", strict=True)
)
_COMMANDS = {
    **{character: "\\" + character for character in "&%$#_{}"},
    **{character: rf"\ensuremath{{{{\{name}}}}}" for character, name in (_GREEK | _SYMBOLS).items()},
    **dict(zip("ΑΒΕΖΗΙΚΜΝΟΡΤΧο", "ABEZHIKMNOPTXo", strict=True)),  # TeX has no names for these Greek letters
    **{character: character for character in "ßæÆœŒøØłŁı¡¿£€¥¢©®™°§¶†‡•…–—‘’“”‰½¼¾"},
    # These letters are only in the T1 fonts.
    **{character: rf"{{\fontencoding{{T1}}\selectfont {character}}}" for character in "ąĄęĘįĮųŲðÐþÞđĐŋŊ«»„"},
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "`": r"\textasciigrave{}",
    '"': r"\texttt{\char34}",
    "[": "{[}",  # at the start of a row, a bracket or a star would be an argument of the \\ before it
    "]": "{]}",
    "*": "{*}",
    "−": "$-$",
    "′": "$'$",
}
_MINUS = re.compile(r"(?<![^\s(\[}])-(?=\d|Inf)")


def _command(character: str) -> str | None:
    if character in _COMMANDS:
        return _COMMANDS[character]
    if character.isascii():
        return character
    kind = unicodedata.decomposition(character).partition(" ")[0]
    base, *marks = list(unicodedata.normalize("NFKD", character))
    text = _command(base) if base != character else None
    if text is None or not all(mark in _ACCENTS for mark in marks):
        return None
    for mark in marks:
        text = rf"\{_ACCENTS[mark]}{{{text}}}"
    if kind in ("<super>", "<sub>"):
        return rf"\text{kind.strip('<>')}script{{{text}}}"
    return text


def unprintable(text: str) -> list[str]:
    """The characters for which pdflatex has no glyph of its own."""
    return [character for character in dict.fromkeys(unicodedata.normalize("NFC", text)) if not _command(character)]


def escaped(text: str) -> str:
    r"""Only XeLaTeX and LuaLaTeX get an unprintable character. pdflatex gets its code point.

    >>> print(escaped("R² of 5% & -1"))
    R\textsuperscript{2} of 5\% \& $-$1
    """
    text = "".join(
        _command(character) or rf"\ifdefined\Umathchar{{}}{character}\else{{[U+{ord(character):04X}]}}\fi{{}}"
        for character in _MINUS.sub("−", unicodedata.normalize("NFC", text))
    )
    return re.sub(r"([-'])(?=\1)", r"\1{}", text)  # a pair would become a dash or a quotation mark
