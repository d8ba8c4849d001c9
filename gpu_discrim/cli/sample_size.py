"""gpu-discrim sample-size"""


def sample_size() -> None:
    raise NotImplementedError
