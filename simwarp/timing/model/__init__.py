"""The jitted timing model. Only `state` may be imported without compiling."""
