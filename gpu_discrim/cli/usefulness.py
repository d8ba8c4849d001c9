"""gpu-discrim usefulness"""


def usefulness() -> None:
    raise NotImplementedError
