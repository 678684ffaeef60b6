"""The store, table by table."""

from callwright.store.approvals import Approvals
from callwright.store.chains import Chains
from callwright.store.conversations import Conversations
from callwright.store.database import Database
from callwright.store.events import Events
from callwright.store.keys import Keys
from callwright.store.leases import Leases
from callwright.store.lockers import Lockers
from callwright.store.parts import Parts
from callwright.store.quotas import QuotaUse
from callwright.store.responses import Responses
from callwright.store.usage import UsageTable


class Store:
    def __init__(self, database: Database) -> None:
        self.database = database
        self.conversations = Conversations(database)
        self.parts = Parts(database)
        self.responses = Responses(database, self.parts)
        self.chains = Chains(database, self.parts, self.conversations)
        self.events = Events(database)
        self.leases = Leases(database)
        self.approvals = Approvals(database)
        self.lockers = Lockers(database)
        self.keys = Keys(database)
        self.quotas = QuotaUse(database)
        self.usage = UsageTable(database)
