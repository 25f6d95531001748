"""Each method's and task's settings. The command line takes its options and their help from here."""

from firth.methods import neural, static, transformers
from firth.methods.base import Method, named_in

METHODS: dict[str, type[Method]] = named_in(static) | named_in(neural) | named_in(transformers)
