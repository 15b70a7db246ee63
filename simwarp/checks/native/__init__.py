"""The part of the checker that runs inside the engine. Only `state` may be imported when warm."""
