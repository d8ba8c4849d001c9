"""gpu-discrim rules"""


def rules() -> None:
    raise NotImplementedError
