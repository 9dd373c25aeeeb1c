"""scikit-learn estimators: change ``from sklearn.svm import SVC`` to ``from svmstat.sklearn import SVC``."""

from svmstat.export.sklearn import *  # noqa: F403
from svmstat.export.sklearn import __all__ as __all__
