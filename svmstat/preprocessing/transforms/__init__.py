"""Learned numbers and how to apply them. Many steps share each transform."""

from typing import TypeAlias

from svmstat.preprocessing.transforms.base import Identity
from svmstat.preprocessing.transforms.custom import Custom
from svmstat.preprocessing.transforms.elementwise import Elementwise
from svmstat.preprocessing.transforms.levels import Encode, Relevel
from svmstat.preprocessing.transforms.products import Polynomial, Product
from svmstat.preprocessing.transforms.project import Project
from svmstat.preprocessing.transforms.rescale import Rescale
from svmstat.preprocessing.transforms.select import Drop, Fill
from svmstat.preprocessing.transforms.text import Count, FilterWords, JoinWords, Split

_OfNumbers: TypeAlias = Rescale | Elementwise | Fill | Polynomial | Product | Project
OfText: TypeAlias = Split | FilterWords | JoinWords | Count
Transform: TypeAlias = Identity | Drop | _OfNumbers | Relevel | Encode | OfText | Custom
"""All that there are. SQL, R and the model file each match on this, so mypy fails where one lacks a case."""
