"""scikit-learn estimators: change ``from sklearn.svm import SVC`` to ``from svmstat.sklearn import SVC``."""

from svmstat.sklearn.estimators import SVC, SVR, LinearSVC, LinearSVR
from svmstat.sklearn.wrappers import RecipeTransformer, WorkflowClassifier, WorkflowRegressor

__all__ = [
    "SVC",
    "SVR",
    "LinearSVC",
    "LinearSVR",
    "RecipeTransformer",
    "WorkflowClassifier",
    "WorkflowRegressor",
]
