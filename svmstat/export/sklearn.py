"""The public scikit-learn estimators, which ``svmstat.sklearn`` also offers."""

from svmstat.export.sklearn_estimators import SVC, SVR, LinearSVC, LinearSVR
from svmstat.export.sklearn_wrappers import RecipeTransformer, WorkflowClassifier, WorkflowRegressor

__all__ = [
    "SVC",
    "SVR",
    "LinearSVC",
    "LinearSVR",
    "RecipeTransformer",
    "WorkflowClassifier",
    "WorkflowRegressor",
]
