"""One `graphopt serve` on loopback, which comes back on the same port when it crashes."""

import subprocess
import sys
import tempfile
import threading
from pathlib import Path

FILE_ROOT = tempfile.TemporaryDirectory()  # For the files of cases. It goes at exit.
MAX_CRASHES = 20  # Each costs the client a second or more.


class ServerCrashed(Exception):
    pass


class Server:
    def __init__(self, binary):
        self._binary = binary
        self._scratch = tempfile.TemporaryDirectory()
        self._log = Path(self._scratch.name) / "log"
        self._lock = threading.Lock()
        self._stopping = False
        self._crash = None
        self._crashes = 0
        self._address = self._start("127.0.0.1:0")
        self.target = f"grpc://{self._address}"
        self._watcher = threading.Thread(target=self._restart_after_crashes, daemon=True)
        self._watcher.start()

    def raise_if_crashed(self):
        """Once for each crash."""
        with self._lock:
            crash, self._crash = self._crash, None
        if crash and self._crashes >= MAX_CRASHES:
            sys.exit(f"{crash}\nerror: giving up after {self._crashes} crashes")
        if crash:
            raise ServerCrashed(crash)

    def close(self):
        with self._lock:
            self._stopping = True
            self._process.kill()
        self._watcher.join()
        self._scratch.cleanup()

    def _start(self, address):
        # Sessions that want plain kernels switch clustering off.
        command = [self._binary, "serve", f"--listen={address}", "--jit=always"]
        command.append(f"--file-root={FILE_ROOT.name}")
        with self._log.open("w") as log:
            self._process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=log, text=True)
        line = self._process.stdout.readline()
        if not line.startswith("listening on "):
            raise RuntimeError(f"{self._binary} did not start: {self._log.read_text()}")
        return line.removeprefix("listening on ").strip()

    def _restart_after_crashes(self):
        """TensorFlow's client would wait for a closed port until its deadline."""
        while True:
            status = self._process.wait()
            with self._lock:
                self._process.stdout.close()
                if self._stopping:
                    return
                self._crashes += 1
                last_words = self._log.read_text(errors="replace").splitlines()[-2:]
                self._crash = f"THE SERVER CRASHED with status {status}: {' / '.join(last_words)}"
                self._start(self._address)
