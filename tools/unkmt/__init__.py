"""Unknown words in English-to-Japanese neural translation. After this, `import chainer` works."""

from unkmt import chainer_setup

chainer_setup.prepare()
