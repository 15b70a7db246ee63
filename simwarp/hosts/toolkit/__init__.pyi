from .folder import toolkit as toolkit
from .variables import environment as environment
