"""Dataflow workflows on GPUs, called like functions.

>>> import millrace
>>> centre = millrace.Workflow({"inputs": ["x"], "outputs": {"y": "x - mean(x)"}})
>>> centre([1.0, 2.0, 6.0])
array([-2., -1.,  3.])
"""

import os as _os
import threading as _threading

from _millrace_command import offer_cuda_libraries as _offer_cuda_libraries

from . import _core, _events
from ._catalogue import devices, rate, ratings, units, workflows
from ._device_array import DeviceArray, to_device
from ._events import Cancelled, Error, RunError, WorkflowError, WorkflowWarning
from ._workflow import Workflow, run

__all__ = [
    "Cancelled",
    "DeviceArray",
    "Error",
    "RunError",
    "Workflow",
    "WorkflowError",
    "WorkflowWarning",
    "devices",
    "rate",
    "ratings",
    "run",
    "to_device",
    "units",
    "workflows",
]
__version__ = _core.about()[0]


def _set_up() -> None:
    main = _threading.main_thread().ident
    _core.set_up(_events.make_error, _events.Listener(progress=True), main or 0)


_offer_cuda_libraries()
_set_up()
_os.register_at_fork(after_in_child=_set_up)
for _name in __all__:
    globals()[_name].__module__ = __name__
