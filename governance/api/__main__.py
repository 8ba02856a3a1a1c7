import uvicorn

from governance.api.app import create_app
from governance.stack.endpoints import DEFAULT_API_PORT
from governance.wiring import Live

live = Live()
settings = live.current().settings
port = settings.api_port or DEFAULT_API_PORT
uvicorn.run(create_app(live.current), host=settings.api_host, port=port, log_config=None, access_log=False)
