from governance import bot_monitor
from governance.api.app import create_app
from governance.api.server import serve
from governance.ledger.schema import memory_vector
from governance.memory import embedder
from governance.reloading import ReloadingApp
from governance.stack.endpoints import DEFAULT_API_PORT

live = ReloadingApp()
settings = live.current().settings
with live.current().ledger.read() as tx:
    has_memories = tx.count(memory_vector)
if has_memories:  # so that the first recall is no slower than one after a rest
    embedder.import_libraries()
live.watch_the_ledger()
bot_monitor.start_standing_by(live.current)
serve(
    create_app(live.current), settings.api_host, settings.api_port or DEFAULT_API_PORT
)
