"""How each kind of classifier starts."""

from typing import Any

from diagnostics.runs.estimators import is_a
from diagnostics.runs.fresh.start import Family
from diagnostics.runs.fresh.unwrapping import unwrapped

_LINEAR = ("LogisticRegression", "LogisticRegressionCV")
_OTHER_LOSS = ("LinearSVC", "Perceptron", "PassiveAggressiveClassifier", "AdaBoostClassifier")
_BOOSTING = (
    "GradientBoostingClassifier",
    "HistGradientBoostingClassifier",
    "LGBMClassifier",
    "XGBClassifier",
)
_NO_DESCENT = (
    *("DecisionTreeClassifier", "RandomForestClassifier", "ExtraTreesClassifier"),
    *("KNeighborsClassifier", "RadiusNeighborsClassifier", "NearestCentroid"),
    *("GaussianNB", "MultinomialNB", "ComplementNB", "BernoulliNB", "CategoricalNB"),
    *("LinearDiscriminantAnalysis", "QuadraticDiscriminantAnalysis"),
    *("RidgeClassifier", "RidgeClassifierCV", "SVC", "NuSVC"),
    *("GaussianProcessClassifier", "LabelPropagation", "LabelSpreading", "DummyClassifier"),
    "XGBRFClassifier",
)
_ENSEMBLES = (
    "BaggingClassifier",
    "ClassifierChain",
    "MultiOutputClassifier",
    "OneVsOneClassifier",
    "OneVsRestClassifier",
    "StackingClassifier",
    "VotingClassifier",
)


def family_of(classifier: Any) -> Family:
    """The family of a classifier that is unwrapped already."""
    is_a_boosted_forest = getattr(classifier, "boosting_type", None) == "rf"  # LightGBM's
    if is_a(classifier, *_NO_DESCENT) or is_a_boosted_forest:
        return "no descent"
    if is_a(classifier, "MLPClassifier"):
        return "network"
    if is_a(classifier, *_LINEAR):
        return "linear"
    if is_a(classifier, "SGDClassifier"):
        return "linear" if classifier.loss == "log_loss" else "other loss"
    if is_a(classifier, *_OTHER_LOSS):
        return "other loss"
    if is_a(classifier, *_BOOSTING):
        return "boosting"
    if is_a(classifier, *_ENSEMBLES):
        return _of_ensemble(classifier)
    return "unknown"


def _of_ensemble(ensemble: Any) -> Family:
    """Members that all start at zero do so together. A stack's last model waits for the others."""
    families = {family_of(unwrapped(member).classifier) for member in _members(ensemble)}
    is_shared = len(families) == 1 and families <= {"linear", "other loss", "no descent"}
    if is_shared and not is_a(ensemble, "StackingClassifier", "OneVsOneClassifier"):
        return families.pop()
    return "several"


def _members(ensemble: Any) -> list[Any]:
    from sklearn.tree import DecisionTreeClassifier

    if hasattr(ensemble, "estimators"):
        return [member for _, member in ensemble.estimators if not isinstance(member, str)]
    for name in ("estimator", "base_estimator"):  # a chain has the second before scikit-learn 1.7
        if getattr(ensemble, name, None) is not None:
            return [getattr(ensemble, name)]
    return [DecisionTreeClassifier()]  # bagging's default
