import os
import subprocess
import sys


def start(*words):
    """`pyevdtl` in a process of its own, with one thread. DDP then stays on the loopback."""
    settings = {"GLOO_SOCKET_IFNAME": "lo", "MASTER_ADDR": "127.0.0.1", "OMP_NUM_THREADS": "1"}
    return subprocess.Popen([sys.executable, "-m", "pyevdtl", *words], env=os.environ | settings)
