"""The one error that users are meant to see."""

BAD_INPUT = 2  # the exit status that goes with it


class HierLightError(Exception):
    """Bad input or a fault outside the program. Its text is one line: the thing, the cause and the way out."""

    def __init__(self, message: str):
        super().__init__(" ".join(line.strip() for line in message.splitlines()))
