import os

# Tests run side by side on tiny matrices, where BLAS threads only get in each other's way.
os.environ["OPENBLAS_NUM_THREADS"] = "1"

import pytest

import unkmt  # noqa: F401  makes Chainer importable


@pytest.fixture
def network(capfd):
    """Run LSTMEncDecAttn.py's command line in this process, and return what it printed."""
    from unkmt.cli.network import main

    def run(*flags):
        capfd.readouterr()
        main([str(flag) for flag in flags])
        return capfd.readouterr().out

    return run


@pytest.fixture
def refusal(network, capfd):
    """Run it expecting failure, and return its one line of explanation."""

    def run(*flags):
        with pytest.raises(SystemExit) as stop:
            network(*flags)
        assert stop.value.code
        message = stop.value.code if isinstance(stop.value.code, str) else capfd.readouterr().err
        assert len(message.strip().splitlines()) == 1
        return message

    return run


@pytest.fixture(scope="session")
def compiled_kernels(tmp_path_factory):
    """Once, for every fork."""
    from toy import training_flags
    from unkmt.cli.network import main

    prefix = tmp_path_factory.mktemp("kernels") / "model"
    main(list(map(str, training_flags(prefix, "--optimizer", "Adam", "-E", 1))))


@pytest.fixture
def folder(tmp_path, compiled_kernels):
    """It holds `my pairs.tsv`, for a recipe."""
    from toy_recipes import corpus_folder

    return corpus_folder(tmp_path)


@pytest.fixture
def float64():
    import chainer

    with chainer.using_config("dtype", "float64"):
        yield
