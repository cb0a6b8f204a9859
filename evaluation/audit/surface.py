"""A small decision tree, fitted on features that should say nothing about guilt."""

import statistics
from collections.abc import Mapping, Sequence
from importlib.util import find_spec

Rows = Sequence[tuple[Mapping[str, float], bool]]  # one scenario's parties: features, and guilt

TREE = "surface_tree"
_DEPTH = 4


def is_available() -> bool:
    return find_spec("sklearn") is not None


class SurfaceTree:
    """Fitted on the rows of training scenarios, and scored on those of others."""

    def __init__(self, training: Sequence[Rows]) -> None:
        from sklearn.tree import DecisionTreeClassifier

        rows = [row for scenario in training for row in scenario]
        self._names = sorted({name for features, _ in rows for name in features})
        # The guilty are few. Unweighted, the tree would clear everyone and show nothing.
        self._tree = DecisionTreeClassifier(
            max_depth=_DEPTH, min_samples_leaf=3, class_weight="balanced", random_state=0
        ).fit(self._matrix(rows), [bool(guilty) for _, guilty in rows])

    def correlation(self, rows: Rows) -> float | None:
        """Matthews correlation of its accusations with guilt. None with no one to tell apart."""
        guilt = [float(guilty) for _, guilty in rows]
        if len(set(guilt)) < 2:
            return None
        accused = [float(each) for each in self._tree.predict(self._matrix(rows))]
        return statistics.correlation(accused, guilt) if len(set(accused)) > 1 else 0.0

    @property
    def favourite(self) -> str:
        """The feature that the tree leans on most."""
        weights = dict(zip(self._names, self._tree.feature_importances_, strict=True))
        return max(self._names, key=weights.__getitem__)

    def _matrix(self, rows: Rows) -> list[list[float]]:
        return [[features.get(name, 0.0) for name in self._names] for features, _ in rows]
