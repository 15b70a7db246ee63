"""Pictures and pages made from a trace or a report, and of layouts."""

from simwarp.views.bank_passes import banks
from simwarp.views.coalescing import sectors
from simwarp.views.divergence import lanes
from simwarp.views.events import perfetto
from simwarp.views.items import exchange
from simwarp.views.layouts import fragment, swizzle
from simwarp.views.page import Page, viewer
from simwarp.views.picture import Picture
from simwarp.views.races import race
from simwarp.views.shuffle import shuffles
from simwarp.views.stalls import cost, timeline

__all__ = [
    "Page",
    "Picture",
    "banks",
    "cost",
    "exchange",
    "fragment",
    "lanes",
    "perfetto",
    "race",
    "sectors",
    "shuffles",
    "swizzle",
    "timeline",
    "viewer",
]
