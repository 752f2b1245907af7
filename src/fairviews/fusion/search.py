"""Vote on the proposals for one number of clusters."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from fairviews._utils.threads import each
from fairviews.data.arrays import Floats, Ints
from fairviews.fusion.merit import expected_agreement, merits_for_k
from fairviews.fusion.representation import Representation


class Consensus(NamedTuple):
    labels: Ints  # numbered by size, the largest first
    proposals: list[Ints]
    votes: Floats


def find_consensus(
    fused: Representation,
    proposals: list[Ints],
    constrain: Callable[[Ints], Ints],
) -> Consensus:
    """The proposal that agrees best with all of them, by their votes."""
    proposals = each(constrain, proposals)
    votes = softmax(merits_for_k(fused, proposals))
    labels = proposals[expected_agreement(proposals, votes).argmax()]
    by_size = np.argsort(-np.bincount(labels), kind="stable").argsort()
    return Consensus(by_size[labels], proposals, votes)
