from tests.gates.conftest import client_of, scout  # noqa: F401
from tests.hooks.conftest import api, claude, fake_programs, host  # noqa: F401
