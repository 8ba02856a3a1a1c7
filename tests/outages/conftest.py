from tests.gates.conftest import client_of, scout  # noqa: F401
