from governance.api.app import create_app
from governance.api.server import serve
from governance.reloading import ReloadingApp
from governance.stack.endpoints import DEFAULT_API_PORT

live = ReloadingApp()
settings = live.current().settings
live.watch_the_ledger()
serve(
    create_app(live.current), settings.api_host, settings.api_port or DEFAULT_API_PORT
)
