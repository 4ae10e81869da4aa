"""With this folder on PYTHONPATH, glue uses no CURVE, to show what that costs."""

from unittest import mock

from glue.transport import keys

mock.patch.object(keys, "curve_options", return_value={}).start()
