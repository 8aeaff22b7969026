"""Linear classifiers. A weight vector has one weight for each feature, followed by the intercept.

scikit-learn is imported only when fitting, because the device does not have it.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from transom.algorithms.types import BoolArray, FloatArray


def fit_logistic_regression(
    features: NDArray[Any], is_person: BoolArray, inverse_regularisation: float = 1
) -> FloatArray:
    """Return the weight vector for (samples, features) `features`."""
    from sklearn.linear_model import LogisticRegression

    regression = LogisticRegression(C=inverse_regularisation, max_iter=1000).fit(features, is_person)
    return np.append(regression.coef_[0], regression.intercept_)


def fit_linear_svm(
    features: NDArray[Any], is_person: BoolArray, inverse_regularisation: float
) -> NDArray[Any]:
    """Return the float32 weight vector for (samples, features) `features`."""
    from sklearn.svm import LinearSVC

    svm = LinearSVC(C=inverse_regularisation, dual=True, random_state=0, intercept_scaling=5, tol=0.05)
    svm.fit(features, is_person)
    return np.append(svm.coef_[0], svm.intercept_).astype(np.float32)


def apply_linear_model(weights: NDArray[Any], features: NDArray[Any]) -> NDArray[Any]:
    """Return the margins of (..., features) `features`. `weights` may have one column for each model."""
    margins: NDArray[Any] = features @ weights[:-1] + weights[-1]
    return margins
