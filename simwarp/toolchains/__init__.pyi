from .compiler import compile_cxx as compile_cxx
from .request import Compiled as Compiled
from .request import Request as Request
