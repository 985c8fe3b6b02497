"""Jupyter kernels and worker processes that are forked from a server with preloaded modules."""

import multiprocessing
import os
import sys
from typing import Any

from joblib import cpu_count
from jupyter_client import AsyncKernelManager, KernelConnectionInfo
from jupyter_client.provisioning import LocalProvisioner

# Importing these takes two seconds, which is longer than most notebooks run.
PRELOADED_MODULES = [
    "IPython.core.debugger",
    "IPython.core.history",
    "ipykernel.debugger",
    "ipykernel.kernelapp",
    "matplotlib.pyplot",
    "nbformat",
    "numba",
    "pandas",
    "seaborn",
    "sklearn.datasets",
    "sklearn.manifold",
    "sklearn.model_selection",
    "tools.warm_up",
]
CAN_FORK = sys.platform == "linux"  # On macOS, forking is unsafe once a system library is loaded.
WORKER_COUNT = min(cpu_count(), 4)
PROCESS_CONTEXT = multiprocessing.get_context("forkserver" if CAN_FORK else None)
if CAN_FORK:
    os.environ["PYDEVD_DISABLE_FILE_VALIDATION"] = "1"  # Silences `ipykernel.debugger`.
    PROCESS_CONTEXT.set_forkserver_preload(["__main__", *PRELOADED_MODULES])


def limit_worker_threads() -> None:
    """Limit each process started from now on to one thread, since several run concurrently."""
    os.environ["OMP_NUM_THREADS"] = "1"


class KernelProcess(PROCESS_CONTEXT.Process):
    """A forked kernel, with the attributes of `subprocess.Popen` that Jupyter uses."""

    stdin = None
    stdout = None
    stderr = None

    def __init__(self, arguments: list[str], working_directory: str) -> None:
        super().__init__()
        self.arguments = arguments
        self.working_directory = working_directory

    def run(self) -> None:
        from ipykernel.kernelapp import launch_new_instance

        os.chdir(self.working_directory)
        # With `parent_handle`, the kernel exits when its parent does.
        launch_new_instance(self.arguments, parent_handle=os.getppid())

    def poll(self) -> int | None:
        return self.exitcode

    def wait(self) -> int | None:
        self.join()
        return self.exitcode

    def send_signal(self, signal_number: int) -> None:
        os.kill(self.pid, signal_number)


class ForkingProvisioner(LocalProvisioner):
    """Starts a `KernelProcess` instead of a new interpreter."""

    async def launch_kernel(self, cmd: list[str], **options: Any) -> KernelConnectionInfo:
        # `cmd` is "python -m ipykernel_launcher -f CONNECTION_FILE ...".
        kernel_arguments = cmd[cmd.index("-f") :]
        self.process = KernelProcess(kernel_arguments, options["cwd"])
        self.process.start()
        return self.connection_info


class ForkingKernelManager(AsyncKernelManager):
    """Forks kernels where that is safe, and starts them as usual elsewhere."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        if CAN_FORK:
            self.provisioner = ForkingProvisioner(kernel_spec=self.kernel_spec, parent=self)
