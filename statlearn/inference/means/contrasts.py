"""Contrasts among means, within each of their groups."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from statlearn.base.arrays import Index
from statlearn.base.errors import count, listing
from statlearn.inference.means.contrast_methods import Scheme
from statlearn.inference.means.estimands import Estimands, Key
from statlearn.output.table_result import beside

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_BALANCED = 1e-7  # weights whose sum is a smaller share of their sizes add up to zero


class _Block(NamedTuple):
    """One group's contrasts."""

    rows: Index  # of its means, in the order of the weights' columns
    names: list[list[str]]  # for each column that names the contrasts
    weights: "csr_array"


def _plain_blocks(source: Estimands, scheme: Scheme, sign: str) -> list[_Block]:
    labels, levels = (np.array(source.labels(source.specs, named), object) for named in (True, False))
    blocks, made = [], {}
    for rows in source.groups(source.by):
        if (own := tuple(labels[rows])) not in made:
            made[own] = scheme.among(own, levels[rows].tolist(), sign)
        blocks.append(_Block(rows, [made[own].names], made[own].weights))
    return blocks


def _interaction_blocks(source: Estimands, schemes: Sequence[Scheme], sign: str) -> list[_Block]:
    """Each product of one contrast for each factor, the first changing fastest."""
    from scipy.sparse import csr_array, kron

    blocks = []
    for rows in source.groups(source.by):
        keys = [source.keys[name].take(rows) for name in source.specs]
        used = [Key(key.levels, np.unique(key.places)) for key in keys]
        if np.prod([len(key.places) for key in used]) != len(rows):
            raise ValueError(
                f"Interaction contrasts need every combination of {listing(source.specs)}, and a nested factor has "
                "only some. Put the factor that holds it in by=."
            )
        parts = [scheme.among(key.labels(), key.labels(), sign) for scheme, key in zip(schemes, used, strict=True)]
        weights = csr_array(np.ones((1, 1)))
        for part in parts:
            weights = csr_array(kron(part.weights, weights, "csr"))
        places = np.indices([len(part.names) for part in parts]).reshape(len(parts), -1, order="F")
        names = [[part.names[place] for place in own] for part, own in zip(parts, places, strict=True)]
        blocks.append(_Block(rows[np.lexsort([key.places for key in keys])], names, weights))
    return blocks


def _stacked(blocks: Sequence[_Block], means: int) -> "csr_array":
    from scipy.sparse import csr_array

    entries = np.concatenate([block.weights.data for block in blocks])
    columns = np.concatenate([block.rows[block.weights.indices] for block in blocks])
    ends = np.concatenate([[0], *(np.diff(block.weights.indptr) for block in blocks)]).cumsum()
    return csr_array((entries, columns, ends), (len(ends) - 1, means))


def contrasts_of(source: Estimands, schemes: Sequence[Scheme], is_interaction: bool) -> Estimands:
    """By one scheme among all of a group's means or, for an interaction, by one for each factor."""
    ratio = None if source.back is None else source.back.ratio
    sign = "-" if ratio is None else "/"
    if not is_interaction:
        headings = ["contrast"]
        blocks = _plain_blocks(source, schemes[0], sign)
    elif source.specs and len(schemes) in (1, len(source.specs)):
        schemes = [schemes[place % len(schemes)] for place in range(len(source.specs))]
        headings = [f"{name}_{scheme.name}" for name, scheme in zip(source.specs, schemes, strict=True)]
        blocks = _interaction_blocks(source, schemes, sign)
    else:
        raise ValueError(
            f"interaction= gives {count(len(schemes), 'method')} for {count(len(source.specs), 'factor')}. "
            "Name the factors in emmeans(), and give one method for all or one for each."
        )
    weights = _stacked(blocks, source.numbers.shape[1])
    if not weights.shape[0]:
        raise ValueError(
            "There is one mean in each group, and so no pair. Give a numeric column several values with at=."
        )
    examples = np.concatenate([np.full(block.weights.shape[0], block.rows[0]) for block in blocks])
    keys = {
        heading: Key.of([name for block in blocks for name in block.names[place]])
        for place, heading in enumerate(headings)
    }
    by = dict(zip(beside(dict.fromkeys(source.by), keys), source.by, strict=True))
    keys |= {shown: source.keys[name].take(examples) for shown, name in by.items()}

    weights = weights if source.weights is None else weights @ source.weights
    # Only weights that add up to zero cancel the means' units, and leave a ratio.
    heading, back = "estimate", None
    if source.back and ratio and (np.abs(weights.sum(axis=1)) <= _BALANCED * abs(weights).sum(axis=1)).all():
        heading = ratio if source.weights is None else source.heading
        back = source.back.as_ratios()
    is_on_scale = back is None and source.scale_name is not None
    are_all_pairs = len(schemes) == 1 and schemes[0].is_pairwise
    return replace(
        source,
        title="Interaction contrasts" if is_interaction else "Pairwise contrasts" if are_all_pairs else "Contrasts",
        heading=heading,
        weights=weights,
        keys=keys,
        by=list(by),
        back=back,
        scale_notes=[f"Differences are on the {source.scale_name} scale."] if is_on_scale else [],
        adjust="none" if is_interaction else schemes[0].adjust,
        are_all_pairs=are_all_pairs,
    )
