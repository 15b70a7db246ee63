"""Remembers which work last touched each byte of an allocation, and finds unordered work there."""
