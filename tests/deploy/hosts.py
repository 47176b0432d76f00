"""Several hosts on one machine: each has a network and a folder of its own, and all share a switch.

The switch lies in a private network too, and no host has a route to anywhere else.
"""

from tests.deploy.network import Network

SUBNET = "10.77.0"


class Host(Network):
    """Its processes work in a folder that no other host can see."""

    def __init__(self, folder, switch, number):
        (private := folder / "private").mkdir(exist_ok=True)
        super().__init__(folder, private)
        self.address, self._switch, self._port = f"{SUBNET}.{number}", switch, f"port{number}"
        peer = "peer", "name", "eth0", "netns", self.pid
        switch.output("ip", "link", "add", self._port, "type", "veth", *peer)
        switch.output("ip", "link", "set", self._port, "master", "switch", "up")
        self.output("ip", "address", "add", f"{self.address}/24", "dev", "eth0")
        self.output("ip", "link", "set", "eth0", "up")

    def cut(self):
        """Lose every packet from now on, with no word to either side."""
        self._switch.output("ip", "link", "set", self._port, "nomaster")


def connected(stack, folder, count):
    """Return some hosts, which last as long as an ExitStack."""
    switch = stack.enter_context(Network(folder))
    switch.output("ip", "link", "add", "switch", "up", "type", "bridge")
    return [stack.enter_context(Host(folder, switch, 1 + number)) for number in range(count)]
