from . import cuda as cuda
from . import lib as lib
from . import views as views
from .cuda.replace import replace_numba_cuda as replace_numba_cuda
from .errors import CompileError as CompileError
from .errors import KernelError as KernelError
from .errors import LaunchError as LaunchError
from .errors import SimwarpError as SimwarpError
from .findings import Finding as Finding
from .findings import Kind as Kind
from .findings import Site as Site
from .frontend.load import load as load
from .frontend.load import load_source as load_source
from .frontend.module import Module as Module
from .runtime.compare import compare as compare
from .runtime.kernel import Kernel as Kernel
from .runtime.launch import launch as launch
from .runtime.options import options as options
from .runtime.report import Report as Report
from .runtime.sweep import sweep as sweep
from .runtime.tensor_map import TensorMap as TensorMap
from .targets import Target as Target
from .targets import TargetError as TargetError
from .targets import get_target as get_target
from .version import Version as Version
from .views.magic import load_ipython_extension as load_ipython_extension

__version__: str
