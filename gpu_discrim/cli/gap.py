"""gpu-discrim gap"""


def gap() -> None:
    raise NotImplementedError
