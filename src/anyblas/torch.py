"""Importing this defines `torch.ops.anyblas`, which a program that was exported needs."""

import anyblas._transforms.torch  # noqa: F401
