"""The signals that ask a long command to save its work and end."""

import signal


def ending_signals() -> list[signal.Signals]:
    """SIGTERM, and a closed terminal's SIGHUP, unless `nohup` has switched that off."""
    ignored = signal.getsignal(signal.SIGHUP) is signal.SIG_IGN
    return [signal.SIGTERM] if ignored else [signal.SIGTERM, signal.SIGHUP]
