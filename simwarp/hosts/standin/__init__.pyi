from .build import libraries as libraries
from .in_process import serve_in_process as serve_in_process
